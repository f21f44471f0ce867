package panes

import (
	"context"
	"strings"
	"syscall"
	"testing"

	"apnea/internal/fault"
	"apnea/internal/harness"
	"apnea/internal/proc"
	"apnea/internal/state"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// family is an agent with a child that ignores every polite signal.
const family = `echo $PPID > launcher; (trap '' HUP TERM INT; exec sleep 600) & echo $! > child; echo $$ > agent; echo ready; `

func TestAnAgentGetsItsPromptFolderAndEnvironment(t *testing.T) {
	everywhere(t, func(r *rig) {
		const prompt = `--session $(touch x) 'a' "b" #{c} é;`
		p := r.open(`echo ready; read -r line; printf '%s\n' "$line" "$APNEA_ROLE $SECRET $DROPPED$STALE" > got; echo farewell; exit 7`)
		assert.Equal(r, r.mode, ModeOf(p))
		assert.Equal(r, Unstarted, r.probe(p).Activity)
		require.NoError(r, r.send(p, prompt))
		s := r.await(p)
		assert.Equal(r, prompt+"\ncoder s3cr3t-\xff \n", r.read("got"))
		assert.Equal(r, Exited, s.Activity)
		assert.Equal(r, 7, s.Code)
		assert.False(r, s.Stopped)
		r.until("the last words show", func() bool { return strings.Contains(r.probe(p).Report.LastWords, "farewell") })
		assert.True(r, fault.Is(r.send(p, "late"), PaneGone))
		r.close(p)
		tail, err := r.of(p).Tail(r.Context(), p)
		require.NoError(r, err)
		assert.Contains(r, tail, "farewell")
		assert.Empty(r, r.Sh(r, r.work, "grep -rl s3cr3t panes ../tmp || true"), "the environment reached the disk")
	})
}

func TestAMissingProgramOpensNothing(t *testing.T) {
	everywhere(t, func(r *rig) {
		_, err := New(r.mode, r.host).Open(r.Context(), Launch{Role: state.Coder, Dir: r.work, Command: harness.Command{Argv: []string{"no-such"}}})
		var missing *proc.MissingError
		require.ErrorAs(r, err, &missing)
		assert.False(r, r.host.Dir.Exists("panes"))
	})
}

func TestAProgramThatCannotStartIsMissing(t *testing.T) {
	everywhere(t, func(r *rig) {
		r.Sh(r, r.work, `echo '#!/no/such/interpreter' > broken; chmod +x broken`)
		p := r.openCommand(harness.Command{Argv: []string{"./broken"}})
		require.NoError(r, r.send(p, "first"))
		assert.Equal(r, harness.Missing, r.await(p).Report.Class)
	})
}

func TestCloseEndsTheWholeGroup(t *testing.T) {
	everywhere(t, func(r *rig) {
		p := r.start(family + "sleep 600")
		agent, child := r.pid("agent"), r.pid("child")
		assert.False(r, r.probe(p).Activity.Over())
		ctx, cancel := context.WithTimeout(r.Context(), glance)
		defer cancel()
		require.ErrorIs(r, r.of(p).Await(ctx, p), context.DeadlineExceeded)
		r.close(p)
		r.close(p)
		s := r.probe(p)
		assert.Equal(r, Exited, s.Activity)
		assert.True(r, s.Stopped)
		r.dead(agent)
		r.dead(child)
		if r.mode != state.Headless {
			assert.Equal(r, "%0", r.tmux("list-panes -a -F '#{pane_id}'"))
		}
	})
}

func TestAnAgentIsAliveFromTheMomentItIsSent(t *testing.T) {
	everywhere(t, func(r *rig) {
		for range 5 {
			p := r.start("sleep 600")
			require.False(r, r.probe(p).Activity.Over())
			r.close(p)
			require.True(r, r.probe(p).Activity.Over())
		}
	})
}

func TestAnUnstartedPaneCanBeClosed(t *testing.T) {
	everywhere(t, func(r *rig) {
		p := r.open("touch ran")
		assert.Equal(r, Unstarted, r.await(p).Activity)
		r.close(p)
		assert.True(r, r.probe(p).Activity.Over())
		assert.False(r, r.host.Dir.Exists("ran"))
	})
}

func TestNoAgentOutlivesAKilledLauncher(t *testing.T) {
	everywhere(t, func(r *rig) {
		p := r.start(family + "sleep 600")
		agent, child := r.pid("agent"), r.pid("child")
		require.NoError(r, syscall.Kill(r.pid("launcher"), syscall.SIGKILL))
		assert.Equal(r, Gone, r.await(p).Activity)
		r.dead(agent)
		r.dead(child)
		assert.True(r, fault.Is(r.send(p, "late"), PaneGone))
		r.close(p)
	})
}

func TestAChildThatHoldsTheOutputDoesNotDelayTheEnd(t *testing.T) {
	everywhere(t, func(r *rig) {
		s := r.await(r.start(family + "exit 0"))
		assert.Equal(r, Exited, s.Activity)
		assert.Zero(r, s.Code)
		r.dead(r.pid("child"))
	})
}

func TestALimitIsReadFromTheOutput(t *testing.T) {
	everywhere(t, func(r *rig) {
		p := r.start(`echo ready; read line; echo 'Rate limit reached. Try again in 20 seconds.'; exit 1`)
		r.await(p)
		r.until("the limit shows", func() bool { return r.probe(p).Report.Class == harness.RateLimited })
		assert.False(r, r.probe(p).Report.RetryAt.IsZero())
	})
}

func TestTailShowsWorkInProgressAsPlainText(t *testing.T) {
	everywhere(t, func(r *rig) {
		p := r.start(`printf '\033[31mhalf \033[0mway'; sleep 600`)
		r.until("the output shows", func() bool {
			tail, err := r.of(p).Tail(r.Context(), p)
			return err == nil && strings.Contains(tail, "half way")
		})
	})
}
