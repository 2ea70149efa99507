package server_test

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/till/till/emulator/paypalemu"
	"github.com/till/till/server"
	"github.com/till/till/tilltest"
)

const basket = `{"pack": "starter", "currency": "USD"}`

func padded(body string, size int) string { return body + strings.Repeat(" ", size-len(body)) }

func TestEachRefusalNamesItsLimit(t *testing.T) {
	t.Parallel()
	shop := tilltest.NewShop(t, tilltest.Config)
	ana, backend, spends := shop.Buyer("ana"), shop.Backend(), "/v1/users/ana/spends"
	ana.Buy("starter")
	item, long := `{"id": "a", "credits": 1}`, strings.Repeat("A", 256)
	for name, c := range map[string]struct {
		reply  tilltest.Reply
		status int
		limit  string
	}{
		"a body at the limit":   {ana.Post("/v1/quotes", padded(basket, 64<<10)), 200, ""},
		"a body":                {ana.Post("/v1/quotes", padded(basket, 64<<10+1)), 413, "64 KiB"},
		"a body nobody needs":   {ana.Post("/v1/orders/X/capture", padded("", 64<<10+1)), 413, "64 KiB"},
		"a plain spend":         {backend.Key("k").Post(spends, padded(`{"credits": 1}`, 64<<10+1)), 413, "64 KiB"},
		"items at the limit":    {backend.Post(spends, padded(`{"items": [`+item+`]}`, 1<<20)), 200, ""},
		"1,001 items":           {backend.Post(spends, `{"items": [`+strings.Repeat(item+",", 1000)+item+`]}`), 422, "1000"},
		"a quantity":            {ana.Post("/v1/quotes", `{"pack": "starter", "currency": "USD", "quantity": 101}`), 422, "100"},
		"a code":                {ana.Post("/v1/quotes", tilltest.Basket("starter", long)), 422, "255"},
		"a key":                 {ana.Key(long).Post("/v1/orders", basket), 422, "255"},
		"a page":                {ana.Get("/v1/orders?limit=101"), 422, "100"},
		"nesting":               {ana.Post("/v1/quotes", strings.Repeat("[", 30000)+strings.Repeat("]", 30000)), 400, "32 levels"},
		"brackets in some text": {ana.Post("/v1/orders", server.NewOrder{Basket: tilltest.Basket("starter"), Note: server.Note{Description: `"` + strings.Repeat("[", 99)}}), 201, ""},
	} {
		if c.reply.Status != c.status || !strings.Contains(c.reply.Problem().Detail, c.limit) {
			t.Errorf("%s: got %d %s (error %v), want %d naming %q", name, c.reply.Status, c.reply.Body, c.reply.Err, c.status, c.limit)
		}
	}
	for _, path := range []string{spends, "/v1/webhooks/paypal"} {
		wantAnswer(t, beginPost(t, shop.URL, path, backend.Token, "Content-Length: 1048577", ""), http.StatusRequestEntityTooLarge, "1 MiB")
	}
	chunks := fmt.Sprintf("%x\r\n%s\r\n0\r\n\r\n", 70000, padded(basket, 70000))
	wantAnswer(t, beginPost(t, shop.URL, "/v1/quotes", ana.Token, "Transfer-Encoding: chunked", chunks), http.StatusRequestEntityTooLarge, "64 KiB")
	shop.WantBalance("ana", 99)
}

// beginPost sends a request's headers and as much of its body as is given.
func beginPost(t *testing.T, base, path, token, length, body string) net.Conn {
	t.Helper()
	conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", strings.TrimPrefix(base, "http://"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = conn.Close() })
	_ = conn.SetDeadline(time.Now().Add(time.Minute))
	_, _ = fmt.Fprintf(conn, "POST %s HTTP/1.1\r\nHost: till\r\nAuthorization: Bearer %s\r\nContent-Type: application/json\r\n%s\r\n\r\n%s", path, token, length, body)
	return conn
}

func wantAnswer(t *testing.T, conn net.Conn, status int, words string) {
	t.Helper()
	response, err := http.ReadResponse(bufio.NewReader(conn), nil)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = response.Body.Close() }()
	if body, _ := io.ReadAll(response.Body); response.StatusCode != status || !strings.Contains(string(body), words) {
		t.Errorf("got %d %s, want %d naming %q", response.StatusCode, body, status, words)
	}
}

// narrowInstance has places for two buyers and 16 KiB of their large bodies.
func narrowInstance(t *testing.T, shop *tilltest.Shop) (*tilltest.Instance, *server.Server) {
	handler := shop.App.Handler()
	handler.NarrowBuyers(2, 16<<10)
	web := httptest.NewUnstartedServer(nil)
	web.Config = server.NewHTTP(handler, shop.App.Log)
	web.Start()
	t.Cleanup(web.Close)
	return &tilltest.Instance{URL: web.URL}, handler
}

func TestSlowSendersHoldNoPlaceAndAreCutOff(t *testing.T) {
	t.Parallel()
	shop := tilltest.NewShop(t, tilltest.Config)
	narrow, handler := narrowInstance(t, shop)
	ana, slow := shop.Buyer("ana").At(narrow), shop.Buyer("sam")
	var stalled net.Conn
	for range 5 {
		stalled = beginPost(t, narrow.URL, "/v1/quotes", slow.Token, "Content-Length: 60000", "{")
		beginPost(t, narrow.URL, "/v1/quotes", "stranger", "Content-Length: 60000", padded("{", 30000))
		beginPost(t, narrow.URL, "/v1/webhooks/paypal", "", "Content-Length: 60000", padded("{", 30000))
	}
	ana.Post("/v1/quotes", padded(basket, 20<<10)).Want(http.StatusOK)

	for !handler.BuyersHaveRoomFor(16 << 10) {
		time.Sleep(time.Millisecond)
	}
	hoarder := beginPost(t, narrow.URL, "/v1/quotes", slow.Token, "Content-Length: 60000", padded("{", 16<<10))
	for handler.BuyersHaveRoomFor(4<<10 + 1) {
		time.Sleep(10 * time.Millisecond)
	}
	ana.Post("/v1/quotes", padded(basket, 20<<10)).WantCode("overloaded")
	ana.Buy("starter")

	wantAnswer(t, stalled, http.StatusRequestTimeout, "10s")
	wantAnswer(t, hoarder, http.StatusRequestTimeout, "10s")
	ana.Post("/v1/quotes", padded(basket, 20<<10)).Want(http.StatusOK)
}

func TestAFullLaneShedsOnlyItsOwnKind(t *testing.T) {
	t.Parallel()
	shop := tilltest.NewShop(t, tilltest.Config)
	narrow, _ := narrowInstance(t, shop)
	ana := shop.Buyer("ana").At(narrow)
	first, second, third := ana.Approved("starter"), ana.Approved("starter"), ana.Approved("starter")
	arrived, proceed := make(chan struct{}, 3), make(chan struct{})
	shop.PayPal.Intercept(func(op paypalemu.Op, _ string, done bool) {
		if op == paypalemu.OpCapture && !done {
			arrived <- struct{}{}
			<-proceed
		}
	})
	var paying sync.WaitGroup
	for _, id := range []string{first, second} {
		paying.Go(func() { ana.Capture(id) })
		<-arrived
	}
	shed, health, admin := ana.Capture(third), shop.Anyone().At(narrow).Get("/health"), shop.Admin().At(narrow).Get("/v1/admin/orders")
	unchecked := shop.Bearer("never-read").At(narrow).Capture(third)
	close(proceed)
	paying.Wait()

	if shed.WantCode("overloaded").Want(http.StatusServiceUnavailable).Header.Get("Retry-After") == "" {
		t.Error("the refusal does not say when to try again")
	}
	unchecked.WantCode("overloaded")
	health.Want(http.StatusOK)
	admin.Want(http.StatusOK)
	shop.WantCharges(third, 0)
	ana.Capture(third).Want(http.StatusOK)
	shop.WantBalance("ana", 300)
}

func countCodes(requests int, send func(i int) tilltest.Reply) map[string]int {
	replies := make([]tilltest.Reply, requests)
	var sending sync.WaitGroup
	for i := range replies {
		sending.Go(func() { replies[i] = send(i) })
	}
	sending.Wait()
	codes := map[string]int{}
	for _, reply := range replies {
		if reply.Err != nil {
			codes["no answer"]++
		} else {
			codes[reply.Problem().Code]++
		}
	}
	return codes
}

func TestABuyerWhoAsksTooOftenSlowsNobodyElse(t *testing.T) {
	t.Parallel()
	shop := tilltest.NewShop(t, tilltest.Config)
	ana, began := shop.Buyer("ana"), time.Now()
	codes := countCodes(300, func(int) tilltest.Reply { return ana.Post("/v1/quotes", basket) })
	if most := 101 + int(10*time.Since(began).Seconds()); codes[""] < 100 || codes[""] > most || codes[""]+codes["rate_limited"] != 300 {
		t.Errorf("the answers are %v, want from 100 to %d served and the rest limited", codes, most)
	}
	shop.Buyer("rui").Buy("starter")
	shop.PayPal.Advance(time.Second)
	ana.Buy("starter")
}

func TestParallelGuessesCannotSlipPastTheLimit(t *testing.T) {
	t.Parallel()
	shop := tilltest.NewShop(t, tilltest.Config)
	shop.AddCoupon(`{"code": "REAL", "percent_off": 10}`)
	ana, right := shop.Buyer("ana"), tilltest.Basket("starter", "REAL")
	shop.Tap.SetLatency(20 * time.Millisecond)
	if codes := countCodes(30, func(int) tilltest.Reply { return ana.Post("/v1/quotes", right) }); codes[""] != 30 {
		t.Errorf("a right code in parallel got %v", codes)
	}
	codes := countCodes(40, func(i int) tilltest.Reply {
		return ana.Post([]string{"/v1/quotes", "/v1/orders"}[i%2], tilltest.Basket("starter", []string{"GUESS", "REF-guess"}[i/2%2]+strconv.Itoa(i)))
	})
	if codes["coupon_unknown"]+codes["referral_unknown"] != 10 || codes["too_many_wrong_codes"] != 30 {
		t.Errorf("40 guesses got %v, want 10 answered", codes)
	}
	wait, _ := strconv.Atoi(ana.Post("/v1/quotes", right).WantCode("too_many_wrong_codes").Header.Get("Retry-After"))
	ana.Buy("starter")
	shop.Buyer("rui").Post("/v1/quotes", right).Want(http.StatusOK)
	shop.PayPal.Advance(time.Duration(wait) * time.Second)
	ana.Post("/v1/quotes", right).Want(http.StatusOK)
}
