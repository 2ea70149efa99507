package store

import (
	"hash/crc32"
	"reflect"
	"strings"

	"cloud.google.com/go/firestore"
)

// shards is how many ways the indexes on times are split. Each takes about 500 writes a second.
const shards = 16

// field is one top-level field of a stored struct.
type field struct {
	name     string
	optional bool
}

func fieldsOf(typ reflect.Type) []field {
	fields := make([]field, typ.NumField())
	for i := range fields {
		name, option, _ := strings.Cut(typ.Field(i).Tag.Get("firestore"), ",")
		if name == "" {
			panic("store: " + typ.String() + "." + typ.Field(i).Name + " has no firestore tag")
		}
		fields[i] = field{name, option == "omitempty"}
	}
	return fields
}

// contents are the fields of a new document.
func (a address) contents(value any) map[string]any {
	contents := map[string]any{"v": Format, "shard": crc32.ChecksumIEEE([]byte(a.id)) % shards}
	for i, field := range a.kind.fields {
		if v := reflect.ValueOf(value).Elem().Field(i); !field.optional || !v.IsZero() {
			contents[field.name] = v.Interface()
		}
	}
	return contents
}

// updates turn one value into another. They exist because Firestore's client takes a precondition
// on an update but not on a replacement.
func (k *kind) updates(from, to any) []firestore.Update {
	var updates []firestore.Update
	before, after := reflect.ValueOf(from).Elem(), reflect.ValueOf(to).Elem()
	for i, field := range k.fields {
		value := after.Field(i).Interface()
		if reflect.DeepEqual(before.Field(i).Interface(), value) {
			continue
		}
		if field.optional && after.Field(i).IsZero() {
			value = firestore.Delete
		}
		updates = append(updates, firestore.Update{FieldPath: firestore.FieldPath{field.name}, Value: value})
	}
	return updates
}
