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

func TestEveryStatementCounts(t *testing.T) {
	t.Parallel()
	for block, passes := range map[string]bool{
		"true":                               true,
		"false\ntrue":                        false,
		"false; true":                        false,
		"false | cat":                        false,
		"true | false | cat":                 false,
		"true | cat | false":                 false,
		"! true\ntrue":                       false,
		"! true":                             false,
		"! false\ntrue":                      true,
		"false && true\ntrue":                false,
		"false || true":                      true,
		"(false)\ntrue":                      false,
		"[[ a = b ]]\ntrue":                  false,
		"no-such-program\ntrue":              false,
		"true # comment":                     true,
		"true \\":                            true,
		"yes | head -1":                      true,
		"yes | cat | head -1":                true,
		"yes |& head -1":                     true,
		"yes \\\n| head -1":                  true,
		"yes |\n head -1 && true":            true,
		"time yes | head -1":                 true,
		"! yes | grep -q y":                  false,
		"! yes | cat | grep -q y":            false,
		"! echo n | grep -q y":               true,
		"! echo n | cat | grep y":            true,
		"test $(yes|head -1) = y":            true,
		"x=$(yes | head -1)":                 true,
		"x=`yes | head -1`":                  true,
		"x=$(false | cat)":                   false,
		"(yes | head -1)":                    true,
		">out echo a | cat":                  true,
		"sh -c 'kill -PIPE $$'":              false,
		"exit 3":                             false,
		"cat\necho stdin is shut":            true,
		"set +e\nfalse\ntrue":                false,
		"false\nstatus=$?":                   false,
		"trap 'echo bye' EXIT\n! true\ntrue": false,
		"set -euo pipefail\nyes | head -1":   true,
		"set -o pipefail\n! yes | grep -q y": false,
		"set -o pipefail\n! false | cat":     true,
		"set +e\nfalse\nstatus=$?\nset -e\ntest $status = 1":            true,
		"while :; do echo y; done | head -1":                            true,
		"{ false; echo a; } | cat":                                      false,
		"! { echo warning; exit 1; } | grep -q warning":                 false,
		"! { echo warning; exit 1; } | cat | grep -q warning":           false,
		"if { echo bad; exit 1; } | grep bad; then exit 1; fi":          false,
		"for x in a b; do test $x = b; done":                            false,
		"f() {\n  false\n  true\n}\nf":                                  false,
		"f() {\n  yes \"$1\" | head -1\n}\ntest \"$(f é)\" = é":         true,
		"mkdir d\ncd d\nx='a\nb'\ntest \"${PWD##*/}$x\" = 'da\nb'":      true,
		"cat >f <<EOF\n! a | b\n$(yes | head -1)\nEOF\ngrep -x y f":     true,
		"cat <<'EOF' | grep -x 'a | b'; true\na | b\nEOF\ntrue":         true,
		"! cat <<EOF; true\nx\nEOF":                                     false,
		"case a in a) yes | head -1;; esac\nlist=(1 2)\n((list[1]==2))": true,
		"sleep 600 &\njobs -p | grep .":                                 true,
		"if then":                                                       false,
	} {
		t.Run(block, func(t *testing.T) {
			t.Parallel()
			j, log := job(t, block)
			outcome, err := verify.Run(t.Context(), j)
			require.NoError(t, err)
			assert.Equal(t, passes, outcome.Passed, log.String())
			assert.NotContains(t, log.String(), "syntax error")
		})
	}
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
