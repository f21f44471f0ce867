package narrate

import (
	"fmt"

	"apnea/internal/state"
	"apnea/internal/text"
)

// RoleUsage tells what a role consumed, as in "coder: 2 calls, 3m, 90k tokens (71k cached), ~$0.40".
func RoleUsage(used state.RoleUsage) string {
	var cached, cost string
	if used.Tokens > 0 {
		cached = " (" + text.Thousands(used.Cached) + " cached)"
	}
	if used.Cost > 0 {
		cost = text.Dollars(used.Cost)
	}
	work := Spent(state.Usage{Millis: used.Millis, Tokens: used.Tokens}) + cached
	return fmt.Sprintf("%s: %s", used.Role, text.Join(", ", text.Count(used.Calls, "call"), work, cost))
}
