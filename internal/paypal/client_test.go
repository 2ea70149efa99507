package paypal_test

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/till/till/emulator/paypalemu"
	"github.com/till/till/internal/paypal"
)

func together(t *testing.T, callers int, call func() error) {
	var group sync.WaitGroup
	for range callers {
		group.Go(func() {
			if err := call(); err != nil {
				t.Error(err)
			}
		})
	}
	group.Wait()
}

func status(err error) int {
	if refusal, ok := errors.AsType[*paypal.Error](err); ok {
		return refusal.Status
	}
	return 0
}

func TestBadConfigurationIsRefused(t *testing.T) {
	for cause, spoil := range map[string]func(*paypal.Config){
		"base URL":   func(c *paypal.Config) { c.BaseURL = "127.0.0.1:1" },
		"secret":     func(c *paypal.Config) { c.Secret = "" },
		"webhook ID": func(c *paypal.Config) { c.WebhookID = "../x" },
	} {
		config := configFor("http://127.0.0.1:1")
		spoil(&config)
		if _, err := paypal.New(config); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("a bad %s: %v", cause, err)
		}
	}
}

func TestConcurrentBuyersShareOneTokenAndOneRenewal(t *testing.T) {
	a := newAccount(t, paypalemu.Quirks{})
	for tokens := 1; tokens <= 2; tokens++ {
		together(t, 64, func() error {
			order, err := a.CreateOrder(t.Context(), newOrder())
			if err != nil {
				return err
			}
			approval := a.emu.Approve(order.ID, paypalemu.Approval{})
			_, err = a.CaptureOrder(t.Context(), order.ID, order.ID)
			return errors.Join(approval, err)
		})
		wantEqual(t, tokens, a.emu.CallsTo(paypalemu.OpToken))
		a.emu.RevokeTokens()
	}
	wantEqual(t, 128, len(a.emu.Payments()))
}

func TestTokenIsRenewedOnlyOncePerCall(t *testing.T) {
	a := newAccount(t, paypalemu.Quirks{})
	client := newClient(t, configFor(serve(t, func(w http.ResponseWriter, r *http.Request) {
		a.emu.RevokeTokens()
		a.emu.ServeHTTP(w, r)
	})))
	_, err := client.CreateOrder(t.Context(), newOrder())
	wantEqual(t, http.StatusUnauthorized, status(err))
	wantEqual(t, 2, a.emu.CallsTo(paypalemu.OpToken))
}

func TestWrongSecretIsNamedButNotShown(t *testing.T) {
	a := newAccount(t, paypalemu.Quirks{})
	check(t, a.CheckCredentials(t.Context()))
	config := configFor(a.emu.URL)
	config.Secret = "not-the-secret"
	err := newClient(t, config).CheckCredentials(t.Context())
	if status(err) != http.StatusUnauthorized || !strings.Contains(err.Error(), "invalid_client") || strings.Contains(err.Error(), config.Secret) {
		t.Errorf("got %v", err)
	}
}

func TestCallerWhoLeavesDoesNotSpoilTheTokenForOthers(t *testing.T) {
	a := newAccount(t, paypalemu.Quirks{})
	impatient, leave := context.WithCancel(t.Context())
	gone := make(chan struct{})
	client := newClient(t, configFor(serve(t, func(w http.ResponseWriter, r *http.Request) {
		leave()
		<-gone
		a.emu.ServeHTTP(w, r)
	})))
	_, err := client.CreateOrder(impatient, newOrder())
	close(gone)
	if !errors.Is(err, context.Canceled) {
		t.Errorf("the caller who left got %v", err)
	}
	_, err = client.CreateOrder(t.Context(), newOrder())
	check(t, err)
	wantEqual(t, 1, a.emu.CallsTo(paypalemu.OpToken))
}

func TestFailuresKeepTheirStatusAndAreNotRetried(t *testing.T) {
	for fault, want := range map[paypalemu.Fault]int{
		paypalemu.HTML500: 500, paypalemu.LateHTML500: 500, paypalemu.RateLimit: 429,
		paypalemu.Forbidden: 403, paypalemu.Conflict: 409, paypalemu.LoseReply: 0,
	} {
		a := newAccount(t, paypalemu.Quirks{})
		id := a.approved(paypalemu.Completes).ID
		a.emu.FailNext(paypalemu.OpCapture, fault)
		_, err := a.CaptureOrder(t.Context(), id, "key")
		if err == nil || status(err) != want || paypal.Issue(err) != "" || a.emu.CallsTo(paypalemu.OpCapture) != 1 {
			t.Errorf("%s: %v after %d calls", fault, err, a.emu.CallsTo(paypalemu.OpCapture))
		}
	}
}

func TestHangEndsAtTheTimeout(t *testing.T) {
	for _, op := range []paypalemu.Op{paypalemu.OpToken, paypalemu.OpCreate} {
		a := newAccount(t, paypalemu.Quirks{})
		config := configFor(a.emu.URL)
		config.Timeout = 100 * time.Millisecond
		a.emu.FailNext(op, paypalemu.Hang)
		if _, err := newClient(t, config).CreateOrder(t.Context(), newOrder()); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("%s: %v", op, err)
		}
	}
}

func TestBadIDsNeverReachPayPal(t *testing.T) {
	a, ctx := newAccount(t, paypalemu.Quirks{}), t.Context()
	for _, id := range []string{"", "..", "A/capture", "A?B", "A#", "A%2F", "A\n", strings.Repeat("A", 256)} {
		_, getOrder := a.GetOrder(ctx, id)
		_, capture := a.CaptureOrder(ctx, id, "key")
		_, getCapture := a.GetCapture(ctx, id)
		_, refund := a.Refund(ctx, paypal.NewRefund{CaptureID: id})
		_, getRefund := a.GetRefund(ctx, id)
		_, getDispute := a.GetDispute(ctx, id)
		for _, err := range []error{getOrder, capture, getCapture, refund, getRefund, getDispute} {
			if !paypal.IsNotFound(err) {
				t.Errorf("%q: %v", id, err)
			}
		}
	}
	wantEqual(t, 0, a.emu.Calls()+a.emu.CallsTo(paypalemu.OpToken))
	if _, err := a.GetOrder(ctx, "UNKNOWN"); !paypal.IsNotFound(err) {
		t.Errorf("an unknown order: %v", err)
	}
}

func TestRepliesFromSomethingOnTheWayAreErrors(t *testing.T) {
	a := newAccount(t, paypalemu.Quirks{})
	elsewhere := serve(t, func(http.ResponseWriter, *http.Request) { t.Error("a redirect was followed") })
	for cause, gateway := range map[string]http.HandlerFunc{
		"307":               http.RedirectHandler(elsewhere, http.StatusTemporaryRedirect).ServeHTTP,
		"404":               http.NotFound,
		"larger than":       func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(make([]byte, 9<<20)) },
		"invalid character": func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte("<html>")) },
		"unreadable":        func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte("{}")) },
	} {
		mux := http.NewServeMux()
		mux.Handle("/v1/oauth2/token", a.emu)
		mux.Handle("/", gateway)
		_, err := newClient(t, configFor(serve(t, mux.ServeHTTP))).GetOrder(t.Context(), "ORDER1")
		if err == nil || !strings.Contains(err.Error(), cause) || paypal.IsNotFound(err) {
			t.Errorf("want a word of %q, got %v", cause, err)
		}
	}
}

func TestConnectionsOfManyConcurrentCallsAreKept(t *testing.T) {
	const callers = 512
	a := newAccount(t, paypalemu.Quirks{})
	id := a.created().ID
	var connections sync.Map
	var opened, arrived atomic.Int64
	waves := []chan struct{}{make(chan struct{}), make(chan struct{})}
	config := configFor(serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodGet {
			if _, seen := connections.LoadOrStore(r.RemoteAddr, true); !seen {
				opened.Add(1)
			}
			// Each call waits for its whole wave, and so needs a connection to itself.
			number := arrived.Add(1)
			wave := waves[(number-1)/callers]
			if number%callers == 0 {
				time.AfterFunc(250*time.Millisecond, func() { close(wave) }) // Dials that lost a race end first.
			}
			select {
			case <-wave:
			case <-r.Context().Done():
			}
		}
		a.emu.ServeHTTP(w, r)
	}))
	config.Timeout = time.Minute
	client := newClient(t, config)
	for range waves {
		together(t, callers, func() error { _, err := client.GetOrder(t.Context(), id); return err })
	}
	wantEqual(t, callers, opened.Load())
}
