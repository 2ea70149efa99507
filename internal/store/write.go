package store

import (
	"context"
	"time"

	"cloud.google.com/go/firestore"
)

// writeBatch is the client's only atomic commit without read locks. RunTransaction would add a round
// trip, and sleeps for up to a second after each conflict.
type writeBatch = firestore.WriteBatch //nolint:staticcheck // Deprecated in favour of RunTransaction.

// write commits every document that was written or relied on, each under the version that was seen.
func (s *Store) write(known documents) error {
	batch := s.client.Batch() //nolint:staticcheck // See writeBatch.
	written, count := map[address]int{}, 0
	var owed time.Duration
	for a, d := range known {
		if d.written {
			written[a], owed = count, max(owed, s.memory.owedGap(a))
		}
		if d.guarded {
			count += d.addTo(batch, a, s.ref(a))
		}
	}
	if len(written) == 0 {
		return nil
	}
	time.Sleep(owed)
	sent := time.Now()
	ctx, cancel := context.WithTimeout(context.Background(), callTimeout)
	defer cancel()
	results, err := batch.Commit(ctx)
	if err != nil {
		return err
	}
	for a, i := range written {
		if value := known[a].value; value != nil {
			s.memory.noteCommit(a, results[i].UpdateTime, value, sent)
		} else {
			s.memory.recent.Remove(a)
		}
	}
	return nil
}

// addTo gives the number of writes that the document takes.
func (d *document) addTo(batch *writeBatch, a address, ref *firestore.DocumentRef) int {
	unmoved := firestore.LastUpdateTime(d.version)
	switch exists := !d.version.IsZero(); {
	case !exists && d.value != nil:
		batch.Create(ref, a.contents(d.value))
	case !exists:
		// The client has no "must not exist" check on its own, so create it and take it back.
		batch.Create(ref, map[string]any{}).Delete(ref)
		return 2
	case d.err != nil:
		return 0
	case d.value == nil:
		batch.Delete(ref, unmoved)
	default:
		updates := a.kind.updates(d.stored, d.value)
		if len(updates) == 0 {
			// This changes nothing, and so keeps the document's update time.
			updates = []firestore.Update{{Path: "v", Value: Format}}
		}
		batch.Update(ref, updates, unmoved)
	}
	return 1
}
