package memstore

import (
	"strings"
	"sync"
	"time"

	pb "cloud.google.com/go/firestore/apiv1/firestorepb"
	"google.golang.org/protobuf/proto"
)

// retention is how far back production can read without point-in-time recovery.
const retention = time.Hour

// database holds every version of its documents. Times are Unix microseconds.
type database struct {
	root string // the prefix of its documents' names

	mu          sync.Mutex
	clock       int64 // the latest moment read or written
	collections map[string]*collection
}

type collection struct {
	documents map[string]*document
	indexes   map[string]*index // by their fields
}

type fields = map[string]*pb.Value

type document struct {
	id     string
	latest *version
}

// version is a document from one commit to the next. Only older ever changes, so the rest can be
// read without the lock.
type version struct {
	created, updated int64
	deleted          bool
	encoded          []byte // a Document message with nothing but fields
	older            *version
}

func newDatabase(name string) *database {
	return &database{root: name + "/documents/", collections: map[string]*collection{}}
}

// get returns a document's latest version, which may be a deletion, or nil.
func (db *database) get(collection, id string) *version {
	if c := db.collections[collection]; c != nil && c.documents[id] != nil {
		return c.documents[id].latest
	}
	return nil
}

func (db *database) put(name, id string, next *version) {
	c := db.collections[name]
	if c == nil {
		c = &collection{documents: map[string]*document{}, indexes: map[string]*index{}}
		db.collections[name] = c
	}
	doc := c.documents[id]
	if doc == nil {
		doc = &document{id: strings.Clone(id)} // the ID alone, not the long name it was cut from
		c.documents[doc.id] = doc
	}
	next.older, doc.latest = doc.latest, next
	before, after := sync.OnceValue(next.older.fields), sync.OnceValue(next.fields)
	for _, index := range c.indexes {
		index.move(doc, index.key(doc, next.older, before), index.key(doc, next, after), next.updated)
	}
}

// prune forgets what no read at or after the horizon can see.
func (db *database) prune(horizon int64) {
	db.mu.Lock()
	defer db.mu.Unlock()
	for _, c := range db.collections {
		for id, doc := range c.documents {
			if oldest := doc.latest.at(horizon); oldest == doc.latest && oldest.deleted {
				delete(c.documents, id)
			} else if oldest != nil {
				oldest.older = nil
			}
		}
		for _, index := range c.indexes {
			index.prune(horizon)
		}
	}
}

func (c *collection) holdsAny(at int64) bool {
	for _, doc := range c.documents {
		if doc.latest.asOf(at) != nil {
			return true
		}
	}
	return false
}

// at returns the version in force at a moment, which may be a deletion, or nil.
func (v *version) at(moment int64) *version {
	for v != nil && v.updated > moment {
		v = v.older
	}
	return v
}

// asOf returns the document as it was at a moment, or nil if it did not exist.
func (v *version) asOf(moment int64) *version {
	if v = v.at(moment); v != nil && !v.deleted {
		return v
	}
	return nil
}

// fields decodes a copy that the caller may change.
func (v *version) fields() fields {
	decoded := pb.Document{Fields: fields{}}
	if v != nil {
		_ = proto.UnmarshalOptions{Merge: true}.Unmarshal(v.encoded, &decoded) // commit encoded these bytes
	}
	return decoded.GetFields()
}

func (v *version) document(name string) *pb.Document {
	doc := &pb.Document{Name: name, CreateTime: timestamp(v.created), UpdateTime: timestamp(v.updated)}
	// Unknown fields are sent as they are, which saves decoding and encoding them again.
	doc.ProtoReflect().SetUnknown(v.encoded)
	return doc
}
