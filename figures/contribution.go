package figures

import (
	"context"
	"slices"
	"time"

	"github.com/till/till/checkout"
	"github.com/till/till/coupons"
	"github.com/till/till/credits"
	"github.com/till/till/internal/store"
)

// contribution is what one order adds to the totals.
type contribution struct {
	OrderID  string          `firestore:"order_id"`
	MovedAt  time.Time       `firestore:"moved_at"`
	Currency string          `firestore:"currency"`
	Coupon   string          `firestore:"coupon,omitempty"`
	Campaign string          `firestore:"campaign,omitempty"`
	ByDay    map[string]Sums `firestore:"by_day,omitempty"`
	Trouble  Trouble         `firestore:"trouble,omitempty"`
}

// counted holds each order's contribution as it stands in the totals.
var counted = store.NewCollection[contribution]("counted_orders")

// Trouble is a reason to look at a settled order. Keeping it here spares every order an index.
type Trouble string

// The troubles.
const (
	OpenDispute Trouble = "open_dispute"
	// Unreturned is a rejected payment that the buyer does not have back yet.
	Unreturned Trouble = "unreturned_payment"
)

// Troubled gives the IDs of up to limit orders that had the trouble when they were last counted.
func (s Service) Troubled(ctx context.Context, trouble Trouble, limit int) (ids []string, err error) {
	page, err := counted.Page(ctx, s.Store, store.Query{Where: map[string]any{"trouble": string(trouble)}}, "", limit)
	for _, each := range page.Items {
		ids = append(ids, each.OrderID)
	}
	return ids, err
}

func troubleOf(order checkout.Order) Trouble {
	switch {
	case slices.ContainsFunc(order.Returns, func(r checkout.Return) bool { return r.Kind == checkout.Dispute && r.Status == checkout.Waiting }):
		return OpenDispute
	case order.Verdict == checkout.Rejected && order.Status != checkout.Refunded && len(order.Returns) > 0:
		// One without any return was paid to another merchant, and nothing can be done about it.
		return Unreturned
	default:
		return ""
	}
}

// count brings the totals into line with one order. The order, its coupon and its entries are only
// peeked at, so that counting never holds up a purchase.
func (s Service) count(ctx context.Context, seen checkout.Order) error {
	if seen.Verdict == "" {
		return nil
	}
	last, _, err := counted.Read(ctx, s.Store, seen.ID)
	if err != nil || last.MovedAt.Equal(seen.MovedAt) {
		return err
	}
	keys := []store.Key{counted.Key(seen.ID), checkout.Orders.Key(seen.ID).PeekOnly(), totals.Key(ofDay + s.day(seen.SettledAt))}
	if code := seen.Terms.Coupon; code != "" {
		keys = append(keys, coupons.Coupons.Key(code).PeekOnly(), totals.Key(ofCoupon+code))
	}
	for _, id := range seen.RewardEntries() {
		keys = append(keys, credits.Journal.Key(id).PeekOnly())
	}
	return store.Do(ctx, s.Store, keys, func(tx *store.Tx) error {
		before, known := counted.Get(tx, seen.ID)
		// Another instance may have counted a later state than the one seen.
		order, _ := checkout.Orders.Peek(tx, seen.ID)
		after := s.contributionOf(tx, order)
		if known { // An order stays with the campaign in which it was first counted.
			after.Campaign = before.Campaign
		}
		before.spread(tx, Sums.negated)
		after.spread(tx, func(sums Sums) Sums { return sums })
		counted.Put(tx, seen.ID, after)
		return nil
	})
}

func (s Service) day(moment time.Time) string { return moment.In(s.Zone).Format(time.DateOnly) }

// contributionOf puts each movement on the day when it happened. A rejected payment was never a sale.
func (s Service) contributionOf(tx *store.Tx, order checkout.Order) contribution {
	terms := order.Terms
	c := contribution{OrderID: order.ID, MovedAt: order.MovedAt, Currency: string(terms.Currency), Trouble: troubleOf(order)}
	if order.Verdict != checkout.Granted {
		return c
	}
	if c.Coupon = terms.Coupon; c.Coupon != "" {
		coupon, _ := coupons.Coupons.Peek(tx, c.Coupon)
		c.Campaign = coupon.Campaign
	}
	c.ByDay = map[string]Sums{}
	add := func(at time.Time, sums Sums) { c.ByDay[s.day(at)] = c.ByDay[s.day(at)].Plus(sums) }

	add(order.SettledAt, Sums{Orders: 1, Revenue: terms.Total(), Discounts: terms.Discount(), Bonuses: terms.Bonus()})
	if order.Payment != nil {
		add(order.SettledAt, Sums{Fees: order.Payment.Fee})
	}
	// Returns can overlap, so each counts for what it adds to those before it.
	soFar := checkout.Order{Payment: order.Payment}
	for _, r := range slices.SortedStableFunc(slices.Values(order.Returns), func(a, b checkout.Return) int { return a.At.Compare(b.At) }) {
		if r.Status == checkout.Completed {
			earlier := soFar.Returned()
			soFar.Returns = append(soFar.Returns, r)
			add(r.At, Sums{Refunds: soFar.Returned() - earlier, Fees: -r.Fee})
		}
	}
	for _, id := range order.RewardEntries() {
		if entry, posted := credits.Journal.Peek(tx, id); posted {
			add(entry.At, Sums{Rewards: entry.Credits})
		}
	}
	return c
}

// spread adds the contribution, with a sign, to each total that it belongs in.
func (c contribution) spread(tx *store.Tx, signed func(Sums) Sums) {
	for day, sums := range c.ByDay {
		for of, name := range map[string]string{ofDay: day, ofCoupon: c.Coupon, ofCampaign: c.Campaign} {
			if name == "" {
				continue
			}
			total, found := totals.Get(tx, of+name)
			if !found {
				total = Total{Name: name, ByCurrency: map[string]Sums{}}
			}
			total.ByCurrency[c.Currency] = total.ByCurrency[c.Currency].Plus(signed(sums))
			totals.Put(tx, of+name, total)
		}
	}
}
