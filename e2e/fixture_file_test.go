package e2e_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"time"

	"cloud.google.com/go/firestore"
	"google.golang.org/api/option"

	"github.com/till/till/emulator/firestoreemu"
	"github.com/till/till/emulator/paypalemu"
	"github.com/till/till/internal/store"
	"github.com/till/till/tilltest"
)

// fixture is a shop at one moment. It holds none of Till's or the emulator's types, only what
// they store, send and answer.
type fixture struct {
	Now    time.Time `json:"now"`
	Config string    `json:"config"`
	// Orders gives each buyer's one order. A buyer is named for the state that it is in.
	Orders    map[string]string `json:"orders"`
	PayPal    []payPalCall      `json:"paypal"`
	Answers   []fixtureAnswer   `json:"answers"`
	Documents []fixtureDocument `json:"documents"`
}

// payPalCall is a POST to PayPal's API or the emulator's controls. Making them all again brings PayPal back.
type payPalCall struct {
	At        time.Time `json:"at"`
	Path      string    `json:"path"`
	RequestID string    `json:"request_id,omitempty"`
	Body      string    `json:"body,omitempty"`
	Status    int       `json:"status"`
}

// fixtureAnswer is a read or a repeated request, which must change nothing and keep its answer.
type fixtureAnswer struct {
	Method string         `json:"method"`
	Path   string         `json:"path"`
	Buyer  string         `json:"buyer,omitempty"`
	Key    string         `json:"key,omitempty"`
	Body   string         `json:"body,omitempty"`
	Fields map[string]any `json:"fields"`
}

// fixtureDocument writes a time as {"$time": "…"}. Every number is an integer.
type fixtureDocument struct {
	Path   string         `json:"path"`
	Fields map[string]any `json:"fields"`
}

// fixtureEndpoint stands for the digest of the app's webhook address, whose port differs in each run.
const fixtureEndpoint = "$endpoint"

func readFixture(shop *tilltest.Shop, name, endpoint string) (f fixture) {
	text, err := os.ReadFile(name)
	shop.Must(err)
	decoder := json.NewDecoder(strings.NewReader(strings.ReplaceAll(string(text), fixtureEndpoint, store.Digest(endpoint))))
	decoder.UseNumber()
	shop.Must(decoder.Decode(&f))
	return f
}

// text puts each call, answer and document on a line of its own.
func (f fixture) text(shop *tilltest.Shop) string {
	return fmt.Sprintf("{\n\"now\": %s,\n\"config\": %s,\n\"orders\": %s,\n\"paypal\": [\n%s\n],\n\"answers\": [\n%s\n],\n\"documents\": [\n%s\n]\n}\n",
		jsonLines(shop, f.Now), jsonLines(shop, f.Config), jsonLines(shop, f.Orders),
		jsonLines(shop, f.PayPal...), jsonLines(shop, f.Answers...), jsonLines(shop, f.Documents...))
}

func jsonLines[T any](shop *tilltest.Shop, items ...T) string {
	lines := make([]string, len(items))
	for i, item := range items {
		line, err := json.Marshal(item)
		shop.Must(err)
		lines[i] = string(line)
	}
	return strings.Join(lines, ",\n")
}

// restore replaces the shop's database, its PayPal and its clock, and starts a server on them.
func (f fixture) restore(shop *tilltest.Shop, moreConfig string) {
	shop.Stop()
	shop.Must(shop.Firebase.Firestore.Clear(shop.T.Context(), shop.Project, "till"))
	client := rawFirestore(shop)
	for _, document := range f.Documents {
		_, err := client.Doc(document.Path).Create(shop.T.Context(), storedValue(shop, document.Fields))
		shop.Must(err)
	}
	shop.PayPal.NumberIDs()
	for _, call := range f.PayPal {
		call.repeat(shop)
	}
	setShopClock(shop, f.Now)
	shop.YAML = moreConfig + f.Config
	shop.Instance = shop.AddInstance()
}

func setShopClock(shop *tilltest.Shop, to time.Time) { shop.PayPal.Advance(to.Sub(shop.PayPal.Now())) }

func (c payPalCall) repeat(shop *tilltest.Shop) {
	setShopClock(shop, c.At)
	signIn, reply := httptest.NewRequest(http.MethodPost, "/v1/oauth2/token", strings.NewReader("grant_type=client_credentials")), httptest.NewRecorder()
	signIn.SetBasicAuth(paypalemu.ClientID, paypalemu.ClientSecret)
	shop.PayPal.ServeHTTP(reply, signIn)
	var grant struct {
		Token string `json:"access_token"`
	}
	shop.Must(json.Unmarshal(reply.Body.Bytes(), &grant))

	request, reply := httptest.NewRequest(http.MethodPost, c.Path, strings.NewReader(c.Body)), httptest.NewRecorder()
	request.Header.Set("Authorization", "Bearer "+grant.Token)
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("PayPal-Request-Id", c.RequestID)
	if shop.PayPal.ServeHTTP(reply, request); reply.Code != c.Status {
		shop.T.Fatalf("PayPal answers %s with %d %s, where it answered %d", c.Path, reply.Code, reply.Body, c.Status)
	}
}

// ask sends the request, and gives the answer's plain fields. Later releases may add to the rest.
func (a fixtureAnswer) ask(shop *tilltest.Shop) (fields map[string]any) {
	shop.T.Helper()
	caller := shop.Backend()
	if a.Buyer != "" {
		caller = shop.Buyer(a.Buyer)
	} else if strings.HasPrefix(a.Path, "/v1/admin/") {
		caller = shop.Admin()
	}
	decoder := json.NewDecoder(bytes.NewReader(tilltest.As[json.RawMessage](caller.Key(a.Key).Do(a.Method, a.Path, a.Body))))
	decoder.UseNumber()
	shop.Must(decoder.Decode(&fields))
	maps.DeleteFunc(fields, func(_ string, value any) bool {
		_, isObject := value.(map[string]any)
		_, isList := value.([]any)
		return isObject || isList
	})
	return fields
}

// storedValue turns a fixture's value into Firestore's, and writtenValue turns it back.
func storedValue(shop *tilltest.Shop, value any) any {
	switch value := value.(type) {
	case json.Number:
		number, err := value.Int64()
		shop.Must(err)
		return number
	case map[string]any:
		if text, isTime := value["$time"].(string); isTime {
			moment, err := time.Parse(time.RFC3339Nano, text)
			shop.Must(err)
			return moment
		}
	}
	return convertParts(shop, value, storedValue)
}

func writtenValue(shop *tilltest.Shop, value any) any {
	switch value := value.(type) {
	case time.Time:
		return map[string]any{"$time": value.UTC()}
	case nil, bool, int64, string, []any, map[string]any:
	default:
		shop.T.Fatalf("a fixture cannot hold a %T", value)
	}
	return convertParts(shop, value, writtenValue)
}

func convertParts(shop *tilltest.Shop, value any, convert func(*tilltest.Shop, any) any) any {
	switch value := value.(type) {
	case []any:
		for i, part := range value {
			value[i] = convert(shop, part)
		}
	case map[string]any:
		for name, part := range value {
			value[name] = convert(shop, part)
		}
	}
	return value
}

// rawFirestore reaches the shop's database past Till's own store.
func rawFirestore(shop *tilltest.Shop) *firestore.Client {
	conn, err := firestoreemu.Dial(shop.Firebase.Firestore.Host)
	shop.Must(err)
	client, err := firestore.NewClientWithDatabase(shop.T.Context(), shop.Project, "till", option.WithGRPCConn(conn))
	shop.Must(err)
	shop.T.Cleanup(func() { _ = client.Close() })
	return client
}

func rawDocuments(shop *tilltest.Shop) (all []*firestore.DocumentSnapshot) {
	collections, err := rawFirestore(shop).Collections(shop.T.Context()).GetAll()
	shop.Must(err)
	for _, collection := range collections {
		documents, err := collection.Documents(shop.T.Context()).GetAll()
		shop.Must(err)
		all = append(all, documents...)
	}
	return all
}
