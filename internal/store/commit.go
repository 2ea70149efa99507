package store

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/metric"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

var (
	meter         = otel.Meter("till")
	commitSize, _ = meter.Int64Histogram("till.store.commit.size", metric.WithDescription("Changes that shared a commit."),
		metric.WithExplicitBucketBoundaries(1, 2, 4, 8, 16, 32, 64, 128, 256))
	conflicts, _ = meter.Int64Counter("till.store.conflicts", metric.WithDescription("Commits refused because a document had moved."))
)

// change is one caller's work, from Run until it is answered.
type change struct {
	ctx   context.Context
	keys  []Key
	apply func(*Tx) (any, error)
	done  chan outcome

	arrival  uint64
	pending  outcome   // its answer, if the commit succeeds
	added    []address // what it created without reading
	lost     documents // what its last round knew, if that round met a conflict
	wary     bool      // its next round guesses nothing
	losses   int
	failures int
}

type outcome struct {
	result any
	err    error
}

// commit runs one round: one read, each change in turn, one commit. It answers the changes that
// are finished and returns those that must run again.
func (s *Store) commit(changes []*change) (again []*change) {
	changes = slices.DeleteFunc(changes, (*change).abandoned)
	known, err := s.gather(changes)
	if err != nil {
		return s.fail(changes, err)
	}
	var awaiting []*change
	for _, c := range changes {
		s.explainLoss(c, known)
		tx := &Tx{Now: s.Now(), keys: c.keys, documents: known, writes: map[address]any{}}
		c.pending = tx.run(c.apply)
		switch {
		case len(tx.missing) > 0:
			c.keys, again = append(c.keys, tx.missing...), append(again, c)
		case tx.restsOnGuess():
			c.wary, again = true, append(again, c)
		case !tx.needsCommit():
			c.done <- c.pending
		default:
			c.added, awaiting = tx.publish(), append(awaiting, c)
		}
	}
	return append(again, s.conclude(awaiting, known, s.write(known))...)
}

// abandoned drops a change whose caller has gone. One whose commit may yet land stays for a few
// rounds, so that its neighbours are decided as they were before.
func (c *change) abandoned() bool {
	return c.ctx.Err() != nil && (c.failures == 0 || c.losses > maxFailures)
}

// gather reads the changes' documents, apart from those that it can guess.
func (s *Store) gather(changes []*change) (documents, error) {
	guesses := documents{}
	var unknown []Key
	for _, c := range changes {
		for _, key := range c.keys {
			if guess := s.memory.guess(key); guess != nil && c.mayGuess(key) {
				guesses[key.address] = guess
			} else {
				unknown = append(unknown, key)
			}
		}
		c.wary = false
	}
	read, err := s.load(context.Background(), unknown)
	maps.Copy(guesses, read)
	return guesses, err
}

// mayGuess is false where a guess would waste the round, as for a document that the change only
// peeked at before it lost. An older copy will not do: a peek can depend on being no older than the
// documents that are guarded.
func (c *change) mayGuess(key Key) bool {
	before := c.lost[key.address]
	return !c.wary && (before == nil || before.guarded || !before.peeked)
}

// conclude acts on what the commit reported.
func (s *Store) conclude(changes []*change, known documents, err error) (again []*change) {
	switch status.Code(err) {
	case codes.OK:
		if len(changes) > 0 {
			commitSize.Record(context.Background(), int64(len(changes)))
		}
		for _, c := range changes {
			c.done <- c.pending
		}
	case codes.FailedPrecondition, codes.AlreadyExists, codes.NotFound, codes.Aborted:
		conflicts.Add(context.Background(), 1)
		contested := slices.ContainsFunc(changes, s.isContested)
		for _, c := range changes {
			c.lose(known, contested)
		}
		return changes
	case codes.InvalidArgument:
		return s.fail(changes, err)
	default:
		for _, c := range changes {
			if c.failures++; c.failures < maxFailures {
				c.wary, again = true, append(again, c)
			} else {
				c.done <- outcome{err: unavailable(err)}
			}
		}
	}
	return again
}

// fail answers with the error, unless Firestore refused the request's contents. Then it halves the
// changes until the one that cannot be stored stands alone.
func (s *Store) fail(changes []*change, err error) (again []*change) {
	if half := len(changes) / 2; half > 0 && status.Code(err) == codes.InvalidArgument {
		return append(s.commit(changes[:half:half]), s.commit(changes[half:])...)
	}
	for _, c := range changes {
		c.done <- outcome{err: fmt.Errorf("storing a change: %w", err)}
	}
	return nil
}

// lose prepares a change for the round after a conflict. Firestore does not say which document
// moved. A contested one is the likely cause, and reading only that keeps the next try short. If
// that does not help, everything is read, in the end even what the change meant to add unread.
func (c *change) lose(known documents, contested bool) {
	c.losses++
	c.wary = !contested || c.losses%4 == 0
	if c.wary && c.losses > 1 {
		for _, a := range c.added {
			c.keys = append(c.keys, Key{address: a})
		}
	}
	c.lost = known
}

// explainLoss finds the documents that another instance wrote during the change's last round.
func (s *Store) explainLoss(c *change, known documents) {
	for _, key := range c.keys {
		if before := c.lost[key.address]; before != nil && !key.peekOnly && !before.version.Equal(known[key.address].version) {
			s.memory.contested.Add(key.address, time.Now())
		}
	}
	c.lost = nil
}

func (s *Store) isContested(c *change) bool { return slices.ContainsFunc(c.keys, s.memory.isContested) }
