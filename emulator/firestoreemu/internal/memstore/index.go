package memstore

import (
	"cmp"
	"slices"
	"strings"
	"sync"

	"github.com/google/btree"
)

// index orders a collection by some fields and then by ID. It is built on first use and kept current.
type index struct {
	paths [][]string
	live  *btree.BTreeG[entry]
	// retired serves past reads. It is kept apart so that a read of the present never steps over it.
	retired *btree.BTreeG[entry]
}

// entry is a document's place in an index from one moment until just before another.
type entry struct {
	key         string
	from, until int64
	doc         *document
}

func newEntries() *btree.BTreeG[entry] {
	return btree.NewG(32, func(a, b entry) bool {
		return cmp.Or(strings.Compare(a.key, b.key), cmp.Compare(a.until, b.until)) < 0
	})
}

func (c *collection) index(fieldNames []string) *index {
	name := strings.Join(fieldNames, ",")
	if c.indexes[name] != nil {
		return c.indexes[name]
	}
	built := &index{live: newEntries(), retired: newEntries()}
	for _, field := range fieldNames {
		built.paths = append(built.paths, strings.Split(field, "."))
	}
	for _, doc := range c.documents {
		built.replay(doc)
	}
	c.indexes[name] = built
	return built
}

func (x *index) replay(doc *document) {
	var history []*version
	for v := doc.latest; v != nil; v = v.older {
		history = append(history, v)
	}
	before := ""
	for _, v := range slices.Backward(history) {
		after := x.key(doc, v, sync.OnceValue(v.fields))
		x.move(doc, before, after, v.updated)
		before = after
	}
}

// key is empty for a version that is not in the index: one that is absent or lacks a field.
func (x *index) key(doc *document, v *version, decode func() fields) string {
	if v == nil || v.deleted {
		return ""
	}
	key := ""
	for _, path := range x.paths {
		value := decode()[path[0]]
		for _, name := range path[1:] {
			value = value.GetMapValue().GetFields()[name]
		}
		if value == nil {
			return ""
		}
		key += sortKey(value)
	}
	return key + doc.id
}

func (x *index) move(doc *document, before, after string, at int64) {
	if before == after {
		return
	}
	if old, found := x.live.Delete(entry{key: before, until: present}); found {
		old.until = at
		x.retired.ReplaceOrInsert(old)
	}
	if after != "" {
		x.live.ReplaceOrInsert(entry{key: after, from: at, until: present, doc: doc})
	}
}

func (x *index) prune(horizon int64) {
	x.retired.Clone().Ascend(func(e entry) bool {
		if e.until <= horizon {
			x.retired.Delete(e)
		}
		return true
	})
}
