package server

import (
	"cmp"
	"context"
	"net/http"
	"time"

	"github.com/till/till/checkout"
	"github.com/till/till/credits"
	"github.com/till/till/internal/money"
)

// Basket is what a buyer asks the price of.
type Basket struct {
	Pack     string   `json:"pack" maxLength:"255"`
	Currency string   `json:"currency" maxLength:"3" example:"USD"`
	Quantity int64    `json:"quantity,omitempty" minimum:"1" maximum:"100" doc:"Default 1."`
	Codes    []string `json:"codes,omitempty" maxItems:"2" doc:"At most one coupon and one referral code, in any order."`
}

func (b Basket) asked() checkout.Basket {
	return checkout.Basket{Pack: b.Pack, Currency: b.Currency, Quantity: cmp.Or(b.Quantity, 1), Codes: b.Codes}
}

// Note is the app's own words, echoed in the ledger and in webhooks.
type Note struct {
	Reference   string `json:"reference,omitempty" maxLength:"255"`
	Description string `json:"description,omitempty" maxLength:"1000"`
}

// NewOrder is a basket to pay for.
type NewOrder struct {
	Basket
	Note
	ReturnURL string `json:"return_url,omitempty" maxLength:"1000" doc:"Where PayPal sends the buyer, at or below one of the shop's return_urls. PayPal's JavaScript buttons need none."`
	CancelURL string `json:"cancel_url,omitempty" maxLength:"1000" doc:"Default return_url."`
}

// Price is what a basket costs and gives.
type Price struct {
	Currency money.Currency `json:"currency"`
	Subtotal string         `json:"subtotal"`
	Discount string         `json:"discount"`
	Total    string         `json:"total"`
	Credits  credits.Amount `json:"credits" doc:"Bonuses included."`
	Bonus    credits.Amount `json:"bonus_credits"`
	Codes    []string       `json:"codes" nullable:"false" doc:"The codes that apply."`
}

func priceView(t checkout.Terms) Price {
	format := t.Currency.Format
	return Price{t.Currency, format(t.Subtotal()), format(t.Discount()), format(t.Total()), t.Credits(), t.Bonus(), t.Codes()}
}

// Quote is a price for one buyer.
type Quote struct {
	Price
	Debt credits.Amount `json:"debt" doc:"What the credits would pay off first."`
}

// Order is an order as its buyer sees it.
type Order struct {
	ID       string          `json:"id"`
	Status   checkout.Status `json:"status" enum:"created,capturing,pending,paid,partially_refunded,refunded,failed,expired"`
	Pack     string          `json:"pack"`
	Quantity int64           `json:"quantity"`
	Price
	Note
	ApproveURL string    `json:"approve_url,omitempty" doc:"PayPal's page, while the order waits for the buyer."`
	Refunded   string    `json:"refunded" doc:"Money that has gone back, by any route."`
	Failure    string    `json:"failure,omitempty" doc:"The error code for which the order gave no credits."`
	CreatedAt  time.Time `json:"created_at"`
	PaidAt     time.Time `json:"paid_at,omitzero"`
}

func (o Order) open() bool { return o.Status == checkout.Capturing || o.Status == checkout.Pending }

func orderView(o checkout.Order) Order {
	view := Order{
		ID: o.ID, Status: o.Status, Pack: o.Terms.Pack, Quantity: o.Terms.Quantity, Price: priceView(o.Terms), Note: Note{o.Reference, o.Description},
		Refunded: o.PaidIn().Format(o.Returned()), Failure: o.Failure, CreatedAt: o.CreatedAt,
	}
	if o.Status == checkout.Created {
		view.ApproveURL = o.ApproveURL
	}
	if o.Verdict == checkout.Granted {
		view.PaidAt = o.SettledAt
	}
	return view
}

// OrderPath names an order.
type OrderPath struct {
	ID string `path:"id"`
}

func (s *Server) orderRoutes() {
	handle(s, endpoint{access: buyers, route: "POST /v1/quotes", id: "quote", summary: "Price a basket, consuming nothing"}, s.quote)
	handle(s, endpoint{access: buyers, route: "POST /v1/orders", id: "create-order", summary: "Create an order", status: http.StatusCreated}, s.createOrder)
	handle(s, endpoint{access: buyers, route: "POST /v1/orders/{id}/capture", id: "capture-order", summary: "Pay for an approved order; safe to repeat", mayBeOpen: true},
		func(ctx context.Context, who caller, in *OrderPath) (Order, error) {
			order, err := s.Checkout.Capture(ctx, who.buyer.ID, in.ID)
			return orderView(order), err
		})
	handle(s, endpoint{access: buyers, route: "GET /v1/orders/{id}", id: "get-order", summary: "Read one's own order"},
		func(ctx context.Context, who caller, in *OrderPath) (Order, error) {
			order, err := s.Checkout.OrderOf(ctx, who.buyer.ID, in.ID)
			return orderView(order), err
		})
	handle(s, endpoint{access: buyers, route: "GET /v1/orders", id: "list-orders", summary: "List one's own orders"},
		func(ctx context.Context, who caller, in *Paged) (List[Order], error) {
			page, err := s.Checkout.List(ctx, checkout.Filter{UserID: who.buyer.ID}, in.Cursor, in.Limit)
			return listOf(page, orderView), err
		})
}

func (s *Server) quote(ctx context.Context, who caller, in *struct{ Body Basket }) (Quote, error) {
	quote, err := tryCodes(ctx, s, who, in.Body.Codes, func() (checkout.Quote, error) {
		return s.Checkout.Quote(ctx, who.buyer, in.Body.asked())
	})
	return Quote{priceView(quote.Terms), quote.Debt}, err
}

type createOrderInput struct {
	Keyed
	Body NewOrder
}

func (s *Server) createOrder(ctx context.Context, who caller, in *createOrderInput) (Order, error) {
	returnURL, returnErr := s.payPalReturn(who, in.Body.ReturnURL)
	cancelURL, cancelErr := s.payPalReturn(who, in.Body.CancelURL)
	if err := cmp.Or(returnErr, cancelErr); err != nil {
		return Order{}, err
	}
	order, err := tryCodes(ctx, s, who, in.Body.Codes, func() (checkout.Order, error) {
		return s.Checkout.Create(ctx, who.request(in.Key, "order", in.Body), who.buyer, checkout.Purchase{
			Basket: in.Body.asked(), Note: credits.Note(in.Body.Note), ReturnURL: returnURL, CancelURL: cancelURL,
		})
	})
	return orderView(order), err
}
