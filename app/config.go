package app

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/till/till/checkout"
	"github.com/till/till/credits"
	"github.com/till/till/internal/money"
	"github.com/till/till/internal/notify"
	"github.com/till/till/reconcile"
	"github.com/till/till/referral"
)

// Config is till.yaml, checked: what the shop sells and on which terms.
type Config struct {
	Database   string
	Zone       *time.Location
	Packs      []checkout.Pack
	Programme  referral.Programme
	ReturnURLs []*url.URL
	PublicURL  string
	Webhooks   []notify.Endpoint
	// FirebaseAPIKey lets staff sign in to the console. It is no secret: every Firebase web app ships it.
	FirebaseAPIKey string
	// AllowedOrigins is nil unless the file lists them.
	AllowedOrigins []string

	Participants  []reconcile.Participant
	ProofDeadline time.Duration
}

// configFile is till.yaml as it is written.
type configFile struct {
	Database   scalar        `yaml:"database"`
	TimeZone   scalar        `yaml:"time_zone"`
	Packs      []packFile    `yaml:"packs"`
	Referral   *referralFile `yaml:"referral"`
	ReturnURLs []scalar      `yaml:"return_urls"`
	PublicURL  scalar        `yaml:"public_url"`
	Webhooks   []webhookFile `yaml:"webhooks"`

	FirebaseAPIKey scalar `yaml:"firebase_api_key"`

	AllowedOrigins *[]scalar `yaml:"allowed_origins"`

	Participants  []participantFile `yaml:"participants"`
	ProofDeadline scalar            `yaml:"proof_deadline"`
}

type packFile struct {
	ID      scalar            `yaml:"id"`
	Name    scalar            `yaml:"name"`
	Credits scalar            `yaml:"credits"`
	Prices  map[string]scalar `yaml:"prices"`
}

type referralFile struct {
	BuyerDiscountPercent scalar `yaml:"buyer_discount_percent"`
	BuyerBonusCredits    scalar `yaml:"buyer_bonus_credits"`
	ReferrerFlatCredits  scalar `yaml:"referrer_flat_credits"`
	ReferrerTiers        []struct {
		From    scalar `yaml:"from"`
		Percent scalar `yaml:"percent"`
	} `yaml:"referrer_tiers"`
	YearStarts     scalar `yaml:"year_starts"`
	RewardedOrders scalar `yaml:"rewarded_orders"`
}

type webhookFile struct {
	URL    scalar   `yaml:"url"`
	Events []scalar `yaml:"events"`
}

// LoadConfig reads and checks a file.
func LoadConfig(path string) (Config, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return Config{}, fmt.Errorf("reading the configuration (TILL_CONFIG names it): %w", err)
	}
	config, err := ParseConfig(text)
	if err != nil {
		return config, fmt.Errorf("%s: %w", path, err)
	}
	return config, nil
}

// ParseConfig checks the text of a till.yaml, and reports each fault with its line.
func ParseConfig(text []byte) (Config, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), text)
	if err != nil {
		return Config{}, err
	}
	var file configFile
	if err := decodeYAML(text, &file); err != nil {
		return Config{}, err
	}
	var c checker
	config := Config{Database: c.database(file.Database), Zone: c.zone(file.TimeZone), Packs: c.packs(file.Packs)}
	config.Programme = c.programme(file.Referral, config.Zone)
	for _, each := range file.ReturnURLs {
		config.ReturnURLs = append(config.ReturnURLs, c.address("return_urls", each))
	}
	if file.PublicURL.given() {
		config.PublicURL = strings.TrimSuffix(c.webAddress("public_url", file.PublicURL), "/")
	}
	config.Webhooks = c.webhooks(file.Webhooks)
	config.FirebaseAPIKey = file.FirebaseAPIKey.text
	config.AllowedOrigins = c.origins(file.AllowedOrigins)
	config.Participants, config.ProofDeadline = c.participants(file.Participants), c.proofDeadline(file.ProofDeadline)
	return config, errors.Join(c.faults...)
}

var (
	databaseID = regexp.MustCompile(`^[a-z][a-z0-9-]{2,61}[a-z0-9]$`)
	packID     = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_.-]{0,63}$`)
)

func (c *checker) database(given scalar) string {
	name := cmp.Or(given.text, "till")
	c.require(databaseID.MatchString(name), "database", given, "Till needs a named database of its own: 4 to 63 lower-case letters, digits and hyphens")
	return name
}

func (c *checker) zone(given scalar) *time.Location {
	zone, err := time.LoadLocation(given.text)
	c.require(err == nil && given.text != "Local", "time_zone", given, "%q is not a zone such as America/New_York", given.text)
	return cmp.Or(zone, time.UTC)
}

func (c *checker) packs(files []packFile) (packs []checkout.Pack) {
	c.require(len(files) > 0, "packs", scalar{}, "at least one pack is needed")
	for _, file := range files {
		c.near = cmp.Or(file.ID.line, file.Name.line, file.Credits.line)
		pack := checkout.Pack{
			ID: file.ID.text, Name: cmp.Or(file.Name.text, file.ID.text), Prices: map[money.Currency]money.Amount{},
			Credits: credits.Amount(c.number("credits", file.Credits, 1, int64(credits.MaxAmount))),
		}
		c.require(packID.MatchString(pack.ID), "id", file.ID, "a pack's ID has up to 64 letters, digits, hyphens, underscores and dots")
		c.require(!slices.ContainsFunc(packs, func(p checkout.Pack) bool { return p.ID == pack.ID }), "id", file.ID, "there are two packs %q", pack.ID)
		c.require(len(pack.Name) <= 127, "name", file.Name, "PayPal shows at most 127 bytes")
		c.require(len(file.Prices) > 0, "prices", scalar{}, "pack %q needs a price", pack.ID)
		for name, price := range file.Prices {
			currency, amount := c.price(name, price)
			c.require(pack.Prices[currency] == 0, "prices", price, "%s stands twice", name)
			pack.Prices[currency] = amount
		}
		packs = append(packs, pack)
	}
	c.near = 0
	return packs
}

func (c *checker) programme(file *referralFile, zone *time.Location) referral.Programme {
	p := referral.Programme{Enabled: file != nil, YearStartMonth: time.January, YearStartDay: 1, Zone: zone}
	if file == nil {
		return p
	}
	p.BuyerDiscount = c.percent("buyer_discount_percent", file.BuyerDiscountPercent)
	c.require(p.BuyerDiscount < money.Whole, "buyer_discount_percent", file.BuyerDiscountPercent, "it must be below 100, so that a referred buyer pays")
	p.BuyerBonus = c.number("buyer_bonus_credits", file.BuyerBonusCredits, 0, int64(credits.MaxAmount))
	p.ReferrerFlat = c.number("referrer_flat_credits", file.ReferrerFlatCredits, 0, int64(credits.MaxAmount))
	for i, each := range file.ReferrerTiers {
		tier := referral.Tier{From: referral.Volume(c.number("from", each.From, 0, 1e12)), Percent: c.percent("percent", each.Percent)}
		c.require(each.Percent.given(), "percent", each.From, "each tier needs one")
		c.require(i == 0 || tier.From > p.Tiers[i-1].From, "from", each.From, "each tier must start above the one before")
		p.Tiers = append(p.Tiers, tier)
	}
	if file.YearStarts.given() {
		p.YearStartMonth, p.YearStartDay = c.dayOfYear("year_starts", file.YearStarts)
	}
	rewarded := cmp.Or(strings.ToLower(file.RewardedOrders.text), "first")
	c.require(rewarded == "first" || rewarded == "all", "rewarded_orders", file.RewardedOrders, "%q is neither first nor all", rewarded)
	p.AllOrders = rewarded == "all"
	return p
}

func (c *checker) webhooks(files []webhookFile) (endpoints []notify.Endpoint) {
	for _, file := range files {
		endpoint := notify.Endpoint{URL: c.webAddress("url", file.URL)}
		c.require(!slices.ContainsFunc(endpoints, func(e notify.Endpoint) bool { return e.URL == endpoint.URL }), "url", file.URL, "it stands twice")
		for _, event := range file.Events {
			c.require(slices.Contains(notify.Types, event.text), "events", event, "%q is not one of %s", event.text, strings.Join(notify.Types, ", "))
			endpoint.Events = append(endpoint.Events, event.text)
		}
		endpoints = append(endpoints, endpoint)
	}
	return endpoints
}
