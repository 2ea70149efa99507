package firestoreemu

import (
	"context"
	"fmt"
	"runtime"
	"strings"
	"testing"
	"time"

	"cloud.google.com/go/firestore"
	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

func TestGuardsHoldWithoutChangingAnything(t *testing.T) {
	onBoth(t, func(t *testing.T, emulator *Emulator) {
		client := connect(t, emulator, newProject(), "till")
		present, absent := client.Doc("orders/present"), client.Doc("coupons/absent")
		created, err := present.Create(t.Context(), data{"v": 1})
		must(t, err)

		keep := []firestore.Update{{Path: "v", Value: 1}}
		results, err := newBatch(client).Update(present, keep, firestore.LastUpdateTime(created.UpdateTime)).
			Create(absent, data{}).Delete(absent).Commit(t.Context())
		must(t, err)
		if !results[0].UpdateTime.Equal(created.UpdateTime) {
			t.Errorf("a write that changed nothing moved the update time to %v", results[0].UpdateTime)
		}
		wantCode(t, "the guarded absence", readError(t, client, "coupons/absent"), codes.NotFound)

		_, err = newBatch(client).Create(absent, data{}).Create(present, data{}).Delete(present).Commit(t.Context())
		wantCode(t, "guarding the absence of what exists", err, codes.AlreadyExists)
		collections, err := client.Collections(t.Context()).GetAll()
		must(t, err)
		if len(collections) != 1 || collections[0].ID != "orders" {
			t.Errorf("got collections %v, want only orders", collections)
		}
	})
}

func TestWhatFirestoreCannotStoreIsRefused(t *testing.T) {
	onBoth(t, func(t *testing.T, emulator *Emulator) {
		client := connect(t, emulator, newProject(), "till")
		half := strings.Repeat("x", 530_000)
		for name, content := range map[string]data{
			"too large":      {"a": half, "b": half},
			"reserved field": {"__x__": 1},
			"empty field":    {"": 1},
			"nested array":   {"a": []any{[]any{1}}},
		} {
			wantCode(t, name, errorOf(client.Doc("orders/a").Create(t.Context(), content)), codes.InvalidArgument)
		}
		create(t, client, "orders/"+strings.Repeat("x", 1500), data{"a": half, "b": half[:500_000]})
		wantCode(t, "reading a reserved ID", readError(t, client, "orders/__x__"), codes.InvalidArgument)
	})
}

func TestProjectsAndDatabasesAreApartAndClearedAlone(t *testing.T) {
	onBoth(t, func(t *testing.T, emulator *Emulator) {
		project := newProject()
		cleared := connect(t, emulator, project, "till")
		others := []*firestore.Client{connect(t, emulator, project, "(default)"), connect(t, emulator, newProject(), "till")}
		for _, client := range append(others, cleared) {
			create(t, client, "orders/a", data{})
		}
		must(t, emulator.Clear(t.Context(), project, "till"))
		wantCode(t, "the cleared database", readError(t, cleared, "orders/a"), codes.NotFound)
		for _, client := range others {
			wantCode(t, "another database", readError(t, client, "orders/a"), codes.OK)
		}
		if emulator.Clear(t.Context(), "shop", "till") == nil {
			t.Error("cleared a project that is not a demo- project")
		}
	})
}

func TestRacingCommitsLoseNothingAndReadsSeeWholeCommits(t *testing.T) {
	client := connect(t, embedded(t), newProject(), "till")
	create(t, client, "orders/a", data{"n": 0})
	create(t, client, "orders/b", data{"n": 0})
	refs := []*firestore.DocumentRef{client.Doc("orders/a"), client.Doc("orders/b")}
	increment := func() error {
		for {
			docs, err := client.GetAll(t.Context(), refs)
			if err != nil {
				return err
			}
			a, b := docs[0].Data()["n"].(int64), docs[1].Data()["n"].(int64)
			if a != b {
				return fmt.Errorf("read half a commit: %d and %d", a, b)
			}
			next := []firestore.Update{{Path: "n", Value: a + 1}}
			_, err = newBatch(client).Update(refs[1], next).Update(refs[0], next, firestore.LastUpdateTime(docs[0].UpdateTime)).Commit(t.Context())
			if status.Code(err) != codes.FailedPrecondition {
				return err
			}
		}
	}
	var racers errgroup.Group
	racers.SetLimit(8)
	for range 100 {
		racers.Go(increment)
	}
	must(t, racers.Wait())
	doc, err := refs[1].Get(t.Context())
	must(t, err)
	if doc.Data()["n"] != int64(100) {
		t.Errorf("100 increments gave %v", doc.Data()["n"])
	}
}

func TestEmbeddedRunsOnlyQueriesThatAnIndexCovers(t *testing.T) {
	client := connect(t, embedded(t), newProject(), "till")
	orders, entries := client.Collection("orders").Query, client.Collection("entries").Query
	sharded := orders.Where("shard", "in", []int{0, 1})
	for name, query := range map[string]firestore.Query{
		"a scan by name":             entries.OrderBy(firestore.DocumentID, firestore.Asc),
		"automatic indexes, merged":  orders.Where("user", "==", "ana").Where("pay.state", "==", "paid"),
		"an automatic range":         orders.Where("total", ">=", 1).OrderBy("total", firestore.Desc),
		"a composite index":          sharded.Where("pay.state", "==", "paid").Where("at", "<", epoch),
		"composite indexes, merged":  entries.Where("user", "==", "ana").Where("kind", "==", "sale").OrderBy("at", firestore.Desc),
		"an override of a wildcard":  entries.Where("source", "==", "a"),
		"an override of a whole map": entries.Where("source.order", "==", "a"),
	} {
		wantCode(t, name, errorOf(query.Documents(t.Context()).GetAll()), codes.OK)
	}
	for name, query := range map[string]firestore.Query{
		"a scan by name, backwards":       orders.OrderBy(firestore.DocumentID, firestore.Desc),
		"an exempt field":                 orders.OrderBy("at", firestore.Asc),
		"a wildcard exemption":            entries.Where("user", "==", "ana"),
		"an equality and an order":        orders.Where("user", "==", "ana").OrderBy("total", firestore.Asc),
		"one equality too many":           sharded.Where("user", "==", "ana").OrderBy("at", firestore.Asc),
		"one equality too few":            orders.Where("pay.state", "==", "paid").OrderBy("at", firestore.Asc),
		"the other direction":             entries.Where("user", "==", "ana").OrderBy("at", firestore.Asc),
		"an override's other direction":   entries.OrderBy("source", firestore.Desc),
		"an index of a collection group":  entries.Where("note", "==", "a").OrderBy("at", firestore.Desc),
		"an index of another collection ": orders.Where("user", "==", "ana").OrderBy("at", firestore.Desc),
	} {
		wantCode(t, name, errorOf(query.Documents(t.Context()).GetAll()), codes.FailedPrecondition)
		wantCode(t, name+", counted", errorOf(query.NewAggregationQuery().WithCount("n").Get(t.Context())), codes.FailedPrecondition)
	}
}

func TestEmbeddedRefusesWhatItDoesNotServe(t *testing.T) {
	ctx, client := t.Context(), connect(t, embedded(t), newProject(), "till")
	orders := client.Collection("orders")
	nothing := func(context.Context, *firestore.Transaction) error { return nil }
	for name, err := range map[string]error{
		"a read-write transaction": client.RunTransaction(ctx, nothing),
		"an increment":             errorOf(orders.Doc("a").Set(ctx, data{"n": firestore.Increment(1)})),
		"a reference":              errorOf(orders.Doc("a").Create(ctx, data{"next": orders.Doc("b")})),
		"a fraction":               errorOf(orders.Doc("a").Create(ctx, data{"n": 1.5})),
		"a nested update":          errorOf(orders.Doc("a").Update(ctx, []firestore.Update{{Path: "pay.state", Value: 1}})),
		"a projection":             errorOf(orders.Select("n").Documents(ctx).GetAll()),
		"a filter on a map":        errorOf(orders.Where("n", "==", data{"k": 1}).Documents(ctx).GetAll()),
		"an inclusive cursor":      errorOf(orders.OrderBy(firestore.DocumentID, firestore.Asc).StartAt("a").Documents(ctx).GetAll()),
		"a subcollection":          errorOf(client.Doc("orders/a/lines/b").Create(ctx, data{})),
		"a collection group":       errorOf(client.CollectionGroup("orders").Documents(ctx).GetAll()),
		"a not-equal filter":       errorOf(orders.Where("n", "!=", 1).Documents(ctx).GetAll()),
		"two ranges":               errorOf(orders.Where("n", ">=", 1).Where("m", ">=", 1).Documents(ctx).GetAll()),
		"a sum":                    errorOf(orders.NewAggregationQuery().WithSum("n", "n").Get(ctx)),
		"a listener":               errorOf(orders.Doc("a").Snapshots(ctx).Next()),
	} {
		wantCode(t, name, err, codes.Unimplemented)
	}
	huge := newBatch(client)
	for i := range 11 {
		huge.Create(orders.Doc(fmt.Sprint(i)), data{"text": strings.Repeat("x", 1_000_000)})
	}
	wantCode(t, "a commit of 11 MB", errorOf(huge.Commit(ctx)), codes.InvalidArgument)
	count := func(_ context.Context, tx *firestore.Transaction) error {
		return errorOf(tx.Documents(orders).GetAll())
	}
	now := time.Now().Truncate(time.Second)
	wantCode(t, "two hours ago", client.RunTransaction(ctx, count, firestore.TransactionReadTime(now.Add(-2*time.Hour))), codes.FailedPrecondition)
	wantCode(t, "the future", client.RunTransaction(ctx, count, firestore.TransactionReadTime(now.Add(time.Hour))), codes.InvalidArgument)
}

func TestEmbeddedTellsASlowListenerWhyItIsRefused(t *testing.T) {
	slow := grpc.WithChainStreamInterceptor(func(ctx context.Context, desc *grpc.StreamDesc, conn *grpc.ClientConn, method string, open grpc.Streamer, opts ...grpc.CallOption) (grpc.ClientStream, error) {
		defer time.Sleep(100 * time.Millisecond) // An early refusal now arrives before the first request is sent.
		return open(ctx, desc, conn, method, opts...)
	})
	order := connect(t, embedded(t), newProject(), "till", slow).Doc("orders/a")
	wantCode(t, "a listener", errorOf(order.Snapshots(t.Context()).Next()), codes.Unimplemented)
}

// BenchmarkEmbeddedPage reads 100 orders from the middle of a collection. Its size should not matter.
func BenchmarkEmbeddedPage(b *testing.B) {
	for _, size := range []int{5_000, 500_000} {
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			client, empty := connect(b, embedded(b), newProject(), "till"), heapBytes()
			orders := client.Collection("orders")
			for first := 0; first < size; first += 500 {
				batch := newBatch(client)
				for i := first; i < first+500; i++ {
					batch.Create(orders.Doc(fmt.Sprintf("%017d", i)), data{"shard": i % 16, "at": time.Unix(int64(i), 0), "pay": data{"state": "paid"}})
				}
				must(b, errorOf(batch.Commit(b.Context())))
			}
			page := orders.Where("shard", "in", []int{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15}).
				OrderBy("at", firestore.Desc).Where("at", "<", time.Unix(int64(size/2), 0)).Limit(100)
			must(b, errorOf(page.Documents(b.Context()).GetAll()))
			held := heapBytes() - empty
			for b.Loop() {
				must(b, errorOf(page.Documents(b.Context()).GetAll()))
			}
			b.ReportMetric(held/float64(size), "B/document")
		})
	}
}

func heapBytes() float64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc)
}
