package paypalemu_test

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/till/till/emulator/paypalemu"
)

func TestFaultsSayWhetherMoneyMoved(t *testing.T) {
	c := start(t, paypalemu.Quirks{})
	for _, test := range []struct {
		fault, charges string
		status         int
	}{
		{"lose_reply", "1", 0}, {"late_html_500", "1", 500}, {"html_500", "0", 500},
		{"rate_limit", "0", 429}, {"forbidden", "0", 403}, {"conflict", "0", 409},
	} {
		c.control("faults/next", `{"op":"capture","fault":"`+test.fault+`"}`)
		id := c.approved("")
		if got := c.capture(id); got.status != test.status {
			t.Errorf("%s gave %d, want %d", test.fault, got.status, test.status)
		}
		c.truth(id, "charges", test.charges)
	}
	c.do("GET /emulator/calls", "").want(200, "calls.any", "12", "calls.capture", "6", "faults_injected", "6")
}

func TestLostReplyToAReadIsNotHiddenByGoRetrying(t *testing.T) {
	c := start(t, paypalemu.Quirks{})
	id := c.create(tenDollars)
	c.FailNext(paypalemu.OpAny, paypalemu.LoseReply)
	if got := c.do("GET /v2/checkout/orders/"+id, ""); got.err == nil {
		t.Errorf("got %d, want a broken connection", got.status)
	}
}

func TestHangLastsUntilTheClientGivesUp(t *testing.T) {
	c := start(t, paypalemu.Quirks{})
	c.FailNext(paypalemu.OpToken, paypalemu.Hang)
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	request, _ := http.NewRequestWithContext(ctx, http.MethodPost, c.URL+"/v1/oauth2/token", nil)
	response, err := http.DefaultClient.Do(request)
	if err == nil {
		_ = response.Body.Close()
	}
	if !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v, want a timeout", err)
	}
}

func TestTokensAndOutages(t *testing.T) {
	c := start(t, paypalemu.Quirks{})
	id, _ := c.paid()
	read := "GET /v2/checkout/orders/" + id
	for _, kill := range []func(){c.RevokeTokens, func() { c.Advance(9 * time.Hour) }} {
		kill()
		c.do(read, "").want(401, "error", "invalid_token")
		c.signIn()
		c.do(read, "").want(200)
	}
	c.control("faults/down", `{"down":true}`)
	c.do(read, "").want(503)
	c.control("faults/down", `{"down":false}`)
	c.do(read, "").want(200)
	c.token = ""
	c.do(read, "").want(401, "name", "AUTHENTICATION_FAILURE")
	c.do("POST /v1/oauth2/token", "grant_type=client_credentials").want(401, "error", "invalid_client")
}

func TestRandomFaultsFollowTheirSeed(t *testing.T) {
	run := func() (statuses []int) {
		c := start(t, paypalemu.Quirks{})
		c.control("faults/random", `{"seed":7,"rate":0.5}`)
		for range 30 {
			statuses = append(statuses, c.search("").status)
		}
		if n := c.FaultsInjected(); n == 0 || n == 30 {
			t.Errorf("%d of 30 calls failed, want some", n)
		}
		return statuses
	}
	if first, second := run(), run(); !slices.Equal(first, second) {
		t.Errorf("one seed gave %v, then %v", first, second)
	}
}

func TestInterceptSurroundsTheWork(t *testing.T) {
	c := start(t, paypalemu.Quirks{ConcurrentKeyStatus: 409})
	id := c.approved("")
	seen := make(chan [2]int, 2)
	c.Intercept(func(_ paypalemu.Op, id string, _ bool) {
		seen <- [2]int{c.Payment(id).Charges, c.capture(id, requestID, "k").status}
	})
	c.capture(id, requestID, "k").want(201)
	if before, after := <-seen, <-seen; before != [2]int{0, 409} || after != [2]int{1, 409} {
		t.Errorf("charges and a rival's status were %v, then %v", before, after)
	}
	c.Intercept(nil)
	c.capture(id, requestID, "k").want(200)
}

func TestControlsNameTheirErrors(t *testing.T) {
	c := start(t, paypalemu.Quirks{})
	open := "orders/" + c.create(tenDollars)
	for _, test := range []struct {
		path, body string
		status     int
		cause      string
	}{
		{open + "/approve", `{"payer":"x"}`, 400, "unknown field"},
		{open + "/approve", `{} {}`, 400, "text follows"},
		{open + "/approve", `{"outcome":"x"}`, 422, "declines_capture"},
		{open + "/patch", `{"amount":"1.234"}`, 422, "DECIMAL_PRECISION"},
		{open + "/refund", "", 422, "no completed capture"},
		{"orders/NONE/approve", "", 404, "NONE"},
		{"disputes/NONE/resolve", "", 422, "buyer_wins"},
		{"clock/advance", `{"duration":"3 days"}`, 400, "72h"},
		{"faults/next", `{"fault":"x"}`, 422, "lose_reply"},
		{"faults/random", `{"rate":2}`, 422, "between 0 and 1"},
		{"quirks", `{"search_zone":"x"}`, 422, "search_zone"},
		{"webhooks/flush", "", 422, "no webhook URL"},
		{"nothing", "", 404, "not a control"},
	} {
		c.do("POST /emulator/"+test.path, test.body).want(test.status).mentions(test.cause)
	}
	c.do("POST /emulator/"+open+"/approve", "", "Sec-Fetch-Site", "cross-site").want(403)
	c.do("GET /emulator/orders", "").want(200, "0.status", "CREATED", "0.amount", "1000")
}
