package sandbox

import (
	"bufio"
	"context"
	"encoding/json"
	"io"
	"os"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"apnea/internal/fault"
	"apnea/internal/proc"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// confine stands for an apnea that runs a script under a policy.
func confine(encoded, group, script string) int {
	var p Policy
	number, _ := strconv.Atoi(group)
	if json.Unmarshal([]byte(encoded), &p) != nil {
		return 2
	}
	dir, _ := os.Getwd()
	c := proc.Cmd{Argv: []string{"sh", "-c", script}, Dir: dir, Env: os.Environ(), Stdout: os.Stdout, Group: proc.Group(number), Grace: time.Minute}
	if p.Run(context.Background(), c) != nil {
		return 1
	}
	return 0
}

// outputPipe returns a pipe whose end shows that every process which had it is gone.
func (r *rig) outputPipe() (*bufio.Reader, *os.File) {
	reader, writer, err := os.Pipe()
	require.NoError(r, err)
	r.Cleanup(func() { _ = reader.Close() })
	require.NoError(r, reader.SetReadDeadline(time.Now().Add(time.Minute)))
	return bufio.NewReader(reader), writer
}

// killApnea runs a script until its first line, and returns what it prints after
// its apnea has been killed.
func (r *rig) killApnea(group proc.Group, script string) string {
	output, writer := r.outputPipe()
	policy, err := json.Marshal(r.checks())
	require.NoError(r, err)
	apnea, err := proc.Start(proc.Cmd{
		Argv: []string{"confine", string(policy), strconv.Itoa(int(group)), script}, Dir: r.work.Tree, Env: r.Env, Stdout: writer,
	})
	require.NoError(r, err)
	require.NoError(r, writer.Close())
	_, err = output.ReadString('\n')
	require.NoError(r, err)
	require.NoError(r, syscall.Kill(apnea.Pid(), syscall.SIGKILL))
	require.Error(r, apnea.Wait(r.Context()))
	rest, err := io.ReadAll(output)
	require.NoError(r, err)
	return string(rest)
}

const startDaemon = `mkfifo up; setsid sh -c 'trap "" TERM; echo > up; exec sleep 600' & read _ < up; rm up; echo started`

func TestConformADaemonEndsWithItsCommandAndWithApnea(t *testing.T) {
	eachBackend(t, func(r *rig) {
		r.needs(r.backend != Seatbelt, "find a daemon")
		output, writer := r.outputPipe()
		c := r.command(startDaemon)
		c.Stdout = writer
		require.NoError(r, r.checks().Run(r.Context(), c))
		require.NoError(r, writer.Close())
		all, err := io.ReadAll(output)
		require.NoError(r, err)
		assert.Equal(r, "started\n", string(all))

		assert.Empty(r, r.killApnea(proc.Tethered, startDaemon+"; sleep 600"))
		assert.Empty(r, r.outside(`ls "$TMPDIR"`))
	})
}

func TestConformAHookMayCleanUpWhenApneaIsKilled(t *testing.T) {
	eachBackend(t, func(r *rig) {
		const hook = `sh -c 'trap "sleep 0.2; echo restored; exit" INT; echo started; while :; do sleep 0.1; done'; exit`
		assert.Equal(r, "restored\n", r.killApnea(proc.Interruptible, hook))
	})
}

func TestConformStatusesAndDeadlinesAreAsOutside(t *testing.T) {
	eachBackend(t, func(r *rig) {
		_, err := r.try(r.checks(), "exit 7")
		assert.Equal(r, &proc.ExitError{Program: "sh", Code: 7}, err)
		_, err = r.try(r.checks(), "kill -KILL $$")
		assert.Equal(r, &proc.ExitError{Program: "sh", Code: 137}, err)

		stubborn := r.command("trap '' TERM; sleep 600")
		stubborn.Timeout = time.Second
		stubborn.Grace = 10 * time.Millisecond
		var exit *proc.ExitError
		require.ErrorAs(r, r.checks().Run(r.Context(), stubborn), &exit)
		assert.True(r, exit.TimedOut)

		for _, after := range []time.Duration{0, time.Millisecond, 5 * time.Millisecond} {
			ctx, cancel := context.WithTimeout(r.Context(), after)
			require.ErrorIs(r, r.checks().Run(ctx, stubborn), context.DeadlineExceeded)
			cancel()
		}
		var missing *proc.MissingError
		assert.ErrorAs(r, r.checks().Run(r.Context(), proc.Cmd{Argv: []string{"absent"}, Env: r.Env}), &missing)
	})
}

func TestConformAKeeperStartedAheadServesTheNextCheck(t *testing.T) {
	eachBackend(t, func(r *rig) {
		box := r.sandbox()
		for _, killed := range []bool{false, true} {
			box.ExpectChecks()
			spare := <-box.spare.ready
			box.spare.ready <- spare
			if killed {
				require.NoError(r, syscall.Kill(spare.Pid(), syscall.SIGKILL))
				_, _ = io.ReadAll(spare.line)
			}
			var output strings.Builder
			check := proc.Cmd{
				Argv: []string{"sh"}, Dir: r.work.Tree, Env: r.Env, Group: proc.Tethered, Stdout: &output, Stderr: &output,
				Stdin: strings.NewReader("echo out; true 2>/dev/null > ~/stray || echo denied >&2; exit 3"),
			}
			assert.Equal(r, &proc.ExitError{Program: "sh", Code: 3}, box.ForChecks().Run(r.Context(), check))
			assert.Equal(r, "out\ndenied\n", output.String())
			assert.Empty(r, box.spare.ready)
		}
	})
}

func TestConformNothingRunsIfTheSandboxCannotBeSetUp(t *testing.T) {
	eachBackend(t, func(r *rig) {
		p := r.checks()
		p.Self = "/absent"
		_, err := r.try(p, "echo x > ran")
		assert.True(r, fault.Is(err, SetupFailed), "%v", err)
		r.outside("test ! -e ran")
	})
}

func TestTheModeDecidesWhatNoSandboxMeans(t *testing.T) {
	t.Parallel()
	env := proc.Env{BackendVariable + "=none"}
	for mode, refused := range map[Mode]bool{Off: false, Auto: false, Require: true} {
		box := New("/absent", env, Settings{Mode: mode}, Login{})
		assert.Equal(t, None, box.Backend())
		assert.Nil(t, box.ForChecks())
		assert.Equal(t, refused, fault.Is(box.Refusal(), Unavailable), mode)
	}
}
