//go:build agents

package clients

import (
	"syscall"
	"testing"

	"apnea/internal/proc"
	"apnea/internal/state"
	"apnea/internal/testenv"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// overACP gives a world whose profile "acp" is a client that speaks the protocol.
func overACP(t *testing.T, test func(w *world)) {
	t.Parallel()
	for client, command := range map[string]string{"gemini": `["gemini","--acp"]`, "opencode": `["opencode","acp"]`} {
		t.Run(client, func(t *testing.T) {
			w := newWorld(t, testenv.Git)
			w.Sh(w, w.Home, `mkdir -p .config/apnea; echo '{"profiles":{"acp":{"cmd_acp":`+command+`}}}' > .config/apnea/config.json`)
			test(w)
		})
	}
}

func TestACPTakesARunThroughA429AKillAndARework(t *testing.T) {
	overACP(t, func(w *world) {
		w.model.rejects = true
		w.model.strays = true
		w.model.fail(limited)
		driver, err := proc.Start(proc.Cmd{Argv: []string{"apnea", "run", "greet", "--agent", "acp"}, Dir: w.repo, Env: w.Env})
		require.NoError(w, err)
		w.until("the limit is met", func() bool { return len(w.events(state.EventEnded)) > 0 })
		w.model.fail(nil)
		w.until("the coder is at work", func() bool {
			sent := w.events(state.EventDispatched)
			return sent[len(sent)-1].Kind == state.KindCode && w.Sh(w, w.repo, `grep -l '"role":"coder"' .apnea/runs/*/agents/*.jsonl | xargs -r grep -c '"pid"' || true`) == "1"
		})
		require.NoError(w, syscall.Kill(driver.Pid(), syscall.SIGKILL))
		require.Error(w, driver.Wait(w.Context()))

		o := w.apnea("run")
		require.Equal(w, "done", o.Data.Step)
		assert.Equal(w, "hello\nhello", w.Sh(w, w.repo, "git show HEAD:greeting.txt HEAD:rework.txt"))
		assert.NoFileExists(w, w.repo+"/stray.txt")
		assert.Positive(w, o.Data.Usage.Tokens)
		ended := w.events(state.EventEnded)
		require.Len(w, ended, 1, "the coder is adopted, and its conversation goes on")
		assert.Equal(w, "rate_limited", ended[0].Code)
	})
}

func TestACPStopsOnA401(t *testing.T) {
	overACP(t, func(w *world) {
		w.model.fail(&failure{status: 401, body: `{"error":{"code":401,"message":"Incorrect API key provided."}}`})
		assert.Equal(w, "agent_auth", w.apnea("run", "greet", "--agent", "acp").Code)
	})
}
