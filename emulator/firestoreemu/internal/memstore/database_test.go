package memstore

import (
	"math"
	"slices"
	"testing"

	pb "cloud.google.com/go/firestore/apiv1/firestorepb"
)

func TestPruningKeepsOnlyWhatTheHorizonCanSee(t *testing.T) {
	db := newDatabase("projects/demo-till/databases/till")
	commit := func(writes ...*pb.Write) int64 {
		reply, err := db.commit(writes)
		if err != nil {
			t.Fatal(err)
		}
		return reply.GetCommitTime().AsTime().UnixMicro()
	}
	set := func(id string, n int64) *pb.Write {
		content := fields{"n": {ValueType: &pb.Value_IntegerValue{IntegerValue: n}}}
		return &pb.Write{Operation: &pb.Write_Update{Update: &pb.Document{Name: db.root + "orders/" + id, Fields: content}}}
	}
	wantOrder := func(at int64, want ...string) {
		t.Helper()
		var got []string
		for doc := range db.run(&query{collection: "orders", orderBy: "n", high: afterAll, limit: math.MaxInt}, at) {
			got = append(got, doc.id)
		}
		if !slices.Equal(got, want) {
			t.Errorf("got %v, want %v", got, want)
		}
	}
	first := commit(set("a", 1), set("b", 2), set("gone", 3))
	horizon := commit(set("a", 4), &pb.Write{Operation: &pb.Write_Delete{Delete: db.root + "orders/gone"}})
	last := commit(set("a", 0))
	wantOrder(first, "a", "b", "gone")

	db.prune(horizon)
	wantOrder(horizon, "b", "a")
	wantOrder(last, "a", "b")
	orders := db.collections["orders"]
	if len(orders.documents) != 2 || db.get("orders", "a").at(first) != nil || orders.indexes["n"].retired.Len() != 1 {
		t.Error("pruning left a deleted document, an old version or an old index entry")
	}
}
