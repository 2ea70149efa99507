package store

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"sync"
	"time"
)

const (
	// linger is how long a call collects company, for each one like it that is under way. So a lone
	// caller never waits, and calls grow larger and rarer as the load rises.
	linger = 1500 * time.Microsecond
	// maxBatchKeys keeps a commit far below Firestore's 10 MiB. A larger change runs alone.
	maxBatchKeys = 1000
	// jitter keeps instances that met in a conflict from meeting again at once.
	jitter = 20 * time.Millisecond
	// rightOfWay is about the time of one round.
	rightOfWay = 30 * time.Millisecond
)

// scheduler groups changes into batches, such that no two batches of this instance hold the same
// document. The changes that wait for a hot document thus become one batch of their own, and
// unrelated changes pass them by.
type scheduler struct {
	run         func([]*change) (again []*change)
	isContested func(*change) bool

	mu       sync.Mutex
	holders  map[address]*batch
	open     *batch // where changes that wait for nothing go
	running  int
	arrivals uint64
}

type batch struct {
	changes   []*change
	followers []*change // waiting for a document that this batch holds
	held      []address
	size      int
	started   bool
}

func (s *scheduler) submit(c *change) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.arrivals++
	c.arrival = s.arrivals
	s.place(c, func() *batch {
		if s.open == nil || !s.open.takes(c) {
			s.open = &batch{}
			s.start(s.open, time.Duration(s.running)*linger)
		}
		return s.open
	})
}

// place puts a change in or behind the batch that holds its documents, else in the given one.
// Its free documents are held for it meanwhile, so that a change with two hot documents cannot starve.
func (s *scheduler) place(c *change, otherwise func() *batch) {
	b, sole := s.holderOf(c)
	switch {
	case b != nil:
	case s.isContested(c):
		// Its conflicts must not fail the commits of unrelated changes.
		b = &batch{}
		s.start(b, c.deference()+rand.N(jitter/2))
	default:
		b = otherwise()
	}
	for _, key := range c.keys {
		if !key.peekOnly && s.holders[key.address] == nil {
			s.holders[key.address] = b
			b.held = append(b.held, key.address)
		}
	}
	if sole && b.takes(c) {
		b.changes, b.size = append(b.changes, c), b.size+len(c.keys)
	} else {
		b.followers = append(b.followers, c)
	}
}

// deference lets the changes that have lost a contested document go before new ones. The winner's
// few newcomers would otherwise go at once, and their small, quick commit would win again.
func (c *change) deference() time.Duration {
	if c.losses > 0 {
		return 0
	}
	return rightOfWay
}

func (b *batch) takes(c *change) bool {
	return !b.started && (b.size == 0 || b.size+len(c.keys) <= maxBatchKeys)
}

// holderOf finds a batch that holds one of the change's documents, and whether it is the only one.
func (s *scheduler) holderOf(c *change) (holder *batch, sole bool) {
	for _, key := range c.keys {
		if b := s.holders[key.address]; b != nil && !key.peekOnly {
			if holder != nil && holder != b {
				return holder, false
			}
			holder = b
		}
	}
	return holder, true
}

// start runs a batch after a delay, until which it still takes changes.
func (s *scheduler) start(b *batch, delay time.Duration) {
	s.running++
	time.AfterFunc(delay, func() {
		s.mu.Lock()
		b.started = true
		s.mu.Unlock()

		again := s.run(b.changes)

		s.mu.Lock()
		defer s.mu.Unlock()
		s.running--
		s.handOn(b, again)
	})
}

// handOn frees a finished batch's documents and starts the changes that waited, oldest first.
func (s *scheduler) handOn(b *batch, again []*change) {
	for _, a := range b.held {
		delete(s.holders, a)
	}
	waiting := slices.Concat(again, b.followers)
	slices.SortFunc(waiting, func(x, y *change) int { return cmp.Compare(x.arrival, y.arrival) })
	next := &batch{}
	for _, c := range waiting {
		s.place(c, func() *batch { return next })
	}
	if len(next.changes) > 0 {
		s.start(next, s.backOff(next.changes))
	}
}

// backOff grows with failures, and with conflicts that no moved document explains: Firestore also
// refuses commits in that way when it is overloaded.
func (s *scheduler) backOff(changes []*change) time.Duration {
	setbacks := 0
	for _, c := range changes {
		if setbacks = max(setbacks, c.failures); c.losses > 1 && !s.isContested(c) {
			setbacks = max(setbacks, min(c.losses-1, maxFailures))
		}
	}
	return time.Duration(setbacks*setbacks) * rand.N(jitter)
}
