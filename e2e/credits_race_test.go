package e2e_test

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/anishathalye/porcupine"

	"github.com/till/till/credits"
	"github.com/till/till/server"
	"github.com/till/till/tilltest"
)

func TestOneOfFiftyHoldsOrSpendsGetsTheLastCredit(t *testing.T) {
	t.Parallel()
	shop := tilltest.NewShop(t, tilltest.Config)
	instances := []*tilltest.Instance{shop.Instance, shop.AddInstance()}
	for userID, routes := range map[string][]string{"ana": {"/holds"}, "ben": {"/spends"}, "cai": {"/holds", "/spends"}} {
		giveOpeningGrant(shop, userID, 1)
		var won atomic.Int64
		var all sync.WaitGroup
		for i := range 50 {
			all.Go(func() {
				backend := shop.Backend().At(instances[i%2]).Key(fmt.Sprint(userID, i))
				if reply := backend.Post(tilltest.UserPath(userID)+routes[i/2%len(routes)], `{"credits": 1}`); reply.Status/100 == 2 {
					won.Add(1)
				} else {
					reply.WantCode("insufficient_credits")
				}
			})
		}
		all.Wait()
		if account := shop.Account(userID); won.Load() != 1 || account.Available != 0 {
			t.Errorf("%v: %d won and left %+v, want one winner and nothing available", routes, won.Load(), account)
		}
	}
}

// purse is an account's state, or a change to it.
type purse struct{ balance, held credits.Amount }

// purseAnswer is what a reply revealed. Not every reply shows both figures.
type purseAnswer struct {
	refused       bool
	balance, held *credits.Amount
}

// purseStep moves a purse, provided that it has what the step needs available.
type purseStep struct {
	needs credits.Amount
	by    purse
}

var purseModel = porcupine.Model{
	Init: func() any { return purse{balance: 600} },
	Step: func(state, input, output any) (bool, any) {
		before, step, answer := state.(purse), input.(purseStep), output.(purseAnswer)
		if step.needs > 0 && step.needs > before.balance-before.held {
			return answer.refused, before
		}
		after := purse{before.balance + step.by.balance, before.held + step.by.held}
		return !answer.refused && (answer.balance == nil || *answer.balance == after.balance) && (answer.held == nil || *answer.held == after.held), after
	},
}

func TestSpendsHoldsGrantsAndRefundsAreLinearizable(t *testing.T) {
	t.Parallel()
	shop := tilltest.NewShop(t, tilltest.Config)
	instances := []*tilltest.Instance{shop.Instance, shop.AddInstance()}
	orders := make([]string, 6)
	for i := range orders {
		orders[i] = shop.Buyer("ana").Buy("starter")
	}
	var mu sync.Mutex
	var history []porcupine.Operation
	var clock, refusals atomic.Int64
	record := func(step purseStep, send func() tilltest.Reply) (holdID string) {
		called, reply := clock.Add(1), send()
		returned, answer := clock.Add(1), purseAnswer{refused: reply.Problem().Code == "insufficient_credits"}
		if answer.refused {
			refusals.Add(1)
		} else {
			shown := tilltest.As[struct {
				ID            string
				Balance, Held *credits.Amount
			}](reply)
			holdID, answer.balance, answer.held = shown.ID, shown.Balance, shown.Held
		}
		mu.Lock()
		defer mu.Unlock()
		history = append(history, porcupine.Operation{Input: step, Call: called, Output: answer, Return: returned})
		return holdID
	}
	var clients sync.WaitGroup
	for client, order := range orders {
		clients.Go(func() {
			random, instance := rand.New(rand.NewPCG(1, uint64(client))), instances[client%2]
			for turn := range 30 {
				key, n := fmt.Sprint(client, "-", turn), credits.Amount(1+random.IntN(60))
				post := func(step purseStep, path string, body any) string {
					return record(step, func() tilltest.Reply { return shop.Backend().At(instance).Key(key).Post("/v1/users/ana/"+path, body) })
				}
				switch choice := random.IntN(6); {
				case turn == 3+client*4:
					record(purseStep{by: purse{balance: -100}}, func() tilltest.Reply {
						return shop.Admin().At(instance).Key(key).Post("/v1/admin/orders/"+order+"/refunds", nil).Want(http.StatusOK)
					})
				case choice == 0:
					record(purseStep{}, func() tilltest.Reply { return shop.Backend().At(instance).Get("/v1/users/ana") })
				case choice <= 2:
					post(purseStep{by: purse{balance: n}}, "grants", server.NewGrant{Credits: n, Reason: "Gift", Reference: key})
				case choice <= 4:
					post(purseStep{n * 2, purse{balance: -n * 2}}, "spends", server.NewSpend{Credits: n * 2})
				default:
					if id := post(purseStep{n, purse{held: n}}, "holds", server.NewHold{Credits: n}); id != "" && n%2 == 0 {
						post(purseStep{by: purse{-n / 2, -n}}, "holds/"+id+"/settle", server.Settlement{Credits: new(n / 2)})
					} else if id != "" {
						post(purseStep{by: purse{held: -n}}, "holds/"+id+"/release", nil)
					}
				}
			}
		})
	}
	clients.Wait()
	if result := porcupine.CheckOperationsTimeout(purseModel, history, time.Minute); result != porcupine.Ok || refusals.Load() == 0 {
		t.Errorf("the check says %s of %d operations with %d refusals: %+v", result, len(history), refusals.Load(), history)
	}
}
