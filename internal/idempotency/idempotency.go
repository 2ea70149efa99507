// Package idempotency makes a repeated request give its first answer. Its records never expire.
package idempotency

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"time"

	"github.com/till/till/internal/fault"
	"github.com/till/till/internal/store"
)

// ErrReused refuses a key that is bound to another request.
var ErrReused = fault.Invalid("idempotency_key_reused", "This Idempotency-Key was already used for another request.")

type record struct {
	Fingerprint string    `firestore:"fingerprint"`
	Result      string    `firestore:"result"`
	At          time.Time `firestore:"at"`
}

var records = store.NewCollection[record]("requests")

// Request is one caller's key, bound to what was asked.
type Request struct {
	// ID is the same on every repeat, so that other IDs can derive from it.
	ID string
	// Keyed is false if the caller sent no key, and so cannot repeat the request.
	Keyed       bool
	fingerprint string
}

// New binds a key to its caller and to the request's contents. Without a key it makes one up, which
// still lets a change recognise its own commit.
func New(caller, key string, contents ...any) Request {
	text, _ := json.Marshal(contents)
	request := Request{Keyed: key != "", fingerprint: store.Digest(string(text))}
	if key == "" {
		key = rand.Text()
	}
	request.ID = store.Digest(caller, key)
	return request
}

// Key names the request's record.
func (r Request) Key() store.Key { return records.Key(r.ID) }

// Recall gives the answer to an earlier copy of the request, if there was one.
func Recall[R any](tx *store.Tx, request Request) (result R, found bool, err error) {
	earlier, found := records.Peek(tx, request.ID)
	if !found {
		return result, false, nil
	}
	if earlier.Fingerprint != request.fingerprint {
		return result, true, ErrReused
	}
	return result, true, json.Unmarshal([]byte(earlier.Result), &result)
}

// Once does the work unless the request has been answered. A refusal is not recorded, so the same
// key can be tried again. The result is kept for good: it must hold no free text about a user.
func Once[R any](tx *store.Tx, request Request, work func() (R, error)) (R, error) {
	result, found, err := Recall[R](tx, request)
	if found {
		return result, err
	}
	if result, err = work(); err != nil {
		return result, err
	}
	text, err := json.Marshal(result)
	if err != nil {
		return result, fmt.Errorf("recording a result: %w", err)
	}
	records.Put(tx, request.ID, record{request.fingerprint, string(text), tx.Now})
	return result, nil
}
