package server

import (
	"context"
	"sync/atomic"

	"github.com/labstack/echo/v4"
	"golang.org/x/sync/semaphore"

	"github.com/till/till/internal/store"
)

// lane bounds what one kind of caller can hold at once: requests at work, and the bytes of their
// large bodies. Past either bound it refuses at once, since a queue would only add delay.
type lane struct {
	maxRequests, maxBytes int64
	working               atomic.Int64
	bytes                 *semaphore.Weighted
}

func newLane(requests, bytes int64) *lane {
	return &lane{maxRequests: requests, maxBytes: bytes, bytes: semaphore.NewWeighted(bytes)}
}

// lanes keep each kind of caller from crowding out the others.
type lanes struct{ open, events, buyers, backend, staff *lane }

// newLanes fits an instance into 512 MB. Decoded JSON can take thirty times the room of its text.
func newLanes() lanes {
	return lanes{
		open: newLane(256, 1<<20), events: newLane(256, 16<<20),
		buyers: newLane(2048, 1<<20), backend: newLane(1024, 8<<20), staff: newLane(256, 2<<20),
	}
}

func (l lanes) of(kind access) *lane {
	switch kind {
	case buyers:
		return l.buyers
	case backend:
		return l.backend
	case staff, operators, schedulers:
		return l.staff
	default:
		return l.open
	}
}

func (l *lane) full() bool {
	return l.working.Load() >= l.maxRequests
}

func (l *lane) busy() error {
	return store.ErrBusy.Saying("The server is at its limit of %d requests at once. Please try again.", l.maxRequests)
}

// serve reads the request's body, and then runs work in one of the lane's places.
func (l *lane) serve(c echo.Context, e endpoint, work func(ctx context.Context, body []byte) error) error {
	meter := &meteredBody{source: c.Request().Body, lane: l}
	defer meter.release()
	body, err := e.readBody(c, meter)
	if err != nil {
		return err
	}
	defer l.working.Add(-1)
	if l.working.Add(1) > l.maxRequests {
		return l.busy()
	}
	ctx, cancel := e.deadline(c)
	defer cancel()
	keepConnection(ctx)
	return work(ctx, body)
}
