//go:build unix && !linux

package firestoreemu

import (
	"os/exec"
	"syscall"
)

// startTied puts the child in the process group of a shell that waits on a pipe from this process.
// However this process dies, the pipe closes and the shell kills that group.
func startTied(child *exec.Cmd) (untie func(), err error) {
	watcher := exec.Command("/bin/sh", "-c", "read line; kill -s KILL 0")
	watcher.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	pipe, err := watcher.StdinPipe()
	if err != nil {
		return nil, err
	}
	if err := watcher.Start(); err != nil {
		return nil, err
	}
	untie = func() {
		_ = pipe.Close()
		_ = watcher.Wait()
	}
	child.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: watcher.Process.Pid}
	if err := child.Start(); err != nil {
		untie()
		return nil, err
	}
	return untie, nil
}
