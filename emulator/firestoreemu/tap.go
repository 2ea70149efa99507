package firestoreemu

import (
	"context"
	"math/rand/v2"
	"path"
	"sync"
	"time"

	"cloud.google.com/go/firestore/apiv1/firestorepb"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

// Tap counts, delays and breaks the Firestore calls of the connections dialled with its options.
// The zero value passes every call through. It is safe for concurrent use.
//
// The Go client hides some failures by sending the call again: a commit after Unavailable or
// ResourceExhausted, and a read after Unavailable, Internal or DeadlineExceeded.
type Tap struct {
	mu           sync.Mutex
	counts       Counts
	latency      time.Duration
	down         bool
	commitFaults []fault
	random       *rand.Rand
	faultRate    float64
	injected     int
	intercept    func(method string, done bool)
}

// Counts is the traffic that a Tap has seen.
type Counts struct {
	Calls     int64 // every call, failed or not
	Reads     int64 // as billed: one a document or 1,000 counted, and at least one a query
	Writes    int64 // writes and deletes in the commits that landed
	Commits   int64 // commits with writes that landed
	Conflicts int64 // commits that the server refused over a precondition or contention
}

// Sub returns the traffic since an earlier reading.
func (c Counts) Sub(earlier Counts) Counts {
	return Counts{
		Calls:     c.Calls - earlier.Calls,
		Reads:     c.Reads - earlier.Reads,
		Writes:    c.Writes - earlier.Writes,
		Commits:   c.Commits - earlier.Commits,
		Conflicts: c.Conflicts - earlier.Conflicts,
	}
}

// fault is the failure chosen for one call. The zero value is none.
type fault struct {
	code   codes.Code
	landed bool // the server gets the call, and only its reply is lost
}

func (f fault) err() error { return status.Error(f.code, "fault injected by the Firestore tap") }

var randomFaults = []fault{
	{codes.Unavailable, false}, {codes.DeadlineExceeded, false}, {codes.Internal, false},
	{codes.Aborted, false}, {codes.ResourceExhausted, false},
	{codes.Unavailable, true}, {codes.DeadlineExceeded, true}, {codes.Internal, true}, {codes.Unknown, true},
}

// DialOptions attaches the tap to a connection.
func (t *Tap) DialOptions() []grpc.DialOption {
	return []grpc.DialOption{grpc.WithChainUnaryInterceptor(t.unary), grpc.WithChainStreamInterceptor(t.stream)}
}

// Counts returns the traffic so far.
func (t *Tap) Counts() (counts Counts) {
	t.locked(func() { counts = t.counts })
	return counts
}

// SetLatency delays each call.
func (t *Tap) SetLatency(delay time.Duration) { t.locked(func() { t.latency = delay }) }

// SetDown makes every call fail with Unavailable, or ends that outage.
func (t *Tap) SetDown(down bool) { t.locked(func() { t.down = down }) }

// FailNextCommit queues a failure for the next commit that has writes. With landed, the commit is
// forwarded first, so the caller sees an error although the server may have applied it.
func (t *Tap) FailNextCommit(landed bool, code codes.Code) {
	t.locked(func() { t.commitFaults = append(t.commitFaults, fault{code, landed}) })
}

// SetRandomFaults fails that share of all calls, some before and some after they reach the server.
func (t *Tap) SetRandomFaults(seed int64, rate float64) {
	t.locked(func() { t.random, t.faultRate = rand.New(rand.NewPCG(uint64(seed), 0)), rate })
}

// FaultsInjected counts the queued and random faults dealt so far.
func (t *Tap) FaultsInjected() (injected int) {
	t.locked(func() { injected = t.injected })
	return injected
}

// Intercept has hook called before and after each call, with a method name such as "Commit".
// The hook may block or use the tap, and SetDown from it fails the call about to start. Nil removes it.
func (t *Tap) Intercept(hook func(method string, done bool)) { t.locked(func() { t.intercept = hook }) }

func (t *Tap) locked(change func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	change()
}

func (t *Tap) notify(method string, done bool) {
	var hook func(string, bool)
	t.locked(func() { hook = t.intercept })
	if hook != nil {
		hook(path.Base(method), done)
	}
}

// begin counts and delays a call. It returns the error that stops the call from being sent, or else
// the one, if any, that replaces its reply.
func (t *Tap) begin(ctx context.Context, method string, writes bool) (lostReply, refusal error) {
	t.notify(method, false)
	var chosen fault
	var latency time.Duration
	t.locked(func() {
		t.counts.Calls++
		chosen, latency = t.chooseFault(writes), t.latency
	})
	if latency > 0 {
		select {
		case <-time.After(latency):
		case <-ctx.Done():
			return nil, status.FromContextError(ctx.Err()).Err()
		}
	}
	if chosen.landed {
		return chosen.err(), nil
	}
	return nil, chosen.err()
}

func (t *Tap) chooseFault(writes bool) (chosen fault) {
	switch {
	case t.down:
		return fault{code: codes.Unavailable}
	case writes && len(t.commitFaults) > 0:
		chosen, t.commitFaults = t.commitFaults[0], t.commitFaults[1:]
	case t.faultRate > 0 && t.random.Float64() < t.faultRate:
		chosen = randomFaults[t.random.IntN(len(randomFaults))]
	default:
		return fault{}
	}
	t.injected++
	return chosen
}

func (t *Tap) unary(ctx context.Context, method string, request, reply any, conn *grpc.ClientConn, invoke grpc.UnaryInvoker, opts ...grpc.CallOption) error {
	defer t.notify(method, true)
	commit, _ := request.(*firestorepb.CommitRequest)
	writes := int64(len(commit.GetWrites()))
	lostReply, err := t.begin(ctx, method, writes > 0)
	if err != nil {
		return err
	}
	err = invoke(ctx, method, request, reply, conn, opts...)
	if writes > 0 {
		t.countCommit(writes, status.Code(err))
	} else if _, lists := request.(*firestorepb.ListCollectionIdsRequest); lists && err == nil {
		t.locked(func() { t.counts.Reads++ })
	}
	if lostReply != nil {
		return lostReply
	}
	return err
}

func (t *Tap) countCommit(writes int64, outcome codes.Code) {
	t.mu.Lock()
	defer t.mu.Unlock()
	switch outcome {
	case codes.OK:
		t.counts.Commits++
		t.counts.Writes += writes
	case codes.Aborted, codes.AlreadyExists, codes.FailedPrecondition, codes.NotFound:
		t.counts.Conflicts++
	default:
	}
}

func (t *Tap) stream(ctx context.Context, desc *grpc.StreamDesc, conn *grpc.ClientConn, method string, open grpc.Streamer, opts ...grpc.CallOption) (grpc.ClientStream, error) {
	done := sync.OnceFunc(func() { t.notify(method, true) })
	lostReply, err := t.begin(ctx, method, false)
	if err != nil {
		done()
		return nil, err
	}
	ctx, cancel := context.WithCancel(ctx)
	end := func() { cancel(); done() }
	stream, err := open(ctx, desc, conn, method, opts...)
	if err != nil {
		end()
		return nil, err
	}
	return &tappedStream{ClientStream: stream, tap: t, lostReply: lostReply, end: end}, nil
}

// tappedStream bills a read as its replies arrive. The call is done when a receive fails or ends it.
type tappedStream struct {
	grpc.ClientStream
	tap       *Tap
	lostReply error
	end       func()
	documents int64
	billed    int64
}

func (s *tappedStream) RecvMsg(reply any) error {
	err := s.ClientStream.RecvMsg(reply)
	if err == nil {
		s.documents += documentsRead(reply)
		due := max(s.documents, 1) - s.billed
		s.billed += due
		s.tap.locked(func() { s.tap.counts.Reads += due })
	}
	if s.lostReply != nil {
		err = s.lostReply
	}
	if err != nil {
		s.end()
	}
	return err
}

func documentsRead(reply any) int64 {
	switch reply := reply.(type) {
	case *firestorepb.BatchGetDocumentsResponse:
		if reply.GetResult() != nil {
			return 1
		}
	case *firestorepb.RunQueryResponse:
		if reply.GetDocument() != nil {
			return 1
		}
	case *firestorepb.RunAggregationQueryResponse:
		for _, count := range reply.GetResult().GetAggregateFields() {
			return (count.GetIntegerValue() + 999) / 1000
		}
	}
	return 0
}
