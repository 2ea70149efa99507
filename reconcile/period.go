package reconcile

import (
	"strings"
	"time"

	"github.com/till/till/internal/calendar"
	"github.com/till/till/internal/fault"
)

// Period includes From but not To. A zero end is open.
type Period struct{ From, To time.Time }

// ParsePeriod reads dates in the shop's time zone. The last day is included, and either may be empty.
func ParsePeriod(from, to string, zone *time.Location) (period Period, err error) {
	if strings.TrimSpace(from) != "" {
		if period.From, err = calendar.Start(from, zone); err != nil {
			return period, fault.ErrInvalid.Saying("from: %s", err)
		}
	}
	if strings.TrimSpace(to) != "" {
		if period.To, err = calendar.End(to, zone); err != nil {
			return period, fault.ErrInvalid.Saying("to: %s", err)
		}
		if !period.From.Before(period.To) {
			return period, fault.ErrInvalid.Saying("to: %q is not after from, %q", to, from)
		}
	}
	return period, nil
}

func (p Period) holds(t time.Time) bool {
	return !t.Before(p.From) && (p.To.IsZero() || t.Before(p.To))
}
