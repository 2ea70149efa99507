// Package calendar reads dates as people write them, in the shop's time zone.
package calendar

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
	_ "time/tzdata" // The binary must know the zones on an image that has none.
)

var (
	dayLayouts = []string{
		"2006-1-2", "2006/1/2", "2006.1.2", "20060102", "2 Jan 2006", "2 January 2006", "2-Jan-2006", "2-Jan-06",
		"Jan 2 2006", "January 2 2006", "Monday January 2 2006", "Monday 2 January 2006", "Mon Jan 2 2006", "Mon 2 Jan 2006",
	}
	clockLayouts  = []string{"T15:04:05", " 15:04:05", "T15:04", " 15:04", " 3:04 PM", " 3:04:05 PM", " 3:04PM", " 3 PM", " 3PM"}
	offsetLayouts = []string{"Z07:00", " Z07:00", "Z0700", " Z0700", "Z07", " Z07", " UTC", " GMT"}

	// ornament is what adds nothing to a date: "December 31st, 2030" is "DECEMBER 31 2030".
	ornament  = regexp.MustCompile(`(\d)(?:ST|ND|RD|TH)\b,?|,( )`)
	yearLast  = regexp.MustCompile(`^(\d{1,2})[/.-](\d{1,2})[/.-](\d{4})\b(.*)$`)
	shortYear = regexp.MustCompile(`^\d{1,2}[/.-]\d{1,2}[/.-]\d{1,2}\b`)
	// lastCentury is what time.Parse would put before 2000. A spreadsheet saves 2099 like this too.
	lastCentury = regexp.MustCompile(`^\d{1,2}-[A-Z]{3}-(?:69|[7-9]\d)\b`)
	serialDate  = regexp.MustCompile(`^\d{5}([.,]\d+)?$`)
)

// Start reads a moment. A date without a time means the start of that day.
func Start(text string, zone *time.Location) (time.Time, error) { return read(text, zone, 0) }

// End reads a moment. A date without a time lasts through that day, so it means the next day's start.
func End(text string, zone *time.Location) (time.Time, error) { return read(text, zone, 1) }

// precision is how much of a moment its text gives.
type precision int

const (
	dayOnly precision = iota
	wallClock
	withOffset
)

func read(text string, zone *time.Location, daysLater int) (time.Time, error) {
	moment, given, err := parse(text)
	switch {
	case err != nil:
	case given == dayOnly:
		moment = dayStart(moment.AddDate(0, 0, daysLater), zone)
	case given == wallClock:
		moment, err = onlyMoment(moment, zone)
	}
	if moment = moment.UTC().Truncate(time.Microsecond); err == nil && (moment.Year() < 1970 || moment.Year() > 9999) {
		err = errors.New("is not between 1970 and 9999: for no limit, leave it out")
	}
	if err != nil {
		return time.Time{}, fmt.Errorf("%.60q %w", text, err)
	}
	return moment, nil
}

// parse reads a text without an offset as if it were in UTC.
func parse(text string) (time.Time, precision, error) {
	plain, err := yearFirst(ornament.ReplaceAllString(strings.ToUpper(strings.Join(strings.Fields(text), " ")), "$1$2"))
	if err != nil {
		return time.Time{}, 0, err
	}
	for _, day := range dayLayouts {
		if moment, err := time.Parse(day, plain); err == nil {
			return moment, dayOnly, nil
		}
	}
	for _, day := range dayLayouts {
		for _, clock := range clockLayouts {
			if moment, err := time.Parse(day+clock, plain); err == nil {
				return moment, wallClock, nil
			}
			for _, offset := range offsetLayouts {
				if moment, err := time.Parse(day+clock+offset, plain); err == nil {
					return moment, withOffset, nil
				}
			}
		}
	}
	return time.Time{}, 0, errors.New("is not a date: write it like 2030-12-31 or 2030-12-31T18:00:00Z")
}

// yearFirst rewrites 31/12/2030 and 12/31/2030, and refuses a date that could be more than one.
func yearFirst(text string) (string, error) {
	parts := yearLast.FindStringSubmatch(text)
	switch {
	case shortYear.MatchString(text):
		return "", errors.New("does not show which part is the year: write it like 2030-12-31")
	case lastCentury.MatchString(text):
		return "", errors.New("does not show the century: write it like 2099-12-31")
	case serialDate.MatchString(text):
		return "", errors.New("looks like a spreadsheet's number for a day: format the column as dates, like 2030-12-31")
	case parts == nil:
		return text, nil
	}
	day, _ := strconv.Atoi(parts[1])
	month, _ := strconv.Atoi(parts[2])
	year, rest := parts[3], parts[4]
	if month > 12 {
		day, month = month, day
	} else if day <= 12 && day != month {
		return "", fmt.Errorf("could be day first or month first: write %s-%02d-%02d or %s-%02d-%02d", year, month, day, year, day, month)
	}
	return fmt.Sprintf("%s-%d-%d%s", year, month, day, rest), nil
}

// momentsAt lists when the zone's clocks show this time, earliest first: twice in the hour that
// they repeat, and never in the hour that they skip.
func momentsAt(wall time.Time, zone *time.Location) (moments []time.Time) {
	for _, days := range []int{-1, 1} {
		_, offset := wall.AddDate(0, 0, days).In(zone).Zone()
		moment := wall.Add(-time.Duration(offset) * time.Second)
		if _, inForce := moment.In(zone).Zone(); inForce == offset && (moments == nil || !moments[0].Equal(moment)) {
			moments = append(moments, moment)
		}
	}
	return moments
}

func onlyMoment(wall time.Time, zone *time.Location) (time.Time, error) {
	moments := momentsAt(wall, zone)
	if len(moments) != 1 {
		return wall, fmt.Errorf("is skipped or repeated when the clocks change in %s: add its offset, as in 2030-12-31T18:00:00-05:00", zone)
	}
	return moments[0], nil
}

// dayStart allows for the zones that skip midnight, where the day starts as the clocks change.
func dayStart(midnight time.Time, zone *time.Location) time.Time {
	if moments := momentsAt(midnight, zone); moments != nil {
		return moments[0]
	}
	_, change := midnight.AddDate(0, 0, -1).In(zone).ZoneBounds()
	return change
}
