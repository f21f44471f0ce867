package verify_test

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"apnea/internal/disk"
	"apnea/internal/testenv"
	"apnea/internal/verify"
)

func job(t *testing.T, blocks ...string) (verify.Job, *strings.Builder) {
	t.Helper()
	w, log := testenv.New(t), &strings.Builder{}
	return verify.Job{Blocks: blocks, Dir: w.Home, Env: w.Env, Timeout: 5 * time.Minute, Log: log}, log
}

func TestLogNamesTheFailureAndStops(t *testing.T) {
	t.Parallel()
	for _, failing := range []string{"test -f 'no file'", "! true", "f() { false; }; f"} {
		j, log := job(t, "printf one; echo two >&2", "echo three\n"+failing+"\necho four", "touch ran")
		outcome, err := verify.Run(t.Context(), j)
		require.NoError(t, err)
		said := "three\nfailed at line 2: " + strings.TrimPrefix(failing, "f() { false; }; ") + "\nexit=1"
		assert.Equal(t, verify.Outcome{Commands: j.Blocks[:2], Outputs: []string{"onetwo\nexit=0", said}}, outcome)
		assert.Contains(t, log.String(), j.Blocks[1]+"\n--- output\n"+said)
		assert.NoFileExists(t, filepath.Join(j.Dir, "ran"))
	}
}

func TestSleeperIsEnded(t *testing.T) {
	t.Parallel()
	j, _ := job(t, "mkfifo line\nexec 3<>line\nsleep 600 &")
	outcome, err := verify.Run(t.Context(), j)
	require.NoError(t, err)
	require.True(t, outcome.Passed)
	// Once nobody has the pipe open for reading, a writer cannot open it.
	dir, err := disk.Open(j.Dir)
	require.NoError(t, err)
	defer dir.Close()
	assert.Eventually(t, func() bool {
		f, err := dir.OpenIn("line", os.O_WRONLY)
		if err == nil {
			_ = f.Close()
		}
		return err != nil
	}, time.Minute, 5*time.Millisecond)
}

func TestHugeOutputKeepsHeadAndTail(t *testing.T) {
	t.Parallel()
	j, log := job(t, "echo first\nhead -c 1073741824 /dev/zero\necho; echo last")
	outcome, err := verify.Run(t.Context(), j)
	require.NoError(t, err)
	assert.True(t, outcome.Passed)
	assert.Less(t, log.Len(), 1<<20)
	for _, kept := range []string{"output\nfirst\n", "bytes left out", "\nlast\nexit=0"} {
		assert.Positive(t, strings.Index(log.String(), kept), kept)
	}
}

func TestBlockTooLongForArgv(t *testing.T) {
	t.Parallel()
	j, _ := job(t, "wc -l <<EOF\n"+strings.Repeat(strings.Repeat("x", 99)+"\n", 3000)+"EOF")
	outcome, err := verify.Run(t.Context(), j)
	require.NoError(t, err)
	assert.Equal(t, []string{"3000\nexit=0"}, outcome.Outputs)
}

func TestTimeoutFailsEvenIfTheBlockExitsZero(t *testing.T) {
	t.Parallel()
	j, _ := job(t, "trap 'exit 0' TERM\nsleep 600")
	j.Timeout = 100 * time.Millisecond
	outcome, err := verify.Run(t.Context(), j)
	require.NoError(t, err)
	assert.False(t, outcome.Passed)
	assert.Contains(t, outcome.Outputs[0], "timed out after 100ms")
}

func TestWhatCannotRunIsAnError(t *testing.T) {
	t.Parallel()
	j, _ := job(t, "true")
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := verify.Run(cancelled, j)
	require.ErrorIs(t, err, context.Canceled)

	j.Env = j.Env.With("PATH=" + j.Dir)
	_, err = verify.Run(t.Context(), j)
	require.ErrorContains(t, err, "bash is not installed")

	j.Blocks = nil
	_, err = verify.Run(t.Context(), j)
	require.ErrorContains(t, err, "no checks")
}
