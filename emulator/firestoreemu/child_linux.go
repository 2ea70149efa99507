package firestoreemu

import (
	"os/exec"
	"syscall"
)

// startTied has the kernel kill the child when this process dies. The child has its own process
// group, so that Ctrl-C leaves the database up while the parent drains.
func startTied(child *exec.Cmd) (untie func(), err error) {
	child.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL, Setpgid: true}
	return func() {}, child.Start()
}
