package firestoreemu

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"time"
)

// ErrNotInstalled means that this machine lacks Google's emulator or the Java to run it.
var ErrNotInstalled = errors.New("the Google emulator is not installed")

var errExited = errors.New("the Google emulator stopped while starting")

const (
	mainClass     = "com.google.cloud.datastore.emulator.firestore.CloudFirestore"
	startTimeout  = 90 * time.Second // a JVM starts slowly beside a compiler on a small machine
	startAttempts = 3                // another process can take the port before the JVM binds it
	outputKept    = 4 << 10
)

var jvmFlags = []string{
	"-XX:+UseSerialGC",        // no collector threads to compete with the tests for cores
	"-XX:TieredStopAtLevel=1", // the optimising compiler costs more than a short run gains
	"-XX:-UsePerfData",        // a killed JVM would leave its statistics file behind
	"-Xms256m",
	"-Duser.language=en",
	"-Djava.util.logging.config.file=" + os.DevNull, // no handlers, so no line is formatted per request
}

// StartGoogle starts Google's emulator on a free loopback port, from gcloud's copy or else the one
// that firebase-tools has downloaded. It returns ErrNotInstalled when there is nothing to start.
func StartGoogle(ctx context.Context) (*Emulator, error) {
	jar, found := findJar()
	if !found {
		return nil, fmt.Errorf("%w: neither gcloud nor firebase-tools has a copy", ErrNotInstalled)
	}
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	// macOS has a java on PATH even when no runtime is installed.
	if err := exec.CommandContext(ctx, "java", "-version").Run(); err != nil {
		return nil, cmp.Or(ctx.Err(), fmt.Errorf("%w: it needs a working java on PATH", ErrNotInstalled))
	}
	for attempt := 1; ; attempt++ {
		emulator, err := launch(ctx, jar)
		if !errors.Is(err, errExited) || attempt == startAttempts {
			return emulator, err
		}
	}
}

// findJar never runs gcloud, which is slow and may use the network.
func findJar() (string, bool) {
	if gcloud, err := exec.LookPath("gcloud"); err == nil {
		if gcloud, err = filepath.EvalSymlinks(gcloud); err == nil {
			jar := filepath.Join(gcloud, "..", "..", "platform", "cloud-firestore-emulator", "cloud-firestore-emulator.jar")
			if _, err := os.Stat(jar); err == nil {
				return jar, true
			}
		}
	}
	home, _ := os.UserHomeDir()
	cache := cmp.Or(os.Getenv("FIREBASE_EMULATORS_PATH"), filepath.Join(home, ".cache", "firebase", "emulators"))
	jars, _ := filepath.Glob(filepath.Join(cache, "cloud-firestore-emulator-v*.jar"))
	if len(jars) == 0 {
		return "", false
	}
	return jars[len(jars)-1], true
}

func launch(ctx context.Context, jar string) (*Emulator, error) {
	listener, err := listenOnLoopback()
	if err != nil {
		return nil, err
	}
	host := listener.Addr().String()
	_ = listener.Close()
	address, port, _ := net.SplitHostPort(host)

	var output firstOutput
	java := exec.Command("java", slices.Concat(jvmFlags, []string{"-cp", jar, mainClass, "--host", address, "--port", port})...)
	java.Stdout, java.Stderr = &output, &output
	exited, err := startChild(java)
	if err != nil {
		return nil, fmt.Errorf("start the Google emulator: %w", err)
	}
	stop := func() {
		_ = java.Process.Kill()
		<-exited
	}
	for probe(ctx, host) != nil {
		select {
		case <-exited:
			return nil, fmt.Errorf("%w from %s\n%s", errExited, jar, bytes.TrimSpace(output))
		case <-ctx.Done():
			stop()
			return nil, fmt.Errorf("the Google emulator did not answer at %s: %w", host, ctx.Err())
		case <-time.After(50 * time.Millisecond):
		}
	}
	return &Emulator{Host: host, Kind: Google, description: "Google's Firestore emulator at " + host, stop: stop}, nil
}

// startChild starts a process that ends when this one does, and returns a channel closed on its exit.
func startChild(child *exec.Cmd) (<-chan struct{}, error) {
	started, exited := make(chan error), make(chan struct{})
	go func() {
		defer close(exited)
		// Linux ties the child to the thread that forked it, so that thread must outlive the child.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		untie, err := startTied(child)
		started <- err
		if err == nil {
			_ = child.Wait()
			untie()
		}
	}()
	return exited, <-started
}

// firstOutput keeps enough of a process's output to explain a failed start, and drops the rest.
type firstOutput []byte

func (o *firstOutput) Write(text []byte) (int, error) {
	*o = append(*o, text[:min(len(text), outputKept-len(*o))]...)
	return len(text), nil
}
