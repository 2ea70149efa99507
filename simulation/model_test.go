package simulation_test

import (
	"fmt"

	"github.com/till/till/checkout"
	"github.com/till/till/coupons"
	"github.com/till/till/credits"
	"github.com/till/till/emulator/paypalemu"
	"github.com/till/till/internal/store"
)

// maxReports keeps the output of a badly broken run readable.
const maxReports = 8

// model recomputes the shop from PayPal's records and the clients' own. Where a race allows two
// outcomes, such as who got a coupon's last use, it reads the winner from the journal and checks
// that the choice was allowed. It takes no amount from Till.
type model struct {
	*world
	purchases map[string]int
	rewarded  map[string]bool
	sums      map[string]int64

	balances, volumes map[string]int64
	referrerOf        map[string]string
	// users lists the honoured orders that count against each limit.
	users    map[limit][]*order
	concerns map[string][]*order
	failures int
}

// limit is something that at most so many orders may have.
type limit struct {
	name string
	most int
}

func stored[T any](w *world, collection store.Collection[T]) (all []T) {
	for item, err := range collection.All(w.T.Context(), w.App.Store, store.Query{}) {
		w.Must(err)
		all = append(all, item)
	}
	return all
}

func (w *world) audit() {
	m := &model{
		world: w, purchases: map[string]int{}, rewarded: map[string]bool{}, sums: map[string]int64{}, balances: map[string]int64{},
		volumes: map[string]int64{}, referrerOf: map[string]string{}, users: map[limit][]*order{}, concerns: map[string][]*order{},
	}
	m.readJournal()
	unknown := map[string]bool{}
	for _, payment := range w.PayPal.Payments() {
		unknown[payment.OrderID] = payment.Charges > 0
	}
	for _, o := range w.orders {
		m.checkOrder(o, w.PayPal.Payment(o.id))
		delete(unknown, o.id)
	}
	for id, charged := range unknown {
		m.require(!charged, nil, "PayPal charged order %s, of which no client knows", id)
	}
	for _, o := range stored(w, checkout.Orders) {
		m.require(!o.Open(), nil, "order %s is still %s: %+v", o.ID, o.Status, o.Timeline)
	}
	m.checkLimits()
	m.checkBalances()
	w.figures.add("orders", len(w.orders))
	w.figures.add("accounts", len(w.buyers))
	w.figures.add("broken promises", m.failures)
}

func (m *model) require(holds bool, concerned []*order, format string, args ...any) {
	if holds {
		return
	}
	if m.failures++; m.failures <= maxReports {
		report := fmt.Sprintf(format, args...)
		for _, o := range concerned[:min(len(concerned), maxReports)] {
			report += m.story(o)
		}
		m.T.Errorf("seed %d: %s", *seed, report)
	}
}

func (m *model) readJournal() {
	for _, entry := range stored(m.world, credits.Journal) {
		m.sums[entry.UserID] += int64(entry.Credits)
		if entry.Kind == credits.Purchase {
			m.purchases[entry.OrderID]++
		}
		m.rewarded[entry.OrderID] = m.rewarded[entry.OrderID] || entry.Kind == credits.Reward
	}
}

// checkOrder holds one order to the promise: its payment became credits exactly once, or went back.
func (m *model) checkOrder(o *order, payment paypalemu.Payment) {
	this, want := []*order{o}, o.price(m.coupons[o.coupon])
	received := payment.Charges > 0 && payment.PayeeID == paypalemu.MerchantID
	m.concerns[o.buyer.id] = append(m.concerns[o.buyer.id], o)
	m.require(m.purchases[o.id] <= 1, this, "an order became credits %d times", m.purchases[o.id])
	m.require(!o.toldUncharged.Load() || o.browserCaptured || payment.Charges == 0, this, "a buyer was charged after hearing that they were not")
	if m.purchases[o.id] == 0 {
		m.require(!o.toldPaid.Load(), this, "a buyer heard that an order was paid, and got no credits")
		if received {
			m.figures.add("payments refunded in place of credits", 1)
			m.require(payment.Returned() == payment.Captured, this, "a payment neither became credits nor went back")
			m.require(o.irregular || o.browserCaptured || o.buyer.deleted, this, "a regular payment was not honoured")
		}
		return
	}
	m.figures.add("orders that became credits", 1)
	m.require(want.total == 0 || received && payment.Captured == want.total && payment.Currency == "USD", this, "credits were given without a payment of %s USD", dollars(want.total))
	m.checkRefunds(o, payment.Refunds)
	m.countLimits(o, payment.PayerID)

	kept := func(amount int64) int64 { return amount - amount*payment.Returned()/max(want.total, 1) }
	m.balances[o.buyer.id] += kept(want.credits)
	if o.referrer != "" {
		m.referrerOf[o.buyer.id] = o.referrer
		m.balances[o.referrer] += kept(referrerFlat)
	}
	if referrer := m.referrerOf[o.buyer.id]; m.earns(o, referrer, payment) {
		m.volumes[referrer] += kept(want.volume)
		m.concerns[referrer] = append(m.concerns[referrer], o)
	}
}

// checkRefunds allows a second try only of a refund that failed.
func (m *model) checkRefunds(o *order, refunds []paypalemu.Movement) {
	completed := 0
	for _, refund := range refunds {
		if refund.Status == "COMPLETED" {
			completed++
		}
	}
	m.require(o.refundsPromised <= len(refunds) && completed <= o.refundsAsked, []*order{o},
		"PayPal began %d refunds and completed %d, after %d were asked for and %d promised", len(refunds), completed, o.refundsAsked, o.refundsPromised)
}

// earns reports whether an honoured order adds to the volume of its buyer's referrer.
func (m *model) earns(o *order, referrer string, payment paypalemu.Payment) bool {
	switch {
	case referrer == "" || o.free() || payment.PayerID == payerOf(referrer):
		return false
	case o.referrer != "" || o.afterReferred:
		return true
	default: // It was made while the referred order's outcome was unknown to the buyer.
		return m.rewarded[o.id]
	}
}

func (m *model) countLimits(o *order, payer string) {
	c, holders := m.coupons[o.coupon], []string{"account " + o.buyer.id}
	if payer != "" {
		holders = append(holders, "payer "+payer)
	}
	count := func(name string, most int) { m.users[limit{name, most}] = append(m.users[limit{name, most}], o) }
	if c.Code != "" {
		count(c.Code, c.MaxUses)
	}
	for _, holder := range holders {
		if c.PerUser > 0 {
			count(c.Code+" for "+holder, c.PerUser)
		}
		if c.FirstOnly || o.referrer != "" {
			count("the first purchase of "+holder, 1)
		}
	}
	if c.FirstOnly || o.referrer != "" {
		m.require(!o.afterPaid && !isReferrersPayer(payer), []*order{o}, "an order counted as a first purchase after an earlier one")
	}
}

func (m *model) checkLimits() {
	for l, orders := range m.users {
		m.require(l.most == 0 || len(orders) <= l.most, orders, "%s went to %d orders, past its limit of %d", l.name, len(orders), l.most)
	}
	for _, c := range stored(m.world, coupons.Coupons) {
		l := limit{c.Code, m.coupons[c.Code].MaxUses}
		m.require(int(c.Uses) == len(m.users[l]), m.users[l], "%s counts %d uses, and %d orders had it", c.Code, c.Uses, len(m.users[l]))
		if l.most > 0 && len(m.users[l]) == l.most {
			m.figures.add("coupons used to their limit", 1)
		}
	}
}

func (m *model) checkBalances() {
	accounts := map[string]credits.Account{}
	for _, account := range stored(m.world, credits.Accounts) {
		accounts[account.UserID] = account
	}
	for _, b := range m.buyers {
		got, want := accounts[b.id], m.balances[b.id]+b.moved+tieredEarnings(m.volumes[b.id])
		if b.deleted {
			want = 0
		}
		m.require(int64(got.Balance) == want && m.sums[b.id] == want && got.Held == 0, m.concerns[b.id],
			"%s has %d credits, %d held and entries that add up to %d; want %d and none held%s", b.id, got.Balance, got.Held, m.sums[b.id], want, &b.history)
	}
}
