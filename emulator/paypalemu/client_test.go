package paypalemu_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/till/till/emulator/paypalemu"
)

// client talks to an emulator in plain HTTP, as a test in any language would.
type client struct {
	*paypalemu.Server
	t     testing.TB
	token string
}

var epoch = time.Date(2030, 3, 1, 12, 0, 0, 0, time.UTC)

func start(t testing.TB, quirks paypalemu.Quirks) *client {
	t.Helper()
	server, err := paypalemu.Start(paypalemu.Options{Quirks: quirks, Now: func() time.Time { return epoch }})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(server.Close)
	c := &client{Server: server, t: t}
	c.signIn()
	return c
}

func (c *client) signIn() {
	address := strings.Replace(c.URL, "//", "//"+paypalemu.ClientID+":"+paypalemu.ClientSecret+"@", 1)
	c.token = ""
	c.token = c.do("POST "+address+"/v1/oauth2/token", "grant_type=client_credentials").want(200).at("access_token")
}

type answer struct {
	t      testing.TB
	status int
	header http.Header
	body   string
	err    error
}

var noRedirects = &http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}

// do sends a route such as "GET /path", with headers as name and value pairs.
func (c *client) do(route, body string, headers ...string) answer {
	method, address, _ := strings.Cut(route, " ")
	if strings.HasPrefix(address, "/") {
		address = c.URL + address
	}
	request, err := http.NewRequestWithContext(c.t.Context(), method, address, strings.NewReader(body))
	if err != nil {
		return answer{t: c.t, err: err}
	}
	if c.token != "" {
		request.Header.Set("Authorization", "Bearer "+c.token)
	}
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	response, err := noRedirects.Do(request)
	if err != nil {
		return answer{t: c.t, err: err}
	}
	defer func() { _ = response.Body.Close() }()
	text, err := io.ReadAll(response.Body)
	return answer{c.t, response.StatusCode, response.Header, string(text), err}
}

// at reads the JSON value at a dotted path, or "" if there is none.
func (a answer) at(path string) string {
	var value any
	_ = json.Unmarshal([]byte(a.body), &value)
	for step := range strings.SplitSeq(path, ".") {
		list, _ := value.([]any)
		fields, _ := value.(map[string]any)
		value = fields[step]
		if i, err := strconv.Atoi(step); err == nil && i < len(list) {
			value = list[i]
		}
	}
	if value == nil {
		return ""
	}
	return fmt.Sprint(value)
}

// want checks the status, and values given as path and value pairs.
func (a answer) want(status int, values ...string) answer {
	a.t.Helper()
	if a.err != nil || a.status != status {
		a.t.Fatalf("got %d %s (%v), want %d", a.status, a.body, a.err, status)
	}
	for i := 0; i < len(values); i += 2 {
		if got := a.at(values[i]); got != values[i+1] {
			a.t.Fatalf("%s is %q, want %q, in %s", values[i], got, values[i+1], a.body)
		}
	}
	return a
}

func (a answer) mentions(text string) {
	a.t.Helper()
	if !strings.Contains(a.body, text) {
		a.t.Fatalf("%q is not in %s", text, a.body)
	}
}

const (
	issue        = "details.0.issue"
	firstCapture = "purchase_units.0.payments.captures.0."
	requestID    = "PayPal-Request-Id"
	full         = "return=representation"
	tenDollars   = `"amount":{"currency_code":"USD","value":"10.00"}`
)

func orderOf(unit string) string { return `{"intent":"CAPTURE","purchase_units":[{` + unit + `}]}` }

func (c *client) control(path, body string) answer {
	c.t.Helper()
	return c.do("POST /emulator/"+path, body).want(200)
}

func (c *client) create(unit string) string {
	c.t.Helper()
	return c.do("POST /v2/checkout/orders", orderOf(unit)).want(201).at("id")
}

func (c *client) approved(approval string) string {
	c.t.Helper()
	id := c.create(tenDollars)
	c.control("orders/"+id+"/approve", approval)
	return id
}

func (c *client) capture(id string, headers ...string) answer {
	return c.do("POST /v2/checkout/orders/"+id+"/capture", `{"payment_source":null}`, headers...)
}

func (c *client) paid() (orderID, captureID string) {
	c.t.Helper()
	orderID = c.approved("")
	return orderID, c.capture(orderID).want(201).at(firstCapture + "id")
}

func (c *client) truth(orderID string, values ...string) {
	c.t.Helper()
	c.do("GET /emulator/orders/"+orderID, "").want(200, values...)
}

func (c *client) advance(d string) {
	c.t.Helper()
	c.control("clock/advance", `{"duration":"`+d+`"}`)
	c.signIn()
}
