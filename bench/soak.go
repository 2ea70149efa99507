package main

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/till/till/emulator"
	"github.com/till/till/emulator/paypalemu"
)

type soakCommand struct {
	For time.Duration `default:"10m" help:"How long to go on."`
}

const soakRound = 10_000

// Run keeps one `till serve` under load. Each round's data is then cleared, so that the emulator can hold it.
func (c soakCommand) Run(ctx context.Context, firebase *emulator.Firebase) error {
	w := newWorld(ctx, firebase)
	defer w.close(ctx)
	server := w.startBinary(ctx)
	fmt.Printf("till serve answered %v after it was started\n", server.startUp.Round(time.Millisecond))
	for start, orders := time.Now(), soakRound; time.Since(start) < c.For; orders += soakRound {
		tickets := make([]ticket, soakRound)
		r := drive(ctx, 512, len(tickets), func(ctx context.Context, _, i int) error {
			return w.purchase(ctx, server.url, &tickets[i])
		})
		if r.errors > 0 {
			return fmt.Errorf("%d purchases failed", r.errors)
		}
		fmt.Printf("%6v %8d orders %6.0f purchases/s  resident %3d MB (%3d MB beside the binary), peak %3d MB\n",
			time.Since(start).Round(time.Second), orders, r.rate(), server.megabytes("VmRSS"), server.megabytes("RssAnon"), server.megabytes("VmHWM"))
		w.checkBooks(ctx, noCode, tickets, true)
		must(firebase.Firestore.Clear(ctx, w.project, "till"))
	}
	return nil
}

const plainBasket = `{"pack": "starter", "currency": "USD"}`

// purchase is a new buyer's whole way: sign up, order, approve and capture.
func (w *world) purchase(ctx context.Context, base string, t *ticket) error {
	t.userID = rand.Text()
	t.token = w.signUp(ctx, t.userID)
	reply, err := call(ctx, http.MethodPost, base+"/v1/orders", t.token, plainBasket)
	if err != nil {
		return err
	}
	var order struct{ ID string }
	must(json.Unmarshal(reply, &order))
	t.orderID = order.ID
	must(w.paypal.Approve(order.ID, paypalemu.Approval{}))
	return t.capture(ctx, base)
}

type process struct {
	pid     int
	url     string
	startUp time.Duration
}

// startBinary builds the real command and runs `till serve` on this world.
func (w *world) startBinary(ctx context.Context) process {
	folder, err := os.MkdirTemp("", "till-bench")
	must(err)
	binary, config := filepath.Join(folder, "till"), filepath.Join(folder, "till.yaml")
	must(exec.CommandContext(ctx, "go", "build", "-o", binary, "github.com/till/till/cmd/till").Run())
	must(os.WriteFile(config, []byte(shopConfig), 0o600))
	free, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	must(err)
	must(free.Close())

	serve := exec.CommandContext(ctx, binary, "serve")
	serve.Env, serve.Stderr = []string{"TILL_CONFIG=" + config, "TILL_ADDR=" + free.Addr().String()}, os.Stderr
	for name, value := range w.firebase.Env(w.project, w.paypal) {
		serve.Env = append(serve.Env, name+"="+value)
	}
	start := time.Now()
	must(serve.Start())
	w.cleanup = append(w.cleanup, func() {
		_ = serve.Process.Kill()
		_ = serve.Wait()
		_ = os.RemoveAll(folder)
	})
	url := "http://" + free.Addr().String()
	_, err = backoff.Retry(ctx, func() ([]byte, error) { return call(ctx, http.MethodGet, url+"/health", "", "") },
		backoff.WithBackOff(backoff.NewConstantBackOff(5*time.Millisecond)), backoff.WithMaxElapsedTime(30*time.Second))
	must(err)
	return process{serve.Process.Pid, url, time.Since(start)}
}

// megabytes reads a figure from Linux's status of the process.
func (p process) megabytes(field string) int {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.pid))
	must(err)
	kilobytes, err := strconv.Atoi(string(regexp.MustCompile(field + `:\s+(\d+)`).FindSubmatch(status)[1]))
	must(err)
	return kilobytes / 1000
}
