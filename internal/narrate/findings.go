package narrate

import (
	"fmt"
	"strings"

	"apnea/internal/state"
	"apnea/internal/text"
)

// Phase names one of a run's phases, as in "phase 2: Add the API".
func Phase(r *state.Run, number int) string {
	return text.Join(": ", fmt.Sprintf("phase %d", number), r.Planned(number).Title)
}

// PhaseList has a line for each of the first phases of the plan, if it lists any.
func PhaseList(r *state.Run) []string {
	const most = 50
	if !r.Counted() || r.Phase.Package.IsGoal {
		return nil
	}
	lines := []string{"the plan has " + text.Count(*r.Plan.Count, "phase")}
	for number := 1; number <= min(*r.Plan.Count, most); number++ {
		if r.Planned(number).Title != "" {
			lines = append(lines, "  "+Phase(r, number))
		}
	}
	return lines
}

// Finding tells a kept finding in one line.
func Finding(finding state.KeptFinding) string {
	sort := "a nit"
	if finding.Later {
		sort = "left for later"
	}
	line := fmt.Sprintf("Phase %d, %s: %s", finding.Phase, sort, finding.Text)
	if strings.HasSuffix(line, "…") {
		line += " (the rest is in " + finding.Artifact + ")"
	}
	return line
}

// OpenPoints lists what the reader of a finished run has to know beside its commits.
func OpenPoints(r *state.Run) []string {
	var points []string
	for _, check := range r.Checks.With(state.Failing) {
		points = append(points, "The project check "+check.Name()+" failed on the starting tree, and has never passed")
	}
	if unbuilt := r.UnbuiltPhases(); len(unbuilt) > 0 {
		names := make([]string, len(unbuilt))
		for i, number := range unbuilt {
			names[i] = Phase(r, number)
		}
		points = append(points, "Planned, and not built: "+text.List(names))
	}
	for _, finding := range r.KeptFindings() {
		points = append(points, Finding(finding))
	}
	return points
}
