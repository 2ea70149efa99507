package app_test

import (
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"github.com/till/till/app"
	"github.com/till/till/checkout"
	"github.com/till/till/internal/money"
	"github.com/till/till/referral"
)

const cleanYAML = `packs:
  - id: starter
    name: Starter
    credits: 1000
    prices: {USD: "9.90", JPY: "1500"}
time_zone: America/New_York
referral:
  buyer_discount_percent: 12.5
  buyer_bonus_credits: 10
  referrer_tiers:
    - {from: 0, percent: 5}
    - {from: 1000, percent: 10}
  year_starts: "04-01"
  rewarded_orders: all
`

func editedYAML(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(cleanYAML) }

func TestConfigAsPeopleSaveIt(t *testing.T) {
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(cleanYAML)
	wantPacks := []checkout.Pack{{ID: "starter", Name: "Starter", Credits: 1000, Prices: map[money.Currency]money.Amount{"USD": 990, "JPY": 1500}}}
	wantProgramme := referral.Programme{
		Enabled: true, BuyerDiscount: 1250, BuyerBonus: 10, AllOrders: true, YearStartMonth: time.April, YearStartDay: 1,
		Tiers: referral.Tiers{{From: 0, Percent: 500}, {From: 1000, Percent: 1000}},
	}
	for name, text := range map[string]string{
		"clean":            cleanYAML,
		"byte order mark":  "\uFEFF" + cleanYAML,
		"UTF-16":           utf16,
		"CRLF":             editedYAML("\n", "\r\n"),
		"document markers": "---\n" + cleanYAML + "---\n",
		"comments":         "# Our shop\n\n" + editedYAML("12.5", "12.5 # for now"),
		"bare numbers":     editedYAML(`"9.90"`, "9.9", `"1500"`, "1500", `"04-01"`, "04-01"),
		"decimal commas":   editedYAML("9.90", "9,90", "12.5", "12,5"),
		"percent signs":    editedYAML("12.5", "12.5%", "percent: 10", "percent: 10 %"),
		"grouped digits":   editedYAML("credits: 1000", "credits: 1 000"),
		"leading zero":     editedYAML("bonus_credits: 10", "bonus_credits: 010"),
		"letter case":      editedYAML("USD", "usd", ": all", ": All"),
		"month by name":    editedYAML(`"04-01"`, "April 1"),
		"anchor":           editedYAML("credits: 1000", "credits: &size 1000", "from: 1000", "from: *size"),
		"tag":              editedYAML(`"9.90"`, "!!str 9.90"),
	} {
		t.Run(name, func(t *testing.T) {
			config, err := app.ParseConfig([]byte(text))
			if err != nil {
				t.Fatal(err)
			}
			if zone := config.Programme.Zone.String(); zone != "America/New_York" || config.Database != "till" {
				t.Errorf("the zone is %s and the database %s", zone, config.Database)
			}
			config.Programme.Zone = nil
			if diff := cmp.Diff(wantPacks, config.Packs) + cmp.Diff(wantProgramme, config.Programme); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestConfigFaultsNameTheLineAndTheCause(t *testing.T) {
	for _, c := range []struct{ text, want string }{
		{"", "packs: at least one pack"},
		{editedYAML("buyer_bonus_credits", "buyer_bonus"), `line 9: unknown field "buyer_bonus"`},
		{cleanYAML + "time_zone: UTC\n", `line 15: mapping key "time_zone" already defined`},
		{editedYAML("time_zone", "---\ntime_zone"), "after a line of ---"},
		{editedYAML("    name", "\tname"), "line 3: indent with spaces"},
		{editedYAML("id: starter", "id:\u00A0starter"), "no-break space"},
		{editedYAML("credits: 1000", "credits: lots"), `line 4: credits: "lots" is not a number`},
		{editedYAML("credits: 1000", "credits: 1,000"), `line 4: credits: "1,000" could mean 1000 or 1`},
		{editedYAML("credits: 1000", "credits: 2.5"), "line 4: credits: \"2.5\" is not a whole number"},
		{editedYAML("credits: 1000", "credits: [1, 2]"), "line 4: a single value"},
		{editedYAML("    credits: 1000\n", ""), "line 2: credits: it is missing"},
		{editedYAML(`"9.90"`, "9,90"), "line 5: 90 stands where a key belongs"},
		{editedYAML("from: 1000", "from: 1,000"), "line 12: 000 stands where a key belongs"},
		{editedYAML("percent: 5}", "percent: 7,5}"), "line 11: 5 stands where a key belongs"},
		{cleanYAML + "  true: yes\n", `line 15: unknown field "true"`},
		{editedYAML("9.90", "9.9999"), "line 5: prices: \"9.9999\" is not an amount of USD: at most 2 decimals"},
		{editedYAML("1500", "1.500"), `line 5: prices: "1.500" could mean 1500 or 1.5`},
		{"packs: !include packs.yaml\n", "line 1: Till does not read tags such as !include"},
		{"packs: !!str packs.yaml\n", "line 1:"},
		{editedYAML("America/New_York", "!ENV ZONE"), "line 6: Till does not read tags"},
		{editedYAML("9.90", "0"), "line 5: prices: a price is above zero"},
		{editedYAML("JPY", "XYZ"), `line 5: prices: "XYZ" is not a currency`},
		{editedYAML("JPY", "usd"), "stands twice"},
		{editedYAML("America/New_York", "New York"), `line 6: time_zone: "New York" is not a zone`},
		{editedYAML("12.5", "0.1"), `line 8: buyer_discount_percent: "0.1" could mean 0.1% or 10%`},
		{editedYAML("12.5", "100"), "line 8: buyer_discount_percent: it must be below 100"},
		{editedYAML("from: 1000", "from: 0"), "line 12: from: each tier must start above"},
		{editedYAML("04-01", "02-29"), `line 13: year_starts: "02-29" is not a day of the year`},
		{editedYAML(": all", ": every"), `line 14: rewarded_orders: "every" is neither`},
		{cleanYAML + "public_url: http://shop.example.com\n", "line 15: public_url: it must start with https://"},
		{cleanYAML + "return_urls: [app.example.com]\n", `line 15: return_urls: "app.example.com" is not an address`},
		{cleanYAML + "database: (default)\n", "line 15: database: Till needs a named database"},
	} {
		if _, err := app.ParseConfig([]byte(c.text)); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %q", err, c.want)
		}
	}
}

func FuzzParseConfig(f *testing.F) {
	f.Add(cleanYAML)
	f.Fuzz(func(t *testing.T, text string) {
		config, err := app.ParseConfig([]byte(text))
		if err == nil && (len(config.Packs) == 0 || config.Packs[0].Credits < 1 || len(config.Packs[0].Prices) == 0) {
			t.Errorf("a shop with nothing to sell was accepted: %+v", config)
		}
	})
}
