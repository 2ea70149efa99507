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

// query is a range of one index. A position in it is the sort key of the ordering field, if there is
// one, followed by the document's ID.
type query struct {
	collection string
	equal      map[string][]string // the sort keys that each field may have
	orderBy    string
	descending bool
	low, high  string // positions from low up to, but without, high
	limit      int
	selected   []fieldPath
}

func (q *query) equalFields() []string { return slices.Sorted(maps.Keys(q.equal)) }

func (s *server) plan(request *pb.StructuredQuery) (*query, error) {
	from := request.GetFrom()
	if len(from) != 1 || from[0].GetAllDescendants() || request.GetOffset() != 0 || request.GetEndAt() != nil || request.GetFindNearest() != nil {
		return nil, unimplemented("collection groups, offsets, end cursors or vector search")
	}
	q := &query{collection: from[0].GetCollectionId(), equal: map[string][]string{}, high: afterAll, limit: math.MaxInt}
	if limit := request.GetLimit(); limit != nil {
		if q.limit = int(limit.GetValue()); q.limit < 0 {
			return nil, invalid("the limit is negative")
		}
	}
	for _, field := range request.GetSelect().GetFields() {
		q.selected = append(q.selected, parsePath(field.GetFieldPath()))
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
	if err := q.startAt(request.GetStartAt(), len(request.GetOrderBy())); err != nil {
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
	case filter.GetUnaryFilter().GetOp() == pb.StructuredQuery_UnaryFilter_IS_NULL:
		return q.oneOf(filter.GetUnaryFilter().GetField().GetFieldPath(), &pb.Value{ValueType: &pb.Value_NullValue{}})
	case filter.GetCompositeFilter().GetOp() != pb.StructuredQuery_CompositeFilter_AND:
		return unimplemented("OR, NaN or not-null filters")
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
	first, past := span(field, value)
	switch filter.GetOp() {
	case pb.StructuredQuery_FieldFilter_EQUAL:
		return q.oneOf(field, value)
	case pb.StructuredQuery_FieldFilter_IN:
		return q.oneOf(field, value.GetArrayValue().GetValues()...)
	case pb.StructuredQuery_FieldFilter_LESS_THAN:
		q.high = min(q.high, first)
	case pb.StructuredQuery_FieldFilter_LESS_THAN_OR_EQUAL:
		q.high = min(q.high, past)
	case pb.StructuredQuery_FieldFilter_GREATER_THAN:
		q.low = max(q.low, past)
	case pb.StructuredQuery_FieldFilter_GREATER_THAN_OR_EQUAL:
		q.low = max(q.low, first)
	default:
		return unimplemented(filter.GetOp().String() + " filters")
	}
	if q.orderBy != "" && q.orderBy != field {
		return unimplemented("a range on one field with a range or order on another")
	}
	if q.orderBy = field; field != byName {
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
		q.equal[field] = append(q.equal[field], sortKey(value))
	}
	return nil
}

func (q *query) startAt(cursor *pb.Cursor, orders int) error {
	values := cursor.GetValues()
	if len(values) == 0 {
		return nil
	}
	if len(values) > orders {
		return invalid("the cursor has more values than the query has orders")
	}
	first, past := span(q.orderBy, values[0])
	if len(values) > 1 {
		firstID, pastID := span(byName, values[1])
		first, past = first+firstID, first+pastID
	}
	edge := past
	if cursor.GetBefore() != q.descending {
		edge = first
	}
	if q.descending {
		q.high = min(q.high, edge)
	} else {
		q.low = max(q.low, edge)
	}
	return nil
}

// span returns the first position at which a field has a value, and the first one past it.
func span(field string, value *pb.Value) (first, past string) {
	if field == byName {
		id := path.Base(value.GetReferenceValue())
		return id, id + "\x00"
	}
	key := sortKey(value)
	return key, key + afterAll
}
