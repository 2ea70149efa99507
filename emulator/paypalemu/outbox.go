package paypalemu

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
)

// PayPal tries 25 times over three days. The waits here are short, and in real time.
const (
	maxAttempts      = 25
	firstRetry       = 100 * time.Millisecond
	longestRetry     = time.Minute
	deliveryTimeout  = 30 * time.Second
	deliveriesAtOnce = 8
)

// parcel is an event on its way. It belongs to the outbox, or to whoever took it out to send it.
type parcel struct {
	event    event
	header   http.Header // of the first transmission
	attempts int
	due      time.Time
}

type outbox struct {
	url     string
	held    bool
	waiting []*parcel
	drops   int // tells a sender that what it took out has been dropped since
	wake    chan struct{}
	client  *http.Client
}

func newOutbox() outbox {
	return outbox{wake: make(chan struct{}, 1), client: &http.Client{
		Timeout:       deliveryTimeout,
		Transport:     &http.Transport{MaxIdleConnsPerHost: deliveriesAtOnce},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
}

func (b *outbox) add(p *parcel) {
	b.waiting = append(b.waiting, p)
	b.nudge()
}

func (b *outbox) nudge() {
	select {
	case b.wake <- struct{}{}:
	default:
	}
}

// batch is the parcels that one sender has taken out, with the settings of that moment.
type batch struct {
	parcels      []*parcel
	url          string
	freshHeaders bool
	drops        int
}

func (s *Server) takeParcels(wanted func(*parcel) bool) batch {
	taken := batch{url: s.outbox.url, freshHeaders: s.quirks.FreshRetryHeaders, drops: s.outbox.drops}
	s.outbox.waiting = slices.DeleteFunc(s.outbox.waiting, func(p *parcel) bool {
		take := wanted(p)
		if take {
			taken.parcels = append(taken.parcels, p)
		}
		return take
	})
	return taken
}

func (s *Server) putBack(from batch, undelivered []*parcel) {
	s.locked(func() {
		if len(undelivered) > 0 && from.drops == s.outbox.drops {
			s.outbox.waiting = append(undelivered, s.outbox.waiting...)
			s.outbox.nudge()
		}
	})
}

func (s *Server) deliverInBackground(ctx context.Context) {
	for {
		var due batch
		var retry <-chan time.Time
		s.locked(func() {
			if s.outbox.url == "" || s.outbox.held {
				return
			}
			now := time.Now()
			due = s.takeParcels(func(p *parcel) bool { return !p.due.After(now) })
			if len(s.outbox.waiting) > 0 {
				retry = time.After(firstRetry)
			}
		})
		s.putBack(due, s.attempt(ctx, due))
		select {
		case <-ctx.Done():
			return
		case <-s.outbox.wake:
		case <-retry:
		}
	}
}

// attempt sends each parcel once, and returns those to try again.
func (s *Server) attempt(ctx context.Context, b batch) []*parcel {
	var senders errgroup.Group
	senders.SetLimit(deliveriesAtOnce)
	for i, p := range b.parcels {
		senders.Go(func() error {
			if !s.stillDelivering(ctx, b) {
				return nil
			}
			p.attempts++
			if s.send(ctx, b, p) == nil || p.attempts >= maxAttempts {
				b.parcels[i] = nil
			}
			p.due = time.Now().Add(min(firstRetry<<(p.attempts-1), longestRetry))
			return nil
		})
	}
	_ = senders.Wait()
	return slices.DeleteFunc(b.parcels, func(p *parcel) bool { return p == nil })
}

// stillDelivering lets a hold, a drop or a new URL take effect in the middle of a long batch.
func (s *Server) stillDelivering(ctx context.Context, b batch) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return ctx.Err() == nil && !s.outbox.held && s.outbox.url == b.url && s.outbox.drops == b.drops
}

func (s *Server) send(ctx context.Context, b batch, p *parcel) error {
	body := encode(p.event)
	if p.header == nil || b.freshHeaders {
		p.header = s.SignWebhook(body, WebhookID)
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, b.url, bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header = p.header.Clone()
	response, err := s.outbox.client.Do(request)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	answer, _ := io.ReadAll(io.LimitReader(response.Body, 512))
	if response.StatusCode/100 != 2 {
		return fmt.Errorf("%s was answered %s: %s", p.event.Type, response.Status, bytes.TrimSpace(answer))
	}
	return nil
}
