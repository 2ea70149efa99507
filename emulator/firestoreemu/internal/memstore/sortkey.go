package memstore

import (
	"encoding/binary"
	"strconv"
	"strings"

	pb "cloud.google.com/go/firestore/apiv1/firestorepb"
)

// The first byte of a sort key ranks its type, in Firestore's order.
const (
	rankNull byte = iota
	rankBool
	rankInteger
	rankTime
	rankString
	rankOther // arrays and maps, which no query may compare
)

// afterAll sorts after anything that can follow a value in a key: a rank, or an ID in UTF-8.
const afterAll = "\xff"

// sortKey encodes a value so that keys compare as Firestore compares values, and none starts another.
func sortKey(value *pb.Value) string {
	switch value := value.GetValueType().(type) {
	case *pb.Value_NullValue:
		return string(rankNull)
	case *pb.Value_BooleanValue:
		return string(rankBool) + strconv.FormatBool(value.BooleanValue)
	case *pb.Value_IntegerValue:
		return numberKey(rankInteger, value.IntegerValue)
	case *pb.Value_TimestampValue:
		return numberKey(rankTime, value.TimestampValue.AsTime().UnixMicro())
	case *pb.Value_StringValue:
		return string(rankString) + strings.ReplaceAll(value.StringValue, "\x00", "\x00\xff") + "\x00\x01"
	}
	return string(rankOther)
}

func numberKey(rank byte, number int64) string {
	return string(binary.BigEndian.AppendUint64([]byte{rank}, uint64(number)^1<<63))
}
