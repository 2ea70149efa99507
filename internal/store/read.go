package store

import (
	"context"
	"fmt"
	"sync"
	"time"

	"cloud.google.com/go/firestore"
)

// maxReads is how many shared reads are under way at once. Later callers share the next.
const maxReads = 4

// reader lets the callers that wait at the same time share one call.
type reader struct {
	mu      sync.Mutex
	queued  []*sharedRead
	running int
}

type sharedRead struct {
	keys  []Key
	done  chan struct{}
	known documents
	err   error
}

// View runs a function over a fresh, consistent read of the documents that keys names. Whatever it
// writes is discarded, so it can also try out a change.
func View[R any](ctx context.Context, s *Store, keys []Key, look func(*Tx) (R, error)) (R, error) {
	var none R
	if err := s.enter(); err != nil {
		return none, err
	}
	defer s.leave()
	read := s.join(keys)
	select {
	case <-read.done:
	case <-ctx.Done():
		return none, unavailable(ctx.Err())
	}
	if read.err != nil {
		return none, read.err
	}
	return view(s, keys, read.known, look)
}

// ViewAt is View on the database as it was at a time from ReadTime, within the last hour.
func ViewAt[R any](ctx context.Context, s *Store, at time.Time, keys []Key, look func(*Tx) (R, error)) (R, error) {
	known, err := s.loadWith(ctx, keys, func(ctx context.Context, refs []*firestore.DocumentRef) (snapshots []*firestore.DocumentSnapshot, err error) {
		err = s.client.RunTransaction(ctx, func(_ context.Context, tx *firestore.Transaction) error {
			snapshots, err = tx.GetAll(refs)
			return err
		}, firestore.ReadOnly, firestore.TransactionReadTime(at.Truncate(time.Microsecond)))
		return snapshots, err
	})
	if err != nil {
		var none R
		return none, err
	}
	return view(s, keys, known, look)
}

// Read fetches one document.
func (c Collection[T]) Read(ctx context.Context, s *Store, id string) (value T, found bool, err error) {
	value, err = View(ctx, s, []Key{c.Key(id)}, func(tx *Tx) (T, error) {
		value, found = c.Get(tx, id)
		return value, nil
	})
	return value, found, err
}

func view[R any](s *Store, keys []Key, known documents, look func(*Tx) (R, error)) (R, error) {
	tx := &Tx{Now: s.Now(), keys: keys, documents: known, writes: map[address]any{}}
	out := tx.run(func(tx *Tx) (any, error) { return look(tx) })
	if len(tx.missing) > 0 {
		out = outcome{err: fmt.Errorf("a view read %s without naming it", tx.missing[0])}
	}
	result, _ := out.result.(R)
	return result, out.err
}

func (s *Store) join(keys []Key) *sharedRead {
	r := &s.reader
	r.mu.Lock()
	defer r.mu.Unlock()
	if last := len(r.queued) - 1; last < 0 || len(r.queued[last].keys)+len(keys) > maxBatchKeys {
		r.queued = append(r.queued, &sharedRead{done: make(chan struct{})})
	}
	read := r.queued[len(r.queued)-1]
	read.keys = append(read.keys, keys...)
	if r.running < maxReads {
		r.running++
		go s.serveReads()
	}
	return read
}

func (s *Store) serveReads() {
	for read := s.reader.next(); read != nil; read = s.reader.next() {
		read.known, read.err = s.load(context.Background(), read.keys)
		close(read.done)
	}
}

// next hands a worker its next read, or retires it.
func (r *reader) next() *sharedRead {
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.queued) == 0 {
		r.running--
		return nil
	}
	read := r.queued[0]
	r.queued[0], r.queued = nil, r.queued[1:]
	return read
}

func (s *Store) load(ctx context.Context, keys []Key) (documents, error) {
	known, err := s.loadWith(ctx, keys, s.client.GetAll)
	for a, d := range known {
		if err == nil && d.err == nil {
			s.memory.note(a, d.version, d.stored)
		}
	}
	return known, err
}

func (s *Store) loadWith(ctx context.Context, keys []Key, getAll func(context.Context, []*firestore.DocumentRef) ([]*firestore.DocumentSnapshot, error)) (documents, error) {
	known := make(documents, len(keys))
	var addresses []address
	var refs []*firestore.DocumentRef
	for _, key := range keys {
		if known[key.address] == nil {
			known[key.address] = &document{}
			addresses, refs = append(addresses, key.address), append(refs, s.ref(key.address))
		}
	}
	if len(refs) == 0 {
		return known, nil
	}
	snapshots, err := fetch(ctx, func(ctx context.Context) ([]*firestore.DocumentSnapshot, error) { return getAll(ctx, refs) })
	for i, snapshot := range snapshots {
		if d := known[addresses[i]]; snapshot.Exists() {
			d.version = snapshot.UpdateTime
			d.stored, d.err = addresses[i].kind.decode(snapshot)
			d.value = d.stored
		}
	}
	return known, err
}
