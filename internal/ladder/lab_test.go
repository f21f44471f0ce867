package ladder_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"apnea/internal/fault"
	"apnea/internal/ladder"
	"apnea/internal/ladder/board"
	"apnea/internal/ladder/files"
	"apnea/internal/ladder/rules"
	"apnea/internal/proc"
	"apnea/internal/reply"
	"apnea/internal/testenv"
	"apnea/internal/text"
)

func TestMain(m *testing.M) { os.Exit(testenv.Main(m)) }

// lab is a repository with the cases c1, c2 and c3, and the profile bot.
type lab struct {
	*testenv.World
	t          testing.TB
	dir, store string
}

const caseJSON = `{"load": "test ! -e unloadable", "checks": [{"name": "tests", "run": "sh test.sh"},
	{"name": "tidy", "run": "test ! -e litter", "cap": "great"}]}`

func newLab(t *testing.T) *lab {
	t.Parallel()
	return labIn(t)
}

func labIn(t testing.TB) *lab {
	l := emptyLab(t, testenv.Git)
	for level := 1; level <= 3; level++ {
		l.addCase(fmt.Sprint("c", level), level)
	}
	return l
}

func emptyLab(t testing.TB, flavour testenv.Flavour) *lab {
	w := testenv.New(t)
	l := &lab{World: w, t: t, dir: w.Repo(t, flavour)}
	l.store = filepath.Join(l.dir, ".apnea", "ladders")
	require.NoError(t, w.Install())
	l.configure("")
	return l
}

func (l *lab) write(dir string, pairs ...string) {
	for i := 0; i < len(pairs); i += 2 {
		require.NoError(l.t, files.Of(files.Bytes(pairs[i], pairs[i+1])).CopyTo(dir))
	}
}

func (l *lab) addCase(slug string, level int) {
	l.write(l.caseDir(slug), "case.json", caseJSON, "prompt.md", "Write the answer.", "workspace/level", fmt.Sprintln(level),
		"workspace/test.sh", "test -s answer", "hidden/test.sh", fmt.Sprintf("# TOP-SECRET\ngrep -qx 'solved %d' answer", level))
}

func (l *lab) caseDir(slug string) string { return filepath.Join(l.store, "cases", slug, "v1") }

// configure writes the global configuration, with these keys under "ladder".
func (l *lab) configure(keys string) {
	l.write(l.Home, ".config/apnea/config.json", fmt.Sprintf(`{"ladder": {%s}, "sandbox": {"write": ["~"]}, "profiles": {"absent": {"cmd_oneshot": ["no-such-agent"]},
		"bot": {"cmd_oneshot": ["sh", %q, "{model}", "{provider}"], "fallback": "absent"}}}`, keys, testenv.Project("testdata", "ladder", "bot.sh")))
}

// commit writes files, each as a name and its content, and commits them.
func (l *lab) commit(message string, pairs ...string) {
	l.write(l.dir, pairs...)
	l.sh("git add -A; git commit -qm " + text.Command(message))
}

// ratings runs each model's script once on ladder L, with every case, and returns
// the rating of each.
func (l *lab) ratings(scripts map[string]string, flags string) map[string]rules.Rating {
	l.t.Helper()
	create := "create L --runs 1"
	for model, script := range scripts {
		l.model(model, script)
		create += " --climber bot:" + model
	}
	l.do(create, "run L --enable "+flags)
	ratings := map[string]rules.Rating{}
	for _, run := range l.queue("--all").Runs {
		ratings[run.Model] = run.Judged
	}
	return ratings
}

// requireVerdicts takes scripts whose names begin with "right" or "wrong".
func (l *lab) requireVerdicts(scripts map[string]string, flags string) {
	l.t.Helper()
	want := map[string]rules.Rating{}
	for model := range scripts {
		want[model] = rules.Broken
		if strings.HasPrefix(model, "right") {
			want[model] = rules.Flawless
		}
	}
	require.Equal(l.t, want, l.ratings(scripts, flags), l.sh("tail -n 30 .apnea/ladders/runs/*/grade.log"))
}

// lend puts programs of this machine on the lab's PATH.
func (l *lab) lend(programs ...string) {
	for _, program := range programs {
		testenv.Need(l.t, program)
		path, err := proc.Env(os.Environ()).Find("", program)
		require.NoError(l.t, err)
		require.NoError(l.t, os.Symlink(path, filepath.Join(l.Bin, program)))
	}
}

func (l *lab) model(name, script string) { l.write(l.Home, "models/"+name, script) }

func (l *lab) sh(script string) string { l.t.Helper(); return l.Sh(l.t, l.dir, script) }

// calls lists the agents that were started, as model and level.
func (l *lab) calls() []string {
	data, _ := os.ReadFile(filepath.Join(l.Home, "calls"))
	return strings.FieldsFunc(string(data), func(r rune) bool { return r == '\n' })
}

// call is a ladder command that has been started.
type call struct {
	*proc.Process
	l   *lab
	out bytes.Buffer
}

func (l *lab) start(line string) *call {
	c := &call{l: l}
	var err error
	c.Process, err = proc.Start(proc.Cmd{
		Argv: []string{"sh", "-c", "exec apnea ladder --json " + line}, Dir: l.dir, Env: l.Env, Stdout: &c.out, Stderr: &c.out, Timeout: 5 * time.Minute,
	})
	require.NoError(l.t, err)
	return c
}

func (c *call) answer() (e reply.Envelope) {
	c.l.t.Helper()
	if exit, ok := errors.AsType[*proc.ExitError](c.Wait(context.Background())); ok {
		e.Exit = exit.Code
	}
	require.NoError(c.l.t, json.Unmarshal(c.out.Bytes(), &e), c.out.String())
	return e
}

// ask runs a command that must succeed, and returns its data.
func ask[T any](l *lab, line string) (data T) {
	l.t.Helper()
	e := l.start(line).answer()
	require.True(l.t, e.OK && e.Exit == 0, "%s: %s %s", line, e.Error, e.Data)
	require.NoError(l.t, json.Unmarshal(e.Data, &data))
	return data
}

func (l *lab) do(lines ...string) {
	l.t.Helper()
	for _, line := range lines {
		ask[struct{}](l, line)
	}
}

func (l *lab) refused(line string, exit int, code fault.Code, words string) {
	l.t.Helper()
	e := l.start(line).answer()
	require.Equal(l.t, fmt.Sprint(exit, code), fmt.Sprint(e.Exit, e.Code), "%s: %s%s", line, e.Message, e.Error)
	require.Contains(l.t, e.Error, words)
}

func (l *lab) board() board.Board { l.t.Helper(); return ask[board.Board](l, "board L") }

func (l *lab) queue(flags string) ladder.Queued { return ask[ladder.Queued](l, "queue L "+flags) }

// standings writes each climber of ladder L as its model, status, and passes out
// of runs on each rung that has any.
func (l *lab) standings() string {
	l.t.Helper()
	var rows []string
	for _, row := range l.board().Climbers {
		words := fmt.Sprint(row.Model, " ", row.Status)
		for _, cell := range row.Rungs {
			if cell.Completed > 0 {
				words += fmt.Sprintf(" %d/%d", cell.Passing, cell.Completed)
			}
		}
		rows = append(rows, words)
	}
	return strings.Join(rows, "; ")
}

func (l *lab) eventually(what string, condition func() bool) {
	l.t.Helper()
	require.Eventually(l.t, condition, 2*time.Minute, 10*time.Millisecond, what)
}

// awaitNoJobFolders waits until no job has a folder, and so no agent, left.
func (l *lab) awaitNoJobFolders() {
	l.t.Helper()
	l.eventually("the jobs' folders are removed", func() bool {
		left, _ := filepath.Glob(filepath.Join(l.Env.Get("TMPDIR"), "apnea-*"))
		return len(left) == 0
	})
}
