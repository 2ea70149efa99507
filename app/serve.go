package app

import (
	"context"
	"errors"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/till/till/checkout"
	"github.com/till/till/server"
)

const (
	sweepEvery = 30 * time.Second
	// sweepBudget ends a pass before a scheduler or a proxy gives up on it. The rest stays due.
	sweepBudget = 50 * time.Second
	// drainTime leaves room within the 10 seconds that Cloud Run gives after SIGTERM.
	drainTime = 8 * time.Second
)

// Serve answers requests and runs the timed work until ctx ends, and then drains.
func (a *App) Serve(ctx context.Context, listener net.Listener, handler http.Handler) error {
	gauges, err := a.watchBacklog()
	if err != nil {
		return err
	}
	defer func() { _ = gauges.Unregister() }()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	var background sync.WaitGroup
	background.Go(func() { a.sweepOnTimer(ctx) })
	background.Go(func() { a.deliverPromptly(ctx) })

	web := server.NewHTTP(handler, a.Log)
	failed := make(chan error, 1)
	go func() { failed <- web.Serve(listener) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	drain, cancel := context.WithTimeout(context.WithoutCancel(ctx), drainTime)
	defer cancel()
	if web.Shutdown(drain) != nil {
		a.Log.WarnContext(ctx, "stopped with requests unanswered; the sweep finishes their payments")
	}
	// Timed work has been told to stop. Whatever is still at it when time is up stays due.
	go func() {
		background.Wait()
		cancel()
	}()
	<-drain.Done()
	return web.Close()
}

// Sweep makes one bounded pass over the work that is due.
func (a *App) Sweep(ctx context.Context, all bool) (checkout.Swept, error) {
	ctx, cancel := context.WithTimeout(ctx, sweepBudget)
	defer cancel()
	defer a.reconcileDue(ctx)
	askErr := a.Reconcile.Ask(ctx)
	swept, err := a.Checkout.Sweep(ctx, all)
	return swept, errors.Join(askErr, err, a.figures().Count(ctx, all))
}

func (a *App) sweepOnTimer(ctx context.Context) {
	timer := time.NewTicker(sweepEvery)
	defer timer.Stop()
	repeat(ctx, timer.C, func() {
		if _, err := a.Sweep(ctx, false); err != nil && ctx.Err() == nil {
			a.Log.WarnContext(ctx, "the sweep left work undone", "error", err)
		}
	})
}

// deliverPromptly sends outgoing webhooks without waiting for the sweep, which catches any that it misses.
func (a *App) deliverPromptly(ctx context.Context) {
	repeat(ctx, a.Checkout.Queue.Nudges(), func() { _, _ = a.Checkout.Queue.RunDue(ctx, false) })
}

func repeat[T any](ctx context.Context, signals <-chan T, work func()) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-signals:
			work()
		}
	}
}
