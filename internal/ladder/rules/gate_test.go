package rules_test

import (
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"apnea/internal/ladder/rules"
	"apnea/internal/testenv"
)

// runsOf reads words such as "2S x?": a number repeats, x is unloaded, and the
// last letter is a rating's first, or ? for none.
func runsOf(words string) (runs []*rules.Run) {
	for word := range strings.FieldsSeq(strings.TrimPrefix(words, "-")) {
		letters := strings.TrimLeft(word, "0123456789")
		times, _ := strconv.Atoi(strings.TrimSuffix(word, letters))
		for range max(times, 1) {
			run := &rules.Run{Loaded: letters[0] != 'x'}
			for _, rating := range rules.Ratings() {
				if strings.EqualFold(string(rating[:1]), letters[len(letters)-1:]) {
					run.Human = rating
				}
			}
			runs = append(runs, run)
		}
	}
	return runs
}

func number(t *testing.T, word string) float64 {
	if top, bottom, found := strings.Cut(word, "/"); found {
		return number(t, top) / number(t, bottom)
	}
	n, err := strconv.ParseFloat(word, 64)
	require.NoError(t, err)
	return n
}

func TestGateTable(t *testing.T) {
	t.Parallel()
	data, err := os.ReadFile(testenv.Project("testdata", "ladder", "gate-cases.tsv"))
	require.NoError(t, err)
	rows := strings.Split(strings.TrimSpace(string(data)), "\n")[1:]
	require.Len(t, rows, 63)
	for _, row := range rows {
		c := strings.Split(row, "\t")
		gate := rules.Gate{Floor: rules.Rating(c[2]), EarlyStop: c[4] == "on", UnloadedCountsAsBroken: c[5] == "on"}
		kind, value, _ := strings.Cut(c[3], " ")
		gate.Threshold = rules.Fraction(number(t, value))
		if kind == "count" {
			gate.Threshold = rules.Count(int(number(t, value)))
		}
		outcome, tally := gate.Decide(runsOf(c[0]), int(number(t, c[1])))
		got := []string{strconv.Itoa(tally.Passing), strconv.Itoa(tally.Pending), strconv.Itoa(tally.Required), string(outcome)}
		assert.Equal(t, c[6:], got, row)
	}
}

func TestWhatIsStillToComeReversesNoDecision(t *testing.T) {
	t.Parallel()
	rating := rapid.SampledFrom(rules.Ratings())
	run := rapid.Custom(func(t *rapid.T) *rules.Run {
		return &rules.Run{Loaded: rapid.IntRange(0, 4).Draw(t, "loaded") > 0, Human: rapid.OneOf(rating, rapid.Just(rules.Rating(""))).Draw(t, "rating")}
	})
	rapid.Check(t, func(t *rapid.T) {
		for range 50 {
			gate := rules.Gate{
				Floor: rating.Draw(t, "floor"), EarlyStop: rapid.Bool().Draw(t, "early"), UnloadedCountsAsBroken: rapid.Bool().Draw(t, "unloaded"),
				Threshold: rapid.OneOf(rapid.Map(rapid.IntRange(0, 9), rules.Count), rapid.Map(rapid.Float64Range(-0.1, 1.1), rules.Fraction)).Draw(t, "threshold"),
			}
			target := rapid.IntRange(0, 8).Draw(t, "target")
			runs := rapid.SliceOfN(run, 0, 10).Draw(t, "runs")
			for before := rules.Undecided; ; {
				now, _ := gate.Decide(runs, target)
				require.Contains(t, []rules.Outcome{rules.Undecided, now}, before)
				before = now
				unrated := slices.IndexFunc(runs, func(r *rules.Run) bool { return r.Human == "" })
				if len(runs) < target && (unrated < 0 || rapid.Bool().Draw(t, "run first")) {
					runs = append(runs, run.Draw(t, "run"))
				} else if unrated >= 0 {
					runs[unrated].Human = rating.Draw(t, "later rating")
				} else {
					require.NotEqual(t, rules.Undecided, now, "all runs are in and rated")
					break
				}
			}
		}
	})
}

func TestWilson(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		passes, trials int
		low, high      float64
	}{{3, 3, 0.4385, 1}, {0, 3, 0, 0.5615}, {5, 10, 0.2366, 0.7634}, {0, 0, 0, 1}} {
		low, high := rules.Wilson(c.passes, c.trials)
		assert.InDeltaSlice(t, []float64{c.low, c.high}, []float64{low, high}, 1e-4)
	}
}
