package store

import (
	"context"
	"fmt"
	"runtime/debug"
	"slices"
	"time"

	"github.com/huandu/go-clone"
)

// document is what one round knows of one document. Values are pointers, nil while it is absent,
// and are never modified: a change gets a copy.
type document struct {
	version time.Time
	stored  any
	err     error

	value   any  // as the round's earlier changes left it
	written bool // value is not committed yet
	guarded bool // the commit must fail if the stored document has moved
	peeked  bool // a change looked at it, and did not ask for a guard
	guessed bool // not read: taken from memory
}

type documents map[address]*document

// Tx is a change's view of its documents. Writes are visible to the change at once, and to nobody
// else unless it returns no error.
type Tx struct {
	// Now is read once, so that everything a change writes carries the same time.
	Now time.Time

	keys      []Key
	documents documents
	writes    map[address]any
	relied    []address
	peeks     []address
	guesses   []address
	missing   []Key
	unsettled bool // it saw a write that is not committed yet
	err       error
}

// Run commits a change and returns its result.
//
// The change must be a pure function of its documents, because it may run many times: after a
// conflict, after it asks for a document that keys does not name, and after a commit whose outcome
// is unknown. In the last case it must recognise its own earlier success and give the same answer.
func Run[R any](ctx context.Context, s *Store, keys []Key, apply func(*Tx) (R, error)) (R, error) {
	var none R
	if err := s.enter(); err != nil {
		return none, err
	}
	defer s.leave()
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	c := &change{ctx: ctx, keys: slices.Clip(keys), done: make(chan outcome, 1), apply: func(tx *Tx) (any, error) { return apply(tx) }}
	s.writer.submit(c)
	select {
	case out := <-c.done:
		result, _ := out.result.(R)
		return result, out.err
	case <-ctx.Done():
		return none, unavailable(ctx.Err())
	}
}

// Do is Run for a change without a result.
func Do(ctx context.Context, s *Store, keys []Key, apply func(*Tx) error) error {
	_, err := Run(ctx, s, keys, func(tx *Tx) (struct{}, error) { return struct{}{}, apply(tx) })
	return err
}

// patience bounds how long a caller waits for a change.
const patience = 20 * time.Second

// Get reads a document that decides the outcome: the commit fails if it has moved since.
func (c Collection[T]) Get(tx *Tx, id string) (T, bool) { return copyOf[T](tx.read(c.Key(id))) }

// Peek reads a document without relying on it. Use it only where a value that was true a moment
// ago is good enough.
func (c Collection[T]) Peek(tx *Tx, id string) (T, bool) {
	return copyOf[T](tx.read(c.Key(id).PeekOnly()))
}

// Put creates or replaces a document, and gives the value back.
func (c Collection[T]) Put(tx *Tx, id string, value T) T {
	tx.read(c.Key(id))
	tx.writes[address{c.kind, id}] = clone.Clone(&value)
	return value
}

// Add creates a document that needs no declaring and costs no read. The change fails if it exists.
func (c Collection[T]) Add(tx *Tx, id string, value T) {
	a := address{c.kind, id}
	if known := tx.documents[a]; tx.writes[a] != nil || known != nil && (known.value != nil || known.err != nil) {
		tx.read(c.Key(id).PeekOnly())
		tx.err = fmt.Errorf("%s exists already", a)
	}
	tx.relied = append(tx.relied, a)
	tx.writes[a] = clone.Clone(&value)
}

// Delete removes a document if it exists.
func (c Collection[T]) Delete(tx *Tx, id string) {
	tx.read(c.Key(id))
	tx.writes[address{c.kind, id}] = nil
}

func copyOf[T any](value any) (T, bool) {
	if value == nil {
		var none T
		return none, false
	}
	return *clone.Clone(value).(*T), true
}

func (tx *Tx) read(key Key) any {
	if value, written := tx.writes[key.address]; written {
		return value
	}
	known := tx.documents[key.address]
	if known == nil || !key.peekOnly && !slices.Contains(tx.keys, key) {
		tx.missing = append(tx.missing, key)
		return nil
	}
	if known.err != nil {
		tx.err = known.err
	}
	if key.peekOnly {
		tx.peeks = append(tx.peeks, key.address)
	} else {
		tx.relied = append(tx.relied, key.address)
	}
	if known.guessed {
		tx.guesses = append(tx.guesses, key.address)
	}
	tx.unsettled = tx.unsettled || known.written
	return known.value
}

// run applies one change. A panic in it is its own failure, not its neighbours'.
func (tx *Tx) run(apply func(*Tx) (any, error)) (out outcome) {
	defer func() {
		if cause := recover(); cause != nil {
			tx.err = fmt.Errorf("a change panicked: %v\n%s", cause, debug.Stack())
		}
		if tx.err != nil {
			out = outcome{err: tx.err}
		}
		if out.err != nil {
			clear(tx.writes)
		}
	}()
	out.result, out.err = apply(tx)
	return out
}

// needsCommit reports whether the change's answer is not true yet.
func (tx *Tx) needsCommit() bool { return len(tx.writes) > 0 || tx.unsettled }

// restsOnGuess reports whether the change saw a guess that no commit would confirm.
func (tx *Tx) restsOnGuess() bool {
	return slices.ContainsFunc(tx.guesses, func(a address) bool { return !tx.needsCommit() || !slices.Contains(tx.relied, a) })
}

// publish shows the change's work to the changes after it, and to the commit. It gives the
// documents that the change added unread.
func (tx *Tx) publish() (added []address) {
	for _, a := range tx.relied {
		if tx.documents[a] == nil {
			tx.documents[a], added = &document{}, append(added, a)
		}
		tx.documents[a].guarded = true
	}
	for _, a := range tx.peeks {
		tx.documents[a].peeked = true
	}
	for a, value := range tx.writes {
		tx.documents[a].value, tx.documents[a].written = value, true
	}
	return added
}
