package app

import (
	"encoding/json"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/till/till"
	"github.com/till/till/emulator/firestoreemu"
	"github.com/till/till/internal/paypal"
	"github.com/till/till/internal/store"
)

// The embedded Firestore has exactly the indexes of firestore.indexes.json, and so lacks their opposites.
func TestDoctorNamesEachMissingIndex(t *testing.T) {
	firestore, err := firestoreemu.StartEmbedded()
	if err != nil {
		t.Fatal(err)
	}
	defer firestore.Close()
	db, err := store.Open(t.Context(), store.Options{Project: "demo-till", Database: "till", EmulatorHost: firestore.Host})
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = db.Close() }()
	if tried, err := tryIndexes(t.Context(), db, till.Indexes); err != nil || tried != strings.Count(string(till.Indexes), `"queryScope"`) {
		t.Errorf("tried %d indexes: %v", tried, err)
	}
	missing, _ := json.Marshal(map[string]any{
		"indexes":        []index{{"journal", []indexField{{"shard", "ASCENDING"}, {"seq", "DESCENDING"}}}},
		"fieldOverrides": []any{map[string]any{"collectionGroup": "orders", "fieldPath": "invoice_id", "indexes": []indexField{{Order: "DESCENDING"}}}},
	})
	_, err = tryIndexes(t.Context(), db, missing)
	for _, name := range []string{"journal by shard ascending, seq descending", "orders by invoice_id descending"} {
		if err == nil || !strings.Contains(err.Error(), name) {
			t.Errorf("want %s named, got %v", name, err)
		}
	}
}

func TestDoctorNamesEachMissingEvent(t *testing.T) {
	if err := missingEvents(paypal.Subscription{EventTypes: []string{"*"}}); err != nil {
		t.Error(err)
	}
	for i, name := range paypal.EventTypes {
		err := missingEvents(paypal.Subscription{EventTypes: slices.Delete(slices.Clone(paypal.EventTypes), i, i+1)})
		if err == nil || !strings.HasSuffix(err.Error(), "to "+name) {
			t.Errorf("without %s: got %v", name, err)
		}
	}
}

func TestDoctorWarnsOfADeepLinkWithoutPublicURL(t *testing.T) {
	var findings []Finding
	d := doctor{report: func(finding Finding) { findings = append(findings, finding) }}
	d.config.ReturnURLs = []*url.URL{{Scheme: "https", Host: "app.example.com"}, {Scheme: "myapp", Host: "checkout"}}
	d.checkDeepLinks()
	if len(findings) != 1 || findings[0].Grade != Warned || !strings.HasPrefix(findings[0].Detail, "myapp://checkout ") {
		t.Errorf("without public_url: got %+v", findings)
	}
	findings, d.config.PublicURL = nil, "https://pay.example.com"
	if d.checkDeepLinks(); findings != nil {
		t.Errorf("with public_url: got %+v", findings)
	}
}
