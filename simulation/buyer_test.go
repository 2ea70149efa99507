package simulation_test

import (
	"fmt"
	"net/http"
	"strings"
	"sync"

	"github.com/till/till/credits"
	"github.com/till/till/emulator/paypalemu"
	"github.com/till/till/server"
	"github.com/till/till/tilltest"
)

// ordersPerHousehold is about how many orders a household makes.
const ordersPerHousehold = 7

// buyer is one account, and what it and the app's backend know from their own requests.
type buyer struct {
	*world
	dice
	id, payer string
	wave      int
	keys      int

	// moved is the grants less the spends that the backend was told had happened.
	moved   int64
	billed  map[string]bool
	deleted bool
	// sawPaid and sawReferred are set once a capture has answered 200.
	sawPaid, sawReferred bool
	history              history
}

func (w *world) newBuyer(id, payer string, wave int, d dice) *buyer {
	b := &buyer{world: w, dice: d, id: id, payer: payer, wave: wave, billed: map[string]bool{}}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.buyers = append(w.buyers, b)
	return b
}

func payerOf(referrer string) string { return "REFERRER" + strings.TrimPrefix(referrer, "referrer-") }

func isReferrersPayer(payer string) bool { return strings.HasPrefix(payer, "REFERRER") }

// enrolReferrers has each referrer pay once, so that their PayPal accounts are known as theirs.
func (w *world) enrolReferrers() {
	for i, id := range referrers {
		b := w.newBuyer(id, payerOf(id), 0, newDice(0, i))
		o := b.create(basket{pack: "starter", quantity: 1})
		b.approve(o, paypalemu.Completes)
		b.capture(o).Want(http.StatusOK)
	}
}

// runHousehold plays up to three accounts at once, most of which share one PayPal payer.
func (w *world) runHousehold(wave, household int) {
	d := newDice(wave, 1+household*4)
	var members sync.WaitGroup
	for member := range 1 + d.IntN(3) {
		payer := fmt.Sprintf("W%dH%d", wave, household)
		if d.chance(5) {
			payer = payerOf(pick(d, referrers...))
		} else if d.chance(30) {
			payer += fmt.Sprint("M", member)
		}
		members.Go(w.newBuyer(fmt.Sprintf("buyer-%d-%d-%d", wave, household, member), payer, wave, newDice(wave, 2+household*4+member)).live)
	}
	members.Wait()
}

func (b *buyer) live() {
	var returns sync.WaitGroup
	for range 2 + b.IntN(5) {
		if o := b.create(b.drawBasket()); o != nil && !o.free() {
			b.pay(o)
			if b.chance(20) {
				// The money goes back while the buyer carries on.
				d := newDice(b.wave, b.IntN(1<<31))
				returns.Go(func() { b.sendMoneyBack(d, o) })
			}
		}
		if b.chance(35) {
			pick(b.dice, b.spend, b.spendOnItems, b.hold, b.grant)()
		}
	}
	if b.deleted = b.chance(2); b.deleted {
		b.backend(http.MethodDelete, "", nil).Want(http.StatusOK)
	}
	returns.Wait()
}

func (b *buyer) drawBasket() basket {
	asked := basket{pack: pick(b.dice, "starter", "starter", "pro"), quantity: pick[int64](b.dice, 1, 1, 1, 3)}
	if b.chance(35) {
		asked.coupon = pick(b.dice, waveCoupons(b.wave, 0)...).Code
	}
	if !b.sawPaid && b.chance(60) || b.chance(3) {
		asked.referrer = pick(b.dice, referrers...)
	}
	return asked
}

func (b *buyer) nextKey() string {
	b.keys++
	return fmt.Sprint(b.id, "/", b.keys)
}

// backend acts on the buyer's credits. A want of credits is the only refusal that it expects.
func (b *buyer) backend(method, path string, body any) tilltest.Reply {
	reply := b.insist(b.Backend().Key(b.nextKey()), method, tilltest.UserPath(b.id)+path, body)
	b.history.note(b.PayPal.Now(), "%s %s %+v: %s", method, path, body, describe(reply))
	if reply.Status/100 != 2 && reply.Problem().Code != "insufficient_credits" {
		b.T.Errorf("%s %s for %s: %s", method, path, b.id, describe(reply))
	}
	return reply
}

func (b *buyer) grant() {
	amount := 1 + b.Int64N(50)
	b.backend(http.MethodPost, "/grants", server.NewGrant{Credits: credits.Amount(amount), Reason: "Gift", Reference: b.nextKey()})
	b.moved += amount
	b.figures.add("grants", 1)
}

func (b *buyer) spend() {
	amount := 1 + b.Int64N(200)
	b.spent(b.backend(http.MethodPost, "/spends", server.NewSpend{Credits: credits.Amount(amount)}), amount)
}

func (b *buyer) spendOnItems() {
	var ask server.NewSpend
	var due int64
	for first, i := b.IntN(5), 0; i < 4; i++ {
		id := fmt.Sprint("item-", first+i)
		if ask.Items = append(ask.Items, credits.Item{ID: id, Credits: 9}); !b.billed[id] {
			due += 9
		}
	}
	if b.spent(b.backend(http.MethodPost, "/spends", ask), due) {
		for _, item := range ask.Items {
			b.billed[item.ID] = true
		}
	}
}

func (b *buyer) spent(reply tilltest.Reply, amount int64) (happened bool) {
	if reply.Status != http.StatusOK {
		return false
	}
	if receipt := tilltest.As[credits.Receipt](reply); amount > 0 && receipt.Balance < 0 {
		b.T.Errorf("a spend of %d took %s to %d", amount, b.id, receipt.Balance)
	}
	b.moved -= amount
	b.figures.add("spends", 1)
	return true
}

// hold reserves credits, and then settles, releases or forgets them.
func (b *buyer) hold() {
	amount := 1 + b.Int64N(200)
	reply := b.backend(http.MethodPost, "/holds", server.NewHold{Credits: credits.Amount(amount)})
	if reply.Status != http.StatusCreated {
		return
	}
	b.figures.add("holds", 1)
	switch path := "/holds/" + tilltest.As[server.Hold](reply).ID; b.IntN(4) {
	case 0:
	case 1:
		b.backend(http.MethodPost, path+"/release", nil)
	default:
		used := b.Int64N(amount + 1)
		b.backend(http.MethodPost, path+"/settle", map[string]int64{"credits": used})
		b.moved -= used
	}
}
