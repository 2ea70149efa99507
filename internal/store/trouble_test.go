package store

import (
	"context"
	"errors"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

func TestABusyInstanceLetsASlowerOneIn(t *testing.T) {
	busy := newInstance(t)
	slow := busy.another()
	busy.tap.SetLatency(2 * time.Millisecond)
	slow.tap.SetLatency(12 * time.Millisecond)
	var total atomic.Int64
	add := func(i instance) error {
		return Do(t.Context(), i.Store, []Key{counters.Key("hot")}, func(tx *Tx) error {
			c, _ := counters.Get(tx, "hot")
			counters.Put(tx, "hot", counter{N: c.N + 1})
			return nil
		})
	}
	var enough atomic.Bool
	var callers sync.WaitGroup
	for range 8 {
		callers.Go(func() {
			for !enough.Load() && add(busy) == nil {
				total.Add(1)
			}
		})
	}
	busy.awaitWaiting(50)
	err := add(slow)
	enough.Store(true)
	callers.Wait()
	busy.must(err)
	busy.want("hot", total.Load()+1)
}

func TestCommitsThatAreRefusedWithoutCauseBackOff(t *testing.T) {
	s := newInstance(t)
	const refusals = 200
	for range refusals {
		s.tap.FailNextCommit(false, codes.Aborted)
	}
	ctx, cancel := context.WithTimeout(t.Context(), time.Second)
	defer cancel()
	err := Do(ctx, s.Store, nil, func(tx *Tx) error { markers.Add(tx, "m", counter{}); return nil })
	if tries := s.tap.FaultsInjected(); !errors.Is(err, ErrUnavailable) || tries > 30 {
		t.Errorf("%d commits were tried in a second, and the change got %v", tries, err)
	}
}

// breakingStream gives one reply and then breaks.
type breakingStream struct {
	grpc.ClientStream
	replied   bool
	meanwhile func()
}

func (s *breakingStream) RecvMsg(reply any) error {
	if s.replied {
		s.meanwhile()
		return status.Error(codes.Unavailable, "the connection broke")
	}
	s.replied = true
	return s.ClientStream.RecvMsg(reply)
}

func TestABrokenReadStartsAgainFromTheBeginning(t *testing.T) {
	writer := newInstance(t)
	setBoth := func(n int64) {
		writer.put(counter{ID: "a", N: n})
		writer.put(counter{ID: "b", N: n})
	}
	setBoth(1)
	var broken atomic.Bool
	breakOnce := func(ctx context.Context, desc *grpc.StreamDesc, conn *grpc.ClientConn, method string, open grpc.Streamer, opts ...grpc.CallOption) (grpc.ClientStream, error) {
		stream, err := open(ctx, desc, conn, method, opts...)
		if err == nil && strings.HasSuffix(method, "BatchGetDocuments") && !broken.Swap(true) {
			return &breakingStream{ClientStream: stream, meanwhile: func() { setBoth(2) }}, nil
		}
		return stream, err
	}
	reader, err := Open(t.Context(), Options{
		Project: writer.project, Database: "till", EmulatorHost: host, Dial: []grpc.DialOption{grpc.WithChainStreamInterceptor(breakOnce)},
	})
	writer.must(err)
	defer func() { _ = reader.Close() }()
	seen, err := View(t.Context(), reader, []Key{counters.Key("a"), counters.Key("b")}, func(tx *Tx) ([2]int64, error) {
		a, _ := counters.Get(tx, "a")
		b, _ := counters.Get(tx, "b")
		return [2]int64{a.N, b.N}, nil
	})
	if seen != [2]int64{2, 2} || err != nil {
		t.Errorf("the view saw %v (error %v), want both documents as they are after the break", seen, err)
	}
}

// With gRPC's own pauses, eight refused connections would keep the instance away for over a minute.
func TestAnInstanceReconnectsSoonAfterALongOutage(t *testing.T) {
	var dials atomic.Int64
	refuseAtFirst := func(ctx context.Context, address string) (net.Conn, error) {
		if dials.Add(1) <= 8 {
			return nil, errors.New("the network is down")
		}
		return new(net.Dialer).DialContext(ctx, "tcp", address)
	}
	s, err := Open(t.Context(), Options{Project: "demo-outage", Database: "till", EmulatorHost: host, Dial: []grpc.DialOption{grpc.WithContextDialer(refuseAtFirst)}})
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = s.Close() }()
	for range 60 {
		if _, err = s.ReadTime(t.Context()); err == nil {
			return
		}
	}
	t.Errorf("60 reads failed over %d connection attempts, the last with %v", dials.Load(), err)
}

func TestAConflictCostsAChangeThatPeeksOneRound(t *testing.T) {
	s := newInstance(t)
	other := s.another()
	const conflicts = 3
	var runs int64
	var commits atomic.Int64
	s.tap.Intercept(func(method string, done bool) {
		if method == "Commit" && done {
			commits.Add(1)
		}
	})
	keys := []Key{counters.Key("hot"), counters.Key("peeked")}
	seen, err := Run(t.Context(), s.Store, keys, func(tx *Tx) (int64, error) {
		peeked, _ := counters.Peek(tx, "peeked")
		hot, _ := counters.Get(tx, "hot")
		counters.Put(tx, "hot", counter{N: hot.N + 1})
		if runs++; runs <= conflicts {
			other.put(counter{ID: "hot", N: runs})
		}
		if runs == conflicts {
			other.put(counter{ID: "peeked", N: runs})
		}
		return peeked.N, nil
	})
	if err != nil || seen != conflicts || runs != conflicts+1 || commits.Load() != runs {
		t.Errorf("%d runs and %d commits saw %d (error %v), want a commit for each run, and the latest value", runs, commits.Load(), seen, err)
	}
	s.want("hot", conflicts+1)
}
