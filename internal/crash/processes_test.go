package crash_test

import (
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"apnea/internal/fault"
	"apnea/internal/state"
	"apnea/internal/testenv"
)

// atOnce starts a command 20 times, and returns how many succeeded.
func (r *rig) atOnce(refusal fault.Code, args ...string) (acted int) {
	r.Helper()
	var commands []*command
	for range 20 {
		commands = append(commands, r.launch(r.world.Env, nil, args...))
	}
	for _, c := range commands {
		if a := c.answer(); a.OK {
			acted++
		} else {
			require.Contains(r, []fault.Code{refusal, fault.Busy}, a.Code, a.raw)
		}
	}
	return acted
}

func TestTwentyCommandsAtOnce(t *testing.T) {
	on(t, func(r *rig) {
		r.phases(2)
		require.Equal(r, 1, r.atOnce(state.GateStart, "start", slug))
		r.reach(state.Coding)
		require.Equal(r, 1, r.atOnce(state.GatePending, "dispatch", "code"))
		require.Positive(r, r.atOnce(state.GateWait, "wait"))
		r.reach(state.Committing)
		require.Equal(r, 1, r.atOnce(state.GateCommit, "commit"))
		require.Positive(r, r.atOnce(fault.Busy, "run"))
		r.finished(2)
	}, testenv.Git, testenv.Colocated)
}

// hang is a script that starts children, says so, and never ends, the first
// time that it runs.
const hang = `if mkdir ~/once; then sleep 600 & (trap '' INT HUP; sleep 600) & echo $$ > ~/hanging; wait; fi`

func needProc(t *testing.T) {
	if _, err := os.Stat("/proc/self/environ"); err != nil {
		t.Skip("needs /proc")
	}
}

func TestInterruptLeavesNoProcess(t *testing.T) {
	needProc(t)
	for place, install := range map[string]func(*rig){
		"agent":  func(r *rig) { r.play("code", hang) },
		"verify": func(r *rig) { r.checks(hang) },
		"hook":   func(r *rig) { r.script(".git/hooks/pre-commit", hang) },
	} {
		for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP} {
			if signal != syscall.SIGINT && place != "agent" && !full() {
				continue
			}
			t.Run(place+" "+signal.String(), func(t *testing.T) {
				on(t, func(r *rig) {
					install(r)
					driver := r.launch(r.world.Env, nil, "run", slug)
					r.await(r.home("hanging"))
					// A terminal signals the whole foreground group.
					require.NoError(r, syscall.Kill(-driver.Pid(), signal))
					require.Equal(r, fault.Interrupted, driver.answer().Code)
					r.settled()
					require.Empty(r, r.run().Rework, "an interrupted check has not failed")
					r.ok("run")
					r.finished(1)
				}, testenv.Git)
			})
		}
	}
}

func TestVerifyLeftByAKillEndsBeforeTheNext(t *testing.T) {
	needProc(t)
	on(t, func(r *rig) {
		// The first checks keep a pipe open, which the second can write to only while
		// one of their processes lives.
		r.checks(`if test -e ~/hanging; then if dd if=/dev/null of="$HOME/pipe" oflag=nonblock; then echo alive; fi > ~/still; ` +
			"else mkfifo ~/pipe; exec 9<> ~/pipe; fi\n" + hang)
		r.approved()
		first := r.launch(r.world.Env, nil, "commit")
		r.await(r.home("hanging"))
		require.NoError(r, syscall.Kill(first.Pid(), syscall.SIGKILL))
		r.ok("commit")
		require.Equal(r, killed, first.answer().status)
		require.FileExists(r, r.home("still"))
		require.Empty(r, r.read(r.home("still")))
		r.settled()
	}, testenv.Git)
}

func TestByproductOfAKilledVerifyStaysOut(t *testing.T) {
	on(t, func(r *rig) {
		r.checks("echo partial > coverage.out\n" + hang)
		driver := r.launch(r.world.Env, nil, "run", slug)
		r.await(r.home("hanging"))
		require.NoError(r, syscall.Kill(driver.Pid(), syscall.SIGKILL))
		driver.answer()
		r.ok("run")
		r.holds(r.only())
	})
}

func TestAgentOfAKilledDriverIsAdopted(t *testing.T) {
	on(t, func(r *rig) {
		r.sh("mkfifo ~/go")
		r.play("code", "echo $$ > ~/working; read line < ~/go")
		first := r.launch(r.world.Env, nil, "run", slug)
		r.await(r.home("working"))
		require.NoError(r, syscall.Kill(first.Pid(), syscall.SIGKILL))
		first.answer()
		r.refused(state.GateRedelivery, "dispatch", "code", "--redeliver")
		second := r.launch(r.world.Env, nil, "run")
		r.sh("echo > ~/go")
		require.True(r, second.answer().OK)
		require.Equal(r, 2, strings.Count(r.read(r.home("turns")), " code-1-1"))
		r.finished(1)
	}, testenv.Git)
}
