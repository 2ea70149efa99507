package firestoreemu

import (
	"context"
	"crypto/rand"
	"errors"
	"os"
	"strings"
	"sync"
	"testing"

	"cloud.google.com/go/firestore"
	"google.golang.org/api/option"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

type data = map[string]any

const testIndexes = `{
  "indexes": [
    {"collectionGroup": "orders", "queryScope": "COLLECTION", "fields": [
      {"fieldPath": "shard", "order": "ASCENDING"}, {"fieldPath": "at", "order": "ASCENDING"}]},
    {"collectionGroup": "orders", "queryScope": "COLLECTION", "fields": [
      {"fieldPath": "shard", "order": "ASCENDING"}, {"fieldPath": "at", "order": "DESCENDING"}]},
    {"collectionGroup": "orders", "queryScope": "COLLECTION", "fields": [
      {"fieldPath": "shard", "order": "ASCENDING"}, {"fieldPath": "pay.state", "order": "ASCENDING"},
      {"fieldPath": "at", "order": "ASCENDING"}]},
    {"collectionGroup": "orders", "queryScope": "COLLECTION", "fields": [
      {"fieldPath": "shard", "order": "ASCENDING"}, {"fieldPath": "pay.state", "order": "ASCENDING"},
      {"fieldPath": "at", "order": "DESCENDING"}]},
    {"collectionGroup": "entries", "queryScope": "COLLECTION", "fields": [
      {"fieldPath": "user", "order": "ASCENDING"}, {"fieldPath": "at", "order": "DESCENDING"}]},
    {"collectionGroup": "entries", "queryScope": "COLLECTION", "fields": [
      {"fieldPath": "kind", "order": "ASCENDING"}, {"fieldPath": "at", "order": "DESCENDING"}]},
    {"collectionGroup": "entries", "queryScope": "COLLECTION_GROUP", "fields": [
      {"fieldPath": "note", "order": "ASCENDING"}, {"fieldPath": "at", "order": "DESCENDING"}]}
  ],
  "fieldOverrides": [
    {"collectionGroup": "orders", "fieldPath": "at", "indexes": []},
    {"collectionGroup": "entries", "fieldPath": "*", "indexes": []},
    {"collectionGroup": "entries", "fieldPath": "source", "indexes": [{"order": "ASCENDING", "queryScope": "COLLECTION"}]}
  ]
}`

var (
	stopShared   = func() {}
	sharedGoogle = sync.OnceValues(func() (*Emulator, error) {
		emulator, err := StartGoogle(context.Background())
		if err == nil {
			stopShared = emulator.Close
		}
		return emulator, err
	})
)

func TestMain(m *testing.M) {
	defer func() { stopShared() }()
	m.Run()
}

func google(t testing.TB) *Emulator {
	t.Helper()
	emulator, err := sharedGoogle()
	if errors.Is(err, ErrNotInstalled) && os.Getenv("TILL_FIRESTORE") != string(Google) {
		t.Skipf("this test is about Google's emulator, and %v", err)
	}
	must(t, err)
	return emulator
}

func embedded(t testing.TB) *Emulator {
	t.Helper()
	emulator, err := startEmbedded([]byte(testIndexes))
	must(t, err)
	t.Cleanup(emulator.Close)
	return emulator
}

func onBoth(t *testing.T, test func(*testing.T, *Emulator)) {
	t.Helper()
	t.Run("embedded", func(t *testing.T) { test(t, embedded(t)) })
	t.Run("google", func(t *testing.T) { test(t, google(t)) })
}

func newProject() string { return "demo-" + strings.ToLower(rand.Text()[:12]) }

func connect(t testing.TB, emulator *Emulator, project, database string, opts ...grpc.DialOption) *firestore.Client {
	t.Helper()
	conn, err := Dial(emulator.Host, opts...)
	must(t, err)
	return clientOn(t, conn, project, database)
}

func clientOn(t testing.TB, conn *grpc.ClientConn, project, database string) *firestore.Client {
	t.Helper()
	client, err := firestore.NewClientWithDatabase(t.Context(), project, database, option.WithGRPCConn(conn), option.WithoutAuthentication())
	must(t, err)
	t.Cleanup(func() { _ = client.Close() })
	return client
}

func newBatch(client *firestore.Client) *firestore.WriteBatch { //nolint:staticcheck // the one atomic commit without a transaction
	return client.Batch() //nolint:staticcheck // as above
}

func create(t testing.TB, client *firestore.Client, path string, content data) {
	t.Helper()
	_, err := client.Doc(path).Create(t.Context(), content)
	must(t, err)
}

func readError(t *testing.T, client *firestore.Client, path string) error {
	t.Helper()
	_, err := client.Doc(path).Get(t.Context())
	return err
}

func errorOf[T any](_ T, err error) error { return err }

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantCode(t *testing.T, what string, err error, want codes.Code) {
	t.Helper()
	if status.Code(err) != want {
		t.Errorf("%s: got %v, want %v", what, err, want)
	}
}
