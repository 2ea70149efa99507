package memstore

import (
	"strings"

	pb "cloud.google.com/go/firestore/apiv1/firestorepb"
)

const (
	maxNameBytes     = 1500
	maxDocumentBytes = 1 << 20
	maxCommitBytes   = 10 << 20
)

// splitName checks a document's full name and returns its collection and ID.
func (db *database) splitName(name string) (collection, id string, err error) {
	path, inside := strings.CutPrefix(name, db.root)
	parts := strings.Split(path, "/")
	if !inside || len(parts)%2 != 0 {
		return "", "", invalid("%q does not name a document of this database", name)
	}
	for _, part := range parts {
		if part == "." || part == ".." || !validName(part) {
			return "", "", invalid("the ID %q is empty, reserved or longer than %d bytes", part, maxNameBytes)
		}
	}
	if len(parts) > 2 {
		return "", "", unimplemented("subcollections")
	}
	return parts[0], parts[1], nil
}

func validName(name string) bool {
	reserved := len(name) > 4 && strings.HasPrefix(name, "__") && strings.HasSuffix(name, "__")
	return name != "" && len(name) <= maxNameBytes && !reserved
}

// normalise refuses what Firestore cannot store, and rounds times down to microseconds as it does.
func normalise(content fields) error {
	for name, value := range content {
		if !validName(name) {
			return invalid("the field name %q is empty, reserved or longer than %d bytes", name, maxNameBytes)
		}
		if err := normaliseValue(value); err != nil {
			return err
		}
	}
	return nil
}

func normaliseValue(value *pb.Value) error {
	switch value := value.GetValueType().(type) {
	case *pb.Value_DoubleValue, *pb.Value_BytesValue, *pb.Value_ReferenceValue, *pb.Value_GeoPointValue:
		return unimplemented("fractions, bytes, references or places as values")
	case *pb.Value_TimestampValue:
		value.TimestampValue.Nanos -= value.TimestampValue.GetNanos() % 1000
	}
	for _, element := range value.GetArrayValue().GetValues() {
		if element.GetArrayValue() != nil {
			return invalid("an array cannot directly hold another array")
		}
		if err := normaliseValue(element); err != nil {
			return err
		}
	}
	return normalise(value.GetMapValue().GetFields())
}

// documentSize counts bytes as Firestore does for its limit, which is not their size on the wire.
func documentSize(key documentKey, content fields) int {
	const nameOverhead, documentOverhead = 16, 32
	return len(key.collection) + 1 + len(key.id) + 1 + nameOverhead + fieldsSize(content) + documentOverhead
}

func fieldsSize(content fields) (size int) {
	for name, value := range content {
		size += len(name) + 1 + valueSize(value)
	}
	return size
}

func valueSize(value *pb.Value) (size int) {
	switch value := value.GetValueType().(type) {
	case *pb.Value_NullValue, *pb.Value_BooleanValue:
		return 1
	case *pb.Value_StringValue:
		return len(value.StringValue) + 1
	case *pb.Value_MapValue:
		return fieldsSize(value.MapValue.GetFields())
	case *pb.Value_ArrayValue:
		for _, element := range value.ArrayValue.GetValues() {
			size += valueSize(element)
		}
		return size
	}
	return 8
}
