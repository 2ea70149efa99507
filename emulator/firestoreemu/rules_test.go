package firestoreemu

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"os"
	"testing"
	"time"

	"cloud.google.com/go/firestore"
	"github.com/golang-jwt/jwt/v5"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
)

func TestRulesLetUsersReadOnlyTheirOwnAccount(t *testing.T) {
	emulator, project := google(t), newProject()
	loadRules(t, emulator, project)
	checkRules(t, emulator, project)
}

// Inside the Firebase Emulator Suite, firebase.json alone must bring the rules to Till's database.
func TestFirebaseSuiteLoadsTheRules(t *testing.T) {
	if os.Getenv("FIREBASE_EMULATOR_HUB") == "" {
		t.Skip("this test runs inside the Firebase Emulator Suite: use .ci/firebase-suite")
	}
	suite, err := join(t.Context(), os.Getenv("FIRESTORE_EMULATOR_HOST"))
	must(t, err)
	checkRules(t, suite, newProject())
}

func checkRules(t *testing.T, emulator *Emulator, project string) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	server := connect(t, emulator, project, "till")
	as := func(uid string) *firestore.Client { return signedIn(t, emulator, project, uid) }
	ana := as("ana")

	updates := ana.Doc("accounts/ana").Snapshots(ctx)
	defer updates.Stop()
	if doc, err := updates.Next(); err != nil || doc.Exists() {
		t.Fatalf("listening before the account exists: %v, %v", doc, err)
	}
	create(t, server, "accounts/ana", data{"user_id": "ana", "balance": 100})
	if doc, err := updates.Next(); err != nil || doc.Data()["balance"] != int64(100) {
		t.Fatalf("listening as credits arrive: %v, %v", doc, err)
	}
	create(t, server, "accounts/a%2Fb", data{"user_id": "a/b"})
	create(t, server, "orders/ana", data{"user_id": "ana"})
	must(t, readError(t, ana, "accounts/ana"))
	must(t, readError(t, as("a/b"), "accounts/a%2Fb"))

	for name, err := range map[string]error{
		"reading signed out":                readError(t, as(""), "accounts/ana"),
		"reading another's account":         readError(t, as("ben"), "accounts/ana"),
		"reading another's missing account": readError(t, ana, "accounts/ben"),
		"reading a lookalike's account":     readError(t, as("a%2Fb"), "accounts/a%2Fb"),
		"listening to another's account":    errorOf(as("ben").Doc("accounts/ana").Snapshots(ctx).Next()),
		"reading an order":                  readError(t, ana, "orders/ana"),
		"listing accounts":                  errorOf(ana.Collection("accounts").Where("user_id", "==", "ana").Documents(ctx).GetAll()),
		"changing a balance":                errorOf(ana.Doc("accounts/ana").Update(ctx, []firestore.Update{{Path: "balance", Value: 999}})),
		"creating an account":               errorOf(as("ben").Doc("accounts/ben").Create(ctx, data{"user_id": "ben"})),
		"deleting an account":               errorOf(ana.Doc("accounts/ana").Delete(ctx)),
		"creating a coupon":                 errorOf(ana.Doc("coupons/FREE").Create(ctx, data{})),
	} {
		wantCode(t, name, err, codes.PermissionDenied)
	}
}

func loadRules(t *testing.T, emulator *Emulator, project string) {
	t.Helper()
	rules, err := os.ReadFile("../../firestore.rules")
	must(t, err)
	body, err := json.Marshal(data{
		"database": "projects/" + project + "/databases/till", // without it, only (default) gets the rules
		"rules":    data{"files": []data{{"name": "firestore.rules", "content": string(rules)}}},
	})
	must(t, err)
	url := "http://" + emulator.Host + "/emulator/v1/projects/" + project + ":securityRules"
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPut, url, bytes.NewReader(body))
	must(t, err)
	reply, err := http.DefaultClient.Do(request)
	must(t, err)
	defer func() { _ = reply.Body.Close() }()
	if text, _ := io.ReadAll(reply.Body); reply.StatusCode != http.StatusOK {
		t.Fatalf("loading the rules: %s: %s", reply.Status, text)
	}
}

// signedIn connects with an unsigned ID token, as the Auth emulator issues, or with none if uid is empty.
func signedIn(t *testing.T, emulator *Emulator, project, uid string) *firestore.Client {
	t.Helper()
	opts := []grpc.DialOption{grpc.WithTransportCredentials(insecure.NewCredentials()), grpc.WithNoProxy()}
	if uid != "" {
		claims := jwt.MapClaims{"iss": "https://securetoken.google.com/" + project, "aud": project, "sub": uid, "user_id": uid}
		token, err := jwt.NewWithClaims(jwt.SigningMethodNone, claims).SignedString(jwt.UnsafeAllowNoneSignatureType)
		must(t, err)
		opts = append(opts, grpc.WithPerRPCCredentials(bearer(token)))
	}
	conn, err := grpc.NewClient(emulator.Host, opts...)
	must(t, err)
	return clientOn(t, conn, project, "till")
}
