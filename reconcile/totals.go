package reconcile

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/till/till/checkout"
	"github.com/till/till/credits"
	"github.com/till/till/internal/money"
	"github.com/till/till/internal/store"
)

const (
	// longestByDay keeps a report within one document. A longer period is totalled by month.
	longestByDay = 93 * 24 * time.Hour
	// snapshotLife stays inside the hour for which Firestore keeps a snapshot.
	snapshotLife = 50 * time.Minute
)

// DayTotals is one day's money in one currency, by Till's books and by PayPal's.
type DayTotals struct {
	Date     string      `firestore:"date" json:"date" doc:"A day in the shop's time zone, or a month in a run of more than 93 days."`
	Currency string      `firestore:"currency" json:"currency"`
	Till     MoneyTotals `firestore:"till" json:"till"`
	PayPal   MoneyTotals `firestore:"paypal" json:"paypal"`
	Status   string      `firestore:"status" json:"status" enum:"ties,differs,not_yet_known,partial" doc:"Partial is the day in the middle of which a run without dates begins."`
}

// MoneyTotals are decimal amounts. Net is the gross less the other two.
type MoneyTotals struct {
	Gross   string `firestore:"gross" json:"gross"`
	Refunds string `firestore:"refunds" json:"refunds" doc:"Includes chargebacks."`
	Fees    string `firestore:"fees" json:"fees"`
	Net     string `firestore:"net" json:"net"`
}

type sums struct {
	Gross   money.Amount `firestore:"gross"`
	Refunds money.Amount `firestore:"refunds"`
	Fees    money.Amount `firestore:"fees"`
}

type daySums struct {
	Date     string         `firestore:"date"`
	Currency money.Currency `firestore:"currency"`
	Till     sums           `firestore:"till"`
	PayPal   sums           `firestore:"paypal"`
	// Pending marks a day with money that will count on it if it clears.
	Pending bool `firestore:"pending,omitempty"`
}

func (s *sums) add(m movement) {
	if m.Kind == payment {
		s.Gross, s.Fees = s.Gross+m.Amount, s.Fees+m.Fee
	} else {
		s.Refunds, s.Fees = s.Refunds+m.Amount, s.Fees-m.Fee
	}
}

func (s sums) in(c money.Currency) MoneyTotals {
	return MoneyTotals{c.Format(s.Gross), c.Format(s.Refunds), c.Format(s.Fees), c.Format(s.Gross - s.Refunds - s.Fees)}
}

func (r *run) period() Period { return Period{r.From, r.To} }

func (r *run) dateOf(t time.Time) string {
	if r.To.Sub(r.From) > longestByDay {
		return t.In(r.Zone).Format("2006-01")
	}
	return t.In(r.Zone).Format(time.DateOnly)
}

func (r *run) sumsFor(m movement) *daySums {
	blank := daySums{Date: r.dateOf(m.At), Currency: m.Currency}
	i, found := slices.BinarySearchFunc(r.Place.Sums, blank, func(a, b daySums) int {
		return cmp.Or(strings.Compare(a.Date, b.Date), cmp.Compare(a.Currency, b.Currency))
	})
	if !found {
		r.Place.Sums = slices.Insert(r.Place.Sums, i, blank)
	}
	return &r.Place.Sums[i]
}

// countListed adds a row of PayPal's history to its side of the totals. One that PayPal dates just
// across midnight from its own API counts on the same day on both sides.
func (r *run) countListed(seen sighting, ours bool) {
	if recorded, found := withID(recordedOn(seen.order), seen.ID); found && recorded.At.Sub(seen.At).Abs() <= boundary {
		seen.At = recorded.At
	}
	switch {
	case !r.period().holds(seen.At):
	case !ours:
		r.Checked.OtherShops++
	default:
		if r.Checked.Transactions++; seen.Status == checkout.Completed {
			r.sumsFor(seen.movement).PayPal.add(seen.movement)
		}
	}
}

// sumOrders adds up Till's side. It keeps to one snapshot, or an order that moved would count twice.
func (r *run) sumOrders(ctx context.Context) (done bool, err error) {
	if now := r.Store.Now(); r.Place.Cursor == "" || now.Sub(r.Place.SnapshotAt) > snapshotLife {
		for i := range r.Place.Sums {
			r.Place.Sums[i].Till, r.Place.Sums[i].Pending = sums{}, false
		}
		r.Place.Cursor, r.Place.SnapshotAt = "", now
		if r.Place.Snapshot, err = r.Store.ReadTime(ctx); err != nil {
			return false, err
		}
	}
	return nextPage(ctx, r, checkout.Orders, movedSince(r.From, r.Place.Snapshot), func(_ time.Time, orders []checkout.Order) error {
		for _, order := range orders {
			for _, m := range r.cashFlow(order, r.period()) {
				if m.Status == checkout.Waiting {
					r.sumsFor(m).Pending = true
				} else {
					r.sumsFor(m).Till.add(m)
				}
			}
		}
		return nil
	})
}

// movedSince selects every order that can have a movement from then on.
func movedSince(from, at time.Time) store.Query {
	q := store.Query{OrderBy: "moved_at", Spread: true, At: at}
	if !from.IsZero() {
		q.From = from.Add(-boundary)
	}
	return q
}

// cashFlow lists the money that came in or went out on an order within a period, or is pending.
// A chargeback that is both a reversal and a lost dispute stands once, where it was first reported,
// and no more goes back than was paid.
func (s *Service) cashFlow(order checkout.Order, period Period) (flow []movement) {
	if s.paidElsewhere(order) {
		return nil
	}
	recorded := recordedOn(order)
	slices.SortStableFunc(recorded, func(a, b movement) int { return a.At.Compare(b.At) })
	reported := map[checkout.ReturnKind]money.Amount{}
	var returned money.Amount
	for _, m := range recorded {
		if m.Status != checkout.Completed {
			if m.Status == checkout.Waiting && m.Kind != checkout.Dispute && period.holds(m.At) {
				flow = append(flow, m)
			}
			continue
		}
		if m.Kind == checkout.Reversal || m.Kind == checkout.Dispute {
			before := max(reported[checkout.Reversal], reported[checkout.Dispute])
			reported[m.Kind] += m.Amount
			m.Amount = max(0, reported[m.Kind]-before)
		}
		if m.Kind != payment {
			m.Amount = min(m.Amount, order.Payment.Amount-returned)
			returned += m.Amount
		}
		if m.Amount != 0 && period.holds(m.At) {
			flow = append(flow, m)
		}
	}
	return flow
}

func (r *run) totals() []DayTotals {
	return mapped(r.Place.Sums, func(day daySums) DayTotals {
		status := "differs"
		switch {
		case !r.Full && !r.Place.Dated && day.Date == r.dateOf(r.From.Add(-time.Microsecond)):
			status = "partial"
		case day.Till == day.PayPal && !day.Pending:
			status = "ties"
		case day.Pending || r.KnownUntil.Before(r.To) && day.Date >= r.dateOf(r.KnownUntil):
			status = "not_yet_known"
		}
		return DayTotals{day.Date, string(day.Currency), day.Till.in(day.Currency), day.PayPal.in(day.Currency), status}
	})
}

// CreditRoll rolls all users' credits forward over a period.
type CreditRoll struct {
	Opening    credits.Amount `firestore:"opening" json:"opening"`
	Sold       credits.Amount `firestore:"sold" json:"sold"`
	Given      credits.Amount `firestore:"given" json:"given" doc:"Bonuses, free orders, rewards, grants, imported balances and upward adjustments."`
	Spent      credits.Amount `firestore:"spent" json:"spent"`
	TakenBack  credits.Amount `firestore:"taken_back" json:"taken_back" doc:"For refunds and chargebacks, reversed grants and downward adjustments."`
	WrittenOff credits.Amount `firestore:"written_off" json:"written_off" doc:"The balances of deleted accounts."`
	Closing    credits.Amount `firestore:"closing" json:"closing"`
}

// rollCredits reads the whole journal for its opening figure, so a daily run leaves it out.
func (r *run) rollCredits(ctx context.Context) (bool, error) {
	if !r.Full && !r.Place.Dated {
		return true, nil
	}
	r.Credits = cmp.Or(r.Credits, &CreditRoll{})
	return nextPage(ctx, r, credits.Journal, store.Query{OrderBy: "at", Spread: true, Until: r.To}, func(_ time.Time, entries []credits.Entry) error {
		for _, entry := range entries {
			r.Credits.add(entry, !r.Full && entry.At.Before(r.From))
		}
		return nil
	})
}

func (c *CreditRoll) add(entry credits.Entry, beforePeriod bool) {
	c.Closing += entry.Credits
	switch sold := -entry.Against[credits.Sales]; {
	case beforePeriod:
		c.Opening += entry.Credits
	case entry.Kind == credits.Spend:
		c.Spent -= entry.Credits
	case entry.Kind == credits.WriteOff:
		c.WrittenOff -= entry.Credits
	case entry.Kind == credits.TakeBack || entry.Kind == credits.RewardTakeBack || entry.Credits < 0:
		c.TakenBack -= entry.Credits
	default:
		c.Sold, c.Given = c.Sold+sold, c.Given+entry.Credits-sold
	}
}
