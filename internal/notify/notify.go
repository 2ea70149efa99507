// Package notify sends the app's endpoints their webhooks, in the Standard Webhooks format. Each is
// queued in the same commit as its cause, so none is lost and none tells of something that did not happen.
package notify

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/till/till/internal/queue"
	"github.com/till/till/internal/store"
)

// The types of event that an endpoint can ask for.
const (
	OrderPaid        = "order.paid"
	OrderRefunded    = "order.refunded"
	OrderDisputed    = "order.disputed"
	ReferralRewarded = "referral.rewarded"
)

// Types lists them all.
var Types = []string{OrderPaid, OrderRefunded, OrderDisputed, ReferralRewarded}

const taskKind = "webhook"

// Endpoint is where events go. Without Events it gets every type.
type Endpoint struct {
	URL    string
	Events []string
	// Participant names an endpoint that gets only what is sent to it by that name.
	Participant string
}

// Event is the body of a webhook.
type Event struct {
	Type      string         `json:"type"`
	Timestamp time.Time      `json:"timestamp"`
	Data      map[string]any `json:"data"`
}

func (e Endpoint) wants(eventType string) bool {
	return e.Participant == "" && slices.Contains(Types, eventType) && (len(e.Events) == 0 || slices.Contains(e.Events, eventType))
}

// id stands for the endpoint in the queue. Its address may hold a token, and staff can read dead letters.
func (e Endpoint) id() string { return cmp.Or(e.Participant, store.Digest(e.URL)) }

type delivery struct {
	Endpoint string `json:"endpoint"`
	Cause    string `json:"cause"`
	Event    Event  `json:"event"`
}

// Outbox queues and delivers events.
type Outbox struct {
	// FreeText gives an order's reference and description. They are added on sending, so that the
	// queue keeps no copy that deleting a user would miss.
	FreeText func(ctx context.Context, orderID string) (reference, description string, err error)

	queue     *queue.Queue
	endpoints []Endpoint
	signers   []*standardwebhooks.Webhook
	client    *http.Client
}

// New makes an outbox that signs with each of the secrets.
func New(q *queue.Queue, endpoints []Endpoint, secrets []string) (*Outbox, error) {
	signers, err := signersFor(endpoints, secrets)
	if err != nil {
		return nil, err
	}
	outbox := &Outbox{queue: q, endpoints: endpoints, signers: signers, client: &http.Client{
		Timeout:       10 * time.Second,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
	queue.Handle(q, taskKind, outbox.deliver)
	return outbox, nil
}

// Emit queues an event for each endpoint that wants it. Cause tells it from the order's other
// events of its type.
func (o *Outbox) Emit(tx *store.Tx, eventType, orderID, cause string, data func() map[string]any) {
	for _, endpoint := range o.endpoints {
		if endpoint.wants(eventType) {
			delivery{Endpoint: endpoint.id(), Cause: cause, Event: Event{eventType, tx.Now, data()}}.add(tx, orderID)
		}
	}
}

// Send queues an event about an order for one participant.
func Send(tx *store.Tx, participant, eventType, orderID, cause string, data map[string]any) {
	delivery{Endpoint: participant, Cause: cause, Event: Event{eventType, tx.Now, data}}.add(tx, orderID)
}

func (d delivery) add(tx *store.Tx, orderID string) {
	d.Event.Data["order_id"] = orderID
	queue.Add(tx, queue.NewTask(taskKind, orderID, d))
}

// Flush asks for prompt delivery of what has been committed.
func (o *Outbox) Flush() {
	if len(o.endpoints) > 0 {
		o.queue.Nudge()
	}
}
