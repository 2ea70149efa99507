package firestoreemu

import "os/exec"

// startTied leaves the child on this console, where Ctrl-C and closing the window end it too.
// It outlives a parent that is ended in any other way before Close.
func startTied(child *exec.Cmd) (untie func(), err error) { return func() {}, child.Start() }
