package server

import (
	"context"
	"time"

	"github.com/till/till/credits"
	"github.com/till/till/referral"
)

// Account is a user's credits.
type Account struct {
	UserID       string         `json:"user_id"`
	Balance      credits.Amount `json:"balance" doc:"Includes what is held. Negative in debt."`
	Held         credits.Amount `json:"held"`
	Available    credits.Amount `json:"available" doc:"The balance less what is held."`
	ReferralCode string         `json:"referral_code"`
	HasPaid      bool           `json:"has_paid"`
	Deleted      bool           `json:"deleted,omitempty"`
}

// Entry is one line of a ledger.
type Entry struct {
	Number  int64          `json:"number" doc:"Counts the user's entries from 1."`
	Kind    credits.Kind   `json:"kind" enum:"purchase,take_back,referral_reward,referral_take_back,spend,grant,grant_reversal,adjustment,opening,write_off"`
	Credits credits.Amount `json:"credits"`
	Balance credits.Amount `json:"balance" doc:"After this entry."`
	At      time.Time      `json:"at"`
	OrderID string         `json:"order_id,omitempty"`
	Note
}

// AuditedEntry is an entry as staff see it.
type AuditedEntry struct {
	Entry
	UserID  string                    `json:"user_id"`
	Against map[string]credits.Amount `json:"against" doc:"The other side of the entry, by book."`
	By      string                    `json:"by,omitempty"`
	Audit   *RewardAudit              `json:"audit,omitempty"`
}

// RewardAudit shows how a referral reward was worked out.
type RewardAudit struct {
	Year         int            `json:"year"`
	VolumeBefore int64          `json:"volume_before"`
	VolumeAfter  int64          `json:"volume_after"`
	Flat         credits.Amount `json:"flat"`
	Tiered       credits.Amount `json:"tiered"`
	Rates        []Rate         `json:"rates" nullable:"false"`
}

// Rate is a percentage and the volume that it applied to.
type Rate struct {
	Volume  int64   `json:"volume"`
	Percent float64 `json:"percent"`
}

// Referrals is a referrer's standing. It says nothing of who the buyers are.
type Referrals struct {
	Code         string          `json:"code"`
	Referred     int64           `json:"referred" doc:"Buyers who have paid with the code, in all years."`
	Earned       int64           `json:"earned" doc:"Credits in all years, net of refunds."`
	Year         int             `json:"year" doc:"The calendar year in which the programme's present year began."`
	YearEarned   int64           `json:"year_earned"`
	YearVolume   referral.Volume `json:"year_volume"`
	Tier         *Tier           `json:"tier,omitempty"`
	NextTier     *Tier           `json:"next_tier,omitempty"`
	VolumeToNext referral.Volume `json:"volume_to_next_tier,omitempty"`
}

// Tier is a rate and the yearly volume at which it starts.
type Tier struct {
	From    referral.Volume `json:"from"`
	Percent float64         `json:"percent"`
}

// UserPath names a user. Any Firebase user ID works, percent-encoded.
type UserPath struct {
	UserID string `path:"uid" minLength:"1" maxLength:"128"`
}

type userPage struct {
	UserPath
	Paged
}

func (s *Server) accountRoutes() {
	handle(s, endpoint{access: buyers, route: "GET /v1/me", id: "get-me", summary: "Read one's own balance"},
		func(ctx context.Context, who caller, _ *struct{}) (Account, error) {
			return s.account(ctx, who, &UserPath{who.buyer.ID})
		})
	handle(s, endpoint{access: buyers, route: "GET /v1/me/ledger", id: "get-my-ledger", summary: "List one's own ledger"},
		func(ctx context.Context, who caller, in *Paged) (List[Entry], error) {
			return s.ledger(ctx, who, &userPage{UserPath{who.buyer.ID}, *in})
		})
	handle(s, endpoint{access: buyers, route: "GET /v1/me/referrals", id: "get-my-referrals", summary: "Read one's own referral earnings and tier"},
		func(ctx context.Context, who caller, _ *struct{}) (Referrals, error) {
			return s.referrals(ctx, who, &UserPath{who.buyer.ID})
		})

	handle(s, endpoint{access: backend, route: "GET /v1/users/{uid}", id: "get-user", summary: "Read a user's balance"}, s.account)
	handle(s, endpoint{access: backend, route: "GET /v1/users/{uid}/ledger", id: "get-user-ledger", summary: "List a user's ledger"}, s.ledger)
	handle(s, endpoint{access: backend, route: "DELETE /v1/users/{uid}", id: "delete-user", summary: "Delete a user; safe to repeat"},
		func(ctx context.Context, who caller, in *UserPath) (Account, error) {
			if err := s.Checkout.DeleteUser(ctx, in.UserID); err != nil {
				return Account{}, err
			}
			return s.account(ctx, who, in)
		})

	handle(s, endpoint{access: staff, route: "GET /v1/admin/users/{uid}", id: "admin-get-user", summary: "Read a user's balance"}, s.account)
	handle(s, endpoint{access: staff, route: "GET /v1/admin/users/{uid}/referrals", id: "admin-get-referrals", summary: "Read a user's referral earnings"}, s.referrals)
	handle(s, endpoint{access: staff, route: "GET /v1/admin/users/{uid}/ledger", id: "admin-get-ledger", summary: "List a user's journal entries"},
		func(ctx context.Context, _ caller, in *userPage) (List[AuditedEntry], error) {
			page, err := s.Credits.Ledger(ctx, in.UserID, in.Cursor, in.Limit)
			return listOf(page, auditedEntryView), err
		})
}

func (s *Server) account(ctx context.Context, _ caller, in *UserPath) (Account, error) {
	a, err := s.Credits.Account(ctx, in.UserID)
	return Account{a.UserID, a.Balance, a.Held, a.Available(), referral.Code(a.UserID), a.HasPaid, a.Deleted}, err
}

func (s *Server) ledger(ctx context.Context, _ caller, in *userPage) (List[Entry], error) {
	page, err := s.Credits.Ledger(ctx, in.UserID, in.Cursor, in.Limit)
	return listOf(page, entryView), err
}

func entryView(e credits.Entry) Entry {
	view := Entry{e.Seq, e.Kind, e.Credits, e.Balance, e.At, e.OrderID, Note{e.Reference, e.Description}}
	if e.Audit != nil { // The order is somebody else's.
		view.OrderID = ""
	}
	return view
}

func auditedEntryView(e credits.Entry) AuditedEntry {
	view := AuditedEntry{Entry: entryView(e), UserID: e.UserID, Against: e.Against, By: e.By}
	view.OrderID = e.OrderID
	if a := e.Audit; a != nil {
		rates := mapped(a.Rates, func(r credits.Rate) Rate { return Rate{r.Volume, r.Percent.Number()} })
		view.Audit = &RewardAudit{a.Year, a.VolumeBefore, a.VolumeAfter, a.Flat, a.Tiered, rates}
	}
	return view
}

func (s *Server) referrals(ctx context.Context, _ caller, in *UserPath) (Referrals, error) {
	programme := s.Checkout.Programme
	summary, err := programme.Summarise(ctx, s.Checkout.Store, in.UserID)
	year := summary.ThisYear
	view := Referrals{
		Code: referral.Code(in.UserID), Referred: summary.Buyers, Earned: summary.Earned,
		Year: year.Year, YearEarned: year.Earned, YearVolume: year.Volume,
	}
	present, next := programme.Tiers.Around(year.Volume)
	if present != nil {
		view.Tier = &Tier{present.From, present.Percent.Number()}
	}
	if next != nil {
		view.NextTier, view.VolumeToNext = &Tier{next.From, next.Percent.Number()}, next.From-year.Volume
	}
	return view, err
}
