package calendar_test

import (
	"strings"
	"testing"
	"time"

	"github.com/till/till/internal/calendar"
)

func zone(t testing.TB, name string) *time.Location {
	zone, err := time.LoadLocation(name)
	if err != nil {
		t.Fatal(err)
	}
	return zone
}

func wantSpan(t *testing.T, text, zoneName, start, end string) {
	t.Helper()
	from, startErr := calendar.Start(text, zone(t, zoneName))
	until, endErr := calendar.End(text, zone(t, zoneName))
	if from.Format(time.RFC3339) != start || until.Format(time.RFC3339) != end {
		t.Errorf("%q is from %v (%v) until %v (%v), want %s to %s", text, from, startErr, until, endErr, start, end)
	}
}

func TestADateLastsThroughItsDayInTheZone(t *testing.T) {
	for _, text := range []string{
		"2030-12-31", " 2030/12/31 ", "2030.12.31", "20301231", "31/12/2030", "12/31/2030", "31.12.2030", "31-12-2030", "31 Dec 2030",
		"31-Dec-30", "31 december 2030", "Dec 31, 2030", "December 31st, 2030", "Tuesday, December 31, 2030", "Tue, 31 Dec 2030",
	} {
		wantSpan(t, text, "America/New_York", "2030-12-31T05:00:00Z", "2031-01-01T05:00:00Z")
	}
	wantSpan(t, "1st August 2030", "UTC", "2030-08-01T00:00:00Z", "2030-08-02T00:00:00Z")
	wantSpan(t, "5/5/2030", "UTC", "2030-05-05T00:00:00Z", "2030-05-06T00:00:00Z")
}

func TestATimeIsOneMoment(t *testing.T) {
	for _, text := range []string{
		"2030-12-31T23:00:00Z", "2030-12-31t23:00z", "2030-12-31T18:00:00-05:00", "2031-01-01 00:00:00+01", "2030-12-31 23:00:00 UTC",
		"2030-12-31 18:00", "2030-12-31T18:00:00", "12/31/2030 6:00 PM", "31.12.2030 18:00:00", "Dec 31, 2030, 6pm",
	} {
		wantSpan(t, text, "America/New_York", "2030-12-31T23:00:00Z", "2030-12-31T23:00:00Z")
	}
}

func TestDaysOnWhichTheClocksChange(t *testing.T) {
	wantSpan(t, "2024-03-10", "America/New_York", "2024-03-10T05:00:00Z", "2024-03-11T04:00:00Z")
	// Santiago skipped the midnight that starts 8 September, and Havana had 3 November's twice.
	wantSpan(t, "2024-09-07", "America/Santiago", "2024-09-07T04:00:00Z", "2024-09-08T04:00:00Z")
	wantSpan(t, "2024-09-08", "America/Santiago", "2024-09-08T04:00:00Z", "2024-09-09T03:00:00Z")
	wantSpan(t, "2024-11-03", "America/Havana", "2024-11-03T04:00:00Z", "2024-11-04T05:00:00Z")
}

func TestRefusalsNameTheCause(t *testing.T) {
	for text, want := range map[string]string{
		"01/02/2030":           "write 2030-02-01 or 2030-01-02",
		"1.2.2030 10:00":       "day first or month first",
		"12/31/30":             "which part is the year",
		"31-Dec-99":            "the century",
		"47848":                "spreadsheet's number",
		"2030-02-30":           "not a date",
		"2030-12-31 18:00 EST": "not a date",
		"soon":                 "not a date",
		"":                     "not a date",
		"9999-12-31":           "for no limit, leave it out",
		"0001-01-01":           "between 1970 and 9999",
		"2024-03-10 02:30":     "skipped or repeated",
		"2024-11-03 01:30":     "skipped or repeated",
	} {
		if moment, err := calendar.End(text, zone(t, "America/New_York")); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gives %v and %v, want %q", text, moment, err, want)
		}
	}
}

func FuzzAMomentIsReadBackAsItIsWritten(f *testing.F) {
	for _, seed := range []string{"2030-12-31", "31/12/2030 6:00 PM", "9998-12-31", "1970-01-01T00:00:00.1234567+01:00", "8-Sep-24"} {
		f.Add(seed)
	}
	santiago := zone(f, "America/Santiago")
	f.Fuzz(func(t *testing.T, text string) {
		end, err := calendar.End(text, santiago)
		if err != nil {
			return
		}
		if again, err := calendar.End(end.Format(time.RFC3339Nano), santiago); err != nil || !again.Equal(end) {
			t.Errorf("%q is %v, which reads back as %v (%v)", text, end, again, err)
		}
		if start, err := calendar.Start(text, santiago); err == nil && (end.Before(start) || end.Sub(start) > 25*time.Hour) {
			t.Errorf("%q is from %v until %v", text, start, end)
		}
	})
}
