package e2e_test

import (
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"cloud.google.com/go/firestore"
	"google.golang.org/api/option"

	"github.com/till/till/emulator"
	"github.com/till/till/emulator/firestoreemu"
	"github.com/till/till/emulator/paypalemu"
	"github.com/till/till/internal/store"
	"github.com/till/till/tilltest"
)

type envChanges = map[string]string

// deployedCommand runs in a folder with the shop's till.yaml, and with no variables but the shop's.
func deployedCommand(shop *tilltest.Shop, changes envChanges, program string, args ...string) *exec.Cmd {
	command := exec.CommandContext(shop.T.Context(), program, args...)
	command.Dir = shop.T.TempDir()
	shop.Must(os.WriteFile(filepath.Join(command.Dir, "till.yaml"), []byte(shop.YAML), 0o600))
	env := maps.Clone(shop.Env)
	env["TILL_ADDR"] = "127.0.0.1:0"
	maps.Copy(env, changes)
	for name, value := range env {
		command.Env = append(command.Env, name+"="+value)
	}
	return command
}

// servingProcess is a running `till serve`.
type servingProcess struct {
	*tilltest.Instance
	*exec.Cmd
	shop    *tilltest.Shop
	logPath string
}

func startServingProcess(shop *tilltest.Shop, command *exec.Cmd) *servingProcess {
	p := &servingProcess{Cmd: command, shop: shop, logPath: filepath.Join(command.Dir, "log")}
	log, err := os.Create(p.logPath)
	shop.Must(err)
	command.Stdout, command.Stderr = log, log
	shop.Must(command.Start())
	shop.T.Cleanup(func() { _, _ = command.Wait(), log.Close() })
	p.Instance = &tilltest.Instance{URL: "http://" + p.awaitLine("listening")["addr"].(string)}
	return p
}

func (p *servingProcess) log() string {
	text, err := os.ReadFile(p.logPath)
	p.shop.Must(err)
	return string(text)
}

func (p *servingProcess) awaitLine(message string) map[string]any {
	p.shop.T.Helper()
	for began := time.Now(); time.Since(began) < 30*time.Second; time.Sleep(10 * time.Millisecond) {
		for text := range strings.Lines(p.log()) {
			var line map[string]any
			if json.Unmarshal([]byte(text), &line) == nil && line["message"] == message {
				return line
			}
		}
	}
	p.shop.T.Fatalf("the log has no line %q:\n%s", message, p.log())
	return nil
}

func wantEachPhrase(t *testing.T, text string, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(text, phrase) {
			t.Errorf("want %q in:\n%.5000s", phrase, text)
		}
	}
}

func TestServeRefusesWhatIsNotItsOwn(t *testing.T) {
	t.Parallel()
	shop := tilltest.NewShop(t, tilltest.Config)
	live, shared := shop.Project+"-live", shop.Project+"-shared"
	db, err := store.Open(t.Context(), store.Options{Project: live, Database: "till", EmulatorHost: shop.Firebase.Firestore.Host})
	shop.Must(err)
	defer func() { _ = db.Close() }()
	_, err = db.Bind(t.Context(), store.Identity{PayPalEnv: "live", MerchantID: paypalemu.MerchantID})
	shop.Must(err)
	conn, err := firestoreemu.Dial(shop.Firebase.Firestore.Host)
	shop.Must(err)
	other, err := firestore.NewClientWithDatabase(t.Context(), shared, "till", option.WithGRPCConn(conn))
	shop.Must(err)
	defer func() { _ = other.Close() }()
	_, err = other.Doc("recipes/soup").Create(t.Context(), map[string]any{"salt": true})
	shop.Must(err)

	for words, changes := range map[string]envChanges{
		"starts with demo-":           {"GOOGLE_CLOUD_PROJECT": "not-a-demo"},
		"not sandbox merchant OTHER":  {"PAYPAL_MERCHANT_ID": "OTHER"},
		"first used with PayPal live": {"GOOGLE_CLOUD_PROJECT": live},
		`collection "recipes"`:        {"GOOGLE_CLOUD_PROJECT": shared},
	} {
		for _, command := range []string{"serve", "doctor"} {
			if output, err := deployedCommand(shop, changes, tillBinary(t), command).CombinedOutput(); err == nil || !strings.Contains(string(output), words) {
				t.Errorf("%s with %v: got %v, want %q in:\n%s", command, changes, err, words, output)
			}
		}
	}
}

func TestServeStartsNoEmulatorWhenFirestoreIsAway(t *testing.T) {
	t.Parallel()
	shop := tilltest.NewShop(t, tilltest.Config)
	notFirestore := httptest.NewServer(http.NotFoundHandler())
	defer notFirestore.Close()
	changes := envChanges{"FIRESTORE_EMULATOR_HOST": notFirestore.Listener.Addr().String(), "TILL_FIRESTORE": "embedded"}
	if output, err := deployedCommand(shop, changes, tillBinary(t), "serve").CombinedOutput(); err == nil || !strings.Contains(string(output), "opening the Firestore database") {
		t.Errorf("got %v:\n%s", err, output)
	}
}

func TestShutdownFinishesThePaymentUnderWay(t *testing.T) {
	t.Parallel()
	shop := tilltest.NewShop(t, tilltest.Config)
	till := startServingProcess(shop, deployedCommand(shop, nil, tillBinary(t), "serve"))
	ana := shop.Buyer("ana").At(till.Instance)
	id := ana.Approved("starter")
	shop.PayPal.Intercept(func(op paypalemu.Op, _ string, done bool) {
		if op == paypalemu.OpCapture && done {
			_ = till.Process.Signal(syscall.SIGTERM)
			for ana.Get("/health").Err == nil {
				time.Sleep(10 * time.Millisecond)
			}
		}
	})
	ana.Capture(id).Want(http.StatusOK)
	shop.Must(till.Wait())
	shop.WantBalance("ana", 100)
	if strings.Count(till.log(), "\n") != 1 {
		t.Errorf("a successful run should log only its start:\n%s", till.log())
	}
}

func TestShutdownLeavesAHungPaymentToTheSweep(t *testing.T) {
	t.Parallel()
	shop := tilltest.NewShop(t, tilltest.Config)
	till := startServingProcess(shop, deployedCommand(shop, nil, tillBinary(t), "serve"))
	ana := shop.Buyer("ana").At(till.Instance)
	id := ana.Approved("starter")
	exited := make(chan struct{})
	shop.PayPal.Intercept(func(_ paypalemu.Op, _ string, done bool) {
		if done {
			_ = till.Process.Signal(syscall.SIGTERM)
			<-exited
		}
	})
	reply, err := ana.Capture(id), till.Wait()
	close(exited)
	shop.PayPal.Intercept(nil)
	if reply.Err == nil || err != nil {
		t.Errorf("the buyer got %d, and the server ended with %v", reply.Status, err)
	}
	wantEachPhrase(t, till.log(), "stopped with requests unanswered")
	shop.Sweep()
	shop.WantCharges(id, 1)
	shop.WantBalance("ana", 100)
}

func TestLogsNameTheRequestAndOrderButNoSecretOrPerson(t *testing.T) {
	t.Parallel()
	shop := tilltest.NewShop(t, tilltest.Config)
	till := startServingProcess(shop, deployedCommand(shop, envChanges{"TILL_LOG_LEVEL": "debug"}, tillBinary(t), "serve"))
	buyer := shop.Buyer("private-user").At(till.Instance)
	id := buyer.Order("starter")
	shop.Must(shop.PayPal.Approve(id, paypalemu.Approval{PayerID: "PRIVATEPAYER1"}))
	shop.PayPal.SetDown(true)
	const traceID = "0af7651916cd43dd8448eb211c80319c"
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, till.URL+"/v1/orders/"+id+"/capture", nil)
	shop.Must(err)
	request.Header = http.Header{"Authorization": {"Bearer " + buyer.Token}, "Traceparent": {"00-" + traceID + "-b7ad6b7169203331-01"}}
	response, err := http.DefaultClient.Do(request)
	shop.Must(err)
	shop.Must(response.Body.Close())
	line := till.awaitLine("a payment's outcome is open")
	for key, want := range map[string]string{
		"severity": "WARNING", "order_id": id, "request_id": response.Header.Get("X-Request-Id"),
		"logging.googleapis.com/trace": "projects/" + shop.Project + "/traces/" + traceID,
	} {
		if line[key] != want {
			t.Errorf("%s is %v, want %s", key, line[key], want)
		}
	}
	shop.PayPal.SetDown(false)
	buyer.Capture(id).Want(http.StatusOK)
	shop.Backend().At(till.Instance).Get("/v1/users/private-user").Want(http.StatusOK)
	shop.Must(till.Process.Signal(syscall.SIGTERM))
	shop.Must(till.Wait())
	wantEachPhrase(t, till.log(), `"route":"GET /v1/users/:uid"`)
	for _, secret := range []string{buyer.Token, emulator.ServiceKey, paypalemu.ClientSecret, "private-user", "PRIVATEPAYER1", "@example.com"} {
		if strings.Contains(till.log(), secret) {
			t.Errorf("the log holds %q", secret)
		}
	}
}

func TestMetricsAndTracesGoOnlyWhereTheyAreAskedFor(t *testing.T) {
	t.Parallel()
	endpoint := newWebhookReceiver(t)
	endpoint.status.Store(http.StatusGone)
	shop := tilltest.NewShop(t, endpoint.config("")+tilltest.Config)
	shop.Buyer("rui").Buy("starter")
	shop.Sweep()
	endpoint.status.Store(http.StatusOK)
	shop.PayPal.Advance(-time.Hour)
	stuck := shop.Buyer("rui").Approved("starter")
	shop.PayPal.Advance(time.Hour)
	shop.PayPal.SetDown(true)
	shop.Buyer("rui").Capture(stuck).Want(http.StatusAccepted)
	shop.PayPal.SetDown(false)

	var exported sync.Map
	collector := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		exported.Store(r.URL.Path+string(body), true)
	}))
	defer collector.Close()
	changes := envChanges{"TILL_METRICS_ADDR": "127.0.0.1:0", "OTEL_EXPORTER_OTLP_ENDPOINT": collector.URL, "OTEL_BSP_SCHEDULE_DELAY": "50", "OTEL_METRIC_EXPORT_INTERVAL": "200"}
	till := startServingProcess(shop, deployedCommand(shop, changes, tillBinary(t), "serve"))
	shop.Buyer("ana").At(till.Instance).Buy("starter")
	shop.Anyone().At(till.Instance).Get("/metrics").Want(http.StatusNotFound)
	prometheus := &tilltest.Instance{URL: "http://" + till.awaitLine("serving metrics")["addr"].(string)}
	var scraped string
	// A scrape leaves the gauges out if the database is slow to give them.
	for began := time.Now(); !strings.Contains(scraped, "till_dead_letters") && time.Since(began) < time.Minute; time.Sleep(50 * time.Millisecond) {
		scraped = string(shop.Anyone().At(prometheus).Get("/metrics").Want(http.StatusOK).Body)
	}
	wantEachPhrase(t, scraped, `till_orders_total{failure="",status="paid"} 1`, "till_store_commit_size_count", "till_paypal_duration_seconds_count",
		`till_http_duration_seconds_count{route="POST /v1/orders",status="201"} 1`, "till_dead_letters 1\n",
		`till_unresolved_age_seconds{status="capturing"} 3`, `till_unresolved_age_seconds{status="pending"} 0`)

	unseen := []string{"/v1/traces", "paypal.create", "POST /v1/orders/:id/capture", "/v1/metrics", "till.dead_letters"}
	for began := time.Now(); len(unseen) > 0; time.Sleep(50 * time.Millisecond) {
		if time.Since(began) > 30*time.Second {
			t.Fatalf("the collector never got %q", unseen)
		}
		for request := range exported.Range {
			unseen = slices.DeleteFunc(unseen, func(phrase string) bool { return strings.Contains(request.(string), phrase) })
		}
	}
}
