package board

import (
	"cmp"
	"math"
	"slices"

	"apnea/internal/ladder/rules"
	"apnea/internal/state"
)

// EnoughRuns is how many runs each of two climbers needs, on the cases that they
// share, before "not measurably worse" means more than "hardly measured".
const EnoughRuns = 30

// Answer is which climber to choose, and how sure that is. Climbers go by their labels.
type Answer struct {
	// Best solved the most cases. Recommended is the cheapest that is as good, and
	// Escalate is one that is stronger than that. Each may be "".
	Recommended string `json:"recommended,omitempty"`
	Best        string `json:"best,omitempty"`
	Escalate    string `json:"escalate,omitempty"`
	// Measure is what "cheapest" went by: cost, or else tokens or time.
	Measure string `json:"cheapest_by,omitempty"`
	// Unpriced lists climbers that are as good, but report no cost to compare.
	Unpriced []string `json:"unpriced,omitempty"`
	// Provisional says that some climber has runs still to make or to be rated.
	Provisional bool    `json:"provisional,omitempty"`
	Scores      []Score `json:"scores"`
	// Comparisons sets the recommended climber against each other one.
	Comparisons []Comparison `json:"comparisons,omitempty"`
	// cases counts the ladder's cases.
	cases int
}

// Score is one climber's results over all rungs. A case is solved if its rung is cleared.
type Score struct {
	Label    string     `json:"label"`
	Solved   int        `json:"solved"`
	Passes   int        `json:"passes"`
	Runs     int        `json:"runs"`
	PassRate float64    `json:"pass_rate"`
	Interval [2]float64 `json:"interval"`
	// PerSolved is all that the climber used, divided by the cases that it solved.
	PerSolved state.Usage `json:"per_solved,omitzero"`

	// cells has a cell for each case, and used is the sum of them.
	cells []Cell
	used  state.Usage
}

// Comparison is the recommended climber against another, on the cases that both ran.
type Comparison struct {
	Other string `json:"other"`
	Cases int    `json:"cases"`
	// Gap is how much higher the recommended climber's pass rate is.
	Gap    float64 `json:"gap"`
	Chance float64 `json:"p_value"`
	// Distinct says that the two can be told apart. If not, MoreRuns is how many more
	// runs of each case by each would do it, or 0 if no number within the limit would.
	Distinct bool `json:"distinct"`
	MoreRuns int  `json:"more_runs,omitempty"`
}

// Recommend chooses the cheapest climber that solved no fewer cases than the best, or
// that has enough runs and is not measurably worse.
func (b Board) Recommend() Answer {
	a := Answer{Scores: []Score{}}
	for _, row := range b.Climbers {
		score := b.scoreOf(row)
		a.cases = len(score.cells)
		a.Provisional = a.Provisional || !row.Status.IsOver() && row.Status != rules.Held
		if score.Runs > 0 {
			a.Scores = append(a.Scores, score)
		}
	}
	slices.SortStableFunc(a.Scores, func(x, y Score) int { return cmp.Or(y.Solved-x.Solved, cmp.Compare(y.PassRate, x.PassRate)) })
	if len(a.Scores) == 0 || a.Scores[0].Solved == 0 {
		return a
	}
	best := a.Scores[0]
	chosen := a.cheapest(slices.DeleteFunc(slices.Clone(a.Scores), func(s Score) bool { return !s.isAsGoodAs(best) }))
	if chosen.Solved == best.Solved && chosen.PassRate == best.PassRate {
		best = chosen
	} else {
		a.Escalate = best.Label
	}
	a.Best = best.Label
	a.Recommended = chosen.Label
	for _, other := range a.Scores {
		if other.Label != chosen.Label {
			a.Comparisons = append(a.Comparisons, chosen.compareWith(other))
		}
	}
	return a
}

func (b Board) scoreOf(row Row) Score {
	s := Score{Label: row.Label, used: row.Usage}
	seen := map[rules.Pin]bool{}
	for i, cell := range row.Rungs {
		if seen[b.Rungs[i].Pin] {
			continue
		}
		seen[b.Rungs[i].Pin] = true
		s.cells = append(s.cells, cell)
		s.Passes += cell.Passing
		s.Runs += cell.ratedRuns()
		if cell.Outcome == rules.Advance {
			s.Solved++
		}
	}
	s.PassRate = roundToScale(float64(s.Passes)/float64(max(s.Runs, 1)), 1e4)
	low, high := rules.Wilson(s.Passes, s.Runs)
	s.Interval = [2]float64{roundToScale(low, 1e3), roundToScale(high, 1e3)}
	if solved := int64(s.Solved); solved > 0 {
		s.PerSolved = state.Usage{Millis: row.Millis / solved, Tokens: row.Tokens / solved, Cost: roundToScale(row.Cost/float64(solved), 1e6)}
	}
	return s
}

func (s Score) pairedWith(other Score) (pairs rules.Comparison) {
	for i, cell := range s.cells {
		if theirs := other.cells[i]; cell.ratedRuns() > 0 && theirs.ratedRuns() > 0 {
			pairs = append(pairs, rules.Pair{
				Passes: float64(cell.Passing), Runs: float64(cell.ratedRuns()), OtherPasses: float64(theirs.Passing), OtherRuns: float64(theirs.ratedRuns()),
			})
		}
	}
	return pairs
}

// isAsGoodAs gives no benefit of the doubt to a climber that has not met every case
// that the best one solved.
func (s Score) isAsGoodAs(best Score) bool {
	if s.Solved >= best.Solved {
		return true
	}
	for i, cell := range best.cells {
		if cell.Outcome == rules.Advance && s.cells[i].ratedRuns() == 0 {
			return false
		}
	}
	pairs := s.pairedWith(best)
	var runs, bestRuns float64
	for _, pair := range pairs {
		runs += pair.Runs
		bestRuns += pair.OtherRuns
	}
	return s.Solved > 0 && min(runs, bestRuns) >= EnoughRuns && (pairs.Gap() >= 0 || pairs.Chance() >= rules.Significance)
}

// cheapest never takes a cost that was not reported for a cost of nothing.
func (a *Answer) cheapest(scores []Score) Score {
	spent := func(s Score) float64 { return s.used.Cost }
	a.Measure = "cost"
	switch priced := slices.DeleteFunc(slices.Clone(scores), func(s Score) bool { return s.used.Cost == 0 }); {
	case len(priced) > 0:
		for _, s := range scores {
			if s.used.Cost == 0 {
				a.Unpriced = append(a.Unpriced, s.Label)
			}
		}
		scores = priced
	case slices.ContainsFunc(scores, func(s Score) bool { return s.used.Tokens == 0 }):
		spent = func(s Score) float64 { return float64(s.used.Millis) }
		a.Measure = "time"
	default:
		spent = func(s Score) float64 { return float64(s.used.Tokens) }
		a.Measure = "tokens"
	}
	return slices.MinFunc(scores, func(x, y Score) int { return cmp.Compare(spent(x)/float64(x.Solved), spent(y)/float64(y.Solved)) })
}

func (s Score) compareWith(other Score) Comparison {
	pairs := s.pairedWith(other)
	c := Comparison{Other: other.Label, Cases: len(pairs), Gap: math.Round(pairs.Gap()*1e4) / 1e4, Chance: roundToScale(pairs.Chance(), 1e4)}
	c.Distinct = pairs.Chance() < rules.Significance
	if !c.Distinct {
		c.MoreRuns = pairs.RunsToTellApart()
	}
	return c
}
