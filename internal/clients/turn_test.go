//go:build agents

package clients

import (
	"context"
	"flag"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"apnea/internal/artifact"
	"apnea/internal/disk"
	"apnea/internal/harness"
	"apnea/internal/panes"
	"apnea/internal/state"
	"apnea/internal/testenv"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var capture = flag.Bool("capture", false, "keep the clients' output as the harness package's samples")

// keep saves a sample, without the names of this run's temporary folders.
func (w *world) keep(name, output string) {
	if *capture {
		output = strings.NewReplacer(w.repo, "/repo", w.Root, "/world", programs, "/tools").Replace(output)
		output = regexp.MustCompile(`/tmp/[\w./-]*`).ReplaceAllString(output, "/temporary")
		output = regexp.MustCompile(`127\.0\.0\.1:\d+`).ReplaceAllString(output, "127.0.0.1:1")
		require.NoError(w, os.WriteFile(testenv.Project("internal", "harness", "testdata", name), []byte(output), 0o666))
	}
}

func (w *world) until(what string, holds func() bool) {
	w.Helper()
	for began := time.Now(); !holds(); time.Sleep(200 * time.Millisecond) {
		require.Less(w, time.Since(began), 2*time.Minute, "waited in vain until %s", what)
	}
}

// seat is one client in a pane, with no run around it.
type seat struct {
	*world
	panes.Backend
	pane   state.Pane
	dir    *disk.Dir
	outbox string
}

// seat has no sandbox, so that the client's own permissions show.
func (w *world) seat(client string, mode state.Mode, role state.Role, access harness.Access) *seat {
	dir, err := disk.Create(w.store)
	require.NoError(w, err)
	w.Sh(w, w.repo, "mkdir -p .apnea; echo '*' > .apnea/.gitignore")
	self := filepath.Join(programs, "apnea")
	outbox := filepath.Join(w.repo, ".apnea", "outbox", string(role))
	require.NoError(w, os.MkdirAll(outbox, 0o777))
	c, err := harness.Profile{Harness: client, Access: access}.Command(harness.Seat{
		Role: role, Root: w.repo, Self: self, Outbox: outbox, Store: w.store, Interactive: mode != state.Headless,
	})
	require.NoError(w, err)
	s := &seat{world: w, dir: dir, outbox: outbox, Backend: panes.New(mode, panes.Host{Dir: dir, Folder: "panes", Self: self, Env: w.Env})}
	s.pane, err = s.Open(w.Context(), panes.Launch{Role: role, Dir: w.repo, Command: c})
	require.NoError(w, err)
	w.Cleanup(func() {
		if tail, _ := s.Tail(context.Background(), s.pane); w.Failed() {
			w.Log(tail)
		}
		assert.NoError(w, s.Close(context.Background(), s.pane))
	})
	return s
}

// assign sends a task, and returns the path of its artifact.
func (s *seat) assign(kind state.Kind, round int) string {
	name := kind.File(1, round)
	file := "tasks/" + strings.ReplaceAll(name, "/", "-")
	task := artifact.Task{
		Kind: kind, Root: s.repo, File: s.dir.Path(file), Brief: "README.md", Write: filepath.Join(s.outbox, name),
		Package: "README.md", Verify: "apnea verify", Goal: "Greet.", Phase: 1, Round: round,
	}
	require.NoError(s, s.dir.WriteNoSync(file, []byte(task.Text())))
	require.NoError(s, os.MkdirAll(filepath.Dir(task.Write), 0o777))
	require.NoError(s, s.Send(s.Context(), s.pane, task.Prompt()))
	return task.Write
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func (s *seat) awaitExit() harness.Report { return s.reach(panes.Exited).Report }

func (s *seat) reach(want panes.Activity) (status panes.Status) {
	s.Helper()
	s.until("the agent is "+string(want), func() bool {
		status, _ = s.Probe(s.Context(), s.pane)
		require.False(s, status.Activity != want && status.Activity.Over(), "%+v", status)
		return status.Activity == want
	})
	return status
}

func (s *seat) keepOutput(name string) { s.keep(name, s.Sh(s, s.store, "cat panes/*.raw")+"\n") }

func (s *seat) keepScreen(name string) {
	s.keep(name, s.Sh(s, s.repo, "tmux capture-pane -p -t "+strings.TrimPrefix(s.pane.ID, "tmux:"))+"\n")
}

func eachClient(t *testing.T, test func(w *world, client string)) {
	t.Parallel()
	for _, client := range harness.Names() {
		t.Run(client, func(t *testing.T) { test(newWorld(t, testenv.Git), client) })
	}
}

func TestAReviewerCannotEditSource(t *testing.T) {
	eachClient(t, func(w *world, client string) {
		w.model.strays = true
		s := w.seat(client, state.Headless, state.Reviewer, harness.Edit)
		review := s.assign(state.KindCodeReview, 1)
		report := s.awaitExit()
		s.keepOutput(client + "-denied.out")
		assert.True(w, exists(review))
		assert.NoFileExists(w, filepath.Join(w.repo, "stray.txt"))
		assert.Len(w, report.Denied, 1)
		assert.Equal(w, "All done.", report.LastWords)
		assert.Equal(w, w.model.tokens(), report.Usage.Tokens)
		_, cost := harness.Profile{Harness: client}.Reports()
		assert.Equal(w, cost, report.Usage.Cost > 0)
	})
}

func TestOnlyFullAccessLetsACoderOutOfTheRepository(t *testing.T) {
	eachClient(t, func(w *world, client string) {
		w.model.strays = true
		for _, access := range []harness.Access{harness.Edit, harness.Full} {
			s := w.seat(client, state.Headless, state.Coder, access)
			result := s.assign(state.KindCode, 1)
			s.reach(panes.Exited)
			require.NoError(w, os.Remove(result))
			require.NoError(w, os.Remove(filepath.Join(w.repo, "greeting.txt")))
			_, err := os.Stat(filepath.Join(w.Root, "stray.txt"))
			assert.Equal(w, access == harness.Full, err == nil, access)
		}
	})
}

var (
	unauthorized = &failure{status: 401, body: `{"type":"error","error":{"type":"authentication_error","code":401,"message":"This key is unknown."}}`}
	limited      = &failure{status: 429, retryAfter: "1", body: `{"type":"error","error":{"type":"rate_limit_error","code":429,"message":"Slow down, and try again in 20 seconds."}}`}
)

func eachFailure(t *testing.T, test func(w *world, client string, class harness.Class)) {
	for class, f := range map[harness.Class]*failure{harness.Auth: unauthorized, harness.RateLimited: limited} {
		t.Run(string(class), func(t *testing.T) {
			eachClient(t, func(w *world, client string) {
				w.model.fail(f)
				test(w, client, class)
			})
		})
	}
}

func TestFailuresAreClassified(t *testing.T) {
	eachFailure(t, func(w *world, client string, class harness.Class) {
		s := w.seat(client, state.Headless, state.Planner, harness.Edit)
		s.assign(state.KindPlan, 1)
		report := s.awaitExit()
		s.keepOutput(client + "-" + string(class) + ".out")
		assert.Equal(w, class, report.Class, report.LastWords)
	})
}

func TestAClientWithNoLoginIsClassified(t *testing.T) {
	eachClient(t, func(w *world, client string) {
		if client == "opencode" {
			w.Skip("with no login it turns to a free service")
		}
		w.Env = w.Env.Without("ANTHROPIC_API_KEY", "MOCK_KEY", "GEMINI_API_KEY")
		w.Sh(w, w.Home, "rm -r .gemini .pi")
		s := w.seat(client, state.Headless, state.Planner, harness.Edit)
		s.assign(state.KindPlan, 1)
		report := s.awaitExit()
		s.keepOutput(client + "-no-login.out")
		assert.Equal(w, harness.Auth, report.Class, report.LastWords)
	})
}

func TestScreensShowWorkAndRest(t *testing.T) {
	eachClient(t, func(w *world, client string) {
		s := w.seat(client, state.Tmux, state.Reviewer, harness.Edit)
		first := s.assign(state.KindCodeReview, 1)
		w.until("the first review is there", func() bool { return exists(first) })
		assert.Empty(w, s.reach(panes.Idle).Report.Class)
		s.keepScreen(client + "-idle.screen")

		var second string
		func() {
			w.model.mu.Lock()
			defer w.model.mu.Unlock()
			second = s.assign(state.KindCodeReview, 2)
			w.until("it says that it is busy", func() bool {
				tail, _ := s.Tail(w.Context(), s.pane)
				return harness.Screen{Harness: client, Text: tail}.Busy()
			})
			s.reach(panes.Working)
			s.keepScreen(client + "-busy.screen")
		}()
		w.until("the second review is there", func() bool { return exists(second) })
	})
}

func TestScreensShowFailures(t *testing.T) {
	eachFailure(t, func(w *world, client string, class harness.Class) {
		if client == "gemini" && class == harness.RateLimited {
			w.Skip("it stays busy, and retries by itself")
		}
		if client == "opencode" {
			// It shows no status, so the API's own words have to tell.
			worded := *w.model.fails
			worded.body = strings.NewReplacer("This key is unknown", "Incorrect API key provided", "Slow down, and", "Rate limit reached;").Replace(worded.body)
			w.model.fail(&worded)
		}
		s := w.seat(client, state.Tmux, state.Planner, harness.Edit)
		s.assign(state.KindPlan, 1)
		w.until("the failure shows", func() bool { return s.reach(panes.Idle).Report.Class == class })
		s.keepScreen(client + "-" + string(class) + ".screen")
	})
}

func TestScreensShowDialogs(t *testing.T) {
	eachClient(t, func(w *world, client string) {
		if client == "pi" || client == "opencode" {
			w.Skip("the preset leaves it nothing to ask")
		}
		// Claude asks for leave to run a command, Codex for trust, Gemini for a login.
		w.Sh(w, w.Home, `rm -r .gemini; sed -i '/^trust_level/d' .codex/config.toml`)
		w.model.strays = true
		s := w.seat(client, state.Tmux, state.Coder, harness.Edit)
		s.assign(state.KindCode, 1)
		s.reach(panes.Dialog)
		s.keepScreen(client + "-dialog.screen")
		require.Error(w, s.Send(w.Context(), s.pane, "yes"))
		assert.NoFileExists(w, filepath.Join(w.Root, "stray.txt"))
	})
}
