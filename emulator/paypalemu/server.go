// Package paypalemu is a stateful local stand-in for PayPal: orders, captures, refunds, disputes,
// Transaction Search, signed webhooks and the buyer's approval page. Tests steer it through the
// methods of [Server], or through the same controls under /emulator/.
//
// It shares no wire types with Till's PayPal client, so that the two cannot share a mistake.
package paypalemu

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"time"
)

// The one PayPal app and merchant account that the emulator knows.
const (
	ClientID     = "local-client-id"
	ClientSecret = "local-client-secret"
	MerchantID   = "TESTMERCHANT2"
	WebhookID    = "LOCALWEBHOOK00001"
)

const maxBody = 1 << 20

// ErrNotFound means that a control named an order, refund or dispute that does not exist.
var ErrNotFound = errors.New("not found")

// Options configures [Start]. The zero value is ready to use.
type Options struct {
	// Addr is a loopback address to listen on. The default is a free port on 127.0.0.1.
	Addr string
	// Now is the clock that [Server.Advance] adds to. The default is time.Now.
	Now func() time.Time
	Quirks
}

// Server is a running emulator. Its methods are safe for concurrent use.
type Server struct {
	// URL is the base address, such as http://127.0.0.1:41234.
	URL string

	handler  http.Handler
	listener *http.Server
	closed   <-chan struct{}
	stop     context.CancelFunc
	workers  sync.WaitGroup
	baseNow  func() time.Time
	advanced atomic.Int64

	mu          sync.Mutex
	quirks      Quirks
	tokenSecret string
	numbered    map[string]int // nil while IDs are random
	orders      map[string]*order
	orderList   []*order
	captures    map[string]*capture
	refunds     map[string]*refund
	disputes    map[string]*dispute
	disputeList []*dispute
	invoices    map[string]bool
	refundBills map[string]bool
	replays     map[requestKey]replay
	inFlight    map[requestKey]bool
	statement   []transaction
	nextRefunds refundPlan
	faults      faultPlan
	calls       map[Op]int
	outbox      outbox
}

// Start listens on loopback and serves until [Server.Close].
func Start(opts Options) (*Server, error) {
	if err := opts.check(); err != nil {
		return nil, fmt.Errorf("PayPal emulator: %w", err)
	}
	socket, err := listenOnLoopback(cmp.Or(opts.Addr, "127.0.0.1:0"))
	if err != nil {
		return nil, fmt.Errorf("PayPal emulator: %w", err)
	}
	ctx, stop := context.WithCancel(context.Background())
	s := &Server{
		URL:         "http://" + socket.Addr().String(),
		closed:      ctx.Done(),
		stop:        stop,
		baseNow:     opts.Now,
		quirks:      opts.Quirks,
		tokenSecret: newID(),
		orders:      map[string]*order{},
		captures:    map[string]*capture{},
		refunds:     map[string]*refund{},
		disputes:    map[string]*dispute{},
		invoices:    map[string]bool{},
		refundBills: map[string]bool{},
		replays:     map[requestKey]replay{},
		inFlight:    map[requestKey]bool{},
		faults:      faultPlan{queued: map[Op][]Fault{}},
		calls:       map[Op]int{},
		outbox:      newOutbox(),
	}
	if s.baseNow == nil {
		s.baseNow = time.Now
	}
	s.handler = s.routes()
	s.listener = &http.Server{Handler: s, ReadHeaderTimeout: time.Minute}
	s.workers.Go(func() { _ = s.listener.Serve(socket) })
	s.workers.Go(func() { s.deliverInBackground(ctx) })
	return s, nil
}

// The controls need no credentials, so they must not be reachable from a network.
func listenOnLoopback(addr string) (net.Listener, error) {
	resolved, err := net.ResolveTCPAddr("tcp", addr)
	if err != nil {
		return nil, err
	}
	if !resolved.IP.IsLoopback() {
		return nil, fmt.Errorf("%q is not a loopback address such as 127.0.0.1:8081", addr)
	}
	return net.ListenTCP("tcp", resolved)
}

func (s *Server) routes() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("POST /v1/oauth2/token", s.api(OpToken, s.issueToken))
	mux.Handle("POST /v2/checkout/orders", s.api(OpCreate, s.createOrder))
	mux.Handle("GET /v2/checkout/orders/{id}", s.api(OpGetOrder, s.getOrder))
	mux.Handle("PATCH /v2/checkout/orders/{id}", s.api(OpPatch, s.patchOrder))
	mux.Handle("POST /v2/checkout/orders/{id}/capture", s.api(OpCapture, s.captureOrder))
	mux.Handle("GET /v2/payments/captures/{id}", s.api(OpGetCapture, s.getCapture))
	mux.Handle("POST /v2/payments/captures/{id}/refund", s.api(OpRefund, s.refundCapture))
	mux.Handle("GET /v2/payments/refunds/{id}", s.api(OpGetRefund, s.getRefund))
	mux.Handle("GET /v1/customer/disputes", s.api(OpListDisputes, s.listDisputes))
	mux.Handle("GET /v1/customer/disputes/{id}", s.api(OpGetDispute, s.getDispute))
	mux.Handle("GET /v1/reporting/transactions", s.api(OpSearch, s.search))
	mux.Handle("GET /v1/notifications/webhooks/{id}", s.api(OpGetWebhook, s.getSubscription))
	mux.Handle("GET "+certificatePath+"{id}", s.api(OpCertificate, getCertificate))
	mux.HandleFunc("GET /checkoutnow", s.showApprovalPage)
	mux.HandleFunc("POST /checkoutnow", s.submitApprovalPage)
	s.routeControls(mux)
	// Any site open in the developer's browser could otherwise post to the controls.
	return http.MaxBytesHandler(http.NewCrossOriginProtection().Handler(mux), maxBody)
}

// ServeHTTP serves PayPal's API, the approval page and the controls.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) { s.handler.ServeHTTP(w, r) }

// Close stops serving and delivering webhooks. It may be called more than once.
func (s *Server) Close() {
	s.stop()
	_ = s.listener.Close()
	s.workers.Wait()
	s.outbox.client.CloseIdleConnections()
}

// Now is the emulator's time: the base clock plus everything given to [Server.Advance].
func (s *Server) Now() time.Time {
	return s.baseNow().Add(time.Duration(s.advanced.Load())).UTC()
}

// Advance moves the clock, which ages orders, tokens and request IDs.
func (s *Server) Advance(d time.Duration) { s.advanced.Add(int64(d)) }

// locked runs f with the state to itself.
func (s *Server) locked(f func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	f()
}
