// Package bulk owns the work on many coupons or customers at once: generating, importing and
// exporting. Every job is streamed, and safe to run again after an interruption.
package bulk

import (
	"context"
	"sync"

	"firebase.google.com/go/v4/auth"
	"golang.org/x/sync/errgroup"

	"github.com/till/till/coupons"
	"github.com/till/till/internal/store"
)

// Service runs the jobs.
type Service struct {
	Store *store.Store
	Rules coupons.Rules
	// Auth is needed only to import users.
	Auth *auth.Client
}

// Options say how a job runs.
type Options struct {
	// DryRun checks everything and writes nothing.
	DryRun bool
	// Overwrite lets a coupon file change the coupons that differ from it.
	Overwrite bool
	// Progress is told how far each stage has come, one call at a time. An unknown total is -1.
	Progress func(stage string, done, total int)
}

const (
	// batchKeys is how many documents a job puts in one commit.
	batchKeys = 500
	// batchesAtOnce leaves some of the store's rounds free for buyers.
	batchesAtOnce = 2
)

// stage runs batches a few at a time, and reports their progress. The first failure ends it.
type stage struct {
	ctx     context.Context
	batches *errgroup.Group
	report  func(done int)

	mu   sync.Mutex
	done int
}

func (o Options) begin(ctx context.Context, name string, done, total int) *stage {
	s := &stage{done: done, report: func(done int) { o.report(name, done, total) }}
	s.batches, s.ctx = errgroup.WithContext(ctx)
	s.batches.SetLimit(batchesAtOnce)
	s.report(done)
	return s
}

func (o Options) report(stage string, done, total int) {
	if o.Progress != nil {
		o.Progress(stage, done, total)
	}
}

// start waits for a free place, and then begins a batch of this many rows.
func (s *stage) start(rows int, work func(context.Context) error) {
	s.batches.Go(func() error {
		if err := s.ctx.Err(); err != nil {
			return err
		}
		if err := work(s.ctx); err != nil {
			return err
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		s.done += rows
		s.report(s.done)
		return nil
	})
}
