package browser_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"strings"
	"testing"

	"github.com/till/till/emulator"
	"github.com/till/till/server"
	"github.com/till/till/tilltest"
)

// buyByScript has ana buy the starter pack through the control routes, and gives her balance.
func (d dev) buyByScript() int {
	d.t.Helper()
	var order server.Order
	var account server.Account
	ana := d.call(http.MethodPost, "/dev/users/ana/token", "", "")
	_ = json.Unmarshal([]byte(d.call(http.MethodPost, "/v1/orders", ana, `{"pack": "starter", "currency": "USD"}`)), &order)
	d.call(http.MethodPost, "/dev/paypal/orders/"+order.ID+"/approve", "", "")
	d.call(http.MethodPost, "/v1/orders/"+order.ID+"/capture", ana, "")
	_ = json.Unmarshal([]byte(d.call(http.MethodGet, "/v1/me", ana, "")), &account)
	return int(account.Balance)
}

func TestDevRunsAgainOnRunningEmulators(t *testing.T) {
	running := tilltest.NewShop(t, tilltest.Config)
	env := []string{"TILL_FIRESTORE=", "FIRESTORE_EMULATOR_HOST=" + running.Firebase.Firestore.Host, "FIREBASE_AUTH_EMULATOR_HOST=" + running.Firebase.AuthHost}
	for _, run := range []struct {
		flag    string
		balance int
	}{{"--fresh=false", 100}, {"--fresh=false", 200}, {"--fresh", 100}} {
		t.Run(run.flag, func(t *testing.T) {
			if got := startDevIn(t, env, "--project", running.Project, run.flag).buyByScript(); got != run.balance {
				t.Errorf("ana has %d credits, want %d", got, run.balance)
			}
		})
	}
}

func TestDevGivesOtherCommandsItsEnvironment(t *testing.T) {
	d := startDev(t)
	script := d.call(http.MethodGet, "/dev/env", "", "") + "\n\"$0\" coupons export"
	output, err := exec.CommandContext(t.Context(), "sh", "-c", script, binary).CombinedOutput()
	if err != nil || !strings.Contains(string(output), "LAUNCH20") {
		t.Errorf("the export lacks the sample coupons (error %v):\n%s", err, output)
	}
}

func TestDevTokensKeepAUsersClaims(t *testing.T) {
	d := startDev(t)
	d.call(http.MethodGet, "/v1/admin/coupons/LAUNCH20", d.call(http.MethodPost, "/dev/users/admin/token", "", ""), "")
}

func TestDevAnswersOnlyLoopback(t *testing.T) {
	d := startDev(t)
	for _, c := range []struct {
		host, origin string
		status       int
	}{
		{"localhost:1", "", 200}, {"[::1]:1", "http://localhost:5173", 200},
		{"shop.example.com", "", 403}, {"localhost.example.com", "", 403}, {"127.0.0.1.example.com", "", 403},
		{"localhost", "https://example.com", 403}, {"localhost", "null", 403},
	} {
		for _, path := range []string{"/dev/env", "/dev/paypal/clock", "/v1/admin/coupons"} {
			request, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, d.URL+path, nil)
			request.Host = c.host
			request.Header = http.Header{"Origin": {c.origin}, "Authorization": {"Bearer " + emulator.AdminKey}}
			response, err := http.DefaultClient.Do(request)
			if err != nil {
				t.Fatal(err)
			}
			_ = response.Body.Close()
			if response.StatusCode != c.status {
				t.Errorf("%s at host %q from %q: got %d, want %d", path, c.host, c.origin, response.StatusCode, c.status)
			}
		}
	}
}

func TestAppOnAnotherPortCallsDevAndIsReturnedTo(t *testing.T) {
	b, d := openTab(t), startDev(t)
	app := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = fmt.Fprintf(w, `<!doctype html><script type="module">
			const post = (path, body, token = "") => fetch(%q + path, {
				method: "POST", body: JSON.stringify(body), headers: {"Content-Type": "application/json", Authorization: "Bearer " + token},
			}).then((response) => response.json());
			const {idToken} = await post("/identitytoolkit.googleapis.com/v1/accounts:signInWithPassword", {email: "ana@example.com", password: "password"});
			const id = new URLSearchParams(location.search).get("token");
			if (!id) location.assign((await post("/v1/orders", {pack: "starter", currency: "USD", return_url: location.href}, idToken)).approve_url);
			else {
				const {status} = await post("/v1/orders/" + id + "/capture", undefined, idToken);
				const refund = await post("/dev/paypal/orders/" + id + "/refund", {});
				document.body.append(status + (refund.id ? " and refunded" : ""));
			}
		</script>`, d.URL)
	}))
	defer app.Close()
	b.eval(fmt.Sprintf("location.assign(%q)", strings.Replace(app.URL, "127.0.0.1", "localhost", 1)+"/buy"))
	b.click("#approve")
	b.wantText("body", "paid and refunded")
}

func TestProductionServesNothingOfDev(t *testing.T) {
	anyone := tilltest.NewShop(t, tilltest.Config).Anyone()
	for _, route := range []string{
		"GET /", "GET /assets/shop/index.html", "GET /assets/shop/shop.js", "GET /dev/env", "GET /dev/paypal/clock", "POST /dev/users/admin/token",
		"POST /identitytoolkit.googleapis.com/v1/accounts:signUp",
	} {
		method, path, _ := strings.Cut(route, " ")
		anyone.Do(method, path, nil).Want(http.StatusNotFound)
	}
}
