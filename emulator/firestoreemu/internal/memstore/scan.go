package memstore

import (
	"iter"
	"slices"

	"github.com/google/btree"
)

// run yields a query's documents in order. It merges one scan for each combination of the values
// that the query asks to be equal, so a page costs a few tree searches for each result.
func (db *database) run(q *query, at int64) iter.Seq[*document] {
	return func(yield func(*document) bool) {
		scans := db.openScans(q, at)
		for range q.limit {
			var first *scan
			for _, s := range scans {
				if s.doc != nil && (first == nil || (s.position < first.position) != q.descending) {
					first = s
				}
			}
			if first == nil || !yield(first.doc) {
				return
			}
			first.advance()
		}
	}
}

func (db *database) openScans(q *query, at int64) (scans []*scan) {
	c := db.collections[q.collection]
	if c == nil {
		return nil
	}
	indexed := q.equalFields()
	if q.orderBy != byName {
		indexed = append(indexed, q.orderBy)
	}
	index := c.index(indexed)
	trees := []*btree.BTreeG[entry]{index.live}
	if at < db.clock {
		trees = append(trees, index.retired)
	}
	for _, prefix := range q.prefixes() {
		for _, tree := range trees {
			s := &scan{entries: tree, at: at, descending: q.descending, prefix: prefix, low: prefix + q.low, high: prefix + q.high}
			s.advance()
			scans = append(scans, s)
		}
	}
	return scans
}

// prefixes returns the start of the index keys for each combination of equal values.
func (q *query) prefixes() []string {
	prefixes := []string{""}
	for _, field := range q.equalFields() {
		var longer []string
		for _, value := range slices.Compact(slices.Sorted(slices.Values(q.equal[field]))) {
			for _, prefix := range prefixes {
				longer = append(longer, prefix+value)
			}
		}
		prefixes = longer
	}
	return prefixes
}

// scan walks the entries in force at a moment whose keys are at least low and less than high.
type scan struct {
	entries           *btree.BTreeG[entry]
	at                int64
	descending        bool
	prefix, low, high string

	doc      *document // nil at the end
	position string    // its key without the prefix
}

func (s *scan) advance() {
	s.doc = nil
	visit := func(e entry) bool {
		if e.key < s.low || e.key >= s.high {
			return false
		}
		if s.at < e.from || s.at >= e.until {
			return true
		}
		s.doc, s.position = e.doc, e.key[len(s.prefix):]
		if s.descending {
			s.high = e.key
		} else {
			s.low = e.key + "\x00"
		}
		return false
	}
	if s.descending {
		s.entries.DescendLessOrEqual(entry{key: s.high}, visit)
	} else {
		s.entries.AscendGreaterOrEqual(entry{key: s.low}, visit)
	}
}
