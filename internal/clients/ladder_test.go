//go:build agents

package clients

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"apnea/internal/ladder/board"
	"apnea/internal/ladder/files"
	"apnea/internal/proc"
	"apnea/internal/testenv"
)

// climbWith points the clients at a mock that writes the given files, by name
// and content, into whichever repository its task is in.
func (w *world) climbWith(solution [][2]string) {
	server := httptest.NewServer(http.HandlerFunc(func(out http.ResponseWriter, r *http.Request) {
		var req request
		if err := json.NewDecoder(r.Body).Decode(&req); err != nil || strings.Contains(strings.ToLower(r.URL.Path), "count") {
			http.NotFound(out, r)
			return
		}
		var t talk
		t.follow(slices.Concat(req.Messages, req.Input, req.Contents), "")
		h := hands(strings.Split(r.URL.Path, "/")[1])
		moves := []move{h.read(t.task)}
		if len(req.Tools) == 0 || t.task == "" {
			moves = nil
		} else if found := artifactPath.FindStringSubmatch(strings.Join(t.results, "\n")); found != nil {
			root, _, _ := strings.Cut(found[1], "/.apnea/")
			for _, file := range solution {
				moves = append(moves, h.write(filepath.Join(root, file[0]), file[1]))
			}
			moves = append(moves, h.write(found[1], "---\nstatus: done\n---\nWritten.\n"))
		}
		answer(out, r.URL.Path, append(moves, move{words: "All done."})[min(len(t.results), len(moves))])
	}))
	w.Cleanup(server.Close)
	old := strings.TrimSuffix(w.Env.Get("ANTHROPIC_BASE_URL"), "/claude")
	for i, pair := range w.Env {
		w.Env[i] = strings.ReplaceAll(pair, old, server.URL)
	}
	w.Sh(w, w.Home, fmt.Sprintf("grep -rlF %s . | xargs sed -i 's|%[1]s|%s|'", old, server.URL))
}

func (w *world) climb(dir string) (b board.Board) {
	var reply struct{ Data *board.Board }
	reply.Data = &b
	require.NoError(w, json.Unmarshal([]byte(w.Sh(w, dir, "apnea ladder run L --enable --json")), &reply))
	w.Log("\n" + b.Text())
	return b
}

func TestEachClientClimbsALadder(t *testing.T) {
	eachClient(t, func(w *world, client string) {
		w.climbWith([][2]string{{"greeting.txt", "hello\n"}})
		climber := map[string]string{"claude": "sonnet", "codex": "mock-model", "gemini": "gemini-2.5-pro"}[client]
		if climber == "" {
			climber = "mock-model@mock"
		}
		w.Sh(w, w.repo, `apnea ladder case new greet --prompt Greet. --check 'grep hello greeting.txt'
			apnea ladder create L --runs 1 --climber `+client+":"+climber)
		row := w.climb(w.repo).Climbers[0]
		assert.Equal(w, 1, row.Cleared)
		assert.Positive(w, row.Tokens)
	})
}

// Three commands make a ladder of this project's own commits. The scripts apply
// each solution whole or in part, and the mock knows only the smallest.
func TestALadderOfThisRepositorysHistory(t *testing.T) {
	w := newWorld(t, testenv.Git)
	dir := filepath.Join(w.Root, "clone")
	commits := strings.Fields(w.Sh(w, w.Root, "git clone -q "+testenv.Project()+` clone 2>&1 || exit 0; git -C clone log --reverse --format=%H \
		--grep='^Make throwaway repositories with go-git$' --grep='^Read configuration under the trust rule$'`))
	if len(commits) != 2 {
		t.Skip("needs this project's whole history")
	}
	goTool, err := proc.Env(os.Environ()).Find("", "go")
	require.NoError(t, err)
	developer, err := user.Current()
	require.NoError(t, err)
	settings := strings.Fields(w.Sh(w, dir, "HOME="+developer.HomeDir+" "+goTool+" env GOROOT GOMODCACHE GOCACHE"))
	w.Env = w.Env.With("PATH="+w.Env.Get("PATH")+":"+settings[0]+"/bin", "GOMODCACHE="+settings[1], "GOCACHE="+settings[2], "GOPROXY=off", "GOFLAGS=-trimpath")

	var solution [][2]string
	for _, name := range []string{"internal/scratch/scratch.go", "internal/scratch/tree.go"} {
		solution = append(solution, [2]string{name, w.Sh(w, dir, "git show "+commits[0]+":"+name) + "\n"})
	}
	w.climbWith(solution)
	script := fmt.Sprintf(`for c in %s/.apnea/ladders/cases/*/v1; do
		grep -qF "$(head -n 1 "$c/prompt.md")" "$APNEA_TASK" || continue
		if [ "$0" = whole ]; then git apply "$c/solution.patch"; else git apply --exclude='*/config/*' "$c/solution.patch"; fi
	done`, dir)
	config := fmt.Sprintf(`{"profiles": {"patch": {"cmd_oneshot": ["sh", "-c", %q, "{model}"]}}}`, script)
	require.NoError(t, files.Of(files.Bytes(".config/apnea/config.json", config)).CopyTo(w.Home))

	t.Log(w.Sh(w, dir, "apnea ladder case from-commit "+strings.Join(commits, " ")))
	w.Sh(w, dir, "apnea ladder create L --runs 1 --climber patch:whole --climber patch:part --climber claude:sonnet")
	var cleared []int
	for _, row := range w.climb(dir).Climbers {
		cleared = append(cleared, row.Cleared)
	}
	assert.Equal(t, []int{2, 1, 1}, cleared)
}
