package paypal

import (
	"context"
	"crypto"
	"crypto/rsa"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"hash/crc32"
	"net/http"

	sdk "github.com/plutov/paypal/v4"
)

var (
	// ErrBadSignature means that PayPal did not send this body to this subscription.
	ErrBadSignature = errors.New("the event is not signed by PayPal")
	// ErrCertificateUnavailable means that the signature could not be checked. PayPal should try again.
	ErrCertificateUnavailable = errors.New("PayPal's signing certificate is unavailable")

	errNoWebhookID = errors.New("no PayPal webhook ID is configured")
)

// Subscription says where PayPal sends events, and which. The event type "*" stands for all.
type Subscription struct {
	URL        string
	EventTypes []string
}

// Subscription reads the configured webhook.
func (c *Client) Subscription(ctx context.Context) (Subscription, error) {
	if c.config.WebhookID == "" {
		return Subscription{}, errNoWebhookID
	}
	var webhook sdk.Webhook
	if _, err := c.call(ctx, request{operation: "get_webhook", path: "/v1/notifications/webhooks/" + c.config.WebhookID}, &webhook); err != nil {
		return Subscription{}, err
	}
	subscription := Subscription{URL: webhook.URL}
	for _, eventType := range webhook.EventTypes {
		subscription.EventTypes = append(subscription.EventTypes, eventType.Name)
	}
	return subscription, nil
}

// VerifyEvent checks a delivery's signature over the raw body, then reads it.
//
// PayPal signs only a CRC-32 of the body, which is easy to collide, so an event is a hint to ask the
// API and never a fact. For that reason a replay is harmless, and the delivery's age is not checked:
// PayPal's retries may carry the time of the first attempt.
func (c *Client) VerifyEvent(ctx context.Context, header http.Header, body []byte) (Event, error) {
	if c.config.WebhookID == "" {
		return Event{}, fmt.Errorf("%w: %w", ErrBadSignature, errNoWebhookID)
	}
	id, sentAt := header.Get("Paypal-Transmission-Id"), header.Get("Paypal-Transmission-Time")
	signature, err := base64.StdEncoding.DecodeString(header.Get("Paypal-Transmission-Sig"))
	if err != nil || len(signature) == 0 || id == "" || sentAt == "" || header.Get("Paypal-Auth-Algo") != "SHA256withRSA" {
		return Event{}, fmt.Errorf("%w: its signature headers are missing or malformed", ErrBadSignature)
	}
	key, err := c.certificates.key(ctx, header.Get("Paypal-Cert-Url"))
	if err != nil {
		return Event{}, err
	}
	digest := sha256.Sum256(fmt.Appendf(nil, "%s|%s|%s|%d", id, sentAt, c.config.WebhookID, crc32.ChecksumIEEE(body)))
	if rsa.VerifyPKCS1v15(key, crypto.SHA256, digest[:], signature) != nil {
		return Event{}, fmt.Errorf("%w: the signature does not match this body and webhook ID", ErrBadSignature)
	}
	return parseEvent(body), nil
}
