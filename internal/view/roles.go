package view

import (
	"time"

	"apnea/internal/state"
	"apnea/internal/text"
)

// roleRow is one role's usage in the report.
type roleRow struct {
	Role                       state.Role
	Calls                      int
	Time, Tokens, Cached, Cost string
}

func (s Story) roleRows() []roleRow {
	const unreported = "–"
	var rows []roleRow
	for _, used := range state.UsageByRole(s.Events) {
		row := roleRow{
			Role: used.Role, Calls: used.Calls, Time: text.Span(time.Duration(used.Millis) * time.Millisecond),
			Tokens: unreported, Cached: unreported, Cost: unreported,
		}
		if used.Tokens > 0 {
			row.Tokens = text.Thousands(used.Tokens)
			row.Cached = text.Thousands(used.Cached)
		}
		if used.Cost > 0 {
			row.Cost = text.Dollars(used.Cost)
		}
		rows = append(rows, row)
	}
	return rows
}
