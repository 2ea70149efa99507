// Package figures owns what the console reports: sales by day, by coupon and by campaign.
//
// A capture does nothing for them. A later pass compares what each order adds up to with what was
// last counted of it, and adds the difference. So an order can be counted any number of times, by
// any number of instances, and reading a total costs the same however many orders stand behind it.
package figures

import (
	"context"
	"time"

	"github.com/till/till/credits"
	"github.com/till/till/internal/money"
	"github.com/till/till/internal/store"
)

// Service counts orders and reads the totals.
type Service struct {
	Store *store.Store
	// Zone decides where a day ends.
	Zone *time.Location
}

// Sums are what orders in one currency earned and cost.
type Sums struct {
	Orders    int64        `firestore:"orders"`
	Revenue   money.Amount `firestore:"revenue"`
	Refunds   money.Amount `firestore:"refunds"`
	Fees      money.Amount `firestore:"fees"`
	Discounts money.Amount `firestore:"discounts"`
	// Bonuses went to buyers and Rewards to referrers.
	Bonuses credits.Amount `firestore:"bonuses"`
	Rewards credits.Amount `firestore:"rewards"`
}

// Net is the money that the shop keeps.
func (s Sums) Net() money.Amount { return s.Revenue - s.Refunds - s.Fees }

// Plus adds two sums.
func (s Sums) Plus(t Sums) Sums {
	return Sums{
		s.Orders + t.Orders, s.Revenue + t.Revenue, s.Refunds + t.Refunds, s.Fees + t.Fees,
		s.Discounts + t.Discounts, s.Bonuses + t.Bonuses, s.Rewards + t.Rewards,
	}
}

func (s Sums) negated() Sums {
	return Sums{-s.Orders, -s.Revenue, -s.Refunds, -s.Fees, -s.Discounts, -s.Bonuses, -s.Rewards}
}

// Total is the sums of one day, coupon or campaign.
type Total struct {
	// Name is the date, the code or the campaign's name.
	Name       string          `firestore:"name"`
	ByCurrency map[string]Sums `firestore:"by_currency"`
}

// totals are keyed by one of the prefixes below and the total's name.
var totals = store.NewCollection[Total]("figures")

const (
	ofDay      = "day:"
	ofCoupon   = "coupon:"
	ofCampaign = "campaign:"
)

// Days gives the totals of the last so many days, oldest first and ending with today.
func (s Service) Days(ctx context.Context, count int) ([]Total, error) {
	year, month, today := s.Store.Now().In(s.Zone).Date()
	dates := make([]string, count)
	for i := range dates {
		dates[i] = time.Date(year, month, today-count+1+i, 0, 0, 0, 0, time.UTC).Format(time.DateOnly)
	}
	return s.read(ctx, ofDay, dates)
}

// Coupons gives the totals of the orders that used each code.
func (s Service) Coupons(ctx context.Context, codes []string) ([]Total, error) {
	return s.read(ctx, ofCoupon, codes)
}

// Campaigns gives the totals of the orders that used a coupon of each campaign.
func (s Service) Campaigns(ctx context.Context, names []string) ([]Total, error) {
	return s.read(ctx, ofCampaign, names)
}

func (s Service) read(ctx context.Context, of string, names []string) ([]Total, error) {
	if len(names) == 0 {
		return nil, nil
	}
	keys := make([]store.Key, len(names))
	for i, name := range names {
		keys[i] = totals.Key(of + name)
	}
	return store.View(ctx, s.Store, keys, func(tx *store.Tx) ([]Total, error) {
		found := make([]Total, len(names))
		for i, name := range names {
			found[i], _ = totals.Get(tx, of+name)
			found[i].Name = name
		}
		return found, nil
	})
}
