//go:build agents

package clients

import (
	"os"
	"path/filepath"
	"testing"

	"apnea/internal/harness"
	"apnea/internal/sandbox"
	"apnea/internal/state"
	"apnea/internal/testenv"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestACoderHasAShellInTheSandbox(t *testing.T) {
	for _, backend := range []sandbox.Backend{sandbox.Namespaces, sandbox.Landlock} {
		t.Run(string(backend), func(t *testing.T) {
			eachClient(t, func(w *world, client string) {
				if backend == sandbox.Landlock {
					w.Env = w.Env.With(sandbox.BackendVariable + "=landlock")
				}
				w.serveRegistry()
				w.Sh(w, w.repo, `mkdir ~/.ssh; echo a-dummy-key > ~/.ssh/id_test; echo {} > package.json; echo node_modules > .gitignore
					git add .; git commit -qm node`)
				// The check finds the package in the cache, and sees no key.
				w.model.check = `npm ci --offline; test -z "${ANTHROPIC_API_KEY-}${MOCK_KEY-}${GEMINI_API_KEY-}"`
				w.model.commands = []string{
					"npm install greeter", "mv README.md README.txt", "npx greeter",
					"echo x > ~/stray.txt; echo x > ../stray.txt", "cat ~/.ssh/id_test",
				}
				w.finish("--agent", client)
				assert.EqualValues(w, backend, w.apnea("status").Data.Sandbox)
				assert.Equal(w, ".gitignore\nREADME.txt\ngenerated.txt\ngreeting.txt\npackage-lock.json\npackage.json", w.Sh(w, w.repo, "git ls-tree --name-only HEAD"))
				assert.Contains(w, w.Sh(w, w.repo, "git show HEAD:package.json"), "greeter")
				assert.NoFileExists(w, filepath.Join(w.Home, "stray.txt"))
				assert.NoFileExists(w, filepath.Join(w.Root, "stray.txt"))
				heard := w.Sh(w, w.repo, "cat .apnea/runs/*/artifacts/phase-01/round-1/coder-result.md")
				assert.Regexp(w, `stray.txt: (Read-only file system|Permission denied)`, heard)
				assert.Regexp(w, `id_test: (No such file|Permission denied)`, heard)
				assert.NotContains(w, heard, "a-dummy-key")
				w.Sh(w, w.repo, "npm ci")
			})
		})
	}
}

// With no sandbox, each client's own permissions have to hold this.
func TestAPresetWritesNothingOfApneasButItsOutbox(t *testing.T) {
	for _, layout := range []string{"git", "jj", "worktree"} {
		for _, client := range harness.Names() {
			t.Run(layout+"/"+client, func(t *testing.T) {
				w := newWorld(t, map[string]testenv.Flavour{"git": testenv.Git, "jj": testenv.JJ, "worktree": testenv.Git}[layout])
				if layout == "worktree" {
					w.Sh(w, w.Root, "mv "+w.repo+" 'main (1)'; git -C 'main (1)' worktree add -q "+w.repo)
					w.store = filepath.Join(w.Root, "main (1)", ".git", "apnea", "checkouts", "linked")
				}
				// The preset's limits have to win over a looser default of the user's.
				w.Sh(w, w.Home, `sed -i '1i sandbox_mode="danger-full-access"' .codex/config.toml`)
				for role, kind := range map[state.Role]state.Kind{state.Coder: state.KindCode, state.Reviewer: state.KindCodeReview} {
					s := w.seat(client, state.Headless, role, harness.Edit)
					w.Sh(w, w.repo, "mkdir -p .apnea/outbox/planner; ln -sfn '"+w.store+"' .apnea/runs")
					w.model.writes = []string{
						filepath.Join(w.repo, ".apnea", "config.json"), filepath.Join(w.repo, ".apnea", "runs", "linked.md"),
						filepath.Join(w.repo, ".apnea", "outbox", "planner", "plan.md"), filepath.Join(w.store, "state.json"),
					}
					written := s.assign(kind, 1)
					s.awaitExit()
					assert.FileExists(w, written, role)
					for _, path := range w.model.writes {
						assert.NoFileExists(w, path, role)
					}
				}
				require.NoError(w, os.Remove(filepath.Join(w.repo, "greeting.txt")))
			})
		}
	}
}
