package state

import "fmt"

// Conversation is a headless agent's session with its client, which a later attempt
// can continue.
type Conversation struct {
	// Topic is the work that it covers, and Agent the profile that holds it.
	Topic string `json:"topic"`
	Agent string `json:"agent"`
	// ID is the client's name for it. It is "" until the model has answered.
	ID string `json:"id,omitempty"`
	// Given has a digest of each document that the agent has been given or has written.
	Given []string `json:"given,omitempty"`
	// Totals are the figures that the client last reported for all of it together.
	Totals Usage `json:"totals,omitzero"`
}

// topic names the work that one conversation may cover: an author's document or
// phase with its reworks, or a single review.
func (r *Run) topic(a Admission) string {
	if a.Kind.IsReview() {
		return fmt.Sprintf("%s/%d/%d", a.Kind, r.Phase.Number, a.Round)
	}
	return fmt.Sprintf("%s/%d", a.Kind, r.Phase.Number)
}

// PaneTopic differs between two turns that may not share a pane. The planner keeps
// its own, since what it has read serves its next document too.
func (r *Run) PaneTopic(a Admission) string {
	if a.Kind.Role() == Planner {
		return ""
	}
	return ":" + r.topic(a)
}

// ConversationFor returns the conversation that an agent continues in a turn, or else
// a new one, which has no ID.
func (r *Run) ConversationFor(a Admission, agent string) Conversation {
	earlier := r.Conversations[a.Kind.Role()]
	if earlier.Topic == r.topic(a) && earlier.Agent == agent && (a.Again || !a.Kind.IsReview()) {
		return earlier
	}
	return Conversation{Topic: r.topic(a), Agent: agent}
}

// KeepConversation notes what became of the attempt's conversation. It comes before
// the attempt's acceptance or ending, and is saved with that.
func (r *Run) KeepConversation(id string, totals Usage, written ...string) {
	kept := r.Turn.Conversation
	if id == "" || kept.Topic == "" {
		return
	}
	kept.ID = id
	kept.Given = union(kept.Given, written)
	if totals != (Usage{}) {
		kept.Totals = totals
	}
	setKey(&r.Conversations, r.Turn.Role, kept)
}

// dropSpoiltConversation has the next attempt start fresh, if the ending may lie with
// the conversation.
func (r *Run) dropSpoiltConversation(why Why) {
	if why == Forgotten || why == Tainted || r.Turn.Setbacks.Failures > mostFailures {
		delete(r.Conversations, r.Turn.Role)
	}
}

// roundsBeforeEscalation is how many rounds of a phase one profile may fail.
const roundsBeforeEscalation = 2

// Escalations is how many profiles have failed the phase by the time of a turn. Only
// the coder's is replaced.
func (r *Run) Escalations(a Admission) int {
	if a.Kind != KindCode {
		return 0
	}
	return r.failedRounds() / roundsBeforeEscalation
}

// failedRounds counts the rounds whose code was sent back, the one just past too. A
// refused subject is no fault of the code's.
func (r *Run) failedRounds() int {
	if _, forSubject := r.SentBack(); r.Rework == KindCode && !forSubject {
		return r.Phase.FailedRounds + 1
	}
	return r.Phase.FailedRounds
}

// CostLeft is how many dollars the run may still spend, or 0 if it has no limit.
func (r *Run) CostLeft(p Policy) float64 {
	return max(0, r.Options.Over(p.Defaults).MaxCost-r.Spent.Cost)
}
