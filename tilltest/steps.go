package tilltest

import (
	"net/http"
	"net/url"

	"github.com/till/till/emulator/paypalemu"
	"github.com/till/till/server"
)

// Basket is one pack in US dollars.
func Basket(pack string, codes ...string) server.Basket {
	return server.Basket{Pack: pack, Currency: "USD", Codes: codes}
}

// UserPath is the backend's path for a user.
func UserPath(userID string) string { return "/v1/users/" + url.PathEscape(userID) }

// Order creates an order and gives its ID.
func (c Caller) Order(pack string, codes ...string) string {
	c.shop.T.Helper()
	return As[server.Order](c.Post("/v1/orders", Basket(pack, codes...)).Want(http.StatusCreated)).ID
}

// Approved creates an order that a new payer has approved at PayPal.
func (c Caller) Approved(pack string, codes ...string) string {
	c.shop.T.Helper()
	id := c.Order(pack, codes...)
	c.shop.Must(c.shop.PayPal.Approve(id, paypalemu.Approval{}))
	return id
}

// Capture asks for an order's payment.
func (c Caller) Capture(id string) Reply { return c.Post("/v1/orders/"+id+"/capture", nil) }

// Buy makes a whole purchase and gives the order's ID.
func (c Caller) Buy(pack string, codes ...string) string {
	c.shop.T.Helper()
	id := c.Approved(pack, codes...)
	c.Capture(id).Want(http.StatusOK)
	return id
}

// AddCoupon creates a coupon from its JSON.
func (s *Shop) AddCoupon(spec string) {
	s.T.Helper()
	s.Admin().Post("/v1/admin/coupons", spec).Want(http.StatusCreated)
}

// Sweep makes a pass over all unfinished work, due or not.
func (s *Shop) Sweep() {
	s.T.Helper()
	s.Admin().Post("/v1/admin/sweep", server.SweepRequest{All: true}).Want(http.StatusOK)
}

// Inspect reads an order as staff see it.
func (s *Shop) Inspect(id string) server.AdminOrder {
	s.T.Helper()
	return As[server.AdminOrder](s.Admin().Get("/v1/admin/orders/" + id))
}

// Account reads a user's account.
func (s *Shop) Account(userID string) server.Account {
	s.T.Helper()
	return As[server.Account](s.Backend().Get(UserPath(userID)))
}

// WantBalance checks a user's credits.
func (s *Shop) WantBalance(userID string, want int) {
	s.T.Helper()
	if got := s.Account(userID).Balance; int(got) != want {
		s.T.Errorf("%s has %d credits, want %d", userID, got, want)
	}
}

// WantCharges checks how often PayPal took money for an order.
func (s *Shop) WantCharges(id string, want int) {
	s.T.Helper()
	if got := s.PayPal.Payment(id).Charges; got != want {
		s.T.Errorf("PayPal charged order %s %d times, want %d", id, got, want)
	}
}

// WantStatus checks an order's status.
func (s *Shop) WantStatus(id, want string) {
	s.T.Helper()
	if order := s.Inspect(id); string(order.Status) != want {
		s.T.Errorf("order %s is %s, want %s; its timeline is %v", id, order.Status, want, order.Timeline)
	}
}

// WantUses checks a coupon's count.
func (s *Shop) WantUses(code string, want int) {
	s.T.Helper()
	if got := As[server.Coupon](s.Admin().Get("/v1/admin/coupons/" + url.PathEscape(code))).Uses; int(got) != want {
		s.T.Errorf("coupon %s has %d uses, want %d", code, got, want)
	}
}
