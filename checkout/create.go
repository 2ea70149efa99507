package checkout

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"

	"github.com/till/till/credits"
	"github.com/till/till/internal/idempotency"
	"github.com/till/till/internal/paypal"
	"github.com/till/till/internal/store"
)

// Purchase is a basket and what else an order needs.
type Purchase struct {
	Basket
	Note                 credits.Note
	ReturnURL, CancelURL string
}

// Create prices a basket and makes the order. A free one is settled at once.
func (s *Service) Create(ctx context.Context, request idempotency.Request, buyer Buyer, purchase Purchase) (Order, error) {
	terms, earlierID, err := s.prepare(ctx, request, buyer, purchase.Basket)
	if err != nil {
		return Order{}, err
	}
	if earlierID != "" {
		return s.Order(ctx, earlierID)
	}
	order := Order{
		ID: freePrefix + request.ID, UserID: buyer.ID, Status: Created, Terms: terms,
		Reference: purchase.Note.Reference, Description: purchase.Note.Description,
	}
	keys := []store.Key{request.Key(), credits.Accounts.Key(buyer.ID).PeekOnly()}
	if terms.Total() == 0 {
		keys = append(keys, order.claimKeys("")...)
	} else if err := s.createAtPayPal(ctx, &order, purchase); err != nil {
		return Order{}, err
	}
	stored, err := store.Run(ctx, s.Store, keys, func(tx *store.Tx) (stored Order, err error) {
		stored.ID, err = idempotency.Once(tx, request, func() (string, error) {
			stored, err = s.add(tx, order)
			return order.ID, err
		})
		return stored, err
	})
	if err != nil {
		return Order{}, err
	}
	if stored.Status == "" { // Another copy of the request got there first.
		return s.Order(ctx, stored.ID)
	}
	s.observe(ctx, stored)
	return stored, nil
}

// prepare gives the terms of a new order, or the ID of the order that the request has made already.
// The key comes first: a repeat must get its order even if the coupon or the pack has gone since.
func (s *Service) prepare(ctx context.Context, request idempotency.Request, buyer Buyer, basket Basket) (terms Terms, earlierID string, err error) {
	asked, unreadable := s.read(basket)
	keys := asked.keys(buyer.ID)
	if request.Keyed {
		keys = append(keys, request.Key())
	}
	quote, err := store.View(ctx, s.Store, keys, func(tx *store.Tx) (quote Quote, err error) {
		if request.Keyed {
			earlierID, _, err = idempotency.Recall[string](tx, request)
		}
		if earlierID != "" {
			return quote, nil
		}
		if err = cmp.Or(err, unreadable); err != nil {
			return quote, err
		}
		return s.price(tx, buyer, asked)
	})
	if err == nil && earlierID == "" {
		err = s.confirmReferrer(ctx, asked)
	}
	return quote.Terms, earlierID, err
}

// createAtPayPal may leave an order at PayPal that is never stored. That is harmless: nobody learns
// its ID, so nobody can pay it.
func (s *Service) createAtPayPal(ctx context.Context, order *Order, purchase Purchase) error {
	terms := order.Terms
	pack, _ := s.pack(terms.Pack)
	invoiceID := s.InvoicePrefix + rand.Text()
	remote, err := s.PayPal.CreateOrder(ctx, paypal.NewOrder{
		RequestID: invoiceID, InvoiceID: invoiceID, CustomID: invoiceID, ItemName: pack.Name, SKU: pack.ID,
		Currency: terms.Currency, UnitPrice: terms.UnitPrice, Quantity: terms.Quantity, Discount: terms.Discount(),
		ReturnURL: purchase.ReturnURL, CancelURL: purchase.CancelURL,
	})
	if err == nil && remote.PayeeID == "" { // With a wrong merchant ID, Till would neither honour nor refund the payment.
		var again paypal.Order
		again, err = s.PayPal.GetOrder(ctx, remote.ID)
		remote.PayeeID = again.PayeeID
	}
	if err != nil {
		return payPalUnavailable(err)
	}
	if remote.PayeeID != "" && remote.PayeeID != s.MerchantID {
		return fmt.Errorf("PAYPAL_MERCHANT_ID is %s, but the PayPal app belongs to %s", s.MerchantID, remote.PayeeID)
	}
	order.ID, order.InvoiceID, order.ApproveURL = remote.ID, invoiceID, remote.ApproveURL
	return nil
}

func (s *Service) add(tx *store.Tx, order Order) (Order, error) {
	// A deletion during the call to PayPal has missed this order, and would leave its free text behind.
	if account, _ := credits.Accounts.Peek(tx, order.UserID); account.Deleted {
		return Order{}, credits.ErrDeleted
	}
	why := cause{by: ByBuyer}
	order.CreatedAt = tx.Now
	order.note(tx, "created", why)
	if order.Terms.Total() > 0 {
		order.Due = order.nextLook(tx.Now)
	} else if err := order.claim(tx, ""); err != nil {
		return Order{}, err
	} else {
		s.grant(tx, &order, why)
	}
	Orders.Add(tx, order.ID, order)
	return order, nil
}
