package firestoreemu

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"cloud.google.com/go/firestore"
	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

func TestEmbeddedAgreesWithGoogle(t *testing.T) {
	authority, ours := google(t), embedded(t)
	seen := map[codes.Code]int{}
	documents := 0
	for seed := range uint64(3) {
		a, b := newPlayer(t, authority, seed), newPlayer(t, ours, seed)
		for step := range 400 {
			want, got := a.step(), b.step()
			if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
				t.Fatalf("seed %d, step %d: %s\nGoogle: %v\nembedded: %v\n%s", seed, step, want.Operation, a.lastErr, b.lastErr, diff)
			}
			if want.Code == codes.Unknown {
				t.Fatalf("seed %d, step %d: %s never reached a server: %v", seed, step, want.Operation, a.lastErr)
			}
			seen[want.Code]++
			documents += len(want.Documents)
		}
	}
	t.Logf("compared %d documents and these outcomes: %v", documents, seen)
	for _, code := range []codes.Code{codes.OK, codes.AlreadyExists, codes.NotFound, codes.FailedPrecondition, codes.InvalidArgument} {
		if seen[code] == 0 {
			t.Errorf("no operation ended in %v", code)
		}
	}
}

// outcome is what an operation gave, with times replaced by the number of the commit that made them.
type outcome struct {
	Operation string
	Code      codes.Code
	Documents []seenDocument
	Other     any
}

type seenDocument struct {
	ID               string
	Fields           data
	Created, Updated int
}

// player draws operations from a seed, so two players do the same for as long as they are told the same.
type player struct {
	ctx     context.Context
	client  *firestore.Client
	random  *rand.Rand
	commits []time.Time
	story   []string
	lastErr error
}

var (
	epoch  = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	states = []any{"open", "paid", "void"}
	ids    = []string{"a", "A", "a0", "a b", "ab", "b", "c", "d", "e", "10", "9", "é", "日本", "%2F", "_x_", "a.b"}
	values = []any{
		false, true, int64(math.MinInt64), -2, -1, 0, 1, int64(1 << 53), int64(1<<53 + 1), int64(math.MaxInt64),
		epoch, epoch.AddDate(-60, 0, 0), "", "a", "a\x00", "ab", "é",
	}
	// stored adds what a document can hold but no query compares. Arrays and maps sort alike, so there is one.
	stored = slices.Concat(values, []any{nil, data{"k": []any{1, "a", data{"k": epoch.Add(999)}}}})
)

func newPlayer(t *testing.T, emulator *Emulator, seed uint64) *player {
	t.Helper()
	p := &player{ctx: t.Context(), client: connect(t, emulator, newProject(), "till"), random: rand.New(rand.NewPCG(seed, 0))}
	first, err := p.client.Doc("orders/a").Create(p.ctx, p.content())
	must(t, err)
	p.commits = append(p.commits, first.UpdateTime)
	return p
}

func pick[T any](p *player, from ...T) T { return from[p.random.IntN(len(from))] }

func (p *player) oneIn(n int) bool { return p.random.IntN(n) == 0 }

func (p *player) say(words ...any) { p.story = append(p.story, fmt.Sprintf("%+v", words)) }

func (p *player) moment() time.Time { return epoch.Add(time.Duration(p.random.IntN(6)) * time.Second) }

func (p *player) ref() *firestore.DocumentRef {
	return p.client.Collection("orders").Doc(pick(p, ids...))
}

func (p *player) content() data {
	content := data{"shard": p.random.IntN(4), "at": p.moment().Add(999), "pay": data{"state": pick(p, states...)}, "any": pick(p, stored...)}
	delete(content, pick(p, "at", "pay", "any", "", "", "", "", ""))
	return content
}

func (p *player) step() outcome {
	p.story = nil
	var result outcome
	result, p.lastErr = pick(p, p.commit, p.commit, p.commit, p.query, p.query, p.query, p.get, p.count)()
	result.Operation, result.Code = strings.Join(p.story, " "), status.Code(p.lastErr)
	return result
}

// commit writes to distinct documents. Only its last write is careless, because Firestore does not
// say which error wins when several writes would fail.
func (p *player) commit() (outcome, error) {
	refs := p.refs(1 + p.random.IntN(3))
	before, err := p.client.GetAll(p.ctx, refs)
	if err != nil {
		return outcome{}, err
	}
	batch := newBatch(p.client)
	for i, doc := range before {
		careless := i == len(before)-1 && p.oneIn(3)
		p.write(batch, doc, careless)
	}
	results, err := batch.Commit(p.ctx)
	after, readErr := p.client.GetAll(p.ctx, refs)
	if readErr != nil {
		return outcome{}, readErr
	}
	for _, doc := range after {
		if doc.UpdateTime.After(p.commits[len(p.commits)-1]) {
			p.commits = append(p.commits, doc.UpdateTime)
		}
	}
	return outcome{Documents: p.describe(after), Other: len(results)}, err
}

func (p *player) write(batch *firestore.WriteBatch, doc *firestore.DocumentSnapshot, careless bool) { //nolint:staticcheck // see newBatch
	exists, guard := doc.Exists(), firestore.LastUpdateTime(doc.UpdateTime)
	if careless {
		exists, guard = p.oneIn(2), firestore.LastUpdateTime(pick(p, p.commits...))
	}
	action := pick(p, "create", "create", "guard")
	if exists {
		action = pick(p, "update", "update", "update", "keep", "delete")
	}
	if careless && p.oneIn(6) {
		action = "malformed"
	}
	p.say(action, doc.Ref.ID, "exists", doc.Exists(), "careless", careless)
	switch action {
	case "create":
		batch.Create(doc.Ref, p.content())
	case "guard":
		batch.Create(doc.Ref, data{}).Delete(doc.Ref)
	case "update":
		change := pick(p,
			firestore.Update{Path: "at", Value: p.moment()},
			firestore.Update{Path: "any", Value: pick(p, stored...)},
			firestore.Update{Path: "pay", Value: pick[any](p, data{"state": "open"}, data{"state": "paid"}, data{}, 1, firestore.Delete)},
		)
		p.say(change)
		batch.Update(doc.Ref, []firestore.Update{change}, pick(p, nil, []firestore.Precondition{guard})...)
	case "keep":
		batch.Update(doc.Ref, []firestore.Update{{Path: "absent", Value: firestore.Delete}}, guard)
	case "delete":
		batch.Delete(doc.Ref, guard)
	case "malformed":
		batch.Create(p.client.Collection("orders").Doc(pick(p, "__x__", ".", "..", "a/b", strings.Repeat("x", 1501))), data{})
	}
}

func (p *player) refs(n int) (refs []*firestore.DocumentRef) {
	for _, i := range p.random.Perm(len(ids))[:n] {
		refs = append(refs, p.client.Collection("orders").Doc(ids[i]))
	}
	return refs
}

// atSomeTime reads the present, or a past commit's moment in a read-only transaction.
func (p *player) atSomeTime(read func(*firestore.Transaction) error) error {
	when := firestore.TransactionOption(firestore.ReadOnly)
	if p.oneIn(2) {
		commit := p.random.IntN(len(p.commits))
		p.say("as of commit", commit)
		when = firestore.TransactionReadTime(p.commits[commit])
	}
	return p.client.RunTransaction(p.ctx, func(_ context.Context, tx *firestore.Transaction) error { return read(tx) }, when)
}

func (p *player) get() (result outcome, err error) {
	p.say("get")
	err = p.atSomeTime(func(tx *firestore.Transaction) error {
		docs, err := tx.GetAll(p.refs(5))
		result.Documents = p.describe(docs)
		return err
	})
	return result, err
}

func (p *player) query() (result outcome, err error) {
	query := p.randomQuery()
	if p.oneIn(2) {
		if p.oneIn(2) {
			commit := p.random.IntN(len(p.commits))
			p.say("read time of commit", commit)
			query = *query.WithReadOptions(firestore.ReadTime(p.commits[commit]))
		}
		docs, err := query.Documents(p.ctx).GetAll()
		return outcome{Documents: p.describe(docs)}, err
	}
	err = p.atSomeTime(func(tx *firestore.Transaction) error {
		docs, err := tx.Documents(query).GetAll()
		result.Documents = p.describe(docs)
		return err
	})
	return result, err
}

func (p *player) count() (result outcome, err error) {
	p.say("count")
	query := p.randomQuery()
	err = p.atSomeTime(func(tx *firestore.Transaction) error {
		counts, err := query.NewAggregationQuery().WithCount("n").Transaction(tx).Get(p.ctx)
		result.Other = fmt.Sprint(counts["n"])
		return err
	})
	return result, err
}

func (p *player) randomQuery() firestore.Query {
	query := p.client.Collection("orders").Query
	where := func(field, op string, value any) {
		p.say("where", field, op, value)
		query = query.Where(field, op, value)
	}
	field, value := "at", func() any { return p.moment() }
	direction := pick(p, firestore.Asc, firestore.Desc)
	switch p.random.IntN(4) {
	case 0:
		field, value = "any", func() any { return pick(p, values...) }
	case 1:
		field, direction = "", firestore.Asc
		if p.oneIn(2) {
			where("any", "==", pick(p, values...))
		} else if p.oneIn(2) {
			where("pay.state", "in", states[:2])
		}
	default:
		where("shard", "in", pick(p, []int{0, 1, 2, 3}, []int{3, 1, 1}))
		if p.oneIn(3) {
			where("pay.state", "==", pick(p, states...))
		}
	}
	var cursor []any
	if field != "" {
		for range p.random.IntN(3) {
			where(field, pick(p, "<", ">="), value())
		}
		query, cursor = query.OrderBy(field, direction), []any{value()}
	}
	if field == "" && p.oneIn(2) {
		bound, op := p.ref(), pick(p, "<", ">=")
		p.say("where ID", op, bound.ID)
		query = query.Where(firestore.DocumentID, op, bound)
	}
	query, cursor = query.OrderBy(firestore.DocumentID, direction), append(cursor, p.ref().ID)
	p.say("order by", field, direction)
	if p.oneIn(2) {
		p.say("from", cursor)
		query = query.StartAfter(cursor...)
	}
	return query.Limit(pick(p, 1, 3, 100, 100))
}

func (p *player) describe(docs []*firestore.DocumentSnapshot) (seen []seenDocument) {
	for _, doc := range docs {
		seen = append(seen, seenDocument{
			ID:      doc.Ref.ID,
			Fields:  doc.Data(),
			Created: slices.IndexFunc(p.commits, doc.CreateTime.Equal),
			Updated: slices.IndexFunc(p.commits, doc.UpdateTime.Equal),
		})
	}
	return seen
}
