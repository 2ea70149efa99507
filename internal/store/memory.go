package store

import (
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
)

const (
	// rememberedFor spans the steps of one request. The longer it is, the more guesses are wrong.
	rememberedFor = 2 * time.Second
	// contestedFor is how long a document is treated apart after another instance wrote it.
	contestedFor = 5 * time.Second
)

// memory spares a change the read of documents that this instance has just seen. It is only ever a
// guess: nothing is answered from it unless a commit's preconditions have confirmed it.
type memory struct {
	recent    *lru.Cache[address, sighting]
	contested *lru.Cache[address, time.Time]
}

type sighting struct {
	version time.Time
	value   any
	at      time.Time
}

func newMemory() memory {
	recent, _ := lru.New[address, sighting](4096)
	contested, _ := lru.New[address, time.Time](1024)
	return memory{recent, contested}
}

// note keeps a version, unless a slow read has been overtaken by a newer one.
func (m memory) note(a address, version time.Time, value any) {
	if earlier, found := m.recent.Peek(a); !found || !earlier.version.After(version) {
		m.recent.Add(a, sighting{version, value, time.Now()})
	}
}

// guess gives nil for a document that must be read.
func (m memory) guess(key Key) *document {
	seen, found := m.recent.Peek(key.address)
	if !found || key.peekOnly || time.Since(seen.at) > rememberedFor || m.isContested(key) {
		return nil
	}
	return &document{version: seen.version, stored: seen.value, value: seen.value, guessed: true}
}

func (m memory) isContested(key Key) bool {
	since, found := m.contested.Peek(key.address)
	return found && !key.peekOnly && time.Since(since) < contestedFor
}
