//go:build agents

package clients

import (
	"testing"

	"apnea/internal/harness"
	"apnea/internal/panes"
	"apnea/internal/state"
	"apnea/internal/testenv"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func (w *world) failedTurn(client, sample string) harness.Report {
	s := w.seat(client, state.Headless, state.Planner, harness.Edit)
	s.assign(state.KindPlan, 1)
	report := s.awaitExit()
	s.keepOutput(client + "-" + sample + ".out")
	return report
}

func TestA503IsAnOutage(t *testing.T) {
	eachClient(t, func(w *world, client string) {
		w.model.fail(&failure{status: 503, body: `{"type":"error","error":{"type":"api_error","code":503,"message":"Service Unavailable"}}`})
		report := w.failedTurn(client, "outage")
		assert.Equal(w, harness.Outage, report.Class, report.LastWords)
	})
}

func TestOpencodesSilentWaitIsALimit(t *testing.T) {
	w := newWorld(t, testenv.Git)
	w.model.fail(&failure{status: 429, retryAfter: "3600", body: `{"error":{"message":"Not now."}}`})
	assert.Equal(t, harness.RateLimited, w.failedTurn("opencode", "stalled").Class)
}

func TestPisTrustIsLeftToThePerson(t *testing.T) {
	w := newWorld(t, testenv.Git)
	w.Sh(w, w.repo, "mkdir .pi; echo '{}' > .pi/settings.json")
	s := w.seat("pi", state.Tmux, state.Planner, harness.Edit)
	s.assign(state.KindPlan, 1)
	s.reach(panes.Dialog)
	s.keepScreen("pi-dialog.screen")
	require.Error(t, s.Send(t.Context(), s.pane, "Go on."))
	assert.NoFileExists(t, w.Home+"/.pi/agent/trust.json")
	assert.Zero(t, w.model.tokens())
}
