package app

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/till/till"
	"github.com/till/till/internal/store"
)

func (d doctor) checkFirestore(ctx context.Context) {
	db, err := openStore(ctx, d.settings, d.config, Options{})
	if err == nil {
		defer func() { _ = db.Close() }()
		_, err = db.ReadTime(ctx)
	}
	if !d.check("Firestore", err, fmt.Sprintf("the database %q can be read", d.config.Database), fmt.Sprintf(
		"Create it with `gcloud firestore databases create --database=%s --location=REGION`, and give this account the role roles/datastore.user. "+
			"On your own machine, sign in with `gcloud auth application-default login`.", d.config.Database)) {
		return
	}
	bound, err := db.CheckBinding(ctx, store.Identity{PayPalEnv: d.settings.PayPalEnv, MerchantID: d.settings.MerchantID})
	state := "it is unused, and its first use will tie it to"
	if bound {
		state = "it belongs to"
	}
	d.check("Database", err, fmt.Sprintf("%s PayPal %s merchant %s", state, d.settings.PayPalEnv, d.settings.MerchantID),
		"Correct PAYPAL_ENV and PAYPAL_MERCHANT_ID, or create another database and name it under `database` in till.yaml.")
	tried, err := tryIndexes(ctx, db, till.Indexes)
	d.check("Indexes", err, fmt.Sprintf("all %d answer a query", tried), fmt.Sprintf(
		"See that firebase.json names the database %q, run `firebase deploy --only firestore --project %s`, and wait until the indexes are built.",
		d.config.Database, d.settings.Project))
}

type indexField struct{ FieldPath, Order string }

type index struct {
	CollectionGroup string
	Fields          []indexField
}

// tryIndexes runs, for each index in a firestore.indexes.json, a query that needs it.
func tryIndexes(ctx context.Context, db *store.Store, text []byte) (tried int, err error) {
	var file struct {
		Indexes        []index
		FieldOverrides []struct {
			CollectionGroup, FieldPath string
			Indexes                    []indexField
		}
	}
	if err := json.Unmarshal(text, &file); err != nil {
		return 0, err
	}
	for _, field := range file.FieldOverrides {
		for _, single := range field.Indexes {
			file.Indexes = append(file.Indexes, index{field.CollectionGroup, []indexField{{field.FieldPath, single.Order}}})
		}
	}
	for _, each := range file.Indexes {
		if refusal := db.Try(ctx, each.CollectionGroup, each.query()); refusal != nil {
			err = errors.Join(err, fmt.Errorf("%v: %w", each, refusal))
		}
	}
	return len(file.Indexes), err
}

func (i index) query() store.Query {
	last := i.Fields[len(i.Fields)-1]
	q := store.Query{Where: map[string]any{}, OrderBy: last.FieldPath, Descending: last.Order == "DESCENDING"}
	for _, field := range i.Fields[:len(i.Fields)-1] {
		q.Where[field.FieldPath] = ""
	}
	return q
}

func (i index) String() string {
	var fields []string
	for _, field := range i.Fields {
		fields = append(fields, field.FieldPath+" "+strings.ToLower(field.Order))
	}
	return i.CollectionGroup + " by " + strings.Join(fields, ", ")
}
