package engine

import (
	"testing"

	"apnea/internal/harness"
	"apnea/internal/panes"
	"apnea/internal/state"

	"github.com/stretchr/testify/assert"
)

func TestTheGravestCauseNamesAnEnding(t *testing.T) {
	t.Parallel()
	exited := func(class harness.Class) panes.Status {
		return panes.Status{Activity: panes.Exited, Code: 1, Report: harness.Report{Class: class}}
	}
	for name, c := range map[string]struct {
		status  panes.Status
		problem string
		want    state.Why
	}{
		"never started":              {panes.Status{Activity: panes.Unstarted}, "", state.Stopped},
		"stopped during a limit":     {panes.Status{Stopped: true, Report: harness.Report{Class: harness.RateLimited}}, "", state.Stopped},
		"logged out":                 {exited(harness.Auth), "", state.LoggedOut},
		"half an artifact, by limit": {exited(harness.RateLimited), "no front matter", state.RateLimited},
		"half an artifact, by 503":   {exited(harness.Outage), "no front matter", state.Outage},
		"not installed":              {exited(harness.Missing), "", state.Missing},
		"a bad artifact":             {exited(""), "no front matter", state.Malformed},
		"no artifact":                {exited(""), "", state.Gone},
		"no trace":                   {panes.Status{Activity: panes.Gone}, "", state.Gone},
	} {
		end := classifyEnding(&state.Turn{Role: state.Coder}, c.status, c.problem)
		assert.Equal(t, c.want, end.Why, name)
	}
}
