//go:build agents

package clients

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"apnea/internal/state"
	"apnea/internal/testenv"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// overheard keeps the body of each request on its way to the mock.
type overheard struct {
	next http.Handler

	mu     sync.Mutex
	bodies []string
}

func (o *overheard) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body) // The mock refuses what is cut short.
	o.mu.Lock()
	o.bodies = append(o.bodies, string(body))
	o.mu.Unlock()
	r.Body = io.NopCloser(bytes.NewReader(body))
	o.next.ServeHTTP(w, r)
}

// lastWith returns the latest request that mentions a text.
func (w *world) lastWith(text string) (found string) {
	w.heard.mu.Lock()
	defer w.heard.mu.Unlock()
	for _, body := range w.heard.bodies {
		if strings.Contains(body, text) {
			found = body
		}
	}
	require.NotEmpty(w, found, "no request mentions %s", text)
	return found
}

func (w *world) configure(content string) {
	require.NoError(w, os.MkdirAll(filepath.Dir(w.ConfigFile()), 0o777))
	require.NoError(w, os.WriteFile(w.ConfigFile(), []byte(content), 0o666))
}

func TestReworkContinuesTheCodersConversation(t *testing.T) {
	eachClient(t, func(w *world, client string) {
		w.model.rejects = true
		used := w.finish("--agent", client).Data.Usage
		assert.Empty(w, w.events(state.EventEnded))
		rework := w.lastWith("/tasks/code-p1-r2-")
		assert.Contains(w, rework, "/tasks/code-p1-r1-")
		assert.Equal(w, 1, strings.Count(rework, "You build one phase"), "the brief is given once")
		assert.NotContains(w, w.lastWith("/tasks/code_review-p1-r2-"), "/tasks/code_review-p1-r1-")
		assert.Equal(w, w.model.tokens(), used.Tokens)
		if first := w.events(state.EventAccepted)[0].Usage; used.Cost > 0 {
			assert.InEpsilon(w, first.Cost/float64(first.Tokens), used.Cost/float64(used.Tokens), 1e-6, "each token has one price")
		}
		if client != "codex" {
			assert.Empty(w, w.Sh(w, w.Home, "grep -rl --exclude='*.log' 'tasks/code-p1' .claude .gemini .pi .local/share/opencode 2>/dev/null || true"), "nothing for the user's own continue")
		}
	})
}

func TestAConversationThatIsGoneCostsOneFreshStart(t *testing.T) {
	eachClient(t, func(w *world, client string) {
		require.Equal(w, "paused", w.apnea("run", "greet", "--agent", client, "--pause-at", "commit").Code)
		w.apnea("reject", "--reason", "Add rework.txt.", "--i-am-human")
		w.Sh(w, w.repo, `chmod -R u+rwx ~/.local/state/apnea; rm -rf .apnea/runs/*/agents/conversations ~/.codex/sessions ~/.local/state/apnea/sandbox/runs`)
		o := w.apnea("run")
		require.Equal(w, "done", o.Data.Step)
		assert.Equal(w, 2, o.Data.Rounds["phase-01/code_review"])
		ended := w.events(state.EventEnded)
		require.Len(w, ended, 1)
		assert.Equal(w, "forgotten", ended[0].Code)
		assert.Contains(w, w.lastWith("/tasks/code-p1-r2-"), "You build one phase")
		assert.Equal(w, w.model.tokens(), o.Data.Usage.Tokens)
	})
}

// Some clients take a word that begins with @ for a file to attach.
func TestADiffReachesTheModelAsItIs(t *testing.T) {
	eachClient(t, func(w *world, client string) {
		w.model.commands = []string{`printf '@decorated  \n\tmail@host @ @.git/ @*\n' >odd.txt`}
		w.Sh(w, w.repo, "apnea run greet --agent "+client+" --no-plan --check 'test -s odd.txt' --pause-at commit || test $? = 4")
		assert.Contains(w, w.lastWith("/tasks/code_review-p1-r1-"), `@@ -0,0 +1,2 @@\n+@decorated  \n+\tmail@host @ @.git/ @*\n`)
	})
}

func TestATurnThatIsCutShortContinues(t *testing.T) {
	eachClient(t, func(w *world, client string) {
		w.model.commands = []string{"test -e begun || { touch begun; sleep 600; }"}
		w.Sh(w, w.repo, "apnea run greet --agent "+client+` --no-plan --check true >../out 2>&1 & driver=$!
			until [ -e begun ]; do kill -0 $driver; sleep 0.1; done
			kill -9 $driver $(sed -n 's/^{"pid":\([0-9]*\)}/\1/p' .apnea/runs/*/agents/*.jsonl)`)
		require.Equal(w, "done", w.apnea("run").Data.Step)
		require.Len(w, w.events(state.EventEnded), 1)
		sent := w.events(state.EventDispatched)
		assert.Contains(w, w.lastWith(filepath.Base(sent[1].Task)), filepath.Base(sent[0].Task))
	})
}

func TestEffortReachesTheModel(t *testing.T) {
	eachClient(t, func(w *world, client string) {
		w.configure(fmt.Sprintf(`{"profiles": {"quick": {"harness": %q, "effort": "low"}}}`, client))
		if client == "gemini" {
			assert.Contains(w, w.Sh(w, w.repo, "apnea start greet --agent quick --mode headless"), "its effort cannot be passed")
			return
		}
		// These two send an effort only to a model that is known to take one.
		w.Sh(w, w.Home, `sed -i 's/"cost":/"reasoning":true,&/' .pi/agent/models.json .config/opencode/opencode.json`)
		require.Equal(w, "budget", w.apnea("run", "greet", "--agent", "quick", "--max-tokens", "1").Code)
		assert.Regexp(w, `(?i)effort":"low"`, w.lastWith("/tasks/plan-p1-r1-"))
	})
}

func TestNoRequestIsForAnythingButTheTask(t *testing.T) {
	eachClient(t, func(w *world, client string) {
		require.Equal(w, "budget", w.apnea("run", "greet", "--agent", client, "--max-tokens", "1").Code)
		for _, body := range w.heard.bodies {
			var req request
			if json.Unmarshal([]byte(body), &req) == nil {
				assert.NotEmpty(w, req.Tools, "%.300s", body)
				assert.NotRegexp(w, `(?i)"name":"(task|agent|spawn_agent|todowrite|notebookedit|write_todos)"`, quote(req.Tools))
			}
		}
	})
}

func TestClaudeStopsAtTheRestOfTheLimit(t *testing.T) {
	w := newWorld(t, testenv.Git)
	o := w.apnea("run", "greet", "--agent", "claude", "--max-cost", "0.0001")
	assert.Equal(t, "budget", o.Code)
	assert.EqualValues(t, tokensIn+tokensOut, w.model.tokens(), "it stops after its first request")
	require.Equal(t, "done", w.apnea("run", "--max-cost", "10").Data.Step)
}
