package memstore

import (
	"maps"
	"math"
	"path"
	"slices"

	pb "cloud.google.com/go/firestore/apiv1/firestorepb"
)

const (
	byName          = "__name__"
	maxDisjunctions = 30
)

var errIncomparable = unimplemented("filters on values other than booleans, integers, times and text")

// query is a range of one index. A position in it is the sort key of the ordering field, if there is
// one, followed by the document's ID.
type query struct {
	collection string
	equal      map[string][]string // the sort keys that each field may have
	orderBy    string
	descending bool
	low, high  string // positions from low up to, but without, high
	limit      int
}

func (q *query) equalFields() []string { return slices.Sorted(maps.Keys(q.equal)) }

func (s *server) plan(request *pb.StructuredQuery) (*query, error) {
	from := request.GetFrom()
	if len(from) != 1 || from[0].GetAllDescendants() || request.GetSelect() != nil || request.GetOffset() != 0 || request.GetEndAt() != nil || request.GetFindNearest() != nil {
		return nil, unimplemented("collection groups, projections, offsets, end cursors or vector search")
	}
	q := &query{collection: from[0].GetCollectionId(), equal: map[string][]string{}, high: afterAll, limit: math.MaxInt}
	if limit := request.GetLimit(); limit != nil {
		if q.limit = int(limit.GetValue()); q.limit < 0 {
			return nil, invalid("the limit is negative")
		}
	}
	if err := q.order(request.GetOrderBy()); err != nil {
		return nil, err
	}
	if err := q.filter(request.GetWhere()); err != nil {
		return nil, err
	}
	if q.orderBy == "" {
		q.orderBy = byName
	}
	if err := q.startAfter(request.GetStartAt()); err != nil {
		return nil, err
	}
	return q, s.declared.check(q)
}

func (q *query) order(orders []*pb.StructuredQuery_Order) error {
	for i, order := range orders {
		field, descending := order.GetField().GetFieldPath(), order.GetDirection() == pb.StructuredQuery_DESCENDING
		if i == 0 {
			q.orderBy, q.descending = field, descending
		} else if i > 1 || field != byName || descending != q.descending {
			return unimplemented("orders other than one field and then the name, in one direction")
		}
	}
	return nil
}

func (q *query) filter(filter *pb.StructuredQuery_Filter) error {
	switch {
	case filter == nil:
		return nil
	case filter.GetFieldFilter() != nil:
		return q.compare(filter.GetFieldFilter())
	case filter.GetCompositeFilter().GetOp() != pb.StructuredQuery_CompositeFilter_AND:
		return unimplemented("OR, NaN or null filters")
	}
	for _, part := range filter.GetCompositeFilter().GetFilters() {
		if err := q.filter(part); err != nil {
			return err
		}
	}
	return nil
}

func (q *query) compare(filter *pb.StructuredQuery_FieldFilter) error {
	field, value := filter.GetField().GetFieldPath(), filter.GetValue()
	first := positionAt(field, value)
	switch filter.GetOp() {
	case pb.StructuredQuery_FieldFilter_EQUAL:
		return q.oneOf(field, value)
	case pb.StructuredQuery_FieldFilter_IN:
		return q.oneOf(field, value.GetArrayValue().GetValues()...)
	case pb.StructuredQuery_FieldFilter_LESS_THAN:
		q.high = min(q.high, first)
	case pb.StructuredQuery_FieldFilter_GREATER_THAN_OR_EQUAL:
		q.low = max(q.low, first)
	default:
		return unimplemented(filter.GetOp().String() + " filters")
	}
	if q.orderBy != "" && q.orderBy != field {
		return unimplemented("a range on one field with a range or order on another")
	}
	if q.orderBy = field; field != byName {
		if first[0] == rankOther {
			return errIncomparable
		}
		// A range matches only values of its own type.
		q.low, q.high = max(q.low, first[:1]), min(q.high, string([]byte{first[0] + 1}))
	}
	return nil
}

func (q *query) oneOf(field string, values ...*pb.Value) error {
	if field == byName || q.equal[field] != nil {
		return unimplemented("an equality on the name, or two on one field")
	}
	if len(values) == 0 || len(values)*len(q.prefixes()) > maxDisjunctions {
		return invalid("the in filters of a query must give 1 to %d combinations", maxDisjunctions)
	}
	for _, value := range values {
		key := sortKey(value)
		if key[0] == rankOther {
			return errIncomparable
		}
		q.equal[field] = append(q.equal[field], key)
	}
	return nil
}

func (q *query) startAfter(cursor *pb.Cursor) error {
	values, names := cursor.GetValues(), slices.Compact([]string{q.orderBy, byName})
	if cursor == nil {
		return nil
	}
	if cursor.GetBefore() || len(values) != len(names) {
		return unimplemented("cursors other than after a named document")
	}
	last := ""
	for i, name := range names {
		last += positionAt(name, values[i])
	}
	if q.descending {
		q.high = min(q.high, last)
	} else {
		q.low = max(q.low, last+"\x00")
	}
	return nil
}

// positionAt returns the first position at which a field has a value.
func positionAt(field string, value *pb.Value) string {
	if field == byName {
		return path.Base(value.GetReferenceValue())
	}
	return sortKey(value)
}
