package state

import (
	"maps"
	"slices"
)

// Gate is the key under which a kind's rounds are counted in this phase.
func (r *Run) Gate(k Kind) string { return gateOf(k, r.Phase.Number) }

func gateOf(k Kind, phase int) string {
	switch k {
	case KindPlan, KindPlanReview:
		return PlanGate
	case KindPR:
		return ""
	default:
		return phaseName(phase) + "/code_review"
	}
}

// Gates lists the gates that rounds can be granted to.
func (r *Run) Gates() []string {
	return union(slices.Collect(maps.Keys(r.Rounds)), []string{PlanGate, r.Gate(KindCode)})
}

// Round is a kind's current round.
func (r *Run) Round(k Kind) int { return max(1, r.Rounds[r.Gate(k)]) }

// PhaseRounds is how many rounds a phase has had, at least one.
func (r *Run) PhaseRounds(phase int) int { return max(1, r.Rounds[gateOf(KindCode, phase)]) }

// LastRound is the last round of a kind's gate that may be dispatched.
func (r *Run) LastRound(k Kind, roundCap int) int { return r.Granted[r.Gate(k)] + roundCap }

// CurrentKind is the kind whose rounds the present step belongs to.
func (r *Run) CurrentKind() Kind {
	switch r.Step {
	case Committing:
		return KindCodeReview
	case Done:
		return KindPR
	default:
		return r.Step.Kind()
	}
}

// overCap holds back only a dispatch that opens a round, so a round that has
// begun can always be finished.
func (r *Run) overCap(k Kind, roundCap int) bool {
	if r.Rework != "" {
		return r.Round(k) >= r.LastRound(k, roundCap)
	}
	return k == KindCodeReview && r.Phase.Reopened && r.Round(k) > r.LastRound(k, roundCap)
}

// restartCap makes the cap count from the present round.
func (r *Run) restartCap(k Kind) { setKey(&r.Granted, r.Gate(k), r.Round(k)) }
