package server

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/till/till/coupons"
	"github.com/till/till/credits"
	"github.com/till/till/figures"
	"github.com/till/till/internal/money"
	"github.com/till/till/internal/store"
)

// Figures are what orders in one currency earned and cost.
type Figures struct {
	Currency  money.Currency `json:"currency"`
	Orders    int64          `json:"orders" doc:"Orders that gave credits, free ones included."`
	Revenue   string         `json:"revenue" doc:"What buyers paid, after discounts."`
	Refunds   string         `json:"refunds" doc:"Refunds, reversals and lost disputes."`
	Fees      string         `json:"fees" doc:"PayPal's fees on payments, less those that it gave back."`
	Net       string         `json:"net" doc:"Revenue less refunds and fees."`
	Discounts string         `json:"discounts" doc:"By coupon and by referral code."`
	Bonuses   credits.Amount `json:"bonus_credits"`
	Rewards   credits.Amount `json:"reward_credits" doc:"Given to referrers, less what was taken back."`
}

// Overview is how the shop is doing.
type Overview struct {
	Dates     []string  `json:"dates" nullable:"false" doc:"In the shop's time zone, ending with today."`
	Series    []Series  `json:"series" nullable:"false" doc:"One for each currency in use, the one with most orders first."`
	Attention []Concern `json:"attention" nullable:"false"`
}

// Series is one currency's figures over a period.
type Series struct {
	Total    Figures   `json:"total"`
	Previous Figures   `json:"previous" doc:"The total of as many days before the period."`
	Days     []Figures `json:"days" nullable:"false" doc:"One for each of the dates."`
}

// Earnings are the figures of the orders that used a coupon, or any coupon of a campaign.
type Earnings struct {
	Name    string    `json:"name" doc:"The coupon's code or the campaign's name."`
	Figures []Figures `json:"figures" nullable:"false" doc:"One for each currency."`
}

type overviewInput struct {
	Days int `query:"days" minimum:"1" maximum:"366" default:"30"`
}

type couponEarningsInput struct {
	Codes []string `query:"codes" maxItems:"100" doc:"Separated by commas."`
}

type campaignEarningsInput struct {
	Paged
	Name string `query:"name" maxLength:"255" doc:"Only this campaign."`
}

func (s *Server) figureRoutes() {
	handle(s, endpoint{access: staff, route: "GET /v1/admin/overview", id: "get-overview", summary: "Read the figures by day, and what needs attention"}, s.overview)
	handle(s, endpoint{access: staff, route: "GET /v1/admin/earnings/coupons", id: "list-coupon-earnings", summary: "Read what the given coupons earned and cost"}, s.couponEarnings)
	handle(s, endpoint{access: staff, route: "GET /v1/admin/earnings/campaigns", id: "list-campaign-earnings", summary: "List what campaigns earned and cost, by name"}, s.campaignEarnings)
}

// freshenFigures may fail without harm, because the sweep counts the same orders a little later.
func (s *Server) freshenFigures(ctx context.Context) {
	if err := s.Console.Figures.CountNewest(ctx); err != nil && ctx.Err() == nil {
		s.Log.WarnContext(ctx, "the newest orders are not in the figures yet", "error", err)
	}
}

func (s *Server) overview(ctx context.Context, _ caller, in *overviewInput) (Overview, error) {
	s.freshenFigures(ctx)
	days, err := s.Console.Figures.Days(ctx, 2*in.Days)
	if err != nil {
		return Overview{}, err
	}
	previous, period := days[:in.Days], days[in.Days:]
	view := Overview{Dates: mapped(period, func(day figures.Total) string { return day.Name })}
	view.Series = mapped(currenciesIn(days...), func(currency string) Series {
		each := mapped(period, func(day figures.Total) Figures { return figuresView(currency, day) })
		return Series{figuresView(currency, period...), figuresView(currency, previous...), each}
	})
	slices.SortStableFunc(view.Series, func(a, b Series) int { return cmp.Compare(b.Total.Orders, a.Total.Orders) })
	view.Attention, err = s.concerns(ctx)
	return view, err
}

func (s *Server) couponEarnings(ctx context.Context, _ caller, in *couponEarningsInput) (list List[Earnings], err error) {
	for i, text := range in.Codes {
		if in.Codes[i], err = coupons.ParseCode(text); err != nil {
			return list, err
		}
	}
	s.freshenFigures(ctx)
	totals, err := s.Console.Figures.Coupons(ctx, in.Codes)
	return List[Earnings]{Data: mapped(totals, earningsView)}, err
}

func (s *Server) campaignEarnings(ctx context.Context, _ caller, in *campaignEarningsInput) (list List[Earnings], err error) {
	names := store.Page[string]{Items: []string{in.Name}}
	if in.Name == "" {
		if names, err = s.Coupons.Campaigns(ctx, in.Cursor, in.Limit); err != nil {
			return list, err
		}
	}
	s.freshenFigures(ctx)
	totals, err := s.Console.Figures.Campaigns(ctx, names.Items)
	return listOf(store.Page[figures.Total]{Items: totals, Next: names.Next}, earningsView), err
}

func earningsView(total figures.Total) Earnings {
	return Earnings{total.Name, mapped(currenciesIn(total), func(currency string) Figures { return figuresView(currency, total) })}
}

func currenciesIn(totals ...figures.Total) []string {
	all := map[string]figures.Sums{}
	for _, total := range totals {
		maps.Copy(all, total.ByCurrency)
	}
	return slices.Sorted(maps.Keys(all))
}

func figuresView(currency string, totals ...figures.Total) Figures {
	var sums figures.Sums
	for _, total := range totals {
		sums = sums.Plus(total.ByCurrency[currency])
	}
	format := money.Currency(currency).Format
	return Figures{
		money.Currency(currency), sums.Orders, format(sums.Revenue), format(sums.Refunds), format(sums.Fees),
		format(sums.Net()), format(sums.Discounts), sums.Bonuses, sums.Rewards,
	}
}
