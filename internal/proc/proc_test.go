package proc_test

import (
	"bytes"
	"context"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"apnea/internal/disk"
	"apnea/internal/proc"
	"apnea/internal/testenv"
)

func shell(t *testing.T, script string) proc.Cmd {
	w := testenv.New(t)
	return proc.Cmd{Argv: []string{"sh", "-c", script}, Dir: w.Home, Env: w.Env}
}

func TestExitErrorHasStatusAndWords(t *testing.T) {
	t.Parallel()
	for script, code := range map[string]int{"exit 3": 3, "kill -KILL $$": 137} {
		out, err := proc.Output(t.Context(), shell(t, "echo out; echo why >&2; "+script))
		require.Equal(t, "out\n", string(out))
		require.Equal(t, &proc.ExitError{Program: "sh", Code: code, Stderr: "why"}, err)
	}
}

func TestDeadlineEndsAStubbornOrStoppedCommand(t *testing.T) {
	t.Parallel()
	for script, group := range map[string]proc.Group{
		"trap '' TERM; sleep 600": proc.Tethered, "trap '' INT; sleep 600": proc.Interruptible, "kill -STOP $$": proc.Apart,
	} {
		c := shell(t, script)
		c.Group, c.Timeout, c.Grace = group, 200*time.Millisecond, 10*time.Millisecond
		var exit *proc.ExitError
		require.ErrorAs(t, proc.Run(t.Context(), c), &exit)
		require.True(t, exit.TimedOut)
	}
}

func TestTetheredGroupEndsWithItsCommand(t *testing.T) {
	t.Parallel()
	// The child keeps the pipe open, so its end shows as the end of the output.
	r, w, err := os.Pipe()
	require.NoError(t, err)
	defer r.Close()
	c := shell(t, "sleep 600 & echo started")
	c.Group, c.Stdout = proc.Tethered, w
	require.NoError(t, proc.Run(t.Context(), c))
	require.NoError(t, w.Close())
	require.NoError(t, r.SetReadDeadline(time.Now().Add(time.Minute)))
	var out bytes.Buffer
	_, err = out.ReadFrom(r)
	require.NoError(t, err)
	require.Equal(t, "started\n", out.String())
}

func TestChildKeepsALockThatItsParentDropped(t *testing.T) {
	t.Parallel()
	dir, err := disk.Open(t.TempDir())
	require.NoError(t, err)
	defer dir.Close()
	lock, err := dir.Lock(t.Context(), "lock")
	require.NoError(t, err)
	c := shell(t, "exec sleep 600")
	c.Hold = []*os.File{lock.File}
	child, err := proc.Start(c)
	require.NoError(t, err)
	require.NoError(t, lock.File.Close())
	held, err := dir.Held("lock")
	require.NoError(t, err)
	require.True(t, held)

	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	require.ErrorIs(t, child.Wait(ctx), context.Canceled)
	require.NoError(t, dir.AwaitFree(t.Context(), "lock"))
}

func TestFindSkipsRelativePathEntries(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "git"), nil, 0o777))
	var missing *proc.MissingError
	_, err := proc.Env{"PATH=.:"}.Find(dir, "git")
	require.ErrorAs(t, err, &missing)
	found, err := proc.Env{"PATH=.:" + dir}.Find("/", "git")
	require.NoError(t, err)
	require.Equal(t, filepath.Join(dir, "git"), found)
}

func TestClipKeepsBothEnds(t *testing.T) {
	t.Parallel()
	for _, chunk := range []int{1, 3, 26} {
		clip := &proc.Clip{Head: 2, Tail: 3}
		for rest := strings.NewReader("abcdefghijklmnopqrstuvwxyz"); rest.Len() > 0; {
			part := make([]byte, chunk)
			n, _ := rest.Read(part)
			_, _ = clip.Write(part[:n])
		}
		require.Equal(t, "ab\n[21 bytes left out]\nxyz", clip.String())
	}
}

// endOfOutput runs the command until stop returns, and requires that every process
// which holds its output then ends.
func endOfOutput(t *testing.T, c proc.Cmd, stop func(context.CancelFunc)) string {
	r, w, err := os.Pipe()
	require.NoError(t, err)
	defer r.Close()
	require.NoError(t, r.SetReadDeadline(time.Now().Add(time.Minute)))
	c.Stdout = w
	child, err := proc.Start(c)
	require.NoError(t, err)
	require.NoError(t, w.Close())
	_, err = r.Read(make([]byte, len("started\n")))
	require.NoError(t, err)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	stop(cancel)
	_ = child.Wait(ctx)
	rest, err := io.ReadAll(r)
	require.NoError(t, err)
	return string(rest)
}

func TestDaemonEndsWithItsOwnCommandOnly(t *testing.T) {
	t.Parallel()
	if runtime.GOOS != "linux" {
		t.Skip("only Linux can find a daemon")
	}
	other := shell(t, "exec sleep 600")
	other.Group, other.EndDaemons = proc.Tethered, true
	bystander, err := proc.Start(other)
	require.NoError(t, err)
	for _, group := range []proc.Group{proc.Tethered, proc.Interruptible} {
		c := shell(t, `mkfifo up; setsid env -i PATH="$PATH" sh -c 'echo >up; exec sleep 600' & read _ <up; echo started`)
		c.Group, c.EndDaemons = group, true
		require.Empty(t, endOfOutput(t, c, func(context.CancelFunc) {}))
	}
	bystander.Terminate()
	require.Equal(t, &proc.ExitError{Program: "sh", Code: 143}, bystander.Wait(t.Context()))
}

func TestInterruptedGroupMayCleanUp(t *testing.T) {
	t.Parallel()
	c := shell(t, `sh -c 'trap "sleep 0.2; echo cleaned; exit" INT; echo started; while :; do sleep 0.1; done'; exit`)
	c.Group, c.Grace = proc.Interruptible, time.Minute
	require.Equal(t, "cleaned\n", endOfOutput(t, c, func(cancel context.CancelFunc) { cancel() }))
}
