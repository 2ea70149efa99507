package firestoreemu

import (
	"context"
	"fmt"
	"slices"
	"testing"
	"time"

	"cloud.google.com/go/firestore"
	"google.golang.org/grpc/codes"
)

func tapped(t *testing.T, emulator *Emulator) (*Tap, *firestore.Client) {
	t.Helper()
	var tap Tap
	return &tap, connect(t, emulator, newProject(), "till", tap.DialOptions()...)
}

func TestTapCountsAsFirestoreBills(t *testing.T) {
	onBoth(t, func(t *testing.T, emulator *Emulator) {
		tap, client := tapped(t, emulator)
		ctx, orders := t.Context(), client.Collection("orders")
		var last Counts
		cost := func(what string, err error, want Counts) {
			t.Helper()
			must(t, err)
			if got := tap.Counts().Sub(last); got != want {
				t.Errorf("%s cost %+v, want %+v", what, got, want)
			}
			last = tap.Counts()
		}
		batch := newBatch(client)
		for i := range 1001 {
			batch.Create(orders.Doc(fmt.Sprint(i)), data{})
		}
		cost("a batch", errorOf(batch.Commit(ctx)), Counts{Calls: 1, Commits: 1, Writes: 1001})
		cost("a hit and a miss", errorOf(client.GetAll(ctx, []*firestore.DocumentRef{orders.Doc("0"), orders.Doc("none")})), Counts{Calls: 1, Reads: 2})
		cost("a page", errorOf(orders.Limit(7).Documents(ctx).GetAll()), Counts{Calls: 1, Reads: 7})
		cost("an empty page", errorOf(orders.Where("a", "==", 1).Documents(ctx).GetAll()), Counts{Calls: 1, Reads: 1})
		cost("a count", errorOf(orders.NewAggregationQuery().WithCount("n").Get(ctx)), Counts{Calls: 1, Reads: 2})
		wantCode(t, "a second create", errorOf(orders.Doc("0").Create(ctx, data{})), codes.AlreadyExists)
		cost("a conflict", nil, Counts{Calls: 1, Conflicts: 1})
	})
}

func TestTapFailsCommitsInTheOrderQueued(t *testing.T) {
	tap, client := tapped(t, embedded(t))
	tap.FailNextCommit(false, codes.Aborted)
	tap.FailNextCommit(true, codes.DeadlineExceeded)
	order := client.Doc("orders/a")
	wantCode(t, "the refused commit", errorOf(order.Create(t.Context(), data{})), codes.Aborted)
	wantCode(t, "its document", readError(t, client, "orders/a"), codes.NotFound)
	wantCode(t, "the landed commit", errorOf(order.Create(t.Context(), data{})), codes.DeadlineExceeded)
	wantCode(t, "its document", readError(t, client, "orders/a"), codes.OK)
	create(t, client, "orders/b", data{})
	if got := tap.FaultsInjected(); got != 2 {
		t.Errorf("injected %d faults, want 2", got)
	}
}

func TestTapHoldsCallsBackWhenDownOrSlow(t *testing.T) {
	tap, client := tapped(t, embedded(t))
	for name, set := range map[string]func(bool){
		"down": tap.SetDown,
		"slow": func(slow bool) { tap.SetLatency(map[bool]time.Duration{true: time.Hour}[slow]) },
	} {
		set(true)
		ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
		if errorOf(client.Doc("orders/a").Create(ctx, data{})) == nil {
			t.Errorf("a commit went through while %s", name)
		}
		cancel()
		set(false)
		wantCode(t, "the document after being "+name, readError(t, client, "orders/a"), codes.NotFound)
	}
}

func TestTapCallsItsHookAroundEachCall(t *testing.T) {
	tap, client := tapped(t, embedded(t))
	var got []string
	tap.Intercept(func(method string, done bool) { got = append(got, fmt.Sprint(method, " ", done, tap.Counts().Commits)) })
	create(t, client, "orders/a", data{})
	must(t, readError(t, client, "orders/a"))
	must(t, errorOf(client.Collection("orders").Limit(1).Documents(t.Context()).GetAll()))
	want := []string{"Commit false 0", "Commit true 1", "BatchGetDocuments false 1", "BatchGetDocuments true 1", "RunQuery false 1", "RunQuery true 1"}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestRandomFaultsFollowTheirSeedAndHitBothSidesOfACommit(t *testing.T) {
	play := func() (story []string) {
		tap, client := tapped(t, embedded(t))
		tap.SetRandomFaults(1, 0.4)
		for i := range 30 {
			before, path := tap.Counts(), fmt.Sprint("orders/", i)
			failed := errorOf(client.Doc(path).Create(t.Context(), data{})) != nil
			landed := tap.Counts().Sub(before).Commits == 1
			story = append(story, fmt.Sprint("failed ", failed, ", landed ", landed))
			if landed && readError(t, client, path) != nil {
				story = append(story, "read failed")
			}
		}
		return story
	}
	first := play()
	if second := play(); !slices.Equal(first, second) {
		t.Errorf("one seed gave %q and then %q", first, second)
	}
	for _, want := range []string{"failed false, landed true", "failed true, landed true", "failed true, landed false", "read failed"} {
		if !slices.Contains(first, want) {
			t.Errorf("never saw %q in %q", want, first)
		}
	}
}
