// Package bench times the built binary against a baseline in the same run. The
// two take turns, and each figure is the ratio of their medians.
package bench

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"apnea/internal/testenv"
)

func TestMain(m *testing.M) { os.Exit(testenv.Main(m)) }

// bench is a world with apnea and the scripted agent.
type bench struct {
	*testing.B
	*testenv.World
}

func newBench(b *testing.B) bench {
	w := testenv.New(b)
	require.NoError(b, w.Install())
	return bench{b, w}
}

// command is ready to start, with its program looked up beforehand.
func (b bench) command(dir string, argv ...string) *exec.Cmd {
	path, err := b.Env.Find(dir, argv[0])
	require.NoError(b, err)
	return &exec.Cmd{Path: path, Args: argv, Dir: dir, Env: b.Env}
}

// time runs a command to its end.
func (b bench) time(dir string, argv ...string) time.Duration {
	cmd := b.command(dir, argv...)
	began := time.Now()
	output, err := cmd.CombinedOutput()
	took := time.Since(began)
	require.NoError(b, err, "%v: %s", argv, output)
	return took
}

func (b bench) timer(dir string, argv ...string) func() time.Duration {
	return func() time.Duration { return b.time(dir, argv...) }
}

func (b bench) write(file, content string) {
	require.NoError(b, os.MkdirAll(filepath.Dir(file), 0o777))
	require.NoError(b, os.WriteFile(file, []byte(content), 0o666))
}

// compare reports both medians and their ratio, after one pair to warm up.
func compare(b *testing.B, pairs int, ours, baseline func() time.Duration) {
	var a, z []time.Duration
	for range pairs + 1 {
		a, z = append(a, ours()), append(z, baseline())
	}
	report(b, median(a[1:]), median(z[1:]))
}

func report(b *testing.B, ours, baseline time.Duration) {
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(ours.Seconds()*1000, "ms")
	b.ReportMetric(baseline.Seconds()*1000, "baseline-ms")
	b.ReportMetric(float64(ours)/float64(baseline), "ratio")
}

func median(times []time.Duration) time.Duration {
	slices.Sort(times)
	return times[len(times)/2]
}
