package bulk

import (
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"
	"math/big"
	"strings"
	"sync/atomic"

	"github.com/till/till/coupons"
	"github.com/till/till/internal/fault"
	"github.com/till/till/internal/sheet"
	"github.com/till/till/internal/store"
)

// ErrCampaignExists keeps all the generated codes of a campaign on the same terms.
var ErrCampaignExists = fault.Conflict("campaign_exists", "This campaign was generated on other terms.")

// Campaign asks for a number of unguessable codes on the same terms.
type Campaign struct {
	Name   string       `json:"campaign" minLength:"1" maxLength:"255"`
	Count  int          `json:"count" minimum:"1" maximum:"1000000" doc:"How many codes the campaign has in all. A repeat makes only those that are missing."`
	Prefix string       `json:"prefix,omitempty" maxLength:"64" doc:"Stands before each code, with a hyphen."`
	Coupon coupons.Spec `json:"coupon" doc:"The terms, without a code. Here max_uses defaults to 1."`
}

// Generated is the state of a campaign after a request for it.
type Generated struct {
	DryRun   bool   `json:"dry_run"`
	Campaign string `json:"campaign"`
	Count    int    `json:"count" doc:"The codes generated for the campaign in all."`
	Created  int    `json:"created" doc:"Those that this request made."`
}

// series is the secret from which a campaign's codes derive. Every run works out the same codes, so
// neither a repeat nor a run at the same time can make more than were asked for.
type series struct {
	Secret string `firestore:"secret"`
	// Terms are each coupon as it is first stored, with the prefix as its code.
	Terms coupons.Coupon `firestore:"terms"`
	// Made is how many codes, from the first, are known to be stored.
	Made int `firestore:"made"`
}

var campaigns = store.NewCollection[series]("campaigns")

// checkpoint is how many codes are made between two records of the progress.
const checkpoint = 10_000

// Generate makes sure that the campaign has its codes.
func (s Service) Generate(ctx context.Context, request Campaign, opts Options) (Generated, error) {
	terms, err := s.termsOf(request)
	if err != nil {
		return Generated{}, err
	}
	run := store.Run[series]
	if opts.DryRun {
		run = store.View[series]
	}
	fresh := series{Secret: rand.Text(), Terms: terms}
	codes, err := run(ctx, s.Store, []store.Key{campaigns.Key(terms.Campaign)}, fresh.join)
	result := Generated{DryRun: opts.DryRun, Campaign: terms.Campaign, Count: max(request.Count, codes.Made)}
	if err != nil || opts.DryRun {
		result.Created = result.Count - codes.Made
		return result, err
	}
	codes.Terms.CreatedAt = s.Store.Now()
	for codes.Made < request.Count {
		until := min(codes.Made+checkpoint, request.Count)
		made, err := s.makeCodes(opts.begin(ctx, "generating", codes.Made, request.Count), codes, until)
		if result.Created += made; err != nil {
			return result, err
		}
		if codes.Made, err = store.Run(ctx, s.Store, []store.Key{campaigns.Key(terms.Campaign)}, recordProgress(terms.Campaign, until)); err != nil {
			return result, err
		}
	}
	return result, nil
}

func (s Service) termsOf(request Campaign) (coupons.Coupon, error) {
	spec, name := request.Coupon, strings.TrimSpace(request.Name)
	switch {
	case name == "":
		return coupons.Coupon{}, fault.ErrInvalid.Saying("campaign: it needs a name")
	case request.Count < 1 || request.Count > sheet.MaxRows:
		return coupons.Coupon{}, fault.ErrInvalid.Saying("count: %d is not from 1 to 1,000,000", request.Count)
	case spec.Code != "":
		return coupons.Coupon{}, fault.ErrInvalid.Saying("code: the codes are generated; use prefix for their start")
	case spec.Campaign != "" && spec.Campaign != request.Name:
		return coupons.Coupon{}, fault.ErrInvalid.Saying("campaign: the coupon names another one")
	}
	if spec.MaxUses == nil {
		spec.MaxUses = new(int64(1))
	}
	prefix := strings.TrimRight(strings.TrimSpace(request.Prefix), "-")
	if prefix != "" {
		prefix += "-"
	}
	// A sample shows whether the prefix makes sound codes.
	sample := series{}.code(0)
	spec.Code, spec.Campaign = prefix+sample, name
	terms, err := s.Rules.Parse(spec)
	if err != nil {
		return terms, fault.ErrInvalid.Saying("%s", strings.Replace(err.Error(), "code:", "prefix:", 1))
	}
	terms.Code = strings.TrimSuffix(terms.Code, sample)
	return terms, nil
}

// join gives the campaign's series, which is this one if it has none yet.
func (c series) join(tx *store.Tx) (series, error) {
	stored, found := campaigns.Peek(tx, c.Terms.Campaign)
	if !found {
		return campaigns.Put(tx, c.Terms.Campaign, c), nil
	}
	name, have, want := firstDifference(stored.Terms.Spec(), c.Terms.Spec())
	if name == "" {
		return stored, nil
	}
	if name == "code" {
		name = "prefix"
	}
	return stored, ErrCampaignExists.Saying("This campaign was generated with %s %q, not %q. Repeat its terms, or choose another name.", name, have, want)
}

func recordProgress(campaign string, made int) func(*store.Tx) (int, error) {
	return func(tx *store.Tx) (int, error) {
		stored, _ := campaigns.Get(tx, campaign)
		stored.Made = max(stored.Made, made)
		return campaigns.Put(tx, campaign, stored).Made, nil
	}
}

// makeCodes stores the series up to a number, and counts the codes that this run made.
func (s Service) makeCodes(stage *stage, c series, until int) (int, error) {
	var total atomic.Int64
	for from := c.Made; from < until; from += batchKeys {
		size := min(batchKeys, until-from)
		stage.start(size, func(ctx context.Context) error {
			codes, keys := make([]string, size), make([]store.Key, size)
			for i := range codes {
				codes[i] = c.code(from + i)
				keys[i] = coupons.Coupons.Key(codes[i])
			}
			made, err := store.Run(ctx, s.Store, keys, func(tx *store.Tx) (int64, error) { return c.add(tx, codes), nil })
			total.Add(made)
			return err
		})
	}
	err := stage.batches.Wait()
	return int(total.Load()), err
}

// add leaves alone the codes that exist, which may have been used or edited. It knows its own by their time.
func (c series) add(tx *store.Tx, codes []string) (made int64) {
	for _, code := range codes {
		coupon, found := coupons.Coupons.Peek(tx, code)
		if !found {
			coupon = c.Terms
			coupon.Code = code
			coupons.Coupons.Put(tx, code, coupon)
		}
		if coupon.CreatedAt.Equal(c.Terms.CreatedAt) {
			made++
		}
	}
	return made
}

const (
	// alphabet has none of 0 O Q, 1 I L, 2 Z, 5 S, 6, 8 B and U, which are mistaken for each other or for D, G and V.
	alphabet = "3479ACDEFGHJKMNPRTVWXY"
	// codeLength gives 71 bits: against a million codes, one guess in 10^15 is right.
	codeLength = 16
)

// code is the series' nth code, in groups of four, which no spreadsheet takes for a number.
func (c series) code(n int) string {
	mac := hmac.New(sha256.New, []byte(c.Secret))
	mac.Write(binary.BigEndian.AppendUint64(nil, uint64(n)))
	rest, base, digit := new(big.Int).SetBytes(mac.Sum(nil)), big.NewInt(int64(len(alphabet))), new(big.Int)
	code := []byte(c.Terms.Code)
	for i := range codeLength {
		if i > 0 && i%4 == 0 {
			code = append(code, '-')
		}
		rest.QuoRem(rest, base, digit)
		code = append(code, alphabet[digit.Int64()])
	}
	return string(code)
}
