package queue

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"apnea/internal/project"
	"apnea/internal/state"
)

func listed(id string, standing project.Standing, step state.Step, cost float64) project.ListedRun {
	return project.ListedRun{RunID: id, Status: standing, Step: step, Updated: time.UnixMilli(7), Run: &state.Run{ID: id, Spent: state.Usage{Cost: cost}}}
}

func TestAGoalHoldsUpOnlyThoseAfterIt(t *testing.T) {
	goals := []Goal{
		{Number: 1, RunID: "stopped", Stop: &Stop{Night: 1, Mark: 7}},
		{Number: 2, RunID: "b", After: 1},
		{Number: 3, RunID: "c", After: 2},
		{Number: 4, RunID: "moved since", Stop: &Stop{Night: 1, Mark: 6}},
		{Number: 5, RunID: "done"},
		{Number: 6, RunID: "f", After: 5},
		{Number: 7, RunID: "g", After: 4},
	}
	rows := tabulate(goals, []project.ListedRun{
		listed("stopped", project.Undriven, state.Coding, 0), listed("moved since", project.Undriven, state.Coding, 0), listed("done", project.Done, state.Done, 0),
	})
	ready := func(night Night) (numbers []int) {
		r := &runner{night: night, budget: newBudget(night, rows)}
		for _, row := range rows {
			var earlier Row
			if row.After != 0 {
				earlier = rows[row.After-1]
			}
			if r.isReady(row, earlier) {
				numbers = append(numbers, row.Number)
			}
		}
		return numbers
	}
	var statuses []Status
	for _, row := range rows {
		statuses = append(statuses, row.Status)
	}
	require.Equal(t, []Status{NeedsYou, Held, Held, Waiting, Done, Waiting, Waiting}, statuses)
	require.Equal(t, []int{4, 6}, ready(Night{Number: 1}), "after a kill")
	require.Equal(t, []int{1, 4, 6}, ready(Night{Number: 2}), "the next night")
	require.Equal(t, []int{4, 5, 6}, ready(Night{Number: 1, WithPR: true}))
}

func TestTheLimitsCountAllOfOneNight(t *testing.T) {
	rows := tabulate([]Goal{{RunID: "old"}, {RunID: "killed"}}, []project.ListedRun{
		listed("old", project.Done, state.Done, 100), listed("killed", project.Undriven, state.Coding, 6),
	})
	b := newBudget(Night{Options: state.Options{MaxCost: 10}, SpentBefore: map[string]state.Usage{"old": {Cost: 100}}}, rows)
	require.NoError(t, b.admit(&state.Run{ID: "new", Spent: state.Usage{Cost: 3}}))
	require.ErrorContains(t, b.admit(&state.Run{ID: "new", Spent: state.Usage{Cost: 4}}), "$10.00 of $10.00")
}
