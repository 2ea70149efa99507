package paypalemu

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"time"
)

// Fault is a way for one API call to go wrong.
type Fault string

// Only LoseReply and LateHTML500 let the call do its work.
const (
	LoseReply   Fault = "lose_reply"    // the work is done, then the connection is closed
	LateHTML500 Fault = "late_html_500" // the work is done, then the answer is a 500 page
	HTML500     Fault = "html_500"      // 500 with a page instead of JSON
	RateLimit   Fault = "rate_limit"    // 429 RATE_LIMIT_REACHED
	Forbidden   Fault = "forbidden"     // 403 PERMISSION_DENIED
	Conflict    Fault = "conflict"      // 409 PREVIOUS_REQUEST_IN_PROGRESS
	Hang        Fault = "hang"          // no answer until the client gives up
)

var (
	allFaults = []Fault{LoseReply, LateHTML500, HTML500, RateLimit, Forbidden, Conflict, Hang}
	// Random faults are those that pass by themselves and cost the test no time.
	randomFaults = []Fault{LoseReply, LateHTML500, HTML500, RateLimit, Conflict}
)

type faultPlan struct {
	queued    map[Op][]Fault
	down      bool
	latency   time.Duration
	dice      *rand.Rand
	rate      float64
	injected  int
	intercept func(op Op, id string, done bool)
}

// admission is what will happen to one call.
type admission struct {
	refusal   *reply
	fault     Fault
	latency   time.Duration
	holdsKey  bool
	intercept func(op Op, id string, done bool)
}

func (s *Server) admit(c *call) admission {
	s.mu.Lock()
	defer s.mu.Unlock()
	plan := admission{latency: s.faults.latency}
	if c.op.needsToken() {
		// A dead token uses up no fault, so that a test's fault meets the call it was meant for.
		if plan.refusal = s.refuseToken(c); plan.refusal != nil && !s.faults.down {
			return plan
		}
		s.calls[OpAny]++
		plan.intercept = s.faults.intercept
	}
	s.calls[c.op]++
	if s.faults.down {
		plan.refusal = new(errorPage(http.StatusServiceUnavailable))
		return plan
	}
	plan.fault = s.faults.next(c.op)
	if plan.refusal = plan.fault.refusal(); plan.refusal == nil && plan.fault != Hang {
		plan.holdsKey, plan.refusal = s.holdKey(c)
	}
	return plan
}

func (s *Server) holdKey(c *call) (held bool, refusal *reply) {
	status, key := s.quirks.ConcurrentKeyStatus, c.key()
	if status == 0 || key.id == "" || c.Method != http.MethodPost {
		return false, nil
	}
	if s.inFlight[key] {
		return false, new(refuse(status, "PREVIOUS_REQUEST_IN_PROGRESS", "").reply())
	}
	s.inFlight[key] = true
	return true, nil
}

func (p *faultPlan) next(op Op) Fault {
	fault := p.take(op)
	if fault == "" && op.needsToken() {
		fault = p.take(OpAny)
		if fault == "" && p.rate > 0 && p.dice.Float64() < p.rate {
			fault = randomFaults[p.dice.IntN(len(randomFaults))]
		}
	}
	if fault != "" {
		p.injected++
	}
	return fault
}

func (p *faultPlan) take(op Op) Fault {
	queue := p.queued[op]
	if len(queue) == 0 {
		return ""
	}
	p.queued[op] = queue[1:]
	return queue[0]
}

func (f Fault) refusal() *reply {
	switch f {
	case HTML500:
		return new(errorPage(http.StatusInternalServerError))
	case RateLimit:
		return new(newProblem(http.StatusTooManyRequests).reply())
	case Forbidden:
		return new(forbidden().reply())
	case Conflict:
		return new(refuse(http.StatusConflict, "PREVIOUS_REQUEST_IN_PROGRESS", "").reply())
	default:
		return nil
	}
}

func errorPage(status int) reply {
	return reply{status, document{"text/html", fmt.Sprintf("<html><body><h1>%s</h1></body></html>", http.StatusText(status))}}
}

// breakConnection sends the start of a reply first. Go's client repeats a GET by itself when a
// reused connection closes in silence, which would hide the fault.
func breakConnection(w http.ResponseWriter) {
	conn, _, err := http.NewResponseController(w).Hijack()
	if err != nil {
		panic(http.ErrAbortHandler)
	}
	_, _ = conn.Write([]byte("HTTP/1.1"))
	_ = conn.Close()
}

func (s *Server) hang(r *http.Request) {
	select {
	case <-r.Context().Done():
	case <-s.closed:
	}
	panic(http.ErrAbortHandler)
}

// pause does not watch the client: PayPal finishes a call whose caller has left.
func (s *Server) pause(d time.Duration) {
	if d <= 0 {
		return
	}
	select {
	case <-time.After(d):
	case <-s.closed:
	}
}

// FailNext makes the next call of that kind fail. Repeated calls queue up.
func (s *Server) FailNext(op Op, f Fault) {
	s.locked(func() { s.faults.queued[op] = append(s.faults.queued[op], f) })
}

// SetDown answers every API call with a 503 page. The controls, the approval page and webhook
// deliveries keep working.
func (s *Server) SetDown(down bool) { s.locked(func() { s.faults.down = down }) }

// SetLatency delays every API call.
func (s *Server) SetLatency(d time.Duration) { s.locked(func() { s.faults.latency = d }) }

// SetRandomFaults fails that share of calls, from 0 to 1, with any fault but Forbidden and Hang.
func (s *Server) SetRandomFaults(seed int64, rate float64) {
	s.locked(func() { s.faults.dice, s.faults.rate = seeded(seed), rate })
}

// FaultsInjected counts the queued and random faults that calls have met.
func (s *Server) FaultsInjected() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.faults.injected
}

// Intercept calls f before (done is false) and after the work of each call in [OpAny], ahead of
// the reply. The id is the one in the call's path. f may block and may use the controls; nil removes it.
func (s *Server) Intercept(f func(op Op, id string, done bool)) {
	s.locked(func() { s.faults.intercept = f })
}

func seeded(seed int64) *rand.Rand { return rand.New(rand.NewPCG(uint64(seed), 0)) }
