package ladder_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"apnea/internal/config"
	"apnea/internal/ladder"
	"apnea/internal/ladder/cases"
	"apnea/internal/ladder/rules"
	"apnea/internal/testenv"
)

func TestClimbersStopAtTheirWall(t *testing.T) {
	l := newLab(t)
	l.do("create L --runs 2 --climber bot:3@cloud --climber bot:1 --climber bot:0", "run L --dry-run", "topup L", "board L")
	l.refused("run L", 1, ladder.Paused, "paused")
	require.Empty(t, l.calls())

	l.do("enable L", "run L --jobs 2", "run L")
	assert.Equal(t, "3 toppedOut 2/2 2/2 2/2; 1 walled 2/2 0/2; 0 walled 0/2", l.standings())
	assert.Len(t, l.calls(), 12)
	assert.Contains(t, l.calls(), "3 3 cloud")
	assert.Equal(t, "every climber has topped out or is walled", l.board().Idle)
	l.awaitNoJobFolders()

	l.do("create other --rung c2 --rung c1 --runs 2 --climber bot:1", "run other --enable")
	assert.Len(t, l.calls(), 12, "runs count for every ladder")
}

func TestEarlyStopCancelsTheRest(t *testing.T) {
	l := newLab(t)
	l.do("create L --rung c1 --runs 5 --count 1 --early-stop on --climber bot:1", "run L --enable")
	assert.Equal(t, "1 toppedOut 1/1", l.standings())
	assert.Empty(t, l.queue("").Jobs)
}

func TestAxisAndBuffer(t *testing.T) {
	for axis, want := range map[string][]string{"rung": {"2 1", "3 1", "2 2", "3 2"}, "combination": {"2 1", "2 2", "3 1", "3 2"}} {
		t.Run(axis, func(t *testing.T) {
			l := newLab(t)
			l.configure(`"buffer_target": 1`)
			l.do("create L --rung c1 --rung c2 --runs 1 --climber bot:2 --climber bot:3 --buffer 0 --axis "+axis, "run L --enable")
			require.Empty(t, l.calls())
			l.do("edit L --buffer default --auto-top-up off", "run L")
			require.Len(t, l.calls(), 1)
			l.do("edit L --auto-top-up on", "run L")
			assert.Equal(t, want, l.calls())
		})
	}
}

func TestRatingsOfRuns(t *testing.T) {
	l := newLab(t)
	l.model("messy", "solve; touch litter")
	l.model("unloadable", "solve; touch unloadable")
	l.model("silent", "solve; exit 0")
	l.model("crash", "solve; exit 3")
	l.model("idle", "exit 0")
	l.model("quoting", "echo 'Rate limit reached. Please try again in 20 seconds'; solve")
	l.model("committer", "solve; git add answer; git commit -qm mine; git init -q sub; echo x >sub/file; rm -rf .git")
	l.model("cleaner", "git clean -qfdx; solve; exit 0")
	l.do("group set g bot:messy bot:unloadable bot:silent bot:crash bot:idle bot:quoting bot:committer bot:cleaner",
		"create L --rung c1 --runs 1 --group g", "run L --enable")
	got := map[string]rules.Rating{}
	for _, run := range l.queue("--all").Runs {
		got[run.Model] = run.Judged
		if run.Model == "committer" {
			assert.Contains(t, l.sh("cat "+run.Patch), "+++ b/sub/file")
		}
	}
	assert.Equal(t, map[string]rules.Rating{
		"messy": "great", "unloadable": "broken", "silent": "flawless", "crash": "flawless", "idle": "broken",
		"quoting": "flawless", "committer": "flawless", "cleaner": "flawless",
	}, got)
	assert.Len(t, l.calls(), 8)
}

func TestATimeoutIsARunThatDidNotLoad(t *testing.T) {
	l := newLab(t)
	l.write(l.caseDir("c1"), "case.json", `{"timeout_ms": 300, "checks": [{"run": "true"}]}`)
	l.model("slow", "solve; sleep 600")
	l.do("create L --rung c1 --runs 1 --climber bot:slow --unloaded-is-broken off")
	l.refused("run L --enable", 4, ladder.NeedsRating, "1 run")
	l.do("regrade L")
	runs := l.queue("").Runs
	require.Len(t, runs, 1)
	assert.False(t, runs[0].Loaded)
	l.do("edit L --unloaded-is-broken on")
	assert.Equal(t, "slow walled 0/1", l.standings())
	l.awaitNoJobFolders()
}

func TestAnAgentThatNeverExitsIsGradedOnWhatItFinished(t *testing.T) {
	l := newLab(t)
	l.model("m", "solve; finish; sleep 600")
	l.do("create L --rung c1 --runs 1 --climber bot:m", "run L --enable")
	assert.Equal(t, "m toppedOut 1/1", l.standings())
}

func TestAPersonRates(t *testing.T) {
	l := newLab(t)
	l.write(l.caseDir("c1"), "case.json", `{"variants": {"terse": {"prompt": "Be BRIEF."}, "base": {"checks": [{"run": "false"}]}}}`)
	l.model("m", `solve; grep -c BRIEF "$APNEA_TASK" >>"$HOME/brief"`)
	l.do("create L --rung c1:terse --rung c1 --runs 1 --climber bot:m")
	l.refused("run L --enable", 4, ladder.NeedsRating, "1 run")
	require.Equal(t, "m awaitingReview 0/1", l.standings())
	l.refused("promote L m", 1, ladder.NoVerdict, "has not decided")

	id := l.queue("").Runs[0].ID
	l.refused("rate "+id+" fine", 2, "usage", "not a rating")
	require.Equal(t, 1, ask[ladder.Rated](l, "rate "+id[:8]+" Great").Queued)
	l.do("pause L", "run L")
	require.Equal(t, "m walled 1/1 0/1", l.standings())
	assert.Equal(t, "1\n0", l.sh(`cat "$HOME/brief"`))

	l.do("rate " + l.queue("--all").Runs[1].ID + " passable")
	require.Equal(t, "m walled 1/1 1/1", l.standings())
	require.True(t, l.board().Climbers[0].Rungs[1].Disagrees)
	for _, step := range [][2]string{{"rejudge L", "toppedOut"}, {"wall L m --rung 1", "walled"}, {"clear L m", "toppedOut"}, {"wall L m", "walled"}, {"promote L m", "toppedOut"}} {
		l.do(step[0])
		require.Equal(t, "m "+step[1]+" 1/1 1/1", l.standings(), step[0])
	}
}

func TestWhatIsNotTheModelsFaultBlocks(t *testing.T) {
	for _, c := range []struct{ name, climber, script, spec, reason string }{
		{"program", "absent:m", "", caseJSON, "no-such-agent"},
		{"login", "bot:m", "echo 'Invalid API key · Please run /login'; exit 1", caseJSON, "not logged in"},
		{"at once", "bot:m", "echo 'unknown model' >&2; exit 2", caseJSON, "unknown model"},
		{"killed", "bot:m", "solve; kill -KILL $$", caseJSON, "ended from outside"},
		{"setup", "bot:m", "", `{"setup": "echo no network; false"}`, "no network"},
		{"grader", "bot:m", "", `{"checks": [{"run": "no-such-tool test"}]}`, "no-such-tool"},
	} {
		t.Run(c.name, func(t *testing.T) {
			l := newLab(t)
			l.model("m", c.script)
			l.write(l.caseDir("c1"), "case.json", c.spec)
			l.do("create L --rung c1 --climber " + c.climber)
			l.refused("run L --enable", 4, ladder.Blocked, c.reason)
			require.Equal(t, "m blocked", l.standings())
			assert.Len(t, l.calls(), min(len(c.script), 2))
			if c.name == "login" {
				l.model("m", "solve")
				l.do("run L")
				assert.Equal(t, "m toppedOut 3/3", l.standings())
			}
		})
	}
}

func TestARateLimitWaitsAndLetsOthersGoOn(t *testing.T) {
	l := newLab(t)
	l.model("m", "if first_time; then echo 'Rate limit reached. Please try again in 1 seconds'; exit 1; fi; solve")
	l.do("create L --rung c1 --runs 1 --climber bot:m --climber bot:1", "run L --enable")
	assert.Equal(t, "m toppedOut 1/1; 1 toppedOut 1/1", l.standings())
	assert.ElementsMatch(t, []string{"m 1", "1 1", "m 1"}, l.calls())
}

func TestNothingIsSpentOnALadderThatCannotFinish(t *testing.T) {
	l := newLab(t)
	l.do("create L --climber bot:3 --climber typo:3")
	l.refused("run L --enable", 1, config.UnknownProfile, "typo")
	l.configure(`"executor": ["env"]`)
	l.refused("run L --enable", 1, config.UnknownProfile, "on the worker")
	l.do("edit L --drop-climber typo")
	require.NoError(t, os.RemoveAll(l.caseDir("c3")))
	l.refused("run L --enable", 1, cases.NoCase, "c3@v1")
	assert.Empty(t, l.calls())
}

func TestMaxCost(t *testing.T) {
	l := newLab(t)
	l.write(l.Bin, "claude", fmt.Sprintf("#!/bin/sh\nsh %s 3\necho '%s'\n", testenv.Project("testdata", "ladder", "bot.sh"),
		`{"type":"result","subtype":"success","is_error":false,"result":"done","total_cost_usd":0.4,"usage":{"input_tokens":7,"output_tokens":3}}`))
	require.NoError(t, os.Chmod(filepath.Join(l.Bin, "claude"), 0o755))
	l.write(l.Home, "calls", "")
	l.do("create L --climber claude:m")
	l.refused("run L --enable --max-cost 0.7", 4, ladder.Budget, "$0.80")
	l.refused("run L --max-cost 0.7", 4, ladder.Budget, "$0.80")
	assert.Len(t, l.calls(), 2)
	assert.InDelta(t, 0.8, l.board().Climbers[0].Cost, 1e-9)
}

func TestAnEditedCaseIsNotMixed(t *testing.T) {
	l := newLab(t)
	l.do("create L --rung c1 --runs 1 --climber bot:1", "run L --enable", "edit L --climber bot:2")
	l.write(l.caseDir("c1"), "case.json", "// The same, laid out otherwise.\r\n"+caseJSON)
	l.do("run L --dry-run")

	l.write(l.caseDir("c1"), "hidden/test.sh", "false")
	l.refused("run L", 1, ladder.CaseChanged, "regrade")
	require.Equal(t, 1, ask[ladder.Regraded](l, "regrade L").Changed)
	require.Equal(t, "1 toppedOut 0/1; 2 climbing", l.standings())
	require.Len(t, l.calls(), 1)

	l.write(l.caseDir("c1"), "prompt.md", "Another goal.")
	l.refused("topup L", 1, ladder.CaseChanged, "new version")
	l.refused("regrade L", 1, ladder.CaseChanged, "new version")
	require.Len(t, l.board().Warnings, 1)

	l.sh("cd " + l.caseDir("c1") + "; cp -R . ../v2")
	l.do("rung pin L 1 v2")
	require.Equal(t, "1 climbing; 2 climbing", l.standings())
	l.do("rung pin L c1 v1")
	require.Equal(t, "1 toppedOut 0/1; 2 climbing", l.standings())
}

func TestTheFullWorkflow(t *testing.T) {
	l := newLab(t)
	l.write(l.caseDir("c1"), "case.json", `{"workflow": "full", "setup": "date >stamp", "checks": [{"run": "sh test.sh"}]}`)
	const roles = `say() { printf -- '---\nstatus: done\n%b\n---\n%b\n' "$1" "$2" >"$APNEA_ARTIFACT"; exit 0; }
		echo "$APNEA_KIND" >>"$HOME/kinds-$model"
		case $APNEA_KIND in
		plan) say 'phases: 1' '## Phase 1: answer' ;;
		*review) say "verdict: $verdict" 'As it is.' ;;
		phase_package) say 'last: true' '~~~sh verify\nsh test.sh\n~~~' ;;
		code) solve ;;
		esac`
	l.sh(`sed 's|^{|{"hooks": {"done": ["touch", "'"$HOME"'/hooked"]},|' ` + l.ConfigFile() + " >new; mv new " + l.ConfigFile())
	l.model("team", "verdict=APPROVED\n"+roles)
	l.model("quarrel", "verdict=CHANGES_REQUIRED\n"+roles)
	l.do("create L --rung c1 --runs 1 --climber bot:team --climber bot:quarrel", "run L --enable")
	assert.Equal(t, "team toppedOut 1/1; quarrel walled 0/1", l.standings())
	assert.Equal(t, "plan plan_review phase_package code code_review pr_description", l.sh(`xargs <"$HOME/kinds-team"`))
	assert.NotContains(t, l.sh("cat "+l.queue("--all").Runs[0].Patch), "stamp")
	assert.NoFileExists(t, filepath.Join(l.Home, "hooked"))
}
