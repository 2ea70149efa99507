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
	// Rounds that guess a document can commit it back to back, so that another instance's read is always
	// out of date by its commit. After each turn, they leave a gap that fits a read and a commit.
	turn = time.Second
	gap  = 50 * time.Millisecond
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
	// This instance has been writing the document without a gap from since until committed.
	since, committed time.Time
}

func newMemory() memory {
	recent, _ := lru.New[address, sighting](4096)
	contested, _ := lru.New[address, time.Time](1024)
	return memory{recent, contested}
}

// note keeps a version, unless a slow read has been overtaken by a newer one.
func (m memory) note(a address, version time.Time, value any) {
	if seen, _ := m.recent.Peek(a); !seen.version.After(version) {
		seen.version, seen.value, seen.at = version, value, time.Now()
		m.recent.Add(a, seen)
	}
}

// noteCommit keeps what this instance wrote, in a commit that it sent at the given time.
func (m memory) noteCommit(a address, version time.Time, value any, sent time.Time) {
	seen, _ := m.recent.Peek(a)
	if sent.Sub(seen.committed) >= gap {
		seen.since = sent
	}
	now := time.Now()
	m.recent.Add(a, sighting{version, value, now, seen.since, now})
}

// owedGap is how long to leave a document to other instances before writing it again.
func (m memory) owedGap(a address) time.Duration {
	if seen, _ := m.recent.Peek(a); seen.committed.Sub(seen.since) >= turn {
		return gap - time.Since(seen.committed)
	}
	return 0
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
