package paypalemu

import (
	"net/http"
	"strings"
)

const (
	eventOrderApproved    = "CHECKOUT.ORDER.APPROVED"
	eventOrderCompleted   = "CHECKOUT.ORDER.COMPLETED"
	eventApprovalReversed = "CHECKOUT.PAYMENT-APPROVAL.REVERSED"
	eventCaptureCompleted = "PAYMENT.CAPTURE.COMPLETED"
	eventCapturePending   = "PAYMENT.CAPTURE.PENDING"
	eventCaptureDenied    = "PAYMENT.CAPTURE.DENIED"
	eventCaptureDeclined  = "PAYMENT.CAPTURE.DECLINED"
	eventCaptureRefunded  = "PAYMENT.CAPTURE.REFUNDED"
	eventCaptureReversed  = "PAYMENT.CAPTURE.REVERSED"
	eventRefundPending    = "PAYMENT.REFUND.PENDING"
	eventRefundFailed     = "PAYMENT.REFUND.FAILED"
	eventDisputeCreated   = "CUSTOMER.DISPUTE.CREATED"
	eventDisputeUpdated   = "CUSTOMER.DISPUTE.UPDATED"
	eventDisputeResolved  = "CUSTOMER.DISPUTE.RESOLVED"
)

var eventTypes = []string{
	eventOrderApproved, eventOrderCompleted, eventApprovalReversed,
	eventCaptureCompleted, eventCapturePending, eventCaptureDenied, eventCaptureDeclined,
	eventCaptureRefunded, eventCaptureReversed, eventRefundPending, eventRefundFailed,
	eventDisputeCreated, eventDisputeUpdated, eventDisputeResolved,
}

// event is PayPal's envelope around a snapshot of a resource.
type event struct {
	ID              string `json:"id"`
	Version         string `json:"event_version,omitempty"`
	CreateTime      string `json:"create_time"`
	ResourceType    string `json:"resource_type,omitempty"`
	ResourceVersion string `json:"resource_version,omitempty"`
	Type            string `json:"event_type"`
	Summary         string `json:"summary,omitempty"`
	Resource        any    `json:"resource"`
}

func newEventID() string { return "WH-" + newID() + "-" + newID() }

// announce queues an event. The resource is built only if someone will receive it.
func (s *Server) announce(eventType, resourceType string, resource func() any) {
	if s.outbox.url == "" && !s.outbox.held {
		return
	}
	e := event{
		ID: newEventID(), CreateTime: s.Now().Format(millisecondLayout),
		ResourceType: resourceType, Type: eventType, Resource: resource(),
	}
	if !s.quirks.SparseWebhooks {
		e.Version, e.Summary = "1.0", strings.ToLower(strings.ReplaceAll(eventType, ".", " "))
		if resourceType != "" && resourceType != "dispute" {
			e.ResourceVersion = "2.0"
		}
	}
	s.outbox.add(&parcel{event: e})
}

func (s *Server) announceOrder(eventType string, o *order) {
	s.announce(eventType, "checkout-order", func() any { return s.orderJSON(o) })
}

// This event alone has no resource type, and its resource has no id.
func (s *Server) announceReversedApproval(o *order) {
	s.announce(eventApprovalReversed, "", func() any {
		return struct {
			OrderID string `json:"order_id"`
			Units   []unit `json:"purchase_units"`
		}{o.id, []unit{{ReferenceID: o.unit.ReferenceID, CustomID: o.unit.CustomID, InvoiceID: o.unit.InvoiceID}}}
	})
}

func (s *Server) announceCapture(c *capture) {
	eventType := eventCaptureDenied
	switch {
	case c.status == statusCompleted:
		eventType = eventCaptureCompleted
	case c.status == statusPending:
		eventType = eventCapturePending
	case s.quirks.DeclinedEvent:
		eventType = eventCaptureDeclined
	}
	s.announce(eventType, "capture", func() any {
		out := s.standaloneCaptureJSON(c)
		if s.quirks.SparseWebhooks {
			out.Payee, out.Supplementary, out.CustomID, out.InvoiceID = payee{}, supplementsJSON{}, "", ""
		}
		return out
	})
}

func (s *Server) announceRefund(r *refund) {
	eventType := eventCaptureRefunded
	switch {
	case r.reversal:
		eventType = eventCaptureReversed
	case r.status == statusPending:
		eventType = eventRefundPending
	case r.status == statusFailed:
		eventType = eventRefundFailed
	}
	s.announce(eventType, "refund", func() any {
		out := s.refundJSON(r)
		if s.quirks.SparseWebhooks {
			out.refundLabels = refundLabels{}
		}
		return out
	})
}

func (s *Server) announceDispute(eventType string, d *dispute) {
	s.announce(eventType, "dispute", func() any {
		out := s.disputeJSON(d)
		if s.quirks.SparseWebhooks {
			out.Transactions[0].CustomID, out.Transactions[0].InvoiceID, out.Outcome.Refunded = "", "", money{}
		}
		return out
	})
}

type subscriptionJSON struct {
	ID    string          `json:"id"`
	URL   string          `json:"url"`
	Types []eventTypeJSON `json:"event_types"`
	Links []link          `json:"links"`
}

type eventTypeJSON struct {
	Name string `json:"name"`
}

// getSubscription finds the subscription only while it has a URL, as no webhook exists without one.
func (s *Server) getSubscription(c *call) (reply, error) {
	if c.id != WebhookID || s.outbox.url == "" {
		return reply{}, notFound()
	}
	out := subscriptionJSON{ID: WebhookID, URL: s.outbox.url, Links: []link{s.link("self", http.MethodGet, c.URL.Path)}}
	for _, name := range eventTypes {
		out.Types = append(out.Types, eventTypeJSON{name})
	}
	return reply{http.StatusOK, out}, nil
}
