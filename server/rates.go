package server

import (
	"context"
	"errors"
	"math"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/time/rate"

	"github.com/till/till/coupons"
	"github.com/till/till/internal/fault"
	"github.com/till/till/referral"
)

// The refusals of an account that asks too often.
var (
	ErrRateLimited = fault.New(http.StatusTooManyRequests, "rate_limited",
		"Too many requests: the limit is 100 at once and then 10 a second. Please wait a moment.")
	ErrTooManyGuesses = fault.New(http.StatusTooManyRequests, "too_many_wrong_codes",
		"Too many wrong codes: the limit is 10 and then one a minute. Please wait, or go on without a code.")
)

const (
	requestBurst, requestEvery = 100, time.Second / 10
	guessBurst, guessEvery     = 10, time.Minute
	// rememberedAccounts bounds a limit's memory. The account that has been quiet longest starts afresh.
	rememberedAccounts = 8192
	maxCodeLength      = 255
)

// tooSoon is a refusal that knows when the caller may try again.
type tooSoon struct {
	error
	seconds int
}

func (t tooSoon) Unwrap() error { return t.error }

// rateLimit gives each account an allowance that refills by the shop's clock.
type rateLimit struct {
	burst    int
	every    time.Duration
	refusal  error
	now      func() time.Time
	accounts *lru.Cache[string, *allowance]
}

type allowance struct {
	mu     sync.Mutex
	tokens *rate.Limiter
	// undecided counts attempts that may yet cost a token. decided is closed when one of them ends.
	undecided int
	decided   chan struct{}
}

func newRateLimit(burst int, every time.Duration, refusal error, now func() time.Time) *rateLimit {
	accounts, _ := lru.New[string, *allowance](rememberedAccounts)
	return &rateLimit{burst, every, refusal, now, accounts}
}

func (l *rateLimit) allowanceOf(account string) *allowance {
	if known, found := l.accounts.Get(account); found {
		return known
	}
	fresh := &allowance{tokens: rate.NewLimiter(rate.Every(l.every), l.burst)}
	if known, found, _ := l.accounts.PeekOrAdd(account, fresh); found {
		return known
	}
	return fresh
}

func (l *rateLimit) refuse(tokens float64) error {
	return tooSoon{l.refusal, max(1, int(math.Ceil((1-tokens)*l.every.Seconds())))}
}

// take spends a token, or refuses.
func (l *rateLimit) take(account string) error {
	a := l.allowanceOf(account)
	a.mu.Lock()
	defer a.mu.Unlock()
	if now := l.now(); !a.tokens.AllowN(now, 1) {
		return l.refuse(a.tokens.TokensAt(now))
	}
	return nil
}

// attempt runs try, and spends a token only if it reports a miss. No more attempts run at once than
// there are tokens, so parallel misses cannot overdraw; the rest wait, so parallel hits all pass.
func (l *rateLimit) attempt(ctx context.Context, account string, try func() (missed bool)) error {
	a := l.allowanceOf(account)
	if err := l.begin(ctx, a); err != nil {
		return err
	}
	missed := false
	defer func() { l.end(a, missed) }()
	missed = try()
	return nil
}

func (l *rateLimit) begin(ctx context.Context, a *allowance) error {
	for {
		decided, err := l.beginOrWait(a)
		if decided == nil {
			return err
		}
		select {
		case <-decided:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (l *rateLimit) beginOrWait(a *allowance) (<-chan struct{}, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	switch tokens := a.tokens.TokensAt(l.now()); {
	case tokens < 1:
		return nil, l.refuse(tokens)
	case int(tokens) > a.undecided:
		a.undecided++
		return nil, nil
	case a.decided == nil:
		a.decided = make(chan struct{})
	}
	return a.decided, nil
}

func (l *rateLimit) end(a *allowance, missed bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.undecided--
	if missed {
		a.tokens.ReserveN(l.now(), 1)
	}
	if a.decided != nil {
		close(a.decided)
		a.decided = nil
	}
}

// tryCodes runs work that would tell a buyer whether their codes exist.
func tryCodes[R any](ctx context.Context, s *Server, who caller, codes []string, work func() (R, error)) (result R, err error) {
	if slices.ContainsFunc(codes, func(code string) bool { return utf8.RuneCountInString(code) > maxCodeLength }) {
		return result, fault.ErrInvalid.Saying("codes: a code has a limit of %d characters", maxCodeLength)
	}
	if strings.TrimSpace(strings.Join(codes, "")) == "" {
		return work()
	}
	refusal := s.guesses.attempt(ctx, who.buyer.ID, func() bool {
		result, err = work()
		return errors.Is(err, coupons.ErrUnknown) || errors.Is(err, referral.ErrUnknown)
	})
	if refusal != nil {
		return result, refusal
	}
	return result, err
}
