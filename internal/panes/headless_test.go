package panes

import (
	"fmt"
	"os"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"unicode/utf8"

	"apnea/internal/harness"
	"apnea/internal/state"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAHugeLineOfBadBytesTakesBoundedMemoryAndDisk(t *testing.T) {
	r := newRig(t, state.Headless)
	for _, client := range []string{"", "claude"} {
		p := r.openCommand(harness.Command{Harness: client, Argv: []string{
			"sh", "-c", `grep VmHWM /proc/$PPID/status > peak; head -c 100000000 /dev/zero; printf '\377\376\nthe end\n'; grep VmHWM /proc/$PPID/status >> peak; true`,
		}})
		require.NoError(t, r.send(p, "first"))
		words := r.await(p).Report.LastWords
		assert.Contains(t, words, "the end")
		assert.True(t, utf8.ValidString(words))
		entries, err := r.host.Dir.List("panes")
		require.NoError(t, err)
		for _, entry := range entries {
			info, err := entry.Info()
			require.NoError(t, err)
			assert.LessOrEqual(t, info.Size(), int64(logLimit))
		}
		if runtime.GOOS == "linux" {
			var before, after int
			_, err := fmt.Sscanf(r.read("peak"), "VmHWM: %d kB\nVmHWM: %d", &before, &after)
			require.NoError(t, err)
			assert.Less(t, after-before, 50_000, "kB more, for 100,000 of output")
		}
	}
}

func TestAPromptMayBeLargeOrUnread(t *testing.T) {
	r := newRig(t, state.Headless)
	prompt := strings.Repeat("x", 300_000)
	for _, script := range []string{"cat > got", "true"} {
		p := r.open(script)
		require.NoError(t, r.send(p, prompt))
		assert.Zero(t, r.await(p).Code)
	}
	assert.Len(t, r.read("got"), len(prompt))
}

func TestADaemonThatLeftTheGroupDoesNotKeepTheLock(t *testing.T) {
	r := newRig(t, state.Headless)
	p := r.start(`bash -c 'set -m; sleep 100 >/dev/null 2>&1 & echo $! > child'`)
	assert.Equal(t, Exited, r.await(p).Activity)
	if child, err := os.FindProcess(r.pid("child")); err == nil {
		_ = child.Kill()
	}
}

func TestARecordThatIsLostOrCutShortStaysTruthful(t *testing.T) {
	r := newRig(t, state.Headless)
	p := r.start("true")
	r.await(p)
	name := r.host.file(p).name
	whole := r.read(name)
	require.NoError(t, r.host.Dir.WriteNoSync(name, []byte(whole[:len(whole)-5])))
	assert.Equal(t, Gone, r.probe(p).Activity)
	require.NoError(t, r.host.Dir.Remove(name))
	assert.Equal(t, Gone, r.probe(p).Activity)
}

func TestARelayKeepsItsLauncherOnlyWhileThatIsIdleAndWell(t *testing.T) {
	r := newRig(t, state.Headless)
	r.host.Relay = &Relay{}
	launcherOf := func(name, then string) (state.Pane, int) {
		p := r.start("echo $PPID > " + name + "; " + then)
		return p, r.pid(name)
	}
	p, first := launcherOf("first", "exit 3")
	assert.Equal(t, 3, r.await(p).Code)
	busy, second := launcherOf("second", "sleep 100")
	assert.Equal(t, first, second)

	p, third := launcherOf("third", "true")
	assert.NotEqual(t, second, third, "a launcher runs one agent at a time")
	r.await(p)
	assert.Equal(t, Working, r.probe(busy).Activity)
	r.close(busy)
	r.dead(second)

	require.NoError(t, syscall.Kill(third, syscall.SIGKILL))
	r.dead(third)
	p, fourth := launcherOf("fourth", "true")
	assert.Equal(t, Exited, r.await(p).Activity)
	r.host.Relay.Close()
	r.dead(fourth)
}
