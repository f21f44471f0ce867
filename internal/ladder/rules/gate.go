package rules

import (
	"fmt"
	"math"
)

// Gate is the bar that a ladder sets at each of its rungs.
type Gate struct {
	Floor                  Rating    `json:"floor"`
	Threshold              Threshold `json:"threshold"`
	EarlyStop              bool      `json:"earlyStop"`
	UnloadedCountsAsBroken bool      `json:"unloadedCountsAsBroken"`
}

// Threshold is how many runs must meet the floor. Exactly one of Runs and
// Fraction is set, as Kind says.
type Threshold struct {
	Kind     string   `json:"kind"`
	Runs     *int     `json:"runs,omitempty"`
	Fraction *float64 `json:"fraction,omitempty"`
}

// Count is a threshold of so many runs.
func Count(runs int) Threshold { return Threshold{Kind: "count", Runs: &runs} }

// Fraction is a threshold of a share of the runs.
func Fraction(share float64) Threshold { return Threshold{Kind: "fraction", Fraction: &share} }

func (t Threshold) requiredRuns(runs int) float64 {
	if t.Runs != nil {
		return float64(*t.Runs)
	}
	return clampShare(*t.Fraction) * float64(runs)
}

func clampShare(share float64) float64 {
	if math.IsNaN(share) || math.IsInf(share, 0) {
		return 0
	}
	return min(max(share, 0), 1)
}

// Outcome is a gate's answer for one cell.
type Outcome string

// The outcomes.
const (
	Undecided Outcome = "undecided"
	Advance   Outcome = "advance"
	Wall      Outcome = "wall"
)

// Tally is a cell's runs as a gate counts them.
type Tally struct {
	Target    int `json:"target"`
	Completed int `json:"completed"`
	Passing   int `json:"passing"`
	Unjudged  int `json:"unjudged"`
	Pending   int `json:"pending"`
	Required  int `json:"required"`
}

// roundingSlack keeps 0.28 of 25 runs at 7. In floating point the product is a
// little more, which would round up to 8.
const roundingSlack = 1e-9

// Judge returns the rating that the gate goes by, or "" if a person must give one.
func (g Gate) Judge(r *Run) Rating {
	if !r.Loaded && g.UnloadedCountsAsBroken {
		return Broken
	}
	return r.Rating()
}

// Decide applies the gate to a cell's completed runs.
func (g Gate) Decide(runs []*Run, target int) (Outcome, Tally) {
	t := Tally{Target: target, Completed: len(runs), Pending: max(0, target-len(runs))}
	for _, run := range runs {
		if rating := g.Judge(run); rating == "" {
			t.Unjudged++
		} else if rating.Meets(g.Floor) {
			t.Passing++
		}
	}
	t.Required = int(math.Ceil(g.Threshold.requiredRuns(max(t.Completed, target)) - roundingSlack))
	switch {
	case !g.EarlyStop && t.Pending > 0:
		return Undecided, t
	case t.Passing >= t.Required:
		return Advance, t
	case t.Passing+t.Unjudged+t.Pending >= t.Required:
		return Undecided, t
	}
	return Wall, t
}

// Describe puts the gate in words, for a rung of target runs.
func (g Gate) Describe(target int) string {
	_, t := g.Decide(nil, target)
	words := fmt.Sprintf("%d of %d runs %s or better", t.Required, target, g.Floor)
	if g.EarlyStop {
		words += ", decided early"
	}
	return words
}

// Wilson returns the 95% score interval for a success rate. With no trials it
// is the whole range.
func Wilson(passes, trials int) (low, high float64) {
	if trials == 0 {
		return 0, 1
	}
	const z = 1.959964
	n := float64(trials)
	p := float64(passes) / float64(trials)
	centre := p + z*z/(2*n)
	spread := z * math.Sqrt(p*(1-p)/n+z*z/(4*n*n))
	return clampShare((centre - spread) / (1 + z*z/n)), clampShare((centre + spread) / (1 + z*z/n))
}
