// Package notify sends the app's endpoints their webhooks, in the Standard Webhooks format. Each is
// queued in the same commit as its cause, so none is lost and none tells of something that did not happen.
package notify

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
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
}

// Event is the body of a webhook.
type Event struct {
	Type      string         `json:"type"`
	Timestamp time.Time      `json:"timestamp"`
	Data      map[string]any `json:"data"`
}

type delivery struct {
	URL   string `json:"url"`
	Cause string `json:"cause"`
	Event Event  `json:"event"`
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
		if len(endpoint.Events) == 0 || slices.Contains(endpoint.Events, eventType) {
			Send(tx, endpoint.URL, eventType, orderID, cause, data())
		}
	}
}

// Send queues an event about an order for one address.
func Send(tx *store.Tx, to, eventType, orderID, cause string, data map[string]any) {
	data["order_id"] = orderID
	queue.Add(tx, queue.NewTask(taskKind, orderID, delivery{to, cause, Event{eventType, tx.Now, data}}))
}

// Flush asks for prompt delivery of what has been committed.
func (o *Outbox) Flush() {
	if len(o.endpoints) > 0 {
		o.queue.Nudge()
	}
}

func (o *Outbox) deliver(ctx context.Context, task queue.Task, d delivery) (err error) {
	if len(o.signers) == 0 {
		return fmt.Errorf("%w: TILL_WEBHOOK_SECRET is not set", queue.ErrLasting)
	}
	if d.Event.Data["reference"], d.Event.Data["description"], err = o.FreeText(ctx, task.OrderID); err != nil {
		return err
	}
	request, err := o.signedRequest(ctx, "msg_"+task.ID, d)
	if err != nil {
		return fmt.Errorf("%w: %w", queue.ErrLasting, err)
	}
	reply, err := o.client.Do(request)
	if failed, ok := errors.AsType[*url.Error](err); ok {
		// The address may hold a token, so only its host is named.
		return fmt.Errorf("sending %s to %s: %w", d.Event.Type, request.URL.Host, failed.Err)
	}
	defer func() { _ = reply.Body.Close() }()
	_, _ = io.CopyN(io.Discard, reply.Body, 4096)
	switch {
	case reply.StatusCode/100 == 2:
		return nil
	case reply.StatusCode == http.StatusGone:
		return fmt.Errorf("%w: %s answered %s with 410", queue.ErrLasting, request.URL.Host, d.Event.Type)
	default:
		return fmt.Errorf("%s answered %s with %d", request.URL.Host, d.Event.Type, reply.StatusCode)
	}
}

func (o *Outbox) signedRequest(ctx context.Context, id string, d delivery) (*http.Request, error) {
	body, err := json.Marshal(d.Event)
	if err != nil {
		return nil, err
	}
	now := time.Now()
	signatures := make([]string, len(o.signers))
	for i, signer := range o.signers {
		if signatures[i], err = signer.Sign(id, now, body); err != nil {
			return nil, err
		}
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, d.URL, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set(standardwebhooks.HeaderWebhookID, id)
	request.Header.Set(standardwebhooks.HeaderWebhookTimestamp, strconv.FormatInt(now.Unix(), 10))
	request.Header.Set(standardwebhooks.HeaderWebhookSignature, strings.Join(signatures, " "))
	return request, nil
}
