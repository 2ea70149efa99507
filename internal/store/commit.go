package store

import (
	"context"
	"fmt"
	"slices"
	"time"

	"cloud.google.com/go/firestore"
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
	lost     documents // what its last round read, if that round met a conflict
	failures int
}

type outcome struct {
	result any
	err    error
}

// commit runs one round: one read, each change in turn, one commit. It answers the changes that
// are finished and returns those that must run again.
func (s *Store) commit(changes []*change) (again []*change) {
	// A change that may have landed stays in, so that its neighbours are decided as they were before.
	changes = slices.DeleteFunc(changes, func(c *change) bool { return c.ctx.Err() != nil && (c.failures == 0 || c.lost != nil) })
	var keys []Key
	for _, c := range changes {
		keys = append(keys, c.keys...)
	}
	known, err := s.load(context.Background(), keys)
	if err != nil {
		return s.fail(changes, err)
	}
	var awaiting []*change
	for _, c := range changes {
		s.noteContested(c, known)
		tx := &Tx{Now: s.Now(), keys: c.keys, documents: known, writes: map[address]any{}}
		c.pending = tx.run(c.apply)
		switch {
		case len(tx.missing) > 0:
			c.keys = append(c.keys, tx.missing...)
			again = append(again, c)
		case len(tx.writes) == 0 && !tx.unsettled:
			c.done <- c.pending
		default:
			tx.publish()
			c.added = slices.DeleteFunc(tx.relied, func(a address) bool { return !known[a].assumed })
			awaiting = append(awaiting, c)
		}
	}
	return append(again, s.conclude(awaiting, known, s.write(known))...)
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
		for _, c := range changes {
			c.lose(known)
		}
		return changes
	case codes.InvalidArgument:
		return s.fail(changes, err)
	default:
		for _, c := range changes {
			if c.failures++; c.failures < maxFailures {
				again = append(again, c)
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

// lose prepares a change for the round after a conflict. If nothing that it read turns out to have
// moved, the cause may be a document that it added, so that is read too.
func (c *change) lose(known documents) {
	if c.lost != nil {
		for _, a := range c.added {
			c.keys = append(c.keys, Key{address: a})
		}
	}
	c.lost = known
}

// noteContested finds the documents that another instance wrote during the change's last round.
func (s *Store) noteContested(c *change, known documents) {
	lost := c.lost
	if lost == nil {
		return
	}
	for _, key := range c.keys {
		if before := lost[key.address]; !key.peekOnly && before != nil && !before.version.Equal(known[key.address].version) {
			s.writer.contested.Add(key.address, time.Now())
			c.lost = nil
		}
	}
}

// write commits every document that was written or relied on, each under the version that was read.
func (s *Store) write(known documents) error {
	// RunTransaction would add a round trip, and sleeps for up to a second after each conflict.
	batch := s.client.Batch() //nolint:staticcheck // The client's only atomic commit without read locks.
	changed := false
	for a, d := range known {
		if d.guarded {
			changed = d.addTo(batch, a, s.ref(a)) || changed
		}
	}
	if !changed {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), callTimeout)
	defer cancel()
	_, err := batch.Commit(ctx)
	return err
}

// addTo reports whether the document is written, not merely guarded.
func (d *document) addTo(batch *firestore.WriteBatch, a address, ref *firestore.DocumentRef) bool { //nolint:staticcheck // See write.
	unmoved := firestore.LastUpdateTime(d.version)
	switch exists := !d.version.IsZero(); {
	case !exists && d.value != nil:
		batch.Create(ref, a.contents(d.value))
	case !exists:
		// The client has no "must not exist" check on its own, so create it and take it back.
		batch.Create(ref, map[string]any{}).Delete(ref)
	case d.err != nil:
	case d.value == nil:
		batch.Delete(ref, unmoved)
	default:
		// Writing the same format version changes nothing, and so keeps the document's update time.
		batch.Update(ref, append(a.kind.updates(d.stored, d.value), firestore.Update{Path: "v", Value: Format}), unmoved)
	}
	return d.written
}
