package main

import (
	"cmp"
	"runtime/debug"
)

// stamped is set by the linker where Go cannot see the repository, as in the Dockerfile.
var stamped string

func version() string {
	build, _ := debug.ReadBuildInfo()
	return cmp.Or(stamped, cmp.Or(build, &debug.BuildInfo{}).Main.Version)
}
