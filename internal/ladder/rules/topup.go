package rules

import (
	"cmp"
	"slices"
)

// Launch asks for more runs of a cell.
type Launch struct {
	Cell
	Runs int `json:"runs"`
}

// Reached lists the steps that the climbers have got to. A case that is on two
// rungs is listed once for each climber.
func Reached(standings []Standing) []*Step {
	var steps []*Step
	for _, s := range standings {
		seen := map[Pin]bool{}
		for i := range s.Reached() {
			if step := &s.Steps[i]; !seen[step.Cell.Pin] {
				seen[step.Cell.Pin] = true
				steps = append(steps, step)
			}
		}
	}
	return steps
}

// Slots counts what takes room in the buffer.
func Slots(standings []Standing) (inFlight, unrated int) {
	for _, step := range Reached(standings) {
		inFlight += step.InFlight
		unrated += step.Tally.Unjudged
	}
	return inFlight, unrated
}

// Frontier lists the steps that want more runs, in the order of launch.
func Frontier(standings []Standing, axis Axis) []Step {
	climbing := slices.DeleteFunc(slices.Clone(standings), func(s Standing) bool { return s.Status != Climbing })
	unfocused := func(s Standing) int {
		if s.Focused {
			return 0
		}
		return 1
	}
	slices.SortStableFunc(climbing, func(a, b Standing) int {
		if axis == ByRung && a.At != b.At {
			return a.At - b.At
		}
		return cmp.Or(cmp.Compare(b.Priority, a.Priority), unfocused(a)-unfocused(b))
	})
	steps := make([]Step, len(climbing))
	for i, s := range climbing {
		steps[i] = s.Steps[s.At]
	}
	return steps
}

// TopUp says what to launch. A cell gets its whole shortfall or nothing, so the
// last one may overfill the buffer.
func TopUp(standings []Standing, axis Axis, buffer int) []Launch {
	inFlight, unrated := Slots(standings)
	room := buffer - inFlight - unrated
	launches := []Launch{}
	for _, step := range Frontier(standings, axis) {
		if short := step.Tally.Pending - step.InFlight; room > 0 && short > 0 {
			launches = append(launches, Launch{Cell: step.Cell, Runs: short})
			room -= short
		}
	}
	return launches
}
