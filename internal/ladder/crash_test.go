package ladder_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"apnea/internal/fault"
	"apnea/internal/ladder"
)

const threeClimbers = "create L --climber bot:3 --climber bot:2 --climber bot:0 --runs 2"

const finalStandings = "3 toppedOut 2/2 2/2 2/2; 2 walled 2/2 2/2 0/2; 0 walled 0/2"

// The runner is killed at seeded moments: 100 times with APNEA_CRASH=full. A
// ladder that finishes sooner is followed by a new one.
func TestKillsChangeNoBoardAndRepeatNoRun(t *testing.T) {
	t.Parallel()
	left := 10
	if os.Getenv("APNEA_CRASH") == "full" {
		left = 100
	}
	random := rand.New(rand.NewPCG(7, 7))
	for left > 0 && !t.Failed() {
		l := labIn(t)
		l.do(threeClimbers, "enable L", "case check")
		kills := 0
		for ; kills < left; kills++ {
			c := l.start("run L --jobs 2")
			time.Sleep(time.Duration(random.Float64() * random.Float64() * float64(250*time.Millisecond)))
			require.NoError(t, syscall.Kill(c.Pid(), syscall.SIGKILL))
			if c.Wait(context.Background()) == nil {
				break
			}
		}
		left -= kills
		l.do("run L --jobs 2")
		t.Logf("a ladder was killed %d times", kills)
		assert.Equal(t, finalStandings, l.standings())
		assert.Len(t, l.calls(), 14)
		assert.Empty(t, l.sh("ls "+l.store+"/jobs"))
		l.awaitNoJobFolders()
	}
}

func TestTwoRunnersShareTheWork(t *testing.T) {
	l := newLab(t)
	l.do(threeClimbers, "enable L")
	for _, c := range []*call{l.start("run L"), l.start("run L --jobs 2")} {
		assert.True(t, c.answer().OK, c.out.String())
	}
	assert.Equal(t, finalStandings, l.standings())
	assert.Len(t, l.calls(), 14)
}

// startHangingRunner starts a runner whose first agent never ends, and returns
// the agent's id.
func (l *lab) startHangingRunner() (runner *call, agent int) {
	// A sandbox numbers its processes itself, so the agent is found by its command.
	command := fmt.Sprint("sleep 600.", rand.Uint32())
	l.model("m", "if first_time; then exec "+command+"; fi; solve")
	l.do("create L --rung c1 --runs 2 --climber bot:m")
	runner = l.start("run L --enable")
	l.eventually("the agent starts", func() bool {
		_, err := fmt.Sscan(l.sh("ps -A -o pid= -o args= | sed -n 's/ "+command+"$//p'"), &agent)
		return err == nil
	})
	return runner, agent
}

func (l *lab) awaitPid(name string) (pid int) {
	l.eventually("the "+name+" starts", func() bool {
		data, _ := os.ReadFile(filepath.Join(l.Home, name))
		_, err := fmt.Sscan(string(data), &pid)
		return err == nil
	})
	return pid
}

func (l *lab) awaitEnd(pid int) {
	l.t.Helper()
	l.eventually("the agent ends", func() bool { return strings.Trim(l.sh(fmt.Sprintf("ps -o stat= -p %d | cut -c1", pid)), "Z") == "" })
	l.awaitNoJobFolders()
}

func TestAnInterruptEndsTheAgentAndKeepsTheJob(t *testing.T) {
	l := newLab(t)
	runner, agent := l.startHangingRunner()
	require.NoError(t, syscall.Kill(runner.Pid(), syscall.SIGINT))
	require.Equal(t, fault.Interrupted, runner.answer().Code)
	l.awaitEnd(agent)
	require.Len(t, l.queue("").Jobs, 2)
	l.do("run L")
	assert.Equal(t, "m toppedOut 2/2", l.standings())
}

func TestHalt(t *testing.T) {
	l := newLab(t)
	runner, agent := l.startHangingRunner()
	require.Empty(t, l.board().Idle)
	require.Equal(t, 1, ask[ladder.Halted](l, "halt L").Cancelled)
	require.NoError(t, syscall.Kill(agent, 0), "a plain halt lets a job finish")
	require.Equal(t, 1, ask[ladder.Halted](l, "halt L --all").Cancelled)
	require.True(t, runner.answer().OK, runner.out.String())
	l.awaitEnd(agent)
	assert.Equal(t, "m climbing", l.standings())
	assert.Equal(t, "the ladder is paused", l.board().Idle)
}

func TestAWorkerThatDiesIsNotCounted(t *testing.T) {
	l := newLab(t)
	l.configure(`"executor": ["sh", "-c", "echo $$ >\"$HOME/worker\"; exec \"$@\"", "executor"]`)
	runner, agent := l.startHangingRunner()
	require.NoError(t, syscall.Kill(l.awaitPid("worker"), syscall.SIGKILL))
	require.True(t, runner.answer().OK, runner.out.String())
	l.awaitEnd(agent)
	assert.Equal(t, "m toppedOut 2/2", l.standings())

	l.do("edit L --climber bot:1")
	for executor, reason := range map[string]string{`echo node down >&2; exit 9`: "status 9: node down", `\"$@\" | head -c 100`: "not an archive"} {
		l.configure(`"executor": ["sh", "-c", "` + executor + `", "executor"]`)
		l.refused("run L", 4, ladder.Blocked, reason)
	}
	assert.Equal(t, "m toppedOut 2/2; 1 blocked", l.standings())
}

func TestAResultThatCannotBeStoredIsKept(t *testing.T) {
	l := newLab(t)
	l.model("m", "solve")
	l.do("create L --rung c1 --runs 1 --climber bot:m")
	l.configure(`"executor": ["sh", "-c", "ln -sfn nowhere ` + l.store + `/runs; exec \"$@\"", "executor"]`)
	l.refused("run L --enable", 1, fault.Failed, "store run")
	l.sh("rm " + l.store + "/runs")
	l.do("run L")
	assert.Equal(t, "m toppedOut 1/1", l.standings())
	assert.Len(t, l.calls(), 1)
}

func TestAWorkerUsesItsOwnConfiguration(t *testing.T) {
	l := newLab(t)
	l.sh(`sed s/'"bot"'/'"remote"'/ "$HOME/.config/apnea/config.json" >"$HOME/worker.json"`)
	l.configure(fmt.Sprintf(`"executor": ["env", "APNEA_CONFIG=%s/worker.json"]`, l.Home))
	l.do("create L --rung c1 --runs 1 --climber remote:1", "run L --enable")
	assert.Equal(t, "1 toppedOut 1/1", l.standings())
	assert.Contains(t, l.sh("echo junk | apnea ladder exec 2>&1 || true"), "not a job")
}
