package board

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"apnea/internal/ladder/rules"
)

// climber makes a row from its passes on each rung, where "-" is a rung not run.
func climber(label string, costOfRun float64, runs int, passes string) Row {
	row := Row{Label: label, Status: rules.Finished}
	for word := range strings.FieldsSeq(passes) {
		var cell Cell
		if _, err := fmt.Sscan(word, &cell.Passing); err == nil {
			cell.Completed = runs
			row.Cost += costOfRun * float64(runs)
			row.Millis += 1000
		}
		if 2*cell.Passing > runs {
			cell.Outcome = rules.Advance
		}
		row.Rungs = append(row.Rungs, cell)
	}
	return row
}

func answerFor(rows ...Row) Answer {
	b := Board{Climbers: rows}
	for i := range rows[0].Rungs {
		b.Rungs = append(b.Rungs, rules.Rung{Pin: rules.Pin{Slug: fmt.Sprint(i)}})
	}
	return b.Recommend()
}

func TestWhoIsRecommended(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		dear, cheap Row
		want        string
	}{
		"as good":               {climber("dear", 1, 3, "3 3"), climber("cheap", 0.1, 3, "3 3"), "cheap "},
		"as many, less surely":  {climber("dear", 1, 3, "3 3"), climber("cheap", 0.1, 3, "2 3"), "cheap dear"},
		"fewer, on few runs":    {climber("dear", 1, 3, "3 2"), climber("cheap", 0.1, 3, "3 1"), "dear "},
		"fewer, but not by far": {climber("dear", 1, 10, "9 9 6"), climber("cheap", 0.1, 10, "9 9 5"), "cheap dear"},
		"measurably worse":      {climber("dear", 1, 10, "9 9 9"), climber("cheap", 0.1, 10, "9 9 0"), "dear "},
		"never tried the last":  {climber("dear", 1, 20, "20 11 20"), climber("cheap", 0.1, 20, "20 10 -"), "dear "},
		"reports no cost":       {climber("dear", 1, 3, "3 3"), climber("cheap", 0, 3, "3 3"), "dear "},
		"nobody solves":         {climber("dear", 1, 3, "1 -"), climber("cheap", 0.1, 3, "0 -"), " "},
	} {
		answer := answerFor(c.dear, c.cheap)
		assert.Equal(t, c.want, answer.Recommended+" "+answer.Escalate, name)
	}
}

func TestTheAnswerSaysHowSureItIs(t *testing.T) {
	t.Parallel()
	answer := answerFor(climber("a", 0.5, 3, "3 3"), climber("b", 1, 3, "3 3"), climber("c", 1, 3, "3 0"), climber("d", 1, 3, "0 0"))
	assert.Equal(t, []string{
		"Recommended: a. It solved 2 of 2 cases, and of those that solved the most, it costs least.",
		"Against b: level on the 2 cases that both ran. They cannot be told apart, and at these rates 100 more runs of each case would not do it; add harder cases.",
		"Against c: 50 points ahead on the 2 cases that both ran. They cannot be told apart yet (p = 0.14); at these rates, 1 more run of each case by each would do it.",
		"Against d: 100 points ahead on the 2 cases that both ran, which is more than chance (p <= 0.0084).",
	}, answer.Sentences())
	assert.InDelta(t, 1.5, answer.Scores[0].PerSolved.Cost, 1e-9)
	assert.True(t, answerFor(climber("a", 1, 4, "4 4"), climber("c", 1, 4, "4 0")).Comparisons[0].Distinct, "that one more run does it")
}

func TestEqualClimbersAreSeldomToldApart(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(1, 2))
	const ladders = 2000
	mistakes := 0
	for range ladders {
		pairs := make(rules.Comparison, 10)
		for i := range pairs {
			rate := random.Float64()
			passes := func() (count float64) {
				for range 3 {
					if random.Float64() < rate {
						count++
					}
				}
				return count
			}
			pairs[i] = rules.Pair{Passes: passes(), Runs: 3, OtherPasses: passes(), OtherRuns: 3}
		}
		if pairs.Chance() < rules.Significance {
			mistakes++
		}
	}
	assert.Positive(t, mistakes)
	assert.Less(t, float64(mistakes)/ladders, rules.Significance)
}
