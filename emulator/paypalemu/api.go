package paypalemu

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"strings"
	"time"
)

// Op names one of PayPal's API calls.
type Op string

// The calls that can be counted, failed and intercepted.
const (
	OpAny          Op = "any" // every call but OpToken and OpCertificate
	OpCreate       Op = "create"
	OpGetOrder     Op = "get_order"
	OpPatch        Op = "patch"
	OpCapture      Op = "capture"
	OpGetCapture   Op = "get_capture"
	OpRefund       Op = "refund"
	OpGetRefund    Op = "get_refund"
	OpGetDispute   Op = "get_dispute"
	OpListDisputes Op = "list_disputes"
	OpSearch       Op = "search"
	OpGetWebhook   Op = "get_webhook"
	OpToken        Op = "token"
	OpCertificate  Op = "certificate"
)

var allOps = []Op{
	OpAny, OpCreate, OpGetOrder, OpPatch, OpCapture, OpGetCapture, OpRefund, OpGetRefund,
	OpGetDispute, OpListDisputes, OpSearch, OpGetWebhook, OpToken, OpCertificate,
}

func (op Op) needsToken() bool { return op != OpToken && op != OpCertificate }

// call is one request to PayPal's API, read in full.
type call struct {
	*http.Request
	op   Op
	id   string
	body []byte
}

func (c *call) key() requestKey { return requestKey{c.op, c.Header.Get("PayPal-Request-Id")} }

func (c *call) wantsRepresentation() bool {
	return strings.Contains(c.Header.Get("Prefer"), "return=representation")
}

// decode reads the JSON body, if there is one. Like PayPal, it ignores unknown fields.
func (c *call) decode(into any) error {
	if len(bytes.TrimSpace(c.body)) > 0 && json.Unmarshal(c.body, into) != nil {
		return invalid("MALFORMED_REQUEST_JSON", "")
	}
	return nil
}

// reply is a status and a body, which is encoded after the lock is released and so must not
// point at anything that later changes.
type reply struct {
	status int
	body   any
}

// document is a body that is not JSON.
type document struct{ contentType, text string }

// endpoint does the work of one call, under the lock.
type endpoint func(*call) (reply, error)

// api wraps an endpoint in what all calls share: the token check, faults and interception.
func (s *Server) api(op Op, work endpoint) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set(debugHeader, fmt.Sprintf("%013x", rand.Uint64()>>12))
		body, err := io.ReadAll(r.Body)
		if err != nil {
			write(w, reply{}, invalid("MALFORMED_REQUEST_JSON", ""))
			return
		}
		c := &call{Request: r, op: op, id: r.PathValue("id"), body: body}
		plan := s.admit(c)
		s.pause(plan.latency)
		if plan.fault == Hang {
			s.hang(r)
		}
		if plan.refusal != nil {
			write(w, *plan.refusal, nil)
			return
		}
		answer, err := s.perform(c, plan, work)
		switch plan.fault {
		case LoseReply:
			breakConnection(w)
		case LateHTML500:
			write(w, errorPage(http.StatusInternalServerError), nil)
		default:
			write(w, answer, err)
		}
	}
}

func (s *Server) perform(c *call, plan admission, work endpoint) (answer reply, err error) {
	if plan.holdsKey {
		defer s.locked(func() { delete(s.inFlight, c.key()) })
	}
	if plan.intercept != nil {
		plan.intercept(c.op, c.id, false)
	}
	s.locked(func() { answer, err = work(c) })
	if plan.intercept != nil {
		plan.intercept(c.op, c.id, true)
	}
	return answer, err
}

const debugHeader = "Paypal-Debug-Id"

func write(w http.ResponseWriter, answer reply, err error) {
	if refused, ok := errors.AsType[*problem](err); ok {
		answer = refused.reply()
	} else if err != nil {
		answer = reply{http.StatusInternalServerError, document{"text/plain", err.Error()}}
	}
	switch body := answer.body.(type) {
	case nil:
		w.WriteHeader(answer.status)
	case document:
		w.Header().Set("Content-Type", body.contentType)
		w.WriteHeader(answer.status)
		_, _ = io.WriteString(w, body.text)
	case problem:
		body.DebugID = w.Header().Get(debugHeader)
		writeJSON(w, answer.status, body)
	default:
		writeJSON(w, answer.status, body)
	}
}

func writeJSON(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = w.Write(encode(body))
}

// encode writes & < > as they are, as PayPal does, which breaks a listener that re-encodes an
// event before checking its signature.
func encode(body any) []byte {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(body); err != nil {
		panic(err) // Every body is a plain struct of this package.
	}
	return bytes.TrimSuffix(out.Bytes(), []byte("\n"))
}

type link struct {
	Href   string `json:"href"`
	Rel    string `json:"rel"`
	Method string `json:"method"`
}

func (s *Server) link(rel, method, path string) link { return link{s.URL + path, rel, method} }

func stamp(t time.Time) string { return t.Format(time.RFC3339) }

// Calls counts the API calls so far. Token and certificate requests do not count, nor do calls
// that were refused for their token.
func (s *Server) Calls() int { return s.CallsTo(OpAny) }

// CallsTo counts the calls of one kind.
func (s *Server) CallsTo(op Op) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.calls[op]
}
