package paypal

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Subject says what an event's ResourceID names. It is empty for event types that Till ignores.
type Subject string

// The subjects of events.
const (
	AboutOrder    Subject = "order"
	AboutCapture  Subject = "capture"
	AboutRefund   Subject = "refund"
	AboutReversal Subject = "reversal"
	AboutDispute  Subject = "dispute"
	// AboutUnreadable marks a signed event that lacks what its type promises.
	AboutUnreadable Subject = "unreadable"
)

var subjects = map[string]Subject{
	"CHECKOUT.ORDER.APPROVED":            AboutOrder,
	"CHECKOUT.ORDER.COMPLETED":           AboutOrder,
	"CHECKOUT.PAYMENT-APPROVAL.REVERSED": AboutOrder,
	"PAYMENT.CAPTURE.COMPLETED":          AboutCapture,
	"PAYMENT.CAPTURE.PENDING":            AboutCapture,
	"PAYMENT.CAPTURE.DENIED":             AboutCapture,
	"PAYMENT.CAPTURE.DECLINED":           AboutCapture,
	"PAYMENT.CAPTURE.REFUNDED":           AboutRefund,
	"PAYMENT.REFUND.PENDING":             AboutRefund,
	"PAYMENT.REFUND.FAILED":              AboutRefund,
	"PAYMENT.CAPTURE.REVERSED":           AboutReversal,
	"CUSTOMER.DISPUTE.CREATED":           AboutDispute,
	"CUSTOMER.DISPUTE.UPDATED":           AboutDispute,
	"CUSTOMER.DISPUTE.RESOLVED":          AboutDispute,
}

// EventTypes are the events that Till's webhook must be subscribed to.
var EventTypes = slices.Sorted(maps.Keys(subjects))

// Event holds only the IDs in a webhook, each safe in a URL or a document path. An ID that the event
// does not give is empty, except its own: without one, a hash of the body stands in.
type Event struct {
	ID         string  `json:"id"`
	Type       string  `json:"type"`
	About      Subject `json:"about"`
	ResourceID string  `json:"resource_id,omitempty"`
	OrderID    string  `json:"order_id,omitempty"`
	CaptureID  string  `json:"capture_id,omitempty"`
	InvoiceID  string  `json:"invoice_id,omitempty"`
}

type wireEvent struct {
	ID       string        `json:"id"`
	Type     string        `json:"event_type"`
	Resource eventResource `json:"resource"`
}

// eventResource has the ID fields of every kind of resource.
type eventResource struct {
	ID        string `json:"id"`
	OrderID   string `json:"order_id"`
	DisputeID string `json:"dispute_id"`
	InvoiceID string `json:"invoice_id"`
	Units     []struct {
		InvoiceID string `json:"invoice_id"`
	} `json:"purchase_units"`
	Transactions disputedTransactions `json:"disputed_transactions"`
	lineage
}

func parseEvent(body []byte) Event {
	var wire wireEvent
	// A field of an unexpected type is skipped. What matters is whether the needed IDs came through.
	_ = json.Unmarshal(body, &wire)
	event := wire.Resource.ids(subjects[wire.Type])
	event.ID, event.Type = firstValid(validName, wire.ID), firstValid(validEventType, wire.Type)
	if event.ID == "" || event.Type == "" || (event.About != "" && event.ResourceID == "") {
		event.About = AboutUnreadable
	}
	if event.ID == "" {
		event.ID = fmt.Sprintf("sha256-%x", sha256.Sum256(body))
	}
	return event
}

func validEventType(name string) bool { return validName(strings.ReplaceAll(name, ".", "-")) }

func (r eventResource) ids(about Subject) Event {
	event := Event{About: about, ResourceID: firstValid(ValidID, r.ID), InvoiceID: r.InvoiceID}
	switch about {
	case AboutOrder:
		event.ResourceID = firstValid(ValidID, r.OrderID, r.ID)
		event.OrderID = event.ResourceID
		if len(r.Units) > 0 {
			event.InvoiceID = r.Units[0].InvoiceID
		}
	case AboutCapture:
		event.OrderID, event.CaptureID = r.orderID(), event.ResourceID
	case AboutRefund, AboutReversal:
		event.OrderID, event.CaptureID = r.orderID(), r.captureID()
	case AboutDispute:
		event.ResourceID = firstValid(validName, r.DisputeID)
		if len(r.Transactions) > 0 {
			event.CaptureID, event.InvoiceID = firstValid(ValidID, r.Transactions[0].CaptureID), r.Transactions[0].InvoiceID
		}
	default:
		return Event{}
	}
	event.InvoiceID = firstValid(validName, event.InvoiceID)
	return event
}
