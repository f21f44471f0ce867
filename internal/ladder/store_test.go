package ladder_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"apnea/internal/fault"
	"apnea/internal/ladder"
	"apnea/internal/ladder/ledger"
	"apnea/internal/ladder/rules"
	"apnea/internal/testenv"
)

func TestImportAndExport(t *testing.T) {
	l := newLab(t)
	doc := strings.NewReplacer("\n", "\r\n", `"example"`, `"../a b"`, `"Example"`, `"L"`).Replace(l.sh("cat " + testenv.Project("testdata", "ladder", "example.json")))
	l.write(l.dir, "in.json", "\ufeff"+doc+" // saved on Windows")
	saved := ask[ladder.Saved](l, "import in.json")
	assert.Equal(t, "../a b", saved.ID)
	assert.Equal(t, []string{`there is no group "shared", so it adds no climbers`}, saved.Warnings)
	assert.Empty(t, l.queue("").Jobs)

	exported, _, err := ledger.ParseLadder("", []byte(l.sh("apnea ladder export L | tee out.json")))
	require.NoError(t, err)
	assert.Equal(t, saved.Ladder, exported)
	assert.Contains(t, ask[ladder.Saved](l, "import out.json").Warnings[0], "had this id already")
	assert.Len(t, ask[ladder.Listed](l, "list").Ladders, 1)

	l.write(l.dir, "in.json", doc[:100])
	l.refused("import in.json", 1, rules.BadLadder, "in.json: it is not valid JSON: line 8")
	l.write(l.dir, "in.json", strings.Repeat("[", 1_000_000))
	l.refused("import in.json", 1, rules.BadLadder, "more than 100000 lists and objects")
	assert.FileExists(t, ask[ladder.Deleted](l, "delete L").Backup)
	l.refused("board L", 1, ledger.NoLadder, "no ladder")
}

func TestRungsAndSteering(t *testing.T) {
	l := newLab(t)
	created := ask[ladder.Saved](l, "create L --rung c1 --climber bot:a --climber bot:b --climber bot:c --climber bot:d").Ladder
	assert.Equal(t, "2 of 3 runs passable or better true true", fmt.Sprint(created.Gate.Describe(created.RunsPerCell), " ", created.Paused, created.AutoTopUp))
	l.refused("rung remove L 1", 1, rules.BadLadder, "1 to 50 rungs")
	l.do("rung add L c2 --runs 2", "rung add L c3 --at 1", "rung move L c2 1")
	rungs := ask[ladder.Saved](l, "rung remove L c3").Ladder.Rungs
	assert.Equal(t, []rules.Rung{{ID: rungs[0].ID, Pin: rules.Pin{Slug: "c2", Version: "v1", Variant: "base"}, Runs: new(2)}, created.Rungs[0]}, rungs)

	order := func() (models string) {
		for _, j := range l.queue("").Jobs {
			models += j.Model
		}
		return models
	}
	l.refused("hold L bot", 1, ladder.NoClimber, "4 climbers")
	l.do("priority L d 5", "focus L bot:c", "hold L a", "enable L", "topup L", "topup L")
	assert.Equal(t, "ddccbb", order())
	l.do("release L a", "hold L c", "topup L", "pause L")
	assert.Equal(t, "ddbbaa", order())
	l.do("halt L")
	assert.Empty(t, order())
}

func TestTheIndexIsOnlyACache(t *testing.T) {
	l := newLab(t)
	l.do("create L --rung c1 --runs 2 --climber bot:1", "run L --enable")
	index := filepath.Join(l.store, "cache", "runs.tsv")
	want := l.board()
	for _, harm := range []string{"rm -r " + l.store + "/cache", "echo junk >" + index, "head -n 2 " + index + " >cut; mv cut " + index} {
		l.sh(harm)
		assert.Equal(t, want, l.board(), harm)
	}
	runs := l.queue("--all").Runs
	require.NoError(t, os.RemoveAll(runs[0].Dir))
	assert.Equal(t, "1 toppedOut 1/1", l.standings())

	l.write(runs[1].Dir, "record.json", `{"format": 2}`)
	assert.Equal(t, "1 toppedOut 1/1", l.standings(), "no record is read")
	l.sh("rm " + index)
	l.refused("board L", 1, fault.BadFile, "newer apnea")
}

// The store under testdata was written in format 1, with one job still queued.
func TestAStoreOfFormat1Opens(t *testing.T) {
	t.Parallel()
	l := emptyLab(t, testenv.Git)
	require.NoError(t, os.CopyFS(l.store, os.DirFS(testenv.Project("testdata", "ladder", "store-1"))))
	require.Equal(t, "0 toppedOut 0/1; 1 climbing", l.standings())
	require.Empty(t, l.board().Warnings, "the case still has the digest that its run has")
	l.do("run L")
	assert.Equal(t, "0 toppedOut 0/1; 1 toppedOut 1/1", l.standings())
}

func TestNamesStayText(t *testing.T) {
	l := newLab(t)
	l.do(`create "$(printf '<script>\033[2J')" --climber 'bot:"><img src=x>'`)
	id := ask[ladder.Listed](l, "list").Ladders[0].ID
	shown := l.sh("apnea ladder list; apnea ladder board " + id + "; apnea ladder board " + id + " --html page.html")
	assert.NotContains(t, shown, "\x1b")
	page := l.sh("cat page.html")
	assert.NotRegexp(t, "<script|<img|\x1b", page)
	assert.Contains(t, page, "&lt;img src=x&gt;")
}

func TestDemo(t *testing.T) {
	t.Parallel()
	l := emptyLab(t, testenv.Git)
	result := ask[ladder.Demoed](l, "demo")
	var rows []string
	for _, row := range result.Climbers {
		rows = append(rows, fmt.Sprint(row.Model, " ", row.Cleared))
	}
	assert.Equal(t, []string{"expert 3", "journeyman 2", "novice 1", "cheat 0"}, rows)
	assert.True(t, result.Scripted)
	assert.NoDirExists(t, l.store)
}
