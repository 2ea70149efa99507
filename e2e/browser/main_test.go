// Package browser_test drives Till's pages in headless Chromium, against the real `till dev`.
package browser_test

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/till/till/tilltest"
)

var binary string

var buildTill = sync.OnceValues(func() ([]byte, error) {
	return exec.CommandContext(context.Background(), "go", "build", "-buildvcs=false", "-o", binary, "../../cmd/till").CombinedOutput()
})

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "till-browser")
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	defer func() { _ = os.RemoveAll(dir) }()
	binary = filepath.Join(dir, "till.exe")
	tilltest.Main(m)
}

// dev is a running `till dev`.
type dev struct {
	t   *testing.T
	URL string
}

// startDev runs `till dev` on a free port until the test ends. Each one has emulators of its own.
func startDev(t *testing.T, args ...string) dev {
	t.Helper()
	return startDevIn(t, []string{"TILL_FIRESTORE=embedded", "FIREBASE_AUTH_EMULATOR_HOST="}, args...)
}

func startDevIn(t *testing.T, env []string, args ...string) dev {
	t.Helper()
	if output, err := buildTill(); err != nil {
		t.Fatalf("building till: %v\n%s", err, output)
	}
	command := exec.CommandContext(t.Context(), binary, append([]string{"dev", "--addr", "127.0.0.1:0"}, args...)...)
	command.Env = append(os.Environ(), env...)
	command.Cancel = func() error { return command.Process.Signal(os.Interrupt) }
	command.Stderr, command.WaitDelay = t.Output(), 15*time.Second
	stdout, err := command.StdoutPipe()
	if err == nil {
		err = command.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = command.Wait() })
	for lines := bufio.NewScanner(stdout); lines.Scan(); {
		if rest, found := strings.CutPrefix(lines.Text(), "Till is at "); found {
			return dev{t, strings.Fields(rest)[0]}
		}
	}
	t.Fatal("till dev ended before it gave its address")
	return dev{}
}

// call sends a request that must succeed, and gives the answer's body.
func (d dev) call(method, path, bearer, body string) string {
	d.t.Helper()
	request, err := http.NewRequestWithContext(d.t.Context(), method, d.URL+path, strings.NewReader(body))
	if err != nil {
		d.t.Fatal(err)
	}
	request.Header.Set("Authorization", "Bearer "+bearer)
	request.Header.Set("Content-Type", "application/json")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		d.t.Fatal(err)
	}
	defer func() { _ = response.Body.Close() }()
	answer, err := io.ReadAll(response.Body)
	if err != nil || response.StatusCode/100 != 2 {
		d.t.Fatalf("%s %s: got %d %s (error %v)", method, path, response.StatusCode, answer, err)
	}
	return strings.TrimSpace(string(answer))
}
