package panes

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"apnea/internal/fault"
	"apnea/internal/harness"
	"apnea/internal/state"
	"apnea/internal/testenv/fakeherdr"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// listener notes each prompt, and obeys two of them.
const listener = `echo ready; while read -r line; do echo "$line" >> got; case $line in
	spin) while [ ! -e calm ]; do echo 'esc to interrupt'; sleep 0.1; done; printf '\033[2J';;
	limit) echo 'Error: usage limit reached';; *) echo ok;; esac; done`

func TestAPaneTakesFurtherPromptsOnceEach(t *testing.T) {
	inPanes(t, func(r *rig) {
		p := r.start(listener)
		first := r.reach(p, Idle)
		assert.NotEmpty(r, first.Attach)
		r.until("idle time adds up", func() bool { return r.probe(p).IdleFor > first.IdleFor+reactionTime })
		sent := time.Now()
		require.NoError(r, r.send(p, "two\nlines \x1b[201~\x03here"))
		r.expect("got", "first\ntwo lines here\n")
		assert.LessOrEqual(r, r.reach(p, Idle).IdleFor, time.Since(sent))
	})
}

func TestAPresetGetsItsFirstPromptInArgvAndNoKeysWithoutItsInputBox(t *testing.T) {
	inPanes(t, func(r *rig) {
		p := r.openCommand(harness.Command{
			Argv:    []string{"sh", "-c", `echo 'A question that nobody has seen yet'; printf %s "$1" > argv; cat > typed`},
			Harness: "claude", PromptArgs: []string{"--"}, Advice: "advice",
		})
		require.NoError(r, r.send(p, "first"))
		r.expect("argv", "first\nadvice\n")
		assert.Equal(r, AgentDialog, fault.From(r.send(p, "nudge")).Code)
		assert.NotEqual(r, Idle, r.probe(p).Activity)
		assert.Empty(r, r.read("typed"))
	})
}

func TestEnterIsPressedUntilThePromptLeavesTheInputBox(t *testing.T) {
	const slowClient = `rule=────────────────; draw() { printf '\033[2J\033[H%s\n❯ %s\n%s\n%s\n' $rule "$1" $rule "$2"; }
stty -echo -icanon; draw '' ready; dd bs=1 count=1 >/dev/null 2>&1
for press in 1 2 3; do draw '[Pasted text #1]' $press; read -r rest; done; draw '' taken; echo 3 > presses; cat > typed`
	r := newRig(t, state.Tmux)
	p := r.openCommand(harness.Command{Argv: []string{"sh", "-c", slowClient}, Harness: "claude", PromptArgs: []string{"--"}})
	require.NoError(t, r.send(p, "first"))
	r.reach(p, Idle)
	require.NoError(t, r.send(p, "second"))
	r.expect("presses", "3\n")
	assert.Empty(t, r.read("typed"))
}

func TestAPaneOutlastsHerdrsHandoff(t *testing.T) {
	r := newRig(t, state.Herdr)
	p := r.start(listener)
	r.reach(p, Idle)
	saved, err := r.host.file(p).read()
	require.NoError(t, err)
	saved.Place.Terminal = "of the earlier server"
	require.NoError(t, r.host.file(p).add(record{Place: saved.Place}))
	require.NoError(t, r.send(p, "second"))
	r.expect("got", "first\nsecond\n")
}

func TestAKnownClientShowsWhenItIsBusy(t *testing.T) {
	inPanes(t, func(r *rig) {
		p := r.openCommand(harness.Command{Argv: []string{"sh", "-c", listener}, Harness: "claude"})
		require.NoError(r, r.send(p, "first"))
		r.reach(p, Idle)
		require.NoError(r, r.send(p, "spin"))
		r.expect("got", "first\nspin\n")
		r.until("it is busy", func() bool { tail, _ := r.of(p).Tail(r.Context(), p); return strings.Contains(tail, "interrupt") })
		assert.Equal(r, Working, r.probe(p).Activity)
		require.NoError(r, r.host.Dir.WriteNoSync("calm", nil))
		r.reach(p, Idle)
	})
}

func TestOnlyALimitSinceTheLastPromptCounts(t *testing.T) {
	inPanes(t, func(r *rig) {
		p := r.start(listener)
		r.reach(p, Idle)
		require.NoError(r, r.send(p, "limit"))
		r.until("the limit shows", func() bool { return r.probe(p).Report.Class == harness.RateLimited })
		require.NoError(r, r.send(p, "again"))
		assert.Empty(r, r.reach(p, Idle).Report.Class)
	})
}

func TestNothingIsTypedIntoADialog(t *testing.T) {
	inPanes(t, func(r *rig) {
		p := r.start(`echo 'Trust this folder?'; read -r answer; echo "$answer" > answer; printf '\033[2J'; ` + listener)
		r.reach(p, Dialog)
		refusal := fault.From(r.send(p, "nudge"))
		assert.Equal(r, AgentDialog, refusal.Code)
		assert.Contains(r, refusal.Message, r.probe(p).Attach)
		time.Sleep(1500 * time.Millisecond) // Long enough for the screen to count as settled.
		r.tmux("send-keys -t " + r.tmuxID(p) + " mine Enter")
		r.expect("answer", "mine\n")
		r.expect("got", "first\n")
	})
}

func TestAPaneIdThatNowBelongsToAnotherIsLeftAlone(t *testing.T) {
	inPanes(t, func(r *rig) {
		live, unstarted := r.start(listener), r.open(listener)
		r.tmux("kill-server")
		assert.True(r, r.await(live).Activity.Over(), "a released lock is proof, even with no server")
		r.startServer()
		for _, p := range []state.Pane{live, unstarted} {
			require.Equal(r, r.tmuxID(p), r.tmux("new-window -d -P -F '#{pane_id}' 'cat >> typed'"))
			r.tmux("set -p -t " + r.tmuxID(p) + " @label " + p.Label)
			assert.True(r, r.probe(p).Activity.Over())
			assert.True(r, fault.Is(r.send(p, "hello"), PaneGone))
			r.close(p)
			assert.Empty(r, r.tmux("capture-pane -p -t "+r.tmuxID(p)))
		}
	})
}

func TestAFailedLookIsNoProof(t *testing.T) {
	inPanes(t, func(r *rig) {
		p := r.start(listener)
		socket := r.tmux("display -p '#{socket_path}'")
		require.NoError(r, os.Rename(socket, socket+".away"))
		_, err := r.of(p).Probe(r.Context(), p)
		require.NoError(r, os.Rename(socket+".away", socket))
		require.Error(r, err)
	})
}

func TestALauncherWhoseDriverWasKilledStartsNothing(t *testing.T) {
	inPanes(t, func(r *rig) {
		p := r.open("touch ran")
		f := r.host.file(p)
		saved, err := f.read()
		require.NoError(r, err)
		mux := saved.Place.backend(r.host).mux
		require.NoError(r, mux.start(r.Context(), *saved.Place, append(r.host.launcher(), f.name, filepath.Join(r.Root, "no-socket"))))
		r.reach(p, Gone)
		assert.False(r, r.host.Dir.Exists("ran"))
	})
}

func TestTmuxSurvivesADeadPane(t *testing.T) {
	r := newRig(t, state.Tmux)
	p := r.open(listener)
	id := r.tmuxID(p)
	r.tmux("set -p -t " + id + " remain-on-exit on \\; respawn-pane -k -t " + id + " true")
	r.until("it is dead", func() bool { return r.tmux("display -p -t "+id+" '#{pane_dead}'") == "1" })
	saved, err := r.host.file(p).read()
	require.NoError(t, err)
	require.ErrorIs(t, tmux{r.host}.submit(t.Context(), *saved.Place, "hello", nil), errNotOurs)
	assert.Empty(t, r.tmux("list-buffers"))
}

func TestTmuxDeliversWhileTheUserScrollsAndAfterASwallowedEnter(t *testing.T) {
	r := newRig(t, state.Tmux)
	p := r.start(`echo ready; read line; stty -echo; echo deaf; read -r parked; read rest; echo "$parked|$rest" > got; echo taken; sleep 600`)
	r.reach(p, Idle)
	r.tmux("copy-mode -t " + r.tmuxID(p))
	require.NoError(t, r.send(p, "second"))
	r.expect("got", "second|\n")
}

func TestTmuxSplitsBesideTheUserAndThenUsesWindows(t *testing.T) {
	r := newRig(t, state.Tmux)
	r.host.Env = r.host.Env.With("TMUX="+r.tmux("display -p '#{socket_path},#{pid},0'"), "TMUX_PANE=%0")
	for range 3 {
		assert.Contains(t, r.probe(r.open("true")).Attach, "switch-client")
	}
	assert.Equal(t, "user 3 %0\nuser 1 %3", r.tmux("list-windows -a -F '#{session_name} #{window_panes} #{pane_id}'"))
}

func TestTmuxStartsAServerWhereThereIsNone(t *testing.T) {
	r := newRig(t, state.Tmux)
	require.NoError(t, r.host.Dir.WriteNoSync("server", []byte(r.tmux("display -p '#{pid}'"))))
	r.tmux("kill-server")
	r.dead(r.pid("server"))
	p := r.start(listener)
	r.expect("got", "first\n")
	assert.Contains(t, r.probe(p).Attach, "attach -t "+r.tmuxID(p))
	r.close(p)
}

// detect plays Herdr's detection of an agent in a pane.
func (r *rig) detect(p state.Pane, status string) {
	set := "set -p -t " + r.tmuxID(p) + " "
	r.tmux(set + fakeherdr.AgentOption + " claude \\; " + set + fakeherdr.StatusOption + " " + status)
}

func TestHerdrsOwnViewOfAnAgentCounts(t *testing.T) {
	r := newRig(t, state.Herdr)
	p := r.start(listener)
	r.reach(p, Idle)
	for status, want := range map[string]Activity{"working": Working, "blocked": Dialog, "idle": Idle, "done": Idle} {
		r.detect(p, status)
		assert.Equal(t, want, r.probe(p).Activity, status)
	}
	r.detect(p, "idle")
	require.NoError(t, r.send(p, "second"))
	r.detect(p, "done")
	require.NoError(t, r.send(p, "stalled"))
	r.expect("got", "first\nsecond\nstalled\n")
	assert.Equal(t, 2, strings.Count(r.calls(), "agent prompt"))
}

func TestAPaneOfTheTypeScriptToolIsKnownByItsLabel(t *testing.T) {
	r := newRig(t, state.Herdr)
	p := state.Pane{ID: "w1:p1", Label: "apnea:coder:k3-cccc"}
	assert.Equal(t, Gone, r.probe(p).Activity)
	r.tmux("new-window -d 'cat >> typed'")

	_, err := r.of(p).Probe(t.Context(), p)
	require.Error(t, err, "another label proves neither that it is ours nor that it is gone")
	require.Error(t, r.send(p, "to a stranger"))
	r.close(p)

	r.tmux("set -p -t %1 @label " + p.Label)
	require.Error(t, r.send(p, "to a shell"))
	r.detect(p, "blocked")
	assert.True(t, fault.Is(r.send(p, "to a dialog"), AgentDialog))
	r.detect(p, "idle")
	assert.Equal(t, Idle, r.probe(p).Activity)
	require.NoError(t, r.send(p, "hello"))
	r.until("it arrives alone", func() bool { return r.Sh(t, r.Root, "cat typed") == "hello" })
	r.close(p)
	assert.Equal(t, Gone, r.await(p).Activity)

	r.tmux("kill-server")
	_, err = r.of(p).Probe(t.Context(), p)
	require.Error(t, err)
}
