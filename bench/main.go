// Command bench measures Till beside the textbook design, on loopback. docs/performance.md explains
// the method. Every run ends by checking the books, and a run with wrong books ends the benchmark.
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"os/signal"
	"runtime"
	"runtime/debug"
	"runtime/pprof"
	"time"

	"github.com/alecthomas/kong"

	"github.com/till/till/emulator"
)

type commands struct {
	Profile string `help:"Write a CPU profile to this file."`

	Captures capturesCommand `cmd:"" help:"Captures under contention and volume, beside the textbook design."`
	Fairness fairnessCommand `cmd:"" help:"Unrelated buyers during a flash sale, and sixteen instances on one coupon."`
	Routes   routesCommand   `cmd:"" help:"Every other route, at two sizes and with a slow PayPal."`
	Soak     soakCommand     `cmd:"" help:"The memory of the real binary under 512 buyers."`
}

// firestoreLatency is added to each Firestore call, since an emulator answers faster than a network.
const firestoreLatency = 10 * time.Millisecond

func main() {
	// The load generator and two emulators share this heap, and should take as little CPU as they can.
	debug.SetGCPercent(400)
	var line commands
	parsed := kong.Parse(&line)
	parsed.FatalIfErrorf(run(parsed, line.Profile))
}

func run(parsed *kong.Context, profile string) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	firebase, err := emulator.StartFirebase(ctx, "demo-till")
	if err != nil {
		return err
	}
	defer firebase.Close()
	fmt.Printf("%s\n%d cores, %s\n\n", firebase.Firestore.Describe(), runtime.NumCPU(), runtime.Version())
	if profile != "" {
		file, err := os.Create(profile)
		must(err)
		must(pprof.StartCPUProfile(file))
		defer pprof.StopCPUProfile()
	}
	parsed.BindTo(ctx, (*context.Context)(nil))
	return parsed.Run(firebase)
}

// must ends the benchmark: no figure is worth having after a step has failed.
func must(err error) {
	if err != nil {
		log.Panic(err)
	}
}
