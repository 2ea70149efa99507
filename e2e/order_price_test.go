package e2e_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"reflect"
	"strconv"
	"testing"

	"golang.org/x/oauth2/clientcredentials"

	"github.com/till/till/emulator/paypalemu"
	"github.com/till/till/internal/money"
	"github.com/till/till/server"
	"github.com/till/till/tilltest"
)

// pricedBasket is a random pack, coupon and basket, with its price worked out in minor units.
type pricedBasket struct {
	pack, coupon          string
	basket                server.Basket
	unit, subtotal, toPay int64
}

// decimalIn writes minor units without the code under test.
func decimalIn(currency string, minor int64) string {
	if currency == "JPY" || currency == "HUF" || currency == "TWD" {
		return strconv.FormatInt(minor, 10)
	}
	return fmt.Sprintf("%d.%02d", minor/100, minor%100)
}

func drawPricedBasket(dice *rand.Rand, name, currency string) pricedBasket {
	upTo := func(limits ...int64) int64 { return 1 + dice.Int64N(limits[dice.IntN(len(limits))]) }
	unit, quantity, discounted := upTo(3, 1000, 100_000, 10_000_000), upTo(1, 3, 100), upTo(1, 100)
	base := unit * min(quantity, discounted)
	hundredths := upTo(10_000)
	rule, off := `"percent_off": `+decimalIn("", hundredths), (base*hundredths+5000)/10_000
	if fixed := upTo(unit, 2*base); dice.IntN(2) == 0 {
		rule, off = fmt.Sprintf(`"amount_off": {%q: %q}`, currency, decimalIn(currency, fixed)), min(fixed, base)
	}
	p := pricedBasket{
		pack:   fmt.Sprintf("  - {id: %s, credits: 7, prices: {%s: %q}}\n", name, currency, decimalIn(currency, unit)),
		coupon: fmt.Sprintf(`{"code": %q, %s, "max_quantity": %d, "max_uses": 1, "combines_with_referral": true}`, name, rule, discounted),
		basket: server.Basket{Pack: name, Currency: currency, Quantity: quantity, Codes: []string{name}},
		unit:   unit, subtotal: unit * quantity, toPay: unit*quantity - off,
	}
	if dice.IntN(2) == 0 {
		p.basket.Codes = append(p.basket.Codes, "REF-rui")
		p.toPay -= (p.toPay*15 + 50) / 100
	}
	return p
}

// breakdownAtPayPal gives an order's unit price, item total, discount and total as PayPal's API shows them.
func breakdownAtPayPal(shop *tilltest.Shop, client *http.Client, id string) []string {
	shop.T.Helper()
	request, err := http.NewRequestWithContext(shop.T.Context(), http.MethodGet, shop.PayPal.URL+"/v2/checkout/orders/"+id, nil)
	shop.Must(err)
	response, err := client.Do(request)
	shop.Must(err)
	defer func() { _ = response.Body.Close() }()
	type amount struct{ Value string }
	var order struct {
		Units [1]struct {
			Amount struct {
				amount
				Breakdown map[string]amount
			}
			Items [1]struct {
				Price amount `json:"unit_amount"`
			}
		} `json:"purchase_units"`
	}
	shop.Must(json.NewDecoder(response.Body).Decode(&order))
	unit := order.Units[0]
	return []string{unit.Items[0].Price.Value, unit.Amount.Breakdown["item_total"].Value, unit.Amount.Breakdown["discount"].Value, unit.Amount.Value}
}

func TestQuoteOrderAndPayPalAgreeOnAnyPrice(t *testing.T) {
	t.Parallel()
	dice, currencies := rand.New(rand.NewPCG(1, 2)), money.Currencies()
	config := "referral: {buyer_discount_percent: 15}\npacks:\n"
	cases := make([]pricedBasket, 8*len(currencies))
	for i := range cases {
		cases[i] = drawPricedBasket(dice, fmt.Sprint("case", i), string(currencies[i%len(currencies)]))
		config += cases[i].pack
	}
	shop := tilltest.NewShop(t, config)
	shop.Buyer("rui")
	credentials := clientcredentials.Config{ClientID: paypalemu.ClientID, ClientSecret: paypalemu.ClientSecret, TokenURL: shop.PayPal.URL + "/v1/oauth2/token"}
	payPal := credentials.Client(t.Context())

	for _, p := range cases {
		shop.AddCoupon(p.coupon)
		buyer, written := shop.Buyer(p.basket.Pack), func(minor int64) string { return decimalIn(p.basket.Currency, minor) }
		want := []string{written(p.unit), written(p.subtotal), written(p.subtotal - p.toPay), written(p.toPay)}
		quote := tilltest.As[server.Quote](buyer.Post("/v1/quotes", p.basket))
		order := tilltest.As[server.Order](buyer.Post("/v1/orders", p.basket))
		if !reflect.DeepEqual(quote.Price, order.Price) || !reflect.DeepEqual([]string{order.Subtotal, order.Discount, order.Total}, want[1:]) {
			t.Errorf("%+v is quoted at %+v and ordered at %+v", p, quote.Price, order.Price)
		}
		if p.toPay > 0 {
			got := breakdownAtPayPal(shop, payPal, order.ID)
			if got[2] = cmp.Or(got[2], written(0)); !reflect.DeepEqual(got, want) {
				t.Errorf("PayPal has %+v as %v, want %v", p, got, want)
			}
			shop.Must(shop.PayPal.Approve(order.ID, paypalemu.Approval{}))
		}
		buyer.Capture(order.ID).Want(http.StatusOK)
		shop.WantBalance(p.basket.Pack, 7*int(p.basket.Quantity))
		wantAtPayPal(shop, order.ID, p.toPay, 0)
	}
}
