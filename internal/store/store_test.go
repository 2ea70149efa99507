package store

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"google.golang.org/grpc/codes"
	"pgregory.net/rapid"

	"github.com/till/till/emulator/firestoreemu"
)

type counter struct {
	ID    string    `firestore:"id"`
	N     int64     `firestore:"n"`
	Notes []string  `firestore:"notes,omitempty"`
	Due   time.Time `firestore:"due,omitempty"`
}

// The embedded Firestore has indexes for these names.
var (
	counters = NewCollection[counter]("holds")
	markers  = NewCollection[counter]("requests")
	host     string
)

func TestMain(m *testing.M) {
	emulator, err := firestoreemu.Start(context.Background())
	if err != nil {
		log.Fatal(err)
	}
	defer emulator.Close()
	host = emulator.Host
	m.Run()
}

type instance struct {
	*Store
	t       *testing.T
	tap     *firestoreemu.Tap
	project string
}

func newInstance(t *testing.T) instance {
	return instance{t: t, project: "demo-" + strings.ToLower(rand.Text()[:16])}.another()
}

func (i instance) another() instance {
	i.tap = &firestoreemu.Tap{}
	s, err := Open(i.t.Context(), Options{Project: i.project, Database: "till", EmulatorHost: host, Dial: i.tap.DialOptions()})
	i.must(err)
	i.t.Cleanup(func() { _ = s.Close() })
	i.Store = s
	return i
}

func (i instance) must(err error) {
	i.t.Helper()
	if err != nil {
		i.t.Fatal(err)
	}
}

var errFull = errors.New("full")

// bump adds one to a counter, once per marker and never past the limit.
func (i instance) bump(id, marker string, limit int64) (int64, error) {
	return Run(i.t.Context(), i.Store, []Key{counters.Key(id), markers.Key(marker)}, func(tx *Tx) (int64, error) {
		if earlier, found := markers.Get(tx, marker); found {
			return earlier.N, nil
		}
		c, _ := counters.Get(tx, id)
		c.ID, c.N = id, c.N+1
		counters.Put(tx, id, c)
		if c.N > limit {
			return 0, errFull
		}
		return markers.Put(tx, marker, counter{N: c.N}).N, nil
	})
}

func (i instance) put(c counter) {
	i.t.Helper()
	i.must(Do(i.t.Context(), i.Store, []Key{counters.Key(c.ID)}, func(tx *Tx) error {
		counters.Put(tx, c.ID, c)
		return nil
	}))
}

func (i instance) want(id string, n int64) {
	i.t.Helper()
	got, _, err := counters.Read(i.t.Context(), i.Store, id)
	if err != nil || got.N != n {
		i.t.Errorf("%q is %d (error %v), want %d", id, got.N, err, n)
	}
}

// holdCommit stops the next commit until release is called.
func (i instance) holdCommit() (reached <-chan struct{}, release func()) {
	arrived, gate := make(chan struct{}), make(chan struct{})
	var taken atomic.Bool
	i.tap.Intercept(func(method string, done bool) {
		if method == "Commit" && !done && !taken.Swap(true) {
			close(arrived)
			<-gate
		}
	})
	return arrived, func() { close(gate) }
}

// awaitWaiting returns once n changes have reached the scheduler.
func (i instance) awaitWaiting(n uint64) {
	for ; ; time.Sleep(time.Millisecond) {
		i.writer.mu.Lock()
		arrivals := i.writer.arrivals
		i.writer.mu.Unlock()
		if arrivals >= n {
			return
		}
	}
}

func TestInstancesNeverPassALimitAndShareCommits(t *testing.T) {
	first := newInstance(t)
	instances := []instance{first, first.another(), first.another()}
	var numbers sync.Map
	var refused atomic.Int64
	var callers sync.WaitGroup
	for n := range 600 {
		callers.Go(func() {
			number, err := instances[n%3].bump("hot", strconv.Itoa(n), 400)
			if errors.Is(err, ErrUnavailable) { // A slow machine outlasted the caller's patience.
				number, err = instances[n%3].bump("hot", strconv.Itoa(n), 400)
			}
			if errors.Is(err, errFull) {
				refused.Add(1)
			} else if _, taken := numbers.LoadOrStore(number, n); err != nil || taken {
				t.Errorf("caller %d got number %d, error %v", n, number, err)
			}
		})
	}
	callers.Wait()
	first.want("hot", 400)
	if refused.Load() != 200 {
		t.Errorf("%d were refused, want 200", refused.Load())
	}
}

func TestWaitersShareOneCommitAndOthersPassThem(t *testing.T) {
	s := newInstance(t)
	reached, release := s.holdCommit()
	var callers sync.WaitGroup
	callers.Go(func() { _, _ = s.bump("hot", "first", 100) })
	<-reached
	for n := range 50 {
		callers.Go(func() { _, _ = s.bump("hot", strconv.Itoa(n), 100) })
	}
	s.awaitWaiting(51)
	_, err := s.bump("cold", "unrelated", 1)
	s.must(err)
	release()
	callers.Wait()
	s.want("hot", 51)
	if commits := s.tap.Counts().Commits; commits != 3 {
		t.Errorf("%d commits, want one for the first, one for the unrelated and one for the fifty", commits)
	}
}

func TestUnknownOutcomeRunsAgainToTheSameAnswer(t *testing.T) {
	for _, code := range []codes.Code{codes.Unavailable, codes.DeadlineExceeded, codes.Internal, codes.Aborted, codes.Canceled} {
		for _, landed := range []bool{true, false} {
			s := newInstance(t)
			s.tap.FailNextCommit(landed, code)
			if n, err := s.bump("c", "once", 5); n != 1 || err != nil {
				t.Errorf("%v, landed %v: got %d, %v", code, landed, n, err)
			}
			s.want("c", 1)
		}
	}
}

func TestOneBadChangeAffectsNoOther(t *testing.T) {
	s := newInstance(t)
	reached, release := s.holdCommit()
	var callers sync.WaitGroup
	callers.Go(func() { _, _ = s.bump("hot", "first", 100) })
	<-reached
	bad := map[string]func(*Tx) error{
		"refuses": func(*Tx) error { return errFull },
		"panics":  func(*Tx) error { panic("a bug") },
		"is too large": func(tx *Tx) error {
			markers.Add(tx, "big", counter{Notes: []string{strings.Repeat("x", 1<<20), "x"}})
			return nil
		},
		"is not UTF-8": func(tx *Tx) error { markers.Add(tx, "bytes", counter{ID: "\xff"}); return nil },
		"adds a twin":  func(tx *Tx) error { markers.Add(tx, "first", counter{}); return nil },
	}
	for name, misbehave := range bad {
		callers.Go(func() {
			err := Do(t.Context(), s.Store, []Key{counters.Key("hot")}, func(tx *Tx) error {
				counters.Put(tx, "hot", counter{N: 1000})
				return misbehave(tx)
			})
			if err == nil || errors.Is(err, ErrUnavailable) {
				t.Errorf("a change that %s got %v", name, err)
			}
		})
		callers.Go(func() {
			if _, err := s.bump("hot", name, 1e6); err != nil {
				t.Errorf("the neighbour of a change that %s: %v", name, err)
			}
		})
	}
	s.awaitWaiting(11)
	release()
	callers.Wait()
	s.want("hot", 6)
}

func TestDocumentsThatWereOnlyReadAreGuarded(t *testing.T) {
	for _, before := range []int64{0, 1} {
		s := newInstance(t)
		if before > 0 {
			s.put(counter{ID: "source", N: before})
		}
		reached, release := s.holdCommit()
		copied := make(chan error)
		go func() {
			copied <- Do(t.Context(), s.Store, []Key{counters.Key("copy")}, func(tx *Tx) error {
				source, _ := counters.Get(tx, "source") // Not declared, so it is fetched for a second run.
				counters.Put(tx, "copy", source)
				return nil
			})
		}()
		<-reached
		s.another().put(counter{ID: "source", N: 7})
		release()
		s.must(<-copied)
		s.want("copy", 7)
	}
}

func TestRefusalWaitsForTheStateThatItSaw(t *testing.T) {
	s := newInstance(t)
	reached, release := s.holdCommit()
	go func() { _, _ = s.bump("c", "first", 2) }()
	<-reached
	results := make(chan error, 2)
	for n := range 2 {
		go func() { _, err := s.bump("c", strconv.Itoa(n), 2); results <- err }()
	}
	s.awaitWaiting(3)
	// The two share a round in which one is refused. Another instance makes room before it commits.
	var commits atomic.Int64
	other := s.another()
	s.tap.Intercept(func(method string, done bool) {
		if method == "Commit" && !done && commits.Add(1) == 1 {
			other.put(counter{ID: "c"})
		}
	})
	release()
	s.must(errors.Join(<-results, <-results))
	s.want("c", 2)
}

func TestOutageIsReportedAndPasses(t *testing.T) {
	s := newInstance(t)
	s.tap.SetDown(true)
	if _, err := s.bump("c", "m", 1); !errors.Is(err, ErrUnavailable) {
		t.Errorf("a change got %v", err)
	}
	if _, _, err := counters.Read(t.Context(), s.Store, "c"); !errors.Is(err, ErrUnavailable) {
		t.Errorf("a read got %v", err)
	}
	s.tap.SetDown(false)
	_, err := s.bump("c", "m", 1)
	s.must(err)
}

func TestAnyTextIsItsOwnDocument(t *testing.T) {
	s := newInstance(t)
	ids := []string{"", "%", ".", "..", "a/b", "a%2Fb", "a/b/c", "__x__", "__", "ユーザー", "a.b", "a\x00b", "../till/identity",
		strings.Repeat("x", 1500), strings.Repeat("x", 1501), strings.Repeat("/", 501)}
	for n, id := range ids {
		s.put(counter{ID: id, N: int64(n + 1)})
	}
	for n, id := range ids {
		s.want(id, int64(n+1))
	}
	listed, cursor := 0, ""
	for more := true; more; more = cursor != "" {
		page, err := counters.Page(t.Context(), s.Store, Query{}, cursor, 1)
		s.must(err)
		listed, cursor = listed+len(page.Items), page.Next
	}
	if listed != len(ids) {
		t.Errorf("paging gave %d documents, want %d", listed, len(ids))
	}
}

func TestEscapingIsOneToOne(t *testing.T) {
	text := rapid.StringOf(rapid.RuneFrom([]rune("%/._2Fé\n")))
	for seed := range 2000 {
		a, b := text.Example(seed), text.Example(seed+1)
		if (a == b) != (escape(a) == escape(b)) || strings.Contains(escape(a), "/") {
			t.Fatalf("%q and %q became %q and %q", a, b, escape(a), escape(b))
		}
	}
}

func FuzzCursor(f *testing.F) {
	f.Add("eyJpZCI6ImEvYiJ9")
	f.Add("eyJpZCI6ImEiLCJuIjozfQ")
	f.Fuzz(func(t *testing.T, cursor string) {
		if after, err := parseCursor(cursor); err == nil && after != nil && (after.ID == "" || strings.Contains(after.ID, "/")) {
			t.Errorf("%q leads to the document %q", cursor, after.ID)
		}
	})
}

func TestClearedFieldsLeaveTheirIndexAndNewerFormatsAreRefused(t *testing.T) {
	s := newInstance(t)
	for n := range 3 {
		s.put(counter{ID: fmt.Sprint(n), Due: s.Now().Add(time.Duration(n-9) * time.Second)})
	}
	s.put(counter{ID: "2"})
	_, err := s.ref(counters.Key("0").address).Set(t.Context(), map[string]any{"v": Format + 1, "shard": 0, "due": s.Now().Add(-time.Hour)})
	s.must(err)
	done, err := counters.EachDue(t.Context(), s.Store, nil, false, 1, func(counter) error { return nil })
	if done != 1 || !errors.Is(err, ErrUnreadable) {
		t.Errorf("%d were due, with error %v; want the one that is readable, and the other named", done, err)
	}
	if _, err := s.bump("0", "m", 9); !errors.Is(err, ErrUnreadable) {
		t.Errorf("a change to a newer format got %v", err)
	}
}

func TestNothingIsAnsweredFromAStaleMemory(t *testing.T) {
	s := newInstance(t)
	other := s.another()
	for name, look := range map[string]func(tx *Tx, id string) counter{
		"reads":            func(tx *Tx, id string) counter { c, _ := counters.Get(tx, id); return c },
		"reads and writes": func(tx *Tx, id string) counter { c, _ := counters.Get(tx, id); return counters.Put(tx, id, c) },
		"peeks and writes": func(tx *Tx, id string) counter { c, _ := counters.Peek(tx, id); return markers.Put(tx, id, c) },
	} {
		s.put(counter{ID: name, N: 1})
		other.put(counter{ID: name, N: 2})
		got, err := Run(t.Context(), s.Store, []Key{counters.Key(name), markers.Key(name)}, func(tx *Tx) (counter, error) { return look(tx, name), nil })
		if got.N != 2 || err != nil {
			t.Errorf("a change that %s saw %d (error %v), want the other instance's 2", name, got.N, err)
		}
	}
}
