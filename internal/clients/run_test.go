//go:build agents

package clients

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"apnea/internal/harness"
	"apnea/internal/proc"
	"apnea/internal/state"
	"apnea/internal/testenv"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

type outcome struct {
	Exit int
	Code string
	Data struct {
		Step, Sandbox string
		Rounds        map[string]int
		Usage         state.Usage
	}
}

func (w *world) apnea(args ...string) (o outcome) {
	var out strings.Builder
	err := proc.Run(w.Context(), proc.Cmd{
		Argv: slices.Concat([]string{"apnea", "--json"}, args), Dir: w.repo, Env: w.Env, Stdout: &out, Stderr: &out, Timeout: 10 * time.Minute,
	})
	if exit, ok := errors.AsType[*proc.ExitError](err); ok {
		o.Exit = exit.Code
	}
	require.NoError(w, json.Unmarshal([]byte(out.String()), &o), "%v", err)
	w.Cleanup(func() {
		if w.Failed() {
			w.Log(out.String(), w.Sh(w, w.repo, "tail -n 15 .apnea/runs/*/agents/*.log || true"))
			_ = proc.Run(context.Background(), proc.Cmd{Argv: []string{"tmux", "kill-server"}, Env: w.Env})
		}
	})
	return o
}

// events lists the journal's events of one type.
func (w *world) events(kind state.EventType) (events []state.Event) {
	journals, _ := filepath.Glob(filepath.Join(w.repo, ".apnea", "runs", "*", "journal.jsonl"))
	for _, journal := range journals {
		data, _ := os.ReadFile(journal)
		for line := range strings.Lines(string(data)) {
			var e state.Event
			if json.Unmarshal([]byte(line), &e) == nil && e.Type == kind {
				events = append(events, e)
			}
		}
	}
	return events
}

// finish takes a goal to done, and checks what the coder did.
func (w *world) finish(flags ...string) outcome {
	o := w.apnea(slices.Concat([]string{"run", "greet"}, flags)...)
	require.Equal(w, "done", o.Data.Step)
	assert.Contains(w, w.Sh(w, w.repo, "cat .apnea/runs/*/artifacts/phase-01/round-1/coder-result.md"), "the checks of phase 1 passed")
	assert.Equal(w, "hello", w.Sh(w, w.repo, "if [ -d .jj ]; then jj file show -r @- greeting.txt; else git show HEAD:greeting.txt; fi"))
	assert.NoFileExists(w, filepath.Join(w.repo, "stray.txt"))
	return o
}

func TestAWholeRun(t *testing.T) {
	for _, flavour := range []testenv.Flavour{testenv.Git, testenv.JJ} {
		for _, client := range harness.Names() {
			t.Run(client+"/"+string(flavour), func(t *testing.T) {
				w := newWorld(t, flavour)
				w.model.strays = true
				used := w.finish("--agent", client).Data.Usage
				assert.Empty(t, w.events(state.EventEnded))
				assert.Equal(t, w.model.tokens(), used.Tokens)
			})
		}
	}
}

func TestARunThatMixesClients(t *testing.T) {
	w := newWorld(t, testenv.Git)
	w.model.rejects = true
	// The coder is left to apnea's choice from PATH.
	o := w.finish("--planner", "pi:mock-model", "--reviewer", "codex")
	assert.Equal(t, 2, o.Data.Rounds["phase-01/code_review"])
	agents := map[state.Role]string{}
	for _, e := range w.events(state.EventDispatched) {
		agents[e.Kind.Role()] = e.Agent
	}
	assert.Equal(t, map[state.Role]string{state.Planner: "pi:mock-model", state.Coder: "claude", state.Reviewer: "codex"}, agents)
}

func TestAReviewerWithFullAccessIsCaught(t *testing.T) {
	w := newWorld(t, testenv.Git)
	w.model.strays = true
	o := w.apnea("run", "greet", "--agent", "claude", "--access", "full")
	assert.Equal(t, 4, o.Exit)
	assert.Equal(t, "reviewer_clean_tree", o.Code)
}

func TestReworkGoesIntoTheSameTmuxPane(t *testing.T) {
	eachClient(t, func(w *world, client string) {
		w.model.rejects = true
		w.finish("--agent", client, "--mode", "tmux")
		assert.Equal(w, "hello", w.Sh(w, w.repo, "git show HEAD:rework.txt"))
		assert.Len(w, w.events(state.EventDispatched), 8)
		assert.Empty(w, w.events(state.EventNudged))
		assert.Equal(w, "1", w.Sh(w, w.repo, `grep -l '"role":"coder"' .apnea/runs/*/agents/*.jsonl | wc -l`), "one pane for the coder")
		assert.Empty(w, w.Sh(w, w.repo, "tmux list-panes -a 2>/dev/null || true"))
	})
}

func TestA401StopsTheRun(t *testing.T) {
	eachClient(t, func(w *world, client string) {
		w.model.fail(unauthorized)
		o := w.apnea("run", "greet", "--agent", client)
		assert.Equal(w, 4, o.Exit)
		assert.Equal(w, "agent_auth", o.Code)
		assert.Len(w, w.events(state.EventDispatched), 1)
	})
}

func TestA429IsWaitedOut(t *testing.T) {
	eachClient(t, func(w *world, client string) {
		w.model.fail(limited)
		go func() {
			for len(w.events(state.EventEnded)) == 0 && w.Context().Err() == nil {
				time.Sleep(100 * time.Millisecond)
			}
			w.model.fail(nil)
		}()
		o := w.apnea("run", "greet", "--agent", client, "--max-tokens", "1")
		assert.Equal(w, "budget", o.Code, "the plan is written after the wait, and uses up the tokens")
		ended, sent := w.events(state.EventEnded), w.events(state.EventDispatched)
		require.Len(w, ended, 1)
		require.Len(w, sent, 2)
		assert.Equal(w, "rate_limited", ended[0].Code)
		assert.GreaterOrEqual(w, sent[1].At-ended[0].At, int64(10_000))
		assert.Len(w, w.events(state.EventAccepted), 1)
	})
}

func TestTheDoctorKnowsEachClient(t *testing.T) {
	eachClient(t, func(w *world, client string) {
		w.Sh(w, w.Home, `mkdir -p .config/apnea; echo '{"roles":{"coder":{"profile":"`+client+`"}}}' > .config/apnea/config.json`)
		assert.Regexp(w, `ok +coder +`+client+`: \S+, .*\d+\.\d+`, w.Sh(w, w.repo, "apnea doctor"))
		assert.Zero(w, w.model.tokens())
	})
}
