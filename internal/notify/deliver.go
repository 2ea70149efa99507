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
	"strconv"
	"strings"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/till/till/internal/queue"
	"github.com/till/till/internal/store"
)

var errEndpointGone = errors.New("the endpoint is no longer in till.yaml")

func (o *Outbox) deliver(ctx context.Context, task queue.Task, d delivery) (err error) {
	if len(o.signers) == 0 {
		return fmt.Errorf("%w: TILL_WEBHOOK_SECRET is not set", queue.ErrLasting)
	}
	if d.Event.Data["reference"], d.Event.Data["description"], err = o.FreeText(ctx, task.OrderID); err != nil {
		return err
	}
	addresses, err := o.addressesOf(task, d)
	// Every endpoint knows an event by the same ID, so one that gets it twice can tell.
	id := "msg_" + store.Digest(d.Event.Type, task.OrderID, d.Cause, d.Event.Timestamp.Format(time.RFC3339Nano))
	for _, address := range addresses {
		err = errors.Join(err, o.post(ctx, address, id, d.Event))
	}
	return err
}

// rolloutAttempts lets instances with an older till.yaml be replaced before an endpoint counts as gone.
const rolloutAttempts = 5

// addressesOf sends nothing to an endpoint that has left till.yaml. An operator's replay then goes to
// the endpoints that are there now, which mends a wrong address.
func (o *Outbox) addressesOf(task queue.Task, d delivery) (addresses []string, err error) {
	for _, endpoint := range o.endpoints {
		if endpoint.id() == d.Endpoint {
			return []string{endpoint.URL}, nil
		}
		if task.Replays > 0 && endpoint.wants(d.Event.Type) {
			addresses = append(addresses, endpoint.URL)
		}
	}
	switch {
	case len(addresses) > 0:
		return addresses, nil
	case task.Attempts < rolloutAttempts:
		return nil, errEndpointGone
	default:
		return nil, fmt.Errorf("%w: %w", queue.ErrLasting, errEndpointGone)
	}
}

func (o *Outbox) post(ctx context.Context, address, id string, event Event) error {
	request, err := o.signedRequest(ctx, address, id, event)
	if err != nil {
		return fmt.Errorf("%w: %w", queue.ErrLasting, err)
	}
	reply, err := o.client.Do(request)
	if failed, ok := errors.AsType[*url.Error](err); ok {
		// The address may hold a token, so only its host is named.
		return fmt.Errorf("sending %s to %s: %w", event.Type, request.URL.Host, failed.Err)
	}
	defer func() { _ = reply.Body.Close() }()
	_, _ = io.CopyN(io.Discard, reply.Body, 4096)
	switch {
	case reply.StatusCode/100 == 2:
		return nil
	case reply.StatusCode == http.StatusGone:
		return fmt.Errorf("%w: %s answered %s with 410", queue.ErrLasting, request.URL.Host, event.Type)
	default:
		return fmt.Errorf("%s answered %s with %d", request.URL.Host, event.Type, reply.StatusCode)
	}
}

func (o *Outbox) signedRequest(ctx context.Context, address, id string, event Event) (*http.Request, error) {
	body, err := json.Marshal(event)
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
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, address, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set(standardwebhooks.HeaderWebhookID, id)
	request.Header.Set(standardwebhooks.HeaderWebhookTimestamp, strconv.FormatInt(now.Unix(), 10))
	request.Header.Set(standardwebhooks.HeaderWebhookSignature, strings.Join(signatures, " "))
	return request, nil
}
