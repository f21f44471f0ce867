package rules

import "math"

// Pair is two climbers' rated runs of one case.
type Pair struct{ Passes, Runs, OtherPasses, OtherRuns float64 }

// Comparison is two climbers over the cases that both have run. Comparing case by
// case keeps a hard case that only one has met from counting against it.
type Comparison []Pair

// Significance is the chance below which a difference is taken as real.
const Significance = 0.05

// Gap is how much higher the first climber's pass rate is, in the mean over the cases.
func (c Comparison) Gap() (gap float64) {
	for _, pair := range c {
		gap += (pair.Passes/pair.Runs - pair.OtherPasses/pair.OtherRuns) / float64(len(c))
	}
	return gap
}

// Chance is the probability that two equal climbers would differ as much, by the
// Cochran-Mantel-Haenszel test with its correction for continuity.
func (c Comparison) Chance() float64 { return c.chanceWith(0) }

// chanceWith supposes further runs of each case by each climber, at the same rates.
func (c Comparison) chanceWith(moreRuns float64) float64 {
	var excess, variance float64
	for _, pair := range c {
		runs := pair.Runs + moreRuns
		otherRuns := pair.OtherRuns + moreRuns
		passes := pair.Passes / pair.Runs * runs
		allRuns := runs + otherRuns
		allPasses := passes + pair.OtherPasses/pair.OtherRuns*otherRuns
		excess += passes - runs*allPasses/allRuns
		variance += runs * otherRuns * allPasses * (allRuns - allPasses) / (allRuns * allRuns * (allRuns - 1))
	}
	if math.Abs(excess) <= 0.5 {
		return 1
	}
	return math.Erfc((math.Abs(excess) - 0.5) / math.Sqrt(2*variance))
}

// RunsToTellApart is how many more runs of each case each climber needs for the
// difference to count, if their rates stay as they are. It is 0 if no number up to
// MaxRuns would do.
func (c Comparison) RunsToTellApart() int {
	if c.chanceWith(MaxRuns) >= Significance {
		return 0
	}
	more := 1
	for c.chanceWith(float64(more)) >= Significance {
		more++
	}
	return more
}
