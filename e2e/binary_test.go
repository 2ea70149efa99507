package e2e_test

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"
)

var (
	// binaryDir is set by the first test that needs the binary, and removed by TestMain.
	binaryDir string
	buildTill = sync.OnceValues(func() (path string, err error) {
		if binaryDir, err = os.MkdirTemp("", "till-e2e-"); err != nil {
			return "", err
		}
		path = filepath.Join(binaryDir, "till")
		if output, err := exec.CommandContext(context.Background(), "go", "build", "-o", path, "../cmd/till").CombinedOutput(); err != nil {
			return "", fmt.Errorf("building till: %w\n%s", err, output)
		}
		return path, nil
	})
)

// tillBinary gives the path of the till command, which is built once for the whole run.
func tillBinary(t testing.TB) string {
	t.Helper()
	path, err := buildTill()
	if err != nil {
		t.Fatal(err)
	}
	return path
}
