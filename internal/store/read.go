package store

import (
	"context"
	"fmt"
	"sync"
	"time"

	"cloud.google.com/go/firestore"
)

// reader lets the callers that wait at the same time share one call.
type reader struct {
	mu      sync.Mutex
	open    *sharedRead // not sent yet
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
	if r.open == nil || len(r.open.keys)+len(keys) > maxBatchKeys {
		read := &sharedRead{done: make(chan struct{})}
		time.AfterFunc(time.Duration(r.running)*linger, func() { s.send(read) })
		r.open, r.running = read, r.running+1
	}
	r.open.keys = append(r.open.keys, keys...)
	return r.open
}

func (s *Store) send(read *sharedRead) {
	r := &s.reader
	r.mu.Lock()
	if r.open == read {
		r.open = nil
	}
	r.mu.Unlock()

	read.known, read.err = s.load(context.Background(), read.keys)

	r.mu.Lock()
	r.running--
	r.mu.Unlock()
	close(read.done)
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
