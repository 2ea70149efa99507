package firestoreemu

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"
)

func setChoice(t *testing.T, forced, host string) {
	t.Helper()
	t.Setenv("TILL_FIRESTORE", forced)
	t.Setenv("FIRESTORE_EMULATOR_HOST", host)
}

func wantStart(t *testing.T, kind Kind, described string) *Emulator {
	t.Helper()
	emulator, err := Start(t.Context())
	must(t, err)
	t.Cleanup(emulator.Close)
	if line := emulator.Describe(); emulator.Kind != kind || !strings.Contains(line, described) || strings.Contains(line, "\n") {
		t.Errorf("started %s, described as %q; want %s and one line with %q", emulator.Kind, line, kind, described)
	}
	must(t, probe(t.Context(), emulator.Host))
	return emulator
}

func wantRefusal(t *testing.T, cause string) {
	t.Helper()
	if _, err := Start(t.Context()); err == nil || !strings.Contains(err.Error(), cause) {
		t.Errorf("got %v, want an error that says %q", err, cause)
	}
}

func TestStartJoinsARunningEmulatorAndLeavesItRunning(t *testing.T) {
	onBoth(t, func(t *testing.T, running *Emulator) {
		setChoice(t, "", running.Host)
		wantStart(t, Joined, running.Host).Close()
		must(t, probe(t.Context(), running.Host))
		setChoice(t, "embedded", running.Host)
		wantStart(t, Embedded, "embedded")
	})
}

func TestStartNamesABadSetting(t *testing.T) {
	stopped := embedded(t)
	stopped.Close()
	setChoice(t, "", stopped.Host)
	wantRefusal(t, "no Firestore emulator answers at "+stopped.Host)
	setChoice(t, "", "http://"+stopped.Host)
	wantRefusal(t, "must be a host and port")
	setChoice(t, "sqlite", "")
	wantRefusal(t, "must be google, embedded or unset")
}

func TestStartSaysWhyItTookTheEmbeddedEmulator(t *testing.T) {
	cache, path := t.TempDir(), t.TempDir()
	java, javaErr := exec.LookPath("java")
	t.Setenv("PATH", path)
	t.Setenv("FIREBASE_EMULATORS_PATH", cache)
	check := func(cause string) {
		t.Helper()
		setChoice(t, "", "")
		wantStart(t, Embedded, cause)
		setChoice(t, "google", "")
		wantRefusal(t, cause)
	}
	check("neither gcloud nor firebase-tools")
	must(t, os.WriteFile(filepath.Join(cache, "cloud-firestore-emulator-v1.19.8.jar"), []byte("cut short"), 0o600))
	check("needs a working java")
	if errors.Join(javaErr, exec.Command(java, "-version").Run()) == nil {
		t.Setenv("PATH", strings.Join([]string{path, filepath.Dir(resolved(t, java))}, string(os.PathListSeparator)))
		if jar, _ := findJar(); filepath.Dir(jar) == cache {
			check("stopped while starting")
		}
	}
}

func resolved(t *testing.T, path string) string {
	t.Helper()
	path, err := filepath.EvalSymlinks(path)
	must(t, err)
	return path
}

func TestGoogleEndsWhenItsParentIsKilled(t *testing.T) {
	const parentRole = "FIRESTOREEMU_TEST_PARENT"
	if os.Getenv(parentRole) != "" {
		actAsParent(t)
		return
	}
	if runtime.GOOS == "windows" {
		t.Skip("Windows does not tie a child to its parent")
	}
	google(t)
	parent := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	parent.Env = append(os.Environ(), parentRole+"=1")
	_, err := parent.StdinPipe()
	must(t, err)
	output, err := parent.StdoutPipe()
	must(t, err)
	must(t, parent.Start())
	host, _, err := bufio.NewReader(output).ReadLine()
	must(t, err)
	must(t, probe(t.Context(), string(host)))

	must(t, parent.Process.Kill())
	_ = parent.Wait()
	for deadline := time.Now().Add(time.Minute); probe(t.Context(), string(host)) == nil; time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("the emulator at %s outlived its parent", host)
		}
	}
}

// actAsParent starts the emulator from a thread that then ends, which must not end the emulator.
func actAsParent(t *testing.T) {
	t.Helper()
	started := make(chan *Emulator)
	go func() {
		runtime.LockOSThread()
		emulator, err := StartGoogle(t.Context())
		if err != nil {
			panic(err)
		}
		started <- emulator
	}()
	fmt.Println((<-started).Host)
	_, _ = io.Copy(io.Discard, os.Stdin)
}
