package app

import (
	"context"
	"errors"
	"sync"
	"time"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"

	"github.com/till/till/checkout"
	"github.com/till/till/internal/store"
)

const (
	// backlogLasts bounds what the gauges cost, however often they are scraped.
	backlogLasts = time.Minute
	// failureLasts is shorter, so that one slow read does not blind the alerts for long.
	failureLasts       = 5 * time.Second
	countedDeadLetters = 100
)

// backlog is the work that is stuck, as it was last read.
type backlog struct {
	readAt      time.Time
	oldest      map[checkout.Status]time.Duration
	deadLetters int
}

// watchBacklog offers the gauges that alerts rest on. Unless metrics are exported, they read nothing.
func (a *App) watchBacklog() (metric.Registration, error) {
	meter := otel.Meter("till")
	age, ageErr := meter.Float64ObservableGauge("till.unresolved.age", metric.WithUnit("s"),
		metric.WithDescription("Age of the oldest order whose payment is capturing or pending."))
	dead, deadErr := meter.Int64ObservableGauge("till.dead_letters", metric.WithDescription("Tasks that need an operator, counted up to 100."))
	if err := errors.Join(ageErr, deadErr); err != nil {
		return nil, err
	}
	var mu sync.Mutex
	var last backlog
	var lastErr error
	return meter.RegisterCallback(func(ctx context.Context, observer metric.Observer) error {
		mu.Lock()
		defer mu.Unlock()
		if since := time.Since(last.readAt); since >= backlogLasts || lastErr != nil && since >= failureLasts {
			if last, lastErr = a.readBacklog(ctx); lastErr != nil {
				// Returning the error would withhold every other metric during an outage.
				a.Log.WarnContext(ctx, "the backlog could not be measured", "error", lastErr)
			}
		}
		if lastErr == nil {
			for status, oldest := range last.oldest {
				observer.ObserveFloat64(age, oldest.Seconds(), metric.WithAttributes(attribute.String("status", string(status))))
			}
			observer.ObserveInt64(dead, int64(last.deadLetters))
		}
		return nil
	}, age, dead)
}

func (a *App) readBacklog(ctx context.Context) (backlog, error) {
	ctx, cancel := context.WithTimeout(ctx, 3*time.Second)
	defer cancel()
	read := backlog{readAt: time.Now(), oldest: map[checkout.Status]time.Duration{checkout.Capturing: 0, checkout.Pending: 0}}
	for status := range read.oldest {
		order, found, err := checkout.Orders.First(ctx, a.Store, store.Query{Where: map[string]any{"status": status}, OrderBy: "created_at", Spread: true})
		if err != nil {
			return read, err
		}
		if found {
			read.oldest[status] = a.Store.Now().Sub(order.CreatedAt)
		}
	}
	page, err := a.Checkout.Queue.DeadLetters(ctx, "", countedDeadLetters)
	read.deadLetters = len(page.Items)
	return read, err
}
