package referral

import (
	"context"
	"strconv"

	"github.com/till/till/internal/store"
)

// Standing is one referrer's running totals for one year, net of refunds.
type Standing struct {
	UserID string `firestore:"user_id"`
	Year   int    `firestore:"year"`
	Buyers int64  `firestore:"buyers"`
	Volume Volume `firestore:"volume"`
	Tiered int64  `firestore:"tiered"`
	// Earned is Tiered plus the flat rewards.
	Earned int64 `firestore:"earned"`
}

// Standings are keyed by StandingID.
var Standings = store.NewCollection[Standing]("referrers")

// StandingID names a referrer's year.
func StandingID(userID string, year int) string { return userID + ":" + strconv.Itoa(year) }

// Share is what one order counts for with its referrer.
type Share struct {
	Volume Volume `firestore:"volume"`
	Flat   int64  `firestore:"flat"`
}

// Movement is a change in a referrer's earnings, with the figures that explain it.
type Movement struct {
	Year          int
	Before, After Volume
	Flat, Tiered  int64
	Bands         []Band
}

// Reward adds a paid order to the referrer's year.
func Reward(tx *store.Tx, terms Terms, year int, share Share) Movement {
	standing := standingOf(tx, terms.Referrer, year)
	if terms.First {
		standing.Buyers++
	}
	return standing.record(tx, terms.Tiers, share)
}

// Adjust changes an order's share, in the year in which it was paid and under its own tiers.
func Adjust(tx *store.Tx, terms Terms, year int, by Share) Movement {
	return standingOf(tx, terms.Referrer, year).record(tx, terms.Tiers, by)
}

func (s Standing) record(tx *store.Tx, tiers Tiers, by Share) Movement {
	moved := s.move(tiers, by)
	Standings.Put(tx, StandingID(s.UserID, s.Year), s)
	return moved
}

func (s *Standing) move(tiers Tiers, by Share) Movement {
	before, after := s.Volume, s.Volume+by.Volume
	// After a change of tiers the fall can exceed what the year earned, which is all there is to take.
	tiered := max(tiers.Earned(after)-tiers.Earned(before), -s.Tiered)
	s.Volume, s.Tiered, s.Earned = after, s.Tiered+tiered, s.Earned+tiered+by.Flat
	return Movement{s.Year, before, after, by.Flat, tiered, tiers.Bands(min(before, after), max(before, after))}
}

func standingOf(tx *store.Tx, userID string, year int) Standing {
	standing, _ := Standings.Get(tx, StandingID(userID, year))
	standing.UserID, standing.Year = userID, year
	return standing
}

// Summary is a referrer's present year and their totals over all years.
type Summary struct {
	ThisYear       Standing
	Buyers, Earned int64
}

// Summarise reads a referrer's standings.
func (p Programme) Summarise(ctx context.Context, s *store.Store, userID string) (Summary, error) {
	summary := Summary{ThisYear: Standing{UserID: userID, Year: p.Year(s.Now())}}
	for standing, err := range Standings.All(ctx, s, store.Query{Where: map[string]any{"user_id": userID}}) {
		if err != nil {
			return summary, err
		}
		summary.Buyers, summary.Earned = summary.Buyers+standing.Buyers, summary.Earned+standing.Earned
		if standing.Year == summary.ThisYear.Year {
			summary.ThisYear = standing
		}
	}
	return summary, nil
}

// Top lists a year's referrers, highest earnings first.
func Top(ctx context.Context, s *store.Store, year int, cursor string, limit int) (store.Page[Standing], error) {
	return Standings.Page(ctx, s, store.Query{Where: map[string]any{"year": year}, OrderBy: "earned", Descending: true}, cursor, limit)
}
