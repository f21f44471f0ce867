package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"apnea/internal/testenv"
	"apnea/internal/testenv/fakeherdr"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// tui is an interactive agent. It logs each prompt, and hands the turn that it
// names to the scripted agent, with busy words after it as a real one has.
const tui = `#!/bin/sh
echo ready
while read -r prompt; do
	echo "$APNEA_ROLE $$ $prompt" >>"$TURNS/prompts"
	for word in $prompt; do case $word in
		*/tasks/*) APNEA_TASK=$word ;;
		*/artifacts/*) APNEA_ARTIFACT=$word ;;
	esac; done
	IFS=- read -r APNEA_KIND phase round rest <<END
${APNEA_TASK##*/}
END
	export APNEA_TASK APNEA_ARTIFACT APNEA_KIND APNEA_PHASE=${phase#p} APNEA_ROUND=${round#r}
	agent
	for word in a few last words; do echo $word; sleep 0.1; done
done
`

// paneWorld is a repository whose agents work in tmux, or in the stand-in for
// Herdr.
type paneWorld struct {
	*testing.T
	*testenv.World
	repo string
}

func inEachPaneMode(t *testing.T, test func(paneWorld)) {
	t.Parallel()
	testenv.Need(t, "tmux")
	for _, mode := range []string{"tmux", "herdr"} {
		t.Run(mode, func(t *testing.T) {
			t.Parallel()
			w := paneWorld{T: t, World: testenv.New(t)}
			require.NoError(t, w.Install())
			w.repo, w.Env = w.Repo(t, testenv.Git), w.Env.With("PHASES=1")
			require.NoError(t, os.WriteFile(filepath.Join(w.Bin, "tui"), []byte(tui), 0o777))
			config := fmt.Sprintf(`{"mode": %q, "profiles": {"tui": {"cmd_interactive": ["sh", %q]}}}`, mode, filepath.Join(w.Bin, "tui"))
			require.NoError(t, os.WriteFile(w.ConfigFile(), []byte(config), 0o666))
			socket := w.sh("tmux new-session -d -x 200 -y 50 -P -F '#{socket_path}' cat")
			t.Cleanup(func() { w.sh("tmux kill-server") })
			if mode == "herdr" {
				herdr, err := testenv.Build(w.Bin, "./internal/testenv/fakeherdr/herdr")
				require.NoError(t, err)
				w.Env = w.Env.With("HERDR_ENV=1", "HERDR_PANE_ID=w1:p0", "HERDR_SOCKET_PATH="+socket, "HERDR_BIN_PATH="+herdr)
			}
			w.sh("apnea start Greet --agent tui")
			test(w)
			calls, _ := os.ReadFile(fakeherdr.Calls(w.Env.With("HERDR_SOCKET_PATH=" + socket)))
			assert.NotContains(t, string(calls), "REJECTED")
			assert.Equal(t, mode == "herdr", len(calls) > 0)
		})
	}
}

func (w paneWorld) sh(script string) string {
	w.Helper()
	return w.Sh(w.T, w.repo, script)
}

func (w paneWorld) turn(name, script string) {
	require.NoError(w, os.WriteFile(filepath.Join(w.Env.Get("TURNS"), name+".sh"), []byte(script), 0o666))
}

func (w paneWorld) prompts() []string { return strings.Split(w.sh(`cat "$TURNS/prompts"`), "\n") }

// until repeats a script until its output holds a text.
func (w paneWorld) until(script, want string) string {
	w.Helper()
	for began := time.Now(); ; time.Sleep(50 * time.Millisecond) {
		out := w.sh("(" + script + ") 2>&1 || true")
		if strings.Contains(out, want) {
			return out
		}
		require.Less(w, time.Since(began), time.Minute, "no %q in: %s", want, out)
	}
}

const peek = "apnea wait --budget 1 --json"

// zero sets a time in the state to the start of 1970.
func (w paneWorld) zero(key string) {
	w.sh(`sed 's/"` + key + `": [0-9]*/"` + key + `": 1/' .apnea/state.json >../edited; cp ../edited .apnea/state.json`)
}

// backdate changes the year of the times in the panes' files.
func (w paneWorld) backdate(year, files string) {
	w.sh(`for f in .apnea/runs/*/agents/` + files + `; do sed 's/"at":"[0-9]*/"at":"` + year + `/' $f >../edited; cat ../edited >$f; done`)
}

func TestAPromptThatAKillHeldBackGoesOutAtOnce(t *testing.T) {
	inEachPaneMode(t, func(w paneWorld) {
		w.turn("plan-p1-r1-t1", "echo Hm.")
		w.sh("apnea dispatch plan")
		w.until(peek, `"idle"`)
		w.backdate("2001", "*.jsonl")
		assert.Contains(w, w.sh("apnea wait --budget 45000"), "accepted")
	})
}

func TestAuthorsKeepTheirPanesAndEachReviewGetsANewOne(t *testing.T) {
	inEachPaneMode(t, func(w paneWorld) {
		w.turn("code-p1-r1", "artifact 'Nothing done, so the checks fail.'")
		w.turn("code_review-p1-r2-t1", "artifact 'A review with no verdict.'")
		assert.Contains(w, w.sh("apnea run"), "done: 1 commit")
		agents := map[string]int{}
		for _, prompt := range w.prompts() {
			agents[strings.Join(strings.Fields(prompt)[:2], " ")]++
		}
		assert.Len(w, w.prompts(), 8)
		assert.Len(w, agents, 4)
		var saved struct {
			Acquired []json.RawMessage `json:"acquired_panes"`
		}
		require.NoError(w, json.Unmarshal([]byte(w.sh("cat .apnea/state.json")), &saved))
		assert.Len(w, saved.Acquired, 4)
		assert.Equal(w, "%0", w.sh("tmux list-panes -a -F '#{pane_id}'"))
	})
}

func TestAnIdleAgentIsNudgedTwiceAndThenGivenUp(t *testing.T) {
	inEachPaneMode(t, func(w paneWorld) {
		w.turn("plan", "echo Hm.")
		w.sh("apnea dispatch plan")
		rest := func(prompts string) {
			w.until("tmux capture-pane -p -t %1 | grep -c '^words'", prompts)
			w.until(peek, `"idle"`)
		}
		rest("1")
		assert.Len(w, w.prompts(), 1)
		assert.Contains(w, w.until("apnea dispatch plan --redeliver", "code:"), "code: redelivery")

		// The turn's start, its prompt and the screen's last change move into the past.
		w.zero("pending_started_at")
		for range 2 {
			w.backdate("2001", "*.jsonl")
			w.backdate("2002", "*.seen")
			w.until(peek, `"idle"`)
			rest("2")
		}
		require.Len(w, w.prompts(), 2, "one nudge, however long it is idle")
		assert.Contains(w, w.prompts()[1], "still waiting for")

		w.zero("pending_deadline_ms")
		assert.Regexp(w, `"remaining_s":1[67]\d|"remaining_s":180`, w.until(peek, `"idle"`))
		rest("3")
		w.zero("pending_deadline_ms")
		w.until(peek, "deadline passed")
		assert.Len(w, w.prompts(), 3)
		assert.Equal(w, "%0", w.sh("tmux list-panes -a -F '#{pane_id}'"))
	})
}

func TestADialogIsLeftToTheUser(t *testing.T) {
	inEachPaneMode(t, func(w paneWorld) {
		w.turn("plan", `printf 'Allow this? (y/n) '; read -r answer; echo "$answer" >"$TURNS/answer"; default`)
		w.sh(`apnea run --pause-at plan >../out 2>&1 </dev/null &`)
		assert.Regexp(w, `only you may answer.*(attach -t %1|pane w1:p1)`, w.until("cat ../out", "shows a dialog"))
		w.sh("tmux send-keys -t %1 mine Enter")
		w.until("cat ../out", "code: paused")
		assert.Equal(w, "mine", w.sh(`cat "$TURNS/answer"`))
	})
}

func TestAClosedPaneIsReplaced(t *testing.T) {
	inEachPaneMode(t, func(w paneWorld) {
		w.turn("plan-p1-r1-t1", "sleep 600")
		w.sh("apnea dispatch plan")
		w.until(`cat "$TURNS/calls"`, "plan")
		w.sh("tmux kill-pane -t %1")
		w.until(peek, "agent_failed")
		w.sh("apnea dispatch plan --redeliver")
		assert.Contains(w, w.sh("apnea wait"), "accepted")
	})
}

func TestALimitOnTheScreenIsWaitedOut(t *testing.T) {
	inEachPaneMode(t, func(w paneWorld) {
		w.turn("plan-p1-r1-t1", "echo 'Usage limit reached. Try again in 1 hour.'")
		w.sh(`apnea run --pause-at plan >../out 2>&1 </dev/null &`)
		w.until("cat ../out", "trying again in 59m")
		w.sh("apnea stop")
		w.until("cat ../out", "code: paused")
		assert.Len(w, w.prompts(), 1)
	})
}
