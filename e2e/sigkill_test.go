package e2e_test

import (
	"bufio"
	"encoding/json"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"

	"github.com/till/till/emulator/paypalemu"
	"github.com/till/till/server"
	"github.com/till/till/tilltest"
)

// killableServe runs the built `till serve` on the shop's database. Its Stop is SIGKILL.
func killableServe(t *testing.T, shop *tilltest.Shop) *tilltest.Instance {
	t.Helper()
	config := filepath.Join(t.TempDir(), "till.yaml")
	shop.Must(os.WriteFile(config, []byte(shop.YAML), 0o600))
	process := exec.CommandContext(t.Context(), tillBinary(t), "serve")
	process.Env = []string{"TILL_CONFIG=" + config, "TILL_ADDR=127.0.0.1:0"}
	for name, value := range shop.Env {
		process.Env = append(process.Env, name+"="+value)
	}
	log, err := process.StderrPipe()
	shop.Must(err)
	shop.Must(process.Start())
	kill := sync.OnceFunc(func() {
		_ = process.Process.Kill()
		_ = process.Wait()
	})
	t.Cleanup(kill)
	for lines := bufio.NewScanner(log); lines.Scan(); {
		var line struct{ Addr string }
		if json.Unmarshal(lines.Bytes(), &line) == nil && line.Addr != "" {
			go func() { _, _ = io.Copy(io.Discard, log) }()
			return &tilltest.Instance{URL: "http://" + line.Addr, Stop: kill}
		}
		t.Log(lines.Text())
	}
	t.Fatal("till serve ended before it listened")
	return nil
}

func TestSIGKILLAfterMoneyMovedIsMadeGoodByARestart(t *testing.T) {
	shop := storyShop(t)
	ana := shop.Buyer("ana")
	serve := killableServe(t, shop)
	killAfter := func(op paypalemu.Op, request func() tilltest.Reply) {
		kill := serve.Stop
		shop.PayPal.Intercept(func(called paypalemu.Op, _ string, done bool) {
			if called == op && done {
				kill()
			}
		})
		if reply := request(); reply.Err == nil {
			t.Fatalf("the server lived to answer %d %s", reply.Status, reply.Body)
		}
		shop.PayPal.Intercept(nil)
	}
	restartAndSweep := func() {
		serve = killableServe(t, shop)
		shop.Admin().At(serve).Post("/v1/admin/sweep", server.SweepRequest{All: true}).Want(http.StatusOK)
	}

	id := ana.At(serve).Approved("starter", "TEN", "REF-rui")
	killAfter(paypalemu.OpCapture, func() tilltest.Reply { return ana.At(serve).Capture(id) })
	shop.WantBalance("ana", 0)
	wantAtPayPal(shop, id, 809, 0)
	restartAndSweep()
	shop.WantUses("TEN", 1)
	shop.WantBalance("ana", 110)
	shop.WantBalance("rui", 20)

	killAfter(paypalemu.OpRefund, func() tilltest.Reply {
		return shop.Admin().At(serve).Key("k").Post(refundPath(id), `{"amount": "4.05"}`)
	})
	shop.WantBalance("ana", 110)
	restartAndSweep()
	shop.WantBalance("ana", 55)
	shop.WantBalance("rui", 10)
	wantAtPayPal(shop, id, 809, 405)
}
