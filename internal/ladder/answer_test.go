package ladder_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"apnea/internal/config"
	"apnea/internal/ladder"
	"apnea/internal/ladder/job"
	"apnea/internal/ladder/rules"
	"apnea/internal/state"
)

func TestAllRungsGoesPastAWall(t *testing.T) {
	l := newLab(t)
	l.model("gap", `test "$level" = 2 || solve`)
	l.do("create L --runs 1 --climber bot:3 --climber bot:gap", "run L --enable", "run L --all-rungs --dry-run")
	require.Equal(t, "3 toppedOut 1/1 1/1 1/1; gap walled 1/1 0/1", l.standings())
	l.do("run L --all-rungs")
	assert.Equal(t, "3 toppedOut 1/1 1/1 1/1; gap finished 1/1 0/1 1/1", l.standings())
	assert.Equal(t, 2, l.board().Climbers[1].Cleared)
	assert.Equal(t, "bot:3", l.board().Answer.Recommended)
	l.do("promote L gap")
	assert.Equal(t, rules.ToppedOut, l.board().Climbers[1].Status)
	l.do("clear L gap", "edit L --stop-at-wall")
	assert.Equal(t, rules.Walled, l.board().Climbers[1].Status)
}

func (l *lab) config() *config.Config {
	cfg, err := config.Load(l.Env, "", nil)
	require.NoError(l.t, err)
	return cfg
}

func TestAdopt(t *testing.T) {
	l := newLab(t)
	l.sh("echo '// My own words.' >>" + l.ConfigFile())
	l.model("quick", "first_time || solve")
	l.model("sure", "solve")
	l.do("create L --rung c1 --climber bot:quick@acme --climber bot:sure", "run L --enable")
	l.sh(`cd .apnea/ladders; rm -r cache; for record in runs/*/record.json; do
		if grep -q '"sure"' $record; then cost=0.9; else cost=0.1; fi
		sed "s/\"loaded\":/\"cost_usd\": $cost, &/" $record >new; mv new $record
	done`)
	l.do("adopt L --project")
	assert.Empty(t, l.config().Roles[state.Coder])

	l.write(l.dir, ".apnea/config.json", `{"roles": {"coder": {"profile": "absent"}}}`)
	adopted := ask[ladder.Adopted](l, "adopt L")
	assert.Equal(t, adopted.Profile, l.config().Roles[state.Coder])
	coder := l.config().Profiles[adopted.Profile]
	assert.Equal(t, []string{"quick", "acme", "bot:sure"}, []string{coder.Model, coder.Provider, coder.Escalate})
	assert.Equal(t, l.config().Profiles["bot"].OneShot, coder.OneShot)
	assert.Contains(t, l.sh("cat .apnea/config.json"), adopted.Profile)
	assert.Contains(t, l.sh("cat "+l.ConfigFile()), "// My own words.")
}

func TestARunAndALadderReadAnAgentsNameAlike(t *testing.T) {
	l := newLab(t)
	for name, want := range map[string][2]string{"bot:big@acme": {"big", "acme"}, "bot@acme": {"", "acme"}, "claude:big@2025@": {"big@2025", ""}} {
		inRun, err := l.config().Profile(name)
		require.NoError(t, err)
		climber, err := rules.ParseClimber(name)
		require.NoError(t, err)
		inLadder, err := job.Profile(l.config(), climber)
		require.NoError(t, err)
		assert.Equal(t, want, [2]string{inRun.Model, inRun.Provider})
		assert.Equal(t, want, [2]string{inLadder.Model, inLadder.Provider})
	}
}
