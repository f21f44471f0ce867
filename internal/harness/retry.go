package harness

import (
	"cmp"
	"strconv"
	"strings"
	"time"
)

const amount = `(\d+(?:\.\d+)?) ?(ms|milliseconds?|d|days?|h|hours?|hrs?|m|minutes?|mins?|s|seconds?|secs?)`

var (
	afterSpan   = pattern(`(?:again|retry|resets?|automatically)\s+(?:in|after)\s+(?:about\s+|~)?((?:` + amount + `(?:,? and |,? )?)+)\b`)
	spanPart    = pattern(amount)
	afterHeader = pattern(`retry[-_]after\W{1,4}(\d+)\b`)
	atEpoch     = pattern(`limit reached\|(\d{10})\b`)
	atStamp     = pattern(`(?:again|retry|resets?)\D{1,10}(\d{4}-\d\d-\d\dT[\d:.]+(?:Z|[+-]\d\d:\d\d))`)
	atClock     = pattern(`(?:again|resets?|automatically)\s+(?:at\s+|on\s+)?(?:([a-z]{3})[a-z]* (\d{1,2})(?:st|nd|rd|th)?,?(?: (\d{4}),?)?(?: at)? )?` +
		`(\d{1,2})(?::(\d\d))?\s?([ap]m)?(?:\s+\(([\w/+-]+)\))?`)
)

// retryTime finds when a limit ends, or returns the zero time.
func retryTime(message string, now time.Time) time.Time {
	if m := afterSpan().FindStringSubmatch(message); m != nil {
		return now.Add(span(m[1]))
	}
	if m := afterHeader().FindStringSubmatch(message); m != nil {
		return now.Add(span(m[1] + "s"))
	}
	if m := atEpoch().FindStringSubmatch(message); m != nil {
		return time.Unix(int64(number(m[1])), 0)
	}
	if m := atStamp().FindStringSubmatch(message); m != nil {
		at, _ := time.Parse(time.RFC3339, m[1]) // The zero time says "unknown".
		return at
	}
	if m := atClock().FindStringSubmatch(message); m != nil && m[5]+m[6] != "" {
		return clock(m, now)
	}
	return time.Time{}
}

func span(words string) time.Duration {
	const day = 24 * 3600
	var seconds float64
	for _, m := range spanPart().FindAllStringSubmatch(strings.ToLower(words), -1) {
		n, _ := strconv.ParseFloat(m[1], 64) // The pattern admits only numbers.
		if m[2] == "ms" || strings.HasPrefix(m[2], "milli") {
			n /= 60_000
		}
		seconds += n * map[byte]float64{'d': day, 'h': 3600, 'm': 60, 's': 1}[m[2][0]]
	}
	return time.Duration(min(seconds, 366*day) * float64(time.Second)).Round(time.Millisecond)
}

// clock takes atClock's groups to the next such moment.
func clock(m []string, now time.Time) time.Time {
	if zone, err := time.LoadLocation(m[7]); m[7] != "" && err == nil {
		now = now.In(zone)
	}
	hour := number(m[4])
	if m[6] != "" {
		hour %= 12
	}
	if strings.EqualFold(m[6], "pm") {
		hour += 12
	}
	year, month, day := now.Date()
	years, days := 0, 1
	if named, err := time.Parse("Jan", m[1]); err == nil {
		year, month, day, years, days = cmp.Or(number(m[3]), year), named.Month(), number(m[2]), 1, 0
	}
	at := time.Date(year, month, day, hour, number(m[5]), 0, 0, now.Location())
	// Clients round down and retry for minutes, so a time just past is not
	// tomorrow's.
	if now.Sub(at) > time.Hour && m[3] == "" {
		return at.AddDate(years, 0, days)
	}
	return at
}

// number reads digits; none are zero.
func number(digits string) int {
	n, _ := strconv.Atoi(digits)
	return n
}
