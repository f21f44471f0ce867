package state

// RedeliveryDecision says whether a turn may go out again. It may only if that
// repeats no finished turn, and puts no second agent to work.
type RedeliveryDecision int

// The decisions. The first two let it go out.
const (
	Redeliver RedeliveryDecision = iota
	// EndThenRedeliver first records how the earlier attempt ended.
	EndThenRedeliver
	// AlreadyComplete has an artifact that only awaits acceptance.
	AlreadyComplete
	// DeliveryUnknown and AgentUnknown lack a proof that a person can stand in for.
	DeliveryUnknown
	AgentUnknown
	AgentStillThere
)

// Vouching is how a person stands behind a command.
type Vouching struct {
	// Present says that a person is at the terminal, and Stated that the command
	// says in so many words that a person decided.
	Present, Stated bool
}

// Human reports whether the command counts as a person's.
func (v Vouching) Human() bool { return v.Present || v.Stated }

// DecideRedelivery is the policy for delivering a turn again.
func (t *Turn) DecideRedelivery(o Observation, person Vouching) RedeliveryDecision {
	switch {
	case o.Artifact == ArtifactDone && !t.Ended.refusesArtifact():
		return AlreadyComplete
	case t.Delivery == ByHand:
		return Redeliver
	case t.Delivery == "" && !person.Human():
		return DeliveryUnknown
	case o.Agent == AgentUnreachable && !person.Stated:
		return AgentUnknown
	case o.Agent == AgentUnreachable, o.Agent == AgentUnseen:
		return Redeliver
	case o.Agent == AgentOver && t.Ended == nil:
		return EndThenRedeliver
	case o.Agent == AgentOver, o.Agent == AgentIdle && (t.Ended != nil || o.Artifact == ArtifactBlocked):
		return Redeliver
	}
	return AgentStillThere
}
