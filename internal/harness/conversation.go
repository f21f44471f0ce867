package harness

import (
	"math"
	"strconv"
	"strings"

	"apnea/internal/state"
)

// Efforts lists how hard a profile can ask its model to think, the least first.
func Efforts() []string { return []string{"low", "medium", "high", "xhigh", "max"} }

// IgnoresEffort reports whether the profile has an effort that cannot reach its agent.
func (p Profile) IgnoresEffort(interactive bool) bool {
	own := p.ownCommand(interactive)
	if len(own) > 0 {
		return p.Effort != "" && !strings.Contains(strings.Join(own, " "), "{effort}")
	}
	// opencode takes a variant only for a headless turn.
	return p.Effort != "" && (p.client(own).lacksEffort || interactive && p.Harness == "opencode")
}

// CanContinue reports whether the profile's headless agent can be told to continue a
// conversation. apnea adds nothing to a user's own command.
func (p Profile) CanContinue() bool { return len(p.OneShot) == 0 }

// costCap is the rest of the run's limit, rounded up so that a client which stops at
// it has used the limit up. It is "" if there is none.
func (r request) costCap() string {
	const stepsPerDollar = 1e4
	if r.CostLeft <= 0 {
		return ""
	}
	return strconv.FormatFloat(math.Ceil(r.CostLeft*stepsPerDollar)/stepsPerDollar, 'f', -1, 64)
}

// OnConversation has the reader call a function as soon as there is a conversation
// to continue, so that its id can outlast a kill.
func (r *Reader) OnConversation(hear func(id string)) { r.onConversation = hear }

// name takes the conversation's id from an event that may have it.
func (r *Reader) name(id string) {
	if r.conversation == "" {
		r.conversation = id
	}
}

// answered notes that the model has said something. Until then the conversation may
// not have been saved, and there is nothing in it to continue.
func (r *Reader) answered() {
	if r.report.Conversation != "" || r.conversation == "" {
		return
	}
	r.report.Conversation = r.conversation
	if r.onConversation != nil {
		r.onConversation(r.conversation)
	}
}

// UsageSince is what this attempt alone used, given the Totals of the last report in
// its conversation.
func (r Report) UsageSince(earlier state.Usage) state.Usage {
	used := r.Usage
	// Totals that have shrunk were counted from nothing again.
	if r.Totals.Tokens >= earlier.Tokens && r.Totals.Cached >= earlier.Cached && r.Totals.Cost >= earlier.Cost {
		used.Tokens -= earlier.Tokens
		used.Cached -= earlier.Cached
		used.Cost -= earlier.Cost
	}
	return used
}
