package store

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"reflect"
	"slices"
	"strings"
	"unicode"

	"cloud.google.com/go/firestore"
)

// Format is the version of the stored documents, kept in each as the field "v".
const Format = 1

// ErrUnreadable marks one stored document that this version cannot decode.
var ErrUnreadable = errors.New("unreadable document")

// Collection is a root collection of documents of the struct type T, whose fields all carry a
// firestore tag.
type Collection[T any] struct{ *kind }

// kind is the part of a Collection that does not depend on its type parameter.
type kind struct {
	name   string
	typ    reflect.Type
	fields []field
}

var declared = map[string]bool{}

// NewCollection declares a collection. Call it only in a package-level declaration.
func NewCollection[T any](name string) Collection[T] {
	declared[name] = true
	return Collection[T]{&kind{name, reflect.TypeFor[T](), fieldsOf(reflect.TypeFor[T]())}}
}

// Declared names every collection.
func Declared() []string { return slices.Sorted(maps.Keys(declared)) }

// Name is the collection's ID in Firestore.
func (k *kind) Name() string { return k.name }

// Key names the document with this ID. Any text is a safe ID.
func (k *kind) Key(id string) Key { return Key{address: address{k, id}} }

// Key names a document that a change or a read needs.
type Key struct {
	address
	peekOnly bool
}

// PeekOnly asks for the document without queueing behind the changes that write it.
func (k Key) PeekOnly() Key {
	k.peekOnly = true
	return k
}

type address struct {
	kind *kind
	id   string
}

func (a address) String() string { return a.kind.name + "/" + escape(a.id) }

func (s *Store) ref(a address) *firestore.DocumentRef {
	return s.client.Collection(a.kind.name).Doc(escape(a.id))
}

const (
	maxIDBytes = 1500
	// overlong marks the digest of a longer ID. No other escaped ID starts like this.
	overlong = "%%"
)

// escape percent-encodes only what Firestore forbids in an ID, so that ordinary IDs stand as they are.
func escape(id string) string {
	if id == "" {
		return "%"
	}
	id = strings.ToValidUTF8(id, "\uFFFD")
	reserved := id == "." || id == ".." || strings.HasPrefix(id, "__") && strings.HasSuffix(id, "__")
	var escaped strings.Builder
	for i, r := range id {
		if r == '/' || r == '%' || r <= unicode.MaxASCII && unicode.IsControl(r) || reserved && i == 0 {
			fmt.Fprintf(&escaped, "%%%02X", r)
		} else {
			escaped.WriteRune(r)
		}
	}
	if escaped.Len() > maxIDBytes { // Firestore would refuse the whole call, which others share.
		return overlong + Digest(id)
	}
	return escaped.String()
}

func isEscaped(id string) bool {
	id = strings.TrimPrefix(id, overlong)
	plain, err := url.PathUnescape(id)
	return id == escape("") || err == nil && escape(plain) == id
}

// Digest derives a short, evenly spread ID from its parts. Different parts give different IDs.
func Digest(parts ...string) string {
	hash := sha256.New()
	for _, part := range parts {
		_, _ = fmt.Fprintf(hash, "%d:%s", len(part), part)
	}
	return hex.EncodeToString(hash.Sum(nil)[:16])
}

// decode gives a pointer to the snapshot's value.
func (k *kind) decode(snapshot *firestore.DocumentSnapshot) (any, error) {
	if version, _ := snapshot.DataAt("v"); version != int64(Format) {
		return nil, fmt.Errorf("%w: %s/%s has format %v, and this Till reads format %d", ErrUnreadable, k.name, snapshot.Ref.ID, version, Format)
	}
	value := reflect.New(k.typ).Interface()
	if err := snapshot.DataTo(value); err != nil {
		return nil, fmt.Errorf("%w: %s/%s: %w", ErrUnreadable, k.name, snapshot.Ref.ID, err)
	}
	return value, nil
}
