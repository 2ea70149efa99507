package paypalemu

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
)

// ErrUndelivered means that the listener did not answer some events with a 2xx. They are still held.
var ErrUndelivered = errors.New("webhooks not accepted")

// Delivery says how badly [Server.FlushWebhooks] behaves. The zero value sends each event once, in order.
type Delivery struct {
	// Repeat is how many times each event is sent. Zero means once.
	Repeat  int  `json:"repeat"`
	Shuffle bool `json:"shuffle"`
	// NewIDs sends each copy under an event ID of its own.
	NewIDs bool `json:"new_ids"`
	// DropRate is the share of events, from 0 to 1, that are lost for good.
	DropRate float64 `json:"drop_rate"`
	Seed     int64   `json:"seed"`
}

const maxRepeat = 1000

func (d Delivery) check() error {
	if d.Repeat < 0 || d.Repeat > maxRepeat {
		return fmt.Errorf("repeat must be between 0 and %d", maxRepeat)
	}
	return checkRate("drop_rate", d.DropRate)
}

// Webhook is a signed delivery, ready to be posted.
type Webhook struct {
	ID        string
	EventType string
	Body      []byte
	Header    http.Header
}

// SetWebhookURL says where events go. While it is empty, none are sent, and new ones are kept
// only if webhooks are held.
func (s *Server) SetWebhookURL(url string) {
	s.locked(func() {
		s.outbox.url = url
		s.outbox.nudge()
	})
}

// HoldWebhooks stops background delivery, so that events wait for [Server.FlushWebhooks].
func (s *Server) HoldWebhooks() { s.locked(func() { s.outbox.held = true }) }

// ReleaseWebhooks resumes background delivery, starting with the events that wait.
func (s *Server) ReleaseWebhooks() {
	s.locked(func() {
		s.outbox.held = false
		s.outbox.nudge()
	})
}

// DropWebhooks loses the events that wait.
func (s *Server) DropWebhooks() {
	s.locked(func() {
		s.outbox.waiting = nil
		s.outbox.drops++
	})
}

// HeldWebhooks returns the events that wait, oldest first, and leaves them waiting.
func (s *Server) HeldWebhooks() []Webhook {
	var events []event
	s.locked(func() {
		for _, p := range s.outbox.waiting {
			events = append(events, p.event)
		}
	})
	held := make([]Webhook, len(events))
	for i, e := range events {
		body := encode(e)
		held[i] = Webhook{e.ID, e.Type, body, s.SignWebhook(body, WebhookID)}
	}
	return held
}

// FlushWebhooks sends the events that wait, one at a time, and returns when all are answered.
// Events that arise meanwhile wait for the next flush, as do those of which no copy got a 2xx;
// the latter make the error [ErrUndelivered].
func (s *Server) FlushWebhooks(d Delivery) error {
	if err := d.check(); err != nil {
		return err
	}
	var b batch
	s.locked(func() { b = s.takeParcels(func(*parcel) bool { return s.outbox.url != "" }) })
	if b.url == "" {
		return errors.New("no webhook URL is set")
	}
	dice := seeded(d.Seed)
	kept := slices.DeleteFunc(b.parcels, func(*parcel) bool { return dice.Float64() < d.DropRate })
	copies := slices.Repeat(kept, max(d.Repeat, 1))
	if d.Shuffle {
		dice.Shuffle(len(copies), func(i, j int) { copies[i], copies[j] = copies[j], copies[i] })
	}
	accepted := make(map[*parcel]bool, len(kept))
	var cause error
	for _, p := range copies {
		if d.NewIDs {
			p.event.ID, p.header = newEventID(), nil
		}
		err := s.send(context.Background(), b, p)
		accepted[p] = accepted[p] || err == nil
		cause = cmp.Or(cause, err)
	}
	refused := slices.DeleteFunc(kept, func(p *parcel) bool { return accepted[p] })
	if len(refused) == 0 {
		return nil
	}
	s.putBack(b, refused)
	return fmt.Errorf("%d %w, and kept: %w", len(refused), ErrUndelivered, cause)
}
