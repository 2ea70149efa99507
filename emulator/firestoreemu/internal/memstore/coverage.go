package memstore

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

const ascending, descending = "ASCENDING", "DESCENDING"

// declaredIndexes is a firestore.indexes.json. It decides which queries may run, not how they run.
type declaredIndexes struct {
	Indexes []struct {
		CollectionGroup, QueryScope string
		Fields                      []indexField
	}
	FieldOverrides []struct {
		CollectionGroup, FieldPath string
		Indexes                    []struct{ Order, QueryScope string }
	}
}

type indexField struct{ FieldPath, Order string }

func parseIndexes(text []byte) (*declaredIndexes, error) {
	var declared declaredIndexes
	if err := json.Unmarshal(text, &declared); err != nil {
		return nil, fmt.Errorf("read firestore.indexes.json: %w", err)
	}
	for i, index := range declared.Indexes {
		if len(index.Fields) == 0 {
			return nil, fmt.Errorf("firestore.indexes.json has an index on %q with no fields", index.CollectionGroup)
		}
		if last := index.Fields[len(index.Fields)-1]; last.FieldPath != byName {
			declared.Indexes[i].Fields = append(declared.Indexes[i].Fields, indexField{byName, last.Order})
		}
	}
	return &declared, nil
}

// check refuses a query as production would. An index serves a query when it ends in the query's
// order, direction included, and starts with fields that the query holds equal. Firestore merges
// such indexes, so between them they must hold every equal field.
func (d *declaredIndexes) check(q *query) error {
	direction := ascending
	if q.descending {
		direction = descending
	}
	order := slices.Compact([]indexField{{q.orderBy, direction}, {byName, direction}})
	equal := slices.DeleteFunc(q.equalFields(), func(field string) bool { return field == q.orderBy })
	isOther := func(field indexField) bool { return !slices.Contains(equal, field.FieldPath) }

	served, held := false, map[string]bool{}
	for _, index := range d.available(q.collection, append(q.equalFields(), q.orderBy)) {
		split := len(index) - len(order)
		if split < 0 || !slices.Equal(index[split:], order) || slices.ContainsFunc(index[:split], isOther) {
			continue
		}
		served = true
		for _, field := range index[:split] {
			held[field.FieldPath] = true
		}
	}
	if served && len(held) == len(equal) {
		return nil
	}
	return status.Errorf(codes.FailedPrecondition, "the query requires an index that firestore.indexes.json lacks: %s by %s %s",
		q.collection, strings.Join(append(equal, q.orderBy), ", "), direction)
}

// available lists a collection's composite indexes and the automatic ones on the given fields.
func (d *declaredIndexes) available(collection string, fieldNames []string) [][]indexField {
	indexes := [][]indexField{{{byName, ascending}}}
	for _, index := range d.Indexes {
		if index.CollectionGroup == collection && index.QueryScope != "COLLECTION_GROUP" {
			indexes = append(indexes, index.Fields)
		}
	}
	for _, field := range fieldNames {
		if field == byName {
			continue
		}
		for _, order := range d.singleFieldOrders(collection, field) {
			indexes = append(indexes, []indexField{{field, order}, {byName, order}})
		}
	}
	return indexes
}

// singleFieldOrders applies the nearest override: the field's own, an enclosing map's, or "*".
func (d *declaredIndexes) singleFieldOrders(collection, field string) (orders []string) {
	for _, override := range d.FieldOverrides {
		if override.CollectionGroup != collection || override.FieldPath != field {
			continue
		}
		for _, index := range override.Indexes {
			if index.Order != "" && index.QueryScope != "COLLECTION_GROUP" {
				orders = append(orders, index.Order)
			}
		}
		return orders
	}
	if dot := strings.LastIndexByte(field, '.'); dot >= 0 {
		return d.singleFieldOrders(collection, field[:dot])
	}
	if field != "*" {
		return d.singleFieldOrders(collection, "*")
	}
	return []string{ascending, descending}
}
