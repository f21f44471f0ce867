package e2e

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/charmbracelet/x/ansi"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"apnea/internal/proc"
	"apnea/internal/testenv"
)

// screen is a window of a tmux server that belongs to one test.
type screen struct {
	t    *testing.T
	w    *testenv.World
	name string
}

func openScreen(t *testing.T, w *testenv.World, dir, name string, argv ...string) screen {
	t.Helper()
	s := screen{t, w, name}
	s.tmux(append([]string{"new-session", "-d", "-s", name, "-x", "80", "-y", "24", "-c", dir}, argv...)...)
	t.Cleanup(func() { _, _ = s.try("kill-session", "-t", name) })
	return s
}

func (s screen) try(args ...string) ([]byte, error) {
	argv := append([]string{"tmux", "-u", "-S", filepath.Join(s.w.Root, "screen.sock")}, args...)
	return proc.Output(context.Background(), proc.Cmd{Argv: argv, Env: s.w.Env})
}

func (s screen) tmux(args ...string) string {
	s.t.Helper()
	out, err := s.try(args...)
	require.NoError(s.t, err)
	return string(out)
}

func (s screen) press(keys ...string) {
	s.tmux(append([]string{"send-keys", "-t", s.name}, keys...)...)
}

// shows waits until the window matches a pattern, and returns what it shows.
func (s screen) shows(pattern string) (shown string) {
	s.t.Helper()
	require.EventuallyWithT(s.t, func(t *assert.CollectT) {
		out, _ := s.try("capture-pane", "-p", "-t", s.name)
		shown = string(out)
		assert.Regexp(t, pattern, shown)
	}, time.Minute, 50*time.Millisecond)
	return shown
}

func TestLiveViewsInTmux(t *testing.T) {
	t.Parallel()
	testenv.Need(t, "tmux")
	w := testenv.New(t)
	require.NoError(t, w.Install())
	for name, turn := range map[string]string{
		"plan":              "artifact '## Phase 1: " + strings.Repeat("設定", 60) + "\n## Phase 2: Second'",
		"code_review-p1-r1": "reject '空のファイルで落ちる'",
		"code-p1-r2":        `printf '\033[2J\033]2;pwned\007作業中\n'; read -r _ <"$TURNS/go"; default`,
	} {
		require.NoError(t, os.WriteFile(filepath.Join(w.Env.Get("TURNS"), name+".sh"), []byte(turn), 0o666))
	}
	repo := w.Repo(t, testenv.Git)
	w.Sh(t, repo, `mkfifo "$TURNS/go"`)

	watch := openScreen(t, w, repo, "watch", "sh", "-c", "apnea watch; echo left with $?; read _")
	watch.shows("no run here")
	run := openScreen(t, w, repo, "run", "sh", "-c", "apnea run 日本語 goal; read _")
	const live = `(?s)coding · round 2 of 5 · coder script.*Phase 1: 設定.*… +2 rounds\n.*空のファイルで落ちる.*作業中`
	run.shows(live)
	assert.Equal(t, 80, widest(watch.shows(live)))
	assert.NotContains(t, watch.tmux("list-panes", "-a", "-F", "#{pane_title}"), "pwned")

	watch.tmux("resize-window", "-t", "watch", "-x", "180", "-y", "40")
	assert.Equal(t, 180, widest(watch.shows(`(?s)── Phases ─+   ── phase 1 round 1.*── History.*q closes`)))

	w.Sh(t, repo, `echo >"$TURNS/go"`)
	watch.shows("done, with 2 commits")
	watch.press("q")
	watch.shows("left with 0")
	run.shows("OK: done")
	scrollback := run.tmux("capture-pane", "-p", "-S", "-", "-t", "run")
	assert.NotContains(t, scrollback, "──", "the frame leaves nothing behind")
	assert.Equal(t, 1, strings.Count(scrollback, "phase 1 round 2: code goes to script"))
}

func widest(shown string) (width int) {
	for row := range strings.Lines(shown) {
		width = max(width, ansi.StringWidth(row))
	}
	return width
}

// snippet returns the first fence of a language in docs/shell.md.
func snippet(t *testing.T, language string) []byte {
	t.Helper()
	page, err := os.ReadFile(testenv.Project("docs", "shell.md"))
	require.NoError(t, err)
	_, rest, found := strings.Cut(string(page), "```"+language+"\n")
	require.True(t, found)
	code, _, _ := strings.Cut(rest, "```")
	return []byte(code)
}

func TestDocumentedPromptsInRealShells(t *testing.T) {
	t.Parallel()
	testenv.Need(t, "tmux")
	for language, c := range map[string]struct{ file, start string }{
		"bash": {".bashrc", "bash"},
		"zsh":  {".zshrc", "zsh -d"},
		"fish": {".config/fish/config.fish", "fish --private"},
		"tmux": {"bar.conf", `env -u TMUX tmux -f ~/bar.conf -L inner new-session sh \; set destroy-unattached on \; set status-interval 1`},
	} {
		t.Run(language, func(t *testing.T) {
			t.Parallel()
			testenv.Need(t, language)
			w := testenv.New(t)
			require.NoError(t, w.Install())
			repo := filepath.Join(w.Root, "it's a repo")
			require.NoError(t, os.Rename(w.Repo(t, testenv.Git), repo))
			// Without its generated_completions, fish starts a job that outlives it.
			w.Sh(t, repo, "apnea start Goal; mkdir -p ~/.config/fish ~/.local/share/fish/generated_completions ~/.cache/fish/generated_completions")
			require.NoError(t, os.WriteFile(filepath.Join(w.Home, c.file), snippet(t, language), 0o666))
			openScreen(t, w, repo, "shell", "sh", "-c", "exec "+c.start).shows("planning phase 1 round 1")
		})
	}
}
