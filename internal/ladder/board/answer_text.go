package board

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"apnea/internal/ladder/rules"
	"apnea/internal/text"
)

func (a Answer) scoreRows() [][]string {
	rows := [][]string{{"CLIMBER", "SOLVED", "PASS RATE", "COST/SOLVED", "TIME/SOLVED"}}
	for _, s := range a.Scores {
		rows = append(rows, []string{
			text.Line(s.Label, 80), fmt.Sprintf("%d of %d", s.Solved, a.cases), s.rateText(), cmp.Or(Cost(s.PerSolved), "-"), cmp.Or(Time(s.PerSolved), "-"),
		})
	}
	return rows
}

func (s Score) rateText() string {
	return fmt.Sprintf("%.0f%% (%d/%d, %.0f-%.0f%%)", 100*s.PassRate, s.Passes, s.Runs, 100*s.Interval[0], 100*s.Interval[1])
}

// mostComparisons is how many are put in words. The data has all.
const mostComparisons = 8

// Sentences puts the answer in words, the recommendation first.
func (a Answer) Sentences() []string {
	if a.Recommended == "" {
		return []string{"No recommendation: no climber has solved a case."}
	}
	sentences := []string{a.recommendation()}
	if a.Escalate != "" {
		sentences = append(sentences, a.Escalate+" did better, so it is the one to escalate to.")
	}
	if a.Unpriced != nil {
		sentences = append(sentences, "As good, but with no cost to compare: "+text.List(a.Unpriced)+".")
	}
	for _, c := range a.Comparisons[:min(len(a.Comparisons), mostComparisons)] {
		sentences = append(sentences, c.sentence())
	}
	return sentences
}

func (a Answer) recommendation() string {
	chosen := a.Scores[slices.IndexFunc(a.Scores, func(s Score) bool { return s.Label == a.Recommended })]
	heading := "Recommended"
	if a.Provisional {
		heading += " so far"
	}
	cheapest := map[string]string{"cost": "costs least", "tokens": "uses the fewest tokens", "time": "is the fastest"}[a.Measure]
	reason := "of those that solved the most, it " + cheapest
	switch {
	case chosen.Solved < a.Scores[0].Solved:
		reason = "of those that are not measurably worse than the best, it " + cheapest
	case len(a.Scores) == 1:
		reason = "no other climber has a rated run"
	case a.Scores[1].Solved < chosen.Solved:
		reason = "no other solved as many"
	}
	return fmt.Sprintf("%s: %s. It solved %d of %s, and %s.", heading, chosen.Label, chosen.Solved, text.Count(a.cases, "case"), reason)
}

func (c Comparison) sentence() string {
	if c.Cases == 0 {
		return fmt.Sprintf("Against %s: they have run no case in common.", c.Other)
	}
	gap := fmt.Sprintf("%.0f points ahead", math.Abs(100*c.Gap))
	if c.Gap < 0 {
		gap = fmt.Sprintf("%.0f points behind", math.Abs(100*c.Gap))
	} else if c.Gap == 0 {
		gap = "level"
	}
	start := fmt.Sprintf("Against %s: %s on the %s that both ran", c.Other, gap, text.Count(c.Cases, "case"))
	switch {
	case c.Distinct:
		return fmt.Sprintf("%s, which is more than chance (p <= %.2g).", start, max(c.Chance, 0.001))
	case c.MoreRuns > 0:
		return fmt.Sprintf("%s. They cannot be told apart yet (p = %.2f); at these rates, %s of each case by each would do it.", start, c.Chance, text.Count(c.MoreRuns, "more run"))
	}
	return fmt.Sprintf("%s. They cannot be told apart, and at these rates %d more runs of each case would not do it; add harder cases.", start, rules.MaxRuns)
}
