package rules_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"apnea/internal/ladder/rules"
)

// field is a ladder with rungs a, b and c, and climbers 0, 1, 2 and so on.
type field struct {
	*rules.Ladder
	progress rules.Progress
	evidence rules.Evidence
}

func newField(climbers, target int) *field {
	f := &field{Ladder: rules.New("id", "name"), evidence: rules.Evidence{Runs: map[rules.Cell][]*rules.Run{}, InFlight: map[rules.Cell]int{}}}
	f.RunsPerCell = target
	for _, slug := range []string{"a", "b", "c"} {
		f.Rungs = append(f.Rungs, rules.Rung{ID: slug, Pin: rules.Pin{Slug: slug, Version: "v1"}})
	}
	for i := range climbers {
		f.Combos = append(f.Combos, rules.Climber{Model: fmt.Sprint(i)})
	}
	return f
}

func (f *field) cell(climber, rung int) rules.Cell {
	return rules.Cell{Pin: f.Rungs[rung].Pin, Climber: f.Combos[climber]}
}

func (f *field) ran(climber, rung int, runs string) {
	f.evidence.Runs[f.cell(climber, rung)] = runsOf(runs)
}

func (f *field) climb() []rules.Standing {
	standings, _ := f.Climb(f.Combos, &f.progress, f.evidence)
	return standings
}

func (f *field) place() string { s := f.climb()[0]; return fmt.Sprint(s.Status, " ", s.Cleared) }

// topUp queues the launches, and writes each as climber, rung and runs.
func (f *field) topUp(buffer int) string {
	var words []string
	for _, l := range rules.TopUp(f.climb(), f.Axis, buffer) {
		f.evidence.InFlight[l.Cell] += l.Runs
		words = append(words, fmt.Sprint(l.Model, l.Slug, l.Runs))
	}
	return strings.Join(words, " ")
}

func TestTopUpTable(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		climbers, target, buffer int
		before                   func(*field)
		want                     string
	}{
		{3, 5, 10, nil, "0a5 1a5"},
		{5, 3, 10, nil, "0a3 1a3 2a3 3a3"},
		{3, 5, 10, func(f *field) { f.ran(2, 0, "9?") }, "0a5"},
		{2, 5, 1, nil, "0a5"},
		{3, 5, 10, func(f *field) { f.ran(0, 0, "5B"); f.ran(1, 0, "2F"); f.evidence.InFlight[f.cell(1, 0)] = 1 }, "1a2 2a5"},
		{2, 5, 0, nil, ""},
		// Unrated runs below a climber take slots, and those above it do not.
		{1, 5, 3, func(f *field) { f.ran(0, 0, "2F 3?") }, ""},
		{1, 5, 3, func(f *field) { f.ran(0, 1, "5?") }, "0a5"},
		{2, 5, 3, func(f *field) { f.ran(0, 0, "5x?") }, "1a5"},
		{1, 5, 9, func(f *field) { f.Rungs[0].Runs = new(2) }, "0a2"},
	} {
		f := newField(c.climbers, c.target)
		if c.before != nil {
			c.before(f)
		}
		assert.Equal(t, c.want, f.topUp(c.buffer))
		assert.Empty(t, f.topUp(c.buffer), "a second top-up after %q", c.want)
	}
}

func TestOrderOfLaunch(t *testing.T) {
	t.Parallel()
	for axis, want := range map[rules.Axis]string{rules.ByCombination: "3b2 2a2 0b2 1a2", rules.ByRung: "2a2 1a2 3b2 0b2"} {
		f := newField(6, 2)
		f.Axis = axis
		f.ran(0, 0, "2F")
		f.ran(3, 0, "2F")
		s := f.climb()
		s[3].Priority = 1
		s[2].Focused = true
		s[4].Held = true
		s[5].Blocked = "no login"
		assert.Equal(t, want, f.topUp(100))
	}
}

func TestVerdictsStay(t *testing.T) {
	t.Parallel()
	f := newField(1, 2)
	f.ran(0, 0, "2P")
	f.ran(0, 1, "F ?")
	require.Equal(t, "awaitingReview 1", f.place())
	f.ran(0, 1, "F B")
	require.Equal(t, "walled 1", f.place())

	f.Gate.Floor = rules.Great
	require.Equal(t, "walled 1", f.place(), "a stricter gate")
	require.True(t, f.climb()[0].Steps[0].Disagrees())

	f.Rungs[1].Version = "v2"
	require.Equal(t, "climbing 1", f.place(), "pinned anew")
	f.Rungs[1].Version = "v1"
	f.ran(0, 1, "2F")
	require.Equal(t, "walled 1", f.place(), "pinned back")

	f.Rungs[1], f.Rungs[2] = f.Rungs[2], f.Rungs[1]
	require.Equal(t, "climbing 1", f.place(), "reordered")
	f.ran(0, 1, "2F")
	require.Equal(t, "walled 2", f.place())

	require.Equal(t, 2, f.climb()[0].Rejudge())
	require.Equal(t, "walled 0", f.place())
	f.climb()[0].Steps[0].Verdict.Override = rules.Advance
	require.Equal(t, "toppedOut 3", f.place())

	f.RunsPerCell = 3
	require.Equal(t, 2, f.climb()[0].Rejudge())
	require.Equal(t, "climbing 1", f.place(), "the person's decision outlasts the verdicts")
}

func TestRunsOfDifferentContentDecideNothing(t *testing.T) {
	t.Parallel()
	f := newField(1, 2)
	f.ran(0, 0, "2F")
	f.evidence.Runs[f.cell(0, 0)][1].Case.Grading = "edited"
	require.Equal(t, "awaitingReview 0", f.place())
}

func TestClimbersAreListedOnce(t *testing.T) {
	t.Parallel()
	parse := func(words string) (list []rules.Climber) {
		for word := range strings.FieldsSeq(words) {
			c, err := rules.ParseClimber(word)
			require.NoError(t, err)
			require.Equal(t, word, c.String())
			list = append(list, c)
		}
		return list
	}
	l := &rules.Ladder{Groups: []string{"two", "gone", "one"}, Combos: parse("opencode:m@openrouter pi:x:7b@other pi:x@2025@ claude")}
	climbers, warnings := l.Climbers(map[string]rules.Group{"one": {Members: parse("claude kilo:m")}, "two": {Members: parse("opencode:m")}})
	assert.Equal(t, parse("opencode:m@openrouter claude kilo:m@openrouter pi:x:7b@other pi:x@2025@"), climbers)
	assert.Equal(t, []string{`there is no group "gone", so it adds no climbers`}, warnings)
}
