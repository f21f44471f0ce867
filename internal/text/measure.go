package text

import (
	"fmt"
	"strings"
	"time"
)

// Span writes a duration with its two largest units.
func Span(d time.Duration) string {
	d = max(d, 0)
	switch s := int(d.Seconds()); {
	case d < time.Second:
		return fmt.Sprintf("%dms", d.Milliseconds())
	case d < time.Minute:
		return fmt.Sprintf("%ds", s)
	case d < time.Hour:
		return fmt.Sprintf("%dm%02ds", s/60, s%60)
	default:
		return fmt.Sprintf("%dh%02dm", s/3600, s/60%60)
	}
}

// Thousands writes a count with three or four digits at most.
func Thousands(n int64) string {
	switch {
	case n < 1000:
		return fmt.Sprint(n)
	case n < 999_950:
		return fmt.Sprintf("%.1fk", float64(n)/1e3)
	default:
		return fmt.Sprintf("%.1fM", float64(n)/1e6)
	}
}

// Dollars writes a cost with a tilde, because every cost is a client's estimate.
func Dollars(cost float64) string {
	if cost < 0.005 {
		return "<$0.01"
	}
	return fmt.Sprintf("~$%.2f", cost)
}

// Join joins the parts that are not empty.
func Join(separator string, parts ...string) string {
	var kept []string
	for _, part := range parts {
		if part != "" {
			kept = append(kept, part)
		}
	}
	return strings.Join(kept, separator)
}

// Spaced turns a snake_case name into words.
func Spaced[S ~string](s S) string { return strings.ReplaceAll(string(s), "_", " ") }
