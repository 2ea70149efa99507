package reconcile

import (
	"context"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/till/till/checkout"
	"github.com/till/till/internal/fault"
	"github.com/till/till/internal/store"
)

// The refusals of a confirmation.
var (
	ErrOrderMoved     = fault.Conflict("order_moved", "The order has changed since that revision. Confirm the revision in the latest request.")
	ErrOrderUnsettled = fault.Conflict("order_not_settled", "This order has not been paid, so there is nothing to confirm.")
)

// MaxParticipants bounds an order's proof.
const MaxParticipants = 32

var participantName = regexp.MustCompile(`^[a-z0-9][a-z0-9_.-]{0,63}$`)

// Word is what a participant says of an order.
type Word string

// The words.
const (
	Waiting   Word = "waiting"
	Agrees    Word = "consistent"
	Disagrees Word = "inconsistent"
)

// Confirmation is one participant's word on one revision of an order.
type Confirmation struct {
	Participant string    `firestore:"participant" json:"name"`
	Status      Word      `firestore:"status" json:"status" enum:"waiting,consistent,inconsistent"`
	Detail      string    `firestore:"detail,omitempty" json:"detail,omitempty"`
	DependsOn   []string  `firestore:"depends_on,omitempty" json:"depends_on,omitempty"`
	At          time.Time `firestore:"at,omitempty" json:"at,omitzero"`
}

// Proof says who took part in an order, and whether each has confirmed it as it now stands.
type Proof struct {
	OrderID      string         `json:"order_id"`
	Proven       bool           `json:"proven"`
	Status       string         `json:"status" enum:"unsettled,waiting,overdue,inconsistent,proven"`
	Revision     string         `json:"revision,omitempty" doc:"Changes whenever the order moves."`
	Deadline     time.Time      `json:"deadline,omitzero"`
	Participants []Confirmation `json:"participants" nullable:"false"`
}

func revisionOf(order checkout.Order) string { return strconv.FormatInt(order.MovedAt.UnixMicro(), 36) }

func (s *Service) proofOf(order checkout.Order, d dossier) Proof {
	proof := Proof{OrderID: order.ID, Status: "unsettled", Participants: []Confirmation{}}
	if order.Verdict == "" {
		return proof
	}
	d = s.about(order, d)
	proof.Revision, proof.Deadline = revisionOf(order), order.MovedAt.Add(s.Deadline)
	names := append(ownParticipants(order), mapped(s.owing(order, d), func(p Participant) string { return p.Name })...)
	for _, word := range d.Confirmations {
		names = append(append(names, word.Participant), word.DependsOn...)
	}
	for i, name := range names {
		if word := d.from(name); slices.Index(names, name) == i {
			proof.Participants = append(proof.Participants, word)
		}
	}
	switch {
	case len(proof.those(Disagrees)) > 0:
		proof.Status = "inconsistent"
	case len(proof.those(Waiting)) == 0:
		proof.Status, proof.Proven = "proven", true
	case s.Store.Now().After(proof.Deadline):
		proof.Status = "overdue"
	default:
		proof.Status = "waiting"
	}
	return proof
}

func (p Proof) those(word Word) []Confirmation {
	return slices.DeleteFunc(slices.Clone(p.Participants), func(c Confirmation) bool { return c.Status != word })
}

// complaints gives the findings that follow from an order's proof.
func (s *Service) complaints(order checkout.Order, filed dossier) []difference {
	proof, d := s.proofOf(order, filed), differences{about: aboutOrder, subject: order.ID}
	for _, word := range proof.those(Disagrees) {
		if !slices.Contains(ownNames, word.Participant) {
			d.add(ParticipantDisagrees, []any{word.Participant, proof.Revision}, "%s reports that the order is not consistent. %s", word.Participant, word.Detail)
		}
	}
	if proof.Status == "overdue" {
		silent := mapped(proof.those(Waiting), func(c Confirmation) string { return c.Participant })
		d.add(OrderUnproven, proof.Revision, "By %s there was no word from %s.", proof.Deadline.UTC().Format(time.RFC3339), strings.Join(silent, ", "))
	}
	return d.found
}

// Proof reads an order's proof.
func (s *Service) Proof(ctx context.Context, orderID string) (Proof, error) {
	if _, err := s.Checkout.Order(ctx, orderID); err != nil {
		return Proof{}, err
	}
	return store.View(ctx, s.Store, []store.Key{checkout.Orders.Key(orderID), dossiers.Key(orderID)}, func(tx *store.Tx) (Proof, error) {
		order, _ := checkout.Orders.Peek(tx, orderID)
		filed, _ := dossiers.Peek(tx, orderID)
		return s.proofOf(order, filed), nil
	})
}

// Confirm records the word of one of the app's services on a revision of an order.
func (s *Service) Confirm(ctx context.Context, orderID, revision string, word Confirmation) (Proof, error) {
	word, err := word.withParsedNames()
	if err != nil {
		return Proof{}, err
	}
	if _, err := s.Checkout.Order(ctx, orderID); err != nil {
		return Proof{}, err
	}
	var before, after []difference
	proof, err := store.Run(ctx, s.Store, []store.Key{checkout.Orders.Key(orderID).PeekOnly(), dossiers.Key(orderID)}, func(tx *store.Tx) (Proof, error) {
		order, _ := checkout.Orders.Peek(tx, orderID)
		filed, _ := dossiers.Get(tx, orderID)
		switch {
		case order.Verdict == "":
			return Proof{}, ErrOrderUnsettled
		case revision != revisionOf(order) || filed.MovedAt.After(order.MovedAt):
			return Proof{}, ErrOrderMoved
		}
		word.At = tx.Now
		edited := s.about(order, filed).with(word)
		// If this process ends before it raises the finding, the next run does.
		edited.LookAgain = edited.LookAgain || word.Status == Disagrees
		before, after = s.complaints(order, filed), s.complaints(order, edited)
		proof := s.proofOf(order, dossiers.Put(tx, orderID, edited))
		if len(proof.Participants) > MaxParticipants+len(ownNames) {
			return proof, fault.ErrInvalid.Saying("An order can have at most %d participants besides Till's own.", MaxParticipants)
		}
		return proof, nil
	})
	if err != nil {
		return Proof{}, err
	}
	return proof, s.replaceComplaints(ctx, before, after)
}

func (s *Service) replaceComplaints(ctx context.Context, before, after []difference) error {
	for _, old := range before {
		if !slices.ContainsFunc(after, func(d difference) bool { return d.ID == old.ID }) {
			if err := s.clear(ctx, old.ID); err != nil {
				return err
			}
		}
	}
	_, err := s.raiseAll(ctx, after)
	return err
}

// ParseName gives the stored spelling of a participant's name, which is in lower case.
func ParseName(text string) (string, error) {
	name := strings.ToLower(strings.TrimSpace(text))
	if !participantName.MatchString(name) || slices.Contains(ownNames, name) {
		return "", fault.ErrInvalid.Saying("%q cannot name a participant: a name has up to 64 letters, digits, hyphens, underscores and dots, and is none of %s",
			text, strings.Join(ownNames, ", "))
	}
	return name, nil
}

func (c Confirmation) withParsedNames() (_ Confirmation, err error) {
	names := append([]string{c.Participant}, c.DependsOn...)
	for i := range names {
		if names[i], err = ParseName(names[i]); err != nil {
			return c, err
		}
	}
	c.Participant, c.DependsOn = names[0], names[1:]
	return c, nil
}
