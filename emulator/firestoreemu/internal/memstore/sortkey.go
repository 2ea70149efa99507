package memstore

import (
	"encoding/binary"
	"maps"
	"math"
	"slices"
	"strings"

	pb "cloud.google.com/go/firestore/apiv1/firestorepb"
)

// The first byte of a sort key ranks its type, in Firestore's order.
const (
	rankEnd byte = iota // closes an array or map
	rankNull
	rankBool
	rankNaN
	rankNumber
	rankTime
	rankString
	rankBytes
	rankOther // references and places, which cannot be stored here and so match nothing
	rankArray
	rankMap
)

// afterAll sorts after anything that can follow a value in a key: a rank, or an ID in UTF-8.
const afterAll = "\xff"

// sortKey encodes a value so that keys compare as Firestore compares values, and none starts another.
func sortKey(value *pb.Value) string { return string(appendKey(nil, value)) }

func appendKey(key []byte, value *pb.Value) []byte {
	switch value := value.GetValueType().(type) {
	case *pb.Value_NullValue:
		return append(key, rankNull)
	case *pb.Value_BooleanValue:
		if value.BooleanValue {
			return append(key, rankBool, 1)
		}
		return append(key, rankBool, 0)
	case *pb.Value_IntegerValue:
		return appendInteger(key, value.IntegerValue)
	case *pb.Value_DoubleValue:
		return appendNumber(key, value.DoubleValue, 0)
	case *pb.Value_TimestampValue:
		return binary.BigEndian.AppendUint64(append(key, rankTime), uint64(value.TimestampValue.AsTime().UnixMicro())^1<<63)
	case *pb.Value_StringValue:
		return appendText(key, rankString, value.StringValue)
	case *pb.Value_BytesValue:
		return appendText(key, rankBytes, string(value.BytesValue))
	case *pb.Value_ArrayValue:
		key = append(key, rankArray)
		for _, element := range value.ArrayValue.GetValues() {
			key = appendKey(key, element)
		}
		return append(key, rankEnd)
	case *pb.Value_MapValue:
		key = append(key, rankMap)
		for _, name := range slices.Sorted(maps.Keys(value.MapValue.GetFields())) {
			key = appendKey(appendText(key, rankString, name), value.MapValue.GetFields()[name])
		}
		return append(key, rankEnd)
	}
	return append(key, rankOther)
}

// appendInteger sorts an integer among the doubles: by the nearest one, then by its distance from it.
func appendInteger(key []byte, integer int64) []byte {
	nearest := float64(integer)
	if nearest == 1<<63 {
		return appendNumber(key, nearest, integer-math.MaxInt64-1)
	}
	return appendNumber(key, nearest, integer-int64(nearest))
}

func appendNumber(key []byte, number float64, distance int64) []byte {
	if math.IsNaN(number) {
		return append(key, rankNaN)
	}
	bits := math.Float64bits(number) | 1<<63
	if number < 0 {
		bits = ^bits
	}
	key = binary.BigEndian.AppendUint64(append(key, rankNumber), bits)
	return binary.BigEndian.AppendUint16(key, uint16(distance+1<<15))
}

func appendText(key []byte, rank byte, text string) []byte {
	key = append(append(key, rank), strings.ReplaceAll(text, "\x00", "\x00\xff")...)
	return append(key, 0, 1)
}
