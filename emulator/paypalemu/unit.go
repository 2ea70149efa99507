package paypalemu

import (
	"cmp"
	"math/big"
	"regexp"
)

// unit is a purchase unit. What its pointers and slices hold is replaced, never edited, so a copy
// is a safe snapshot.
type unit struct {
	ReferenceID    string        `json:"reference_id"`
	Amount         unitAmount    `json:"amount,omitzero"`
	Payee          payee         `json:"payee,omitzero"`
	Description    string        `json:"description,omitempty"`
	CustomID       string        `json:"custom_id,omitempty"`
	InvoiceID      string        `json:"invoice_id,omitempty"`
	SoftDescriptor string        `json:"soft_descriptor,omitempty"`
	Items          []item        `json:"items,omitempty"`
	Payments       *paymentsJSON `json:"payments,omitempty"`
}

type unitAmount struct {
	money
	Breakdown *breakdown `json:"breakdown,omitempty"`
}

type breakdown struct {
	ItemTotal        *money `json:"item_total,omitempty"`
	TaxTotal         *money `json:"tax_total,omitempty"`
	Shipping         *money `json:"shipping,omitempty"`
	Handling         *money `json:"handling,omitempty"`
	Insurance        *money `json:"insurance,omitempty"`
	ShippingDiscount *money `json:"shipping_discount,omitempty"`
	Discount         *money `json:"discount,omitempty"`
}

type item struct {
	Name        string `json:"name"`
	UnitAmount  money  `json:"unit_amount"`
	Quantity    string `json:"quantity"`
	Description string `json:"description,omitempty"`
	SKU         string `json:"sku,omitempty"`
	Category    string `json:"category,omitempty"`
}

type payee struct {
	Email      string `json:"email_address,omitempty"`
	MerchantID string `json:"merchant_id,omitempty"`
}

var merchant = payee{"merchant@example.com", MerchantID}

// resolved fills in the half of the payee that the request left out.
func (p payee) resolved() payee {
	if p.MerchantID == MerchantID || p.MerchantID == "" && (p.Email == "" || p.Email == merchant.Email) {
		return merchant
	}
	return payee{cmp.Or(p.Email, "another-merchant@example.com"), cmp.Or(p.MerchantID, randomText(13))}
}

const unitField = "/purchase_units/@reference_id=='default'"

// accepted checks a unit as PayPal does, and returns it with PayPal's defaults and its total.
func (u unit) accepted() (unit, int64, error) {
	total, err := u.Amount.positive(unitField + "/amount")
	if err != nil {
		return u, 0, err
	}
	err = cmp.Or(
		checkLength(unitField+"/reference_id", u.ReferenceID, 256),
		checkLength(unitField+"/description", u.Description, 127),
		checkLength(unitField+"/custom_id", u.CustomID, 127),
		checkLength(unitField+"/invoice_id", u.InvoiceID, 127),
		checkLength(unitField+"/soft_descriptor", u.SoftDescriptor, 22),
		u.checkItems(),
		u.checkBreakdown(total),
	)
	u.ReferenceID = cmp.Or(u.ReferenceID, "default")
	u.Amount.money = moneyOf(u.Amount.Currency, total)
	u.Payee = u.Payee.resolved()
	u.Payments = nil
	return u, total, err
}

// part parses one of the amounts that make up the total.
func (u unit) part(m *money, field string) (int64, error) {
	if m == nil {
		return 0, nil
	}
	amount, err := m.minor(unitField + field)
	if err == nil && m.Currency != u.Amount.Currency {
		return 0, unprocessable("MULTI_CURRENCY_ORDER")
	}
	return amount, err
}

func (u unit) checkBreakdown(total int64) error {
	b := u.Amount.Breakdown
	if b == nil {
		return nil
	}
	for _, term := range []struct {
		sign   int64
		amount *money
	}{{1, b.ItemTotal}, {1, b.TaxTotal}, {1, b.Shipping}, {1, b.Handling}, {1, b.Insurance}, {-1, b.ShippingDiscount}, {-1, b.Discount}} {
		amount, err := u.part(term.amount, "/amount/breakdown")
		if err != nil {
			return err
		}
		total -= term.sign * amount
	}
	if total != 0 {
		return unprocessable("AMOUNT_MISMATCH")
	}
	return nil
}

func (u unit) checkItems() error {
	if len(u.Items) == 0 {
		return nil
	}
	if u.Amount.Breakdown == nil || u.Amount.Breakdown.ItemTotal == nil {
		return unprocessable("ITEM_TOTAL_REQUIRED")
	}
	stated, err := u.part(u.Amount.Breakdown.ItemTotal, "/amount/breakdown/item_total")
	if err != nil {
		return err
	}
	sum := new(big.Int)
	for _, it := range u.Items {
		price, err := u.part(&it.UnitAmount, "/items/unit_amount")
		if err = cmp.Or(err, it.check()); err != nil {
			return err
		}
		quantity, _ := new(big.Int).SetString(it.Quantity, 10)
		sum.Add(sum, quantity.Mul(quantity, big.NewInt(price)))
	}
	if sum.Cmp(big.NewInt(stated)) != 0 {
		return unprocessable("ITEM_TOTAL_MISMATCH")
	}
	return nil
}

var quantitySyntax = regexp.MustCompile(`^[1-9][0-9]{0,9}$`)

func (it item) check() error {
	if it.Name == "" {
		return missing(unitField + "/items/name")
	}
	if !quantitySyntax.MatchString(it.Quantity) {
		return invalid("INVALID_PARAMETER_SYNTAX", unitField+"/items/quantity")
	}
	return cmp.Or(
		checkLength(unitField+"/items/name", it.Name, 127),
		checkLength(unitField+"/items/description", it.Description, 127),
		checkLength(unitField+"/items/sku", it.SKU, 127),
	)
}
