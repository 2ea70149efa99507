package store

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"iter"
	"time"

	"cloud.google.com/go/firestore"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/till/till/internal/fault"
)

// ErrCursor refuses a cursor that no page gave out.
var ErrCursor = fault.Invalid("invalid_cursor", "The cursor is not one that this list gave out.")

// scanPage is how many documents All fetches at a time.
const scanPage = 500

// Query selects and orders a collection. firestore.indexes.json must cover it.
type Query struct {
	// Where holds fields and the values that they must equal. One of them may be an AnyOf.
	Where map[string]any
	// OrderBy is a time or integer field. Without one, documents come in the order of their IDs.
	OrderBy    string
	Descending bool
	// From and Until bound the ordering field, or the ID, to [From, Until).
	From, Until any
	// Spread merges the shards of an index that is led by "shard", as each index on a time must be
	// unless it is led by another well-spread field.
	Spread bool
	// At reads the database as it was at a time from ReadTime, within the last hour.
	At time.Time
}

// AnyOf matches each of up to MaxAnyOf values. A query that is Spread has no room for it.
type AnyOf []string

// MaxAnyOf is Firestore's limit on the alternatives in one query.
const MaxAnyOf = 30

// Page is part of a list. Next is empty on the last page.
type Page[T any] struct {
	Items []T
	Next  string
}

// position is a place in a list: after the document with this ID and ordering value.
type position struct {
	ID     string     `json:"id"`
	Time   *time.Time `json:"t,omitempty"`
	Number int64      `json:"n,omitempty"`
}

// Page fetches up to limit documents after the cursor.
func (c Collection[T]) Page(ctx context.Context, s *Store, q Query, cursor string, limit int) (Page[T], error) {
	var page Page[T]
	after, err := parseCursor(cursor)
	if err != nil {
		return page, err
	}
	snapshots, err := s.query(ctx, c.kind, q, after, limit+1)
	if err != nil {
		return page, err
	}
	if len(snapshots) > limit {
		snapshots = snapshots[:limit]
		text, _ := json.Marshal(q.positionOf(snapshots[limit-1]))
		page.Next = base64.RawURLEncoding.EncodeToString(text)
	}
	for _, snapshot := range snapshots {
		value, err := c.decode(snapshot)
		if err != nil {
			return page, err
		}
		page.Items = append(page.Items, *value.(*T))
	}
	return page, nil
}

// All yields every match, a page at a time. It goes on after an ErrUnreadable, and ends after any
// other error.
func (c Collection[T]) All(ctx context.Context, s *Store, q Query) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		var none T
		var after *position
		for {
			snapshots, err := s.query(ctx, c.kind, q, after, scanPage)
			if err != nil {
				yield(none, err)
				return
			}
			for _, snapshot := range snapshots {
				item := none
				value, err := c.decode(snapshot)
				if err == nil {
					item = *value.(*T)
				}
				if !yield(item, err) {
					return
				}
			}
			if len(snapshots) < scanPage {
				return
			}
			after = q.positionOf(snapshots[scanPage-1])
		}
	}
}

// First fetches the first match.
func (c Collection[T]) First(ctx context.Context, s *Store, q Query) (value T, found bool, err error) {
	page, err := c.Page(ctx, s, q, "", 1)
	if err != nil || len(page.Items) == 0 {
		return value, false, err
	}
	return page.Items[0], true, nil
}

func (s *Store) query(ctx context.Context, k *kind, q Query, after *position, limit int) ([]*firestore.DocumentSnapshot, error) {
	query := q.ordered(s.matching(k, q), after).Limit(limit)
	if !q.At.IsZero() {
		query.WithReadOptions(firestore.ReadTime(q.At))
	}
	return fetch(ctx, func(ctx context.Context) ([]*firestore.DocumentSnapshot, error) { return query.Documents(ctx).GetAll() })
}

func (s *Store) matching(k *kind, q Query) firestore.Query {
	collection := s.client.Collection(k.name)
	query := collection.Query
	if q.Spread {
		every := make([]int, shards)
		for shard := range every {
			every[shard] = shard
		}
		query = query.Where("shard", "in", every)
	}
	for name, value := range q.Where {
		if _, several := value.(AnyOf); several {
			query = query.Where(name, "in", value)
		} else {
			query = query.Where(name, "==", value)
		}
	}
	for operator, bound := range map[string]any{">=": q.From, "<": q.Until} {
		if id, isText := bound.(string); isText && q.OrderBy == "" {
			query = query.Where(firestore.DocumentID, operator, collection.Doc(escape(id)))
		} else if bound != nil {
			query = query.Where(q.OrderBy, operator, bound)
		}
	}
	return query
}

func (q Query) ordered(query firestore.Query, after *position) firestore.Query {
	direction := firestore.Asc
	if q.Descending {
		direction = firestore.Desc
	}
	if q.OrderBy != "" {
		query = query.OrderBy(q.OrderBy, direction)
	}
	query = query.OrderBy(firestore.DocumentID, direction)
	switch {
	case after == nil:
		return query
	case q.OrderBy == "":
		return query.StartAfter(after.ID)
	case after.Time != nil:
		return query.StartAfter(*after.Time, after.ID)
	default:
		return query.StartAfter(after.Number, after.ID)
	}
}

func (q Query) positionOf(snapshot *firestore.DocumentSnapshot) *position {
	at := &position{ID: snapshot.Ref.ID}
	switch value, _ := snapshot.DataAt(q.OrderBy); value := value.(type) {
	case time.Time:
		at.Time = &value
	case int64:
		at.Number = value
	}
	return at
}

func parseCursor(cursor string) (*position, error) {
	if cursor == "" {
		return nil, nil
	}
	var after position
	text, err := base64.RawURLEncoding.DecodeString(cursor)
	if err != nil || json.Unmarshal(text, &after) != nil || !isEscaped(after.ID) || len(after.ID) > maxIDBytes ||
		after.Time != nil && timestamppb.New(*after.Time).CheckValid() != nil {
		return nil, ErrCursor
	}
	return &after, nil
}
