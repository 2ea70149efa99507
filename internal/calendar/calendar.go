// Package calendar reads dates as people write them, in the shop's time zone.
package calendar

import (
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
		"Jan 2, 2006", "January 2, 2006", "Jan 2 2006", "January 2 2006", "Monday, January 2, 2006", "Monday, 2 January 2006",
	}
	timeLayouts = []string{
		"T15:04:05Z07:00", " 15:04:05Z07:00", "T15:04:05Z0700", " 15:04:05 Z0700", "T15:04Z07:00",
		"T15:04:05", " 15:04:05", "T15:04", " 15:04", " 3:04 PM", " 3:04:05 PM",
	}
	yearLast = regexp.MustCompile(`^(\d{1,2})([/.-])(\d{1,2})[/.-](\d{4})\b(.*)$`)
)

// Start reads a moment. A date without a time means the start of that day.
func Start(text string, zone *time.Location) (time.Time, error) {
	moment, _, err := parse(text, zone)
	return moment.UTC(), err
}

// End reads a moment. A date without a time lasts through that day, so it means the next day's start.
func End(text string, zone *time.Location) (time.Time, error) {
	moment, wholeDay, err := parse(text, zone)
	if wholeDay {
		moment = moment.AddDate(0, 0, 1)
	}
	return moment.UTC(), err
}

func parse(text string, zone *time.Location) (moment time.Time, wholeDay bool, err error) {
	plain, err := yearFirst(strings.Join(strings.Fields(text), " "))
	if err != nil {
		return moment, false, err
	}
	for _, day := range dayLayouts {
		if moment, err := time.ParseInLocation(day, plain, zone); err == nil && plausible(moment) {
			return moment, true, nil
		}
		for _, clock := range timeLayouts {
			if moment, err := time.ParseInLocation(day+clock, plain, zone); err == nil && plausible(moment) {
				return moment.Truncate(time.Microsecond), false, nil
			}
		}
	}
	return moment, false, fmt.Errorf("%q is not a date: write it like 2030-12-31 or 2030-12-31T18:00:00Z", text)
}

func plausible(moment time.Time) bool { return moment.Year() >= 1970 && moment.Year() < 9999 }

// yearFirst rewrites 31/12/2030 and 12/31/2030, and refuses a date that could be either.
func yearFirst(text string) (string, error) {
	parts := yearLast.FindStringSubmatch(text)
	if parts == nil {
		return text, nil
	}
	day, _ := strconv.Atoi(parts[1])
	month, _ := strconv.Atoi(parts[3])
	if month > 12 {
		day, month = month, day
	} else if day <= 12 && day != month {
		return "", fmt.Errorf("%q could be day first or month first: write %s-%02d-%02d or %s-%02d-%02d", text, parts[4], month, day, parts[4], day, month)
	}
	return fmt.Sprintf("%s-%d-%d%s", parts[4], month, day, parts[5]), nil
}
