package bench

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"apnea/internal/testenv"
)

// What a driver uses while its agent works.
func BenchmarkWaitingDriver(tb *testing.B) {
	b := newBench(tb)
	b.write(filepath.Join(b.Env.Get("TURNS"), "code.sh"), "exec sleep 600")
	driver := b.command(b.small(testenv.Git), "apnea", "run", "Measure")
	require.NoError(b, driver.Start())
	defer func() { _ = driver.Process.Signal(syscall.SIGTERM); _ = driver.Wait() }()
	proc := fmt.Sprintf("/proc/%d/", driver.Process.Pid)
	number := func(file, after string) float64 {
		data, err := os.ReadFile(file)
		require.NoError(b, err)
		_, rest, _ := strings.Cut(string(data), after)
		value, err := strconv.ParseFloat(strings.Fields(rest)[0], 64)
		require.NoError(b, err)
		return value
	}
	busy := func() (nanoseconds float64) {
		threads, _ := filepath.Glob(proc + "task/*/schedstat")
		for _, thread := range threads {
			nanoseconds += number(thread, "")
		}
		return nanoseconds
	}
	const span = 20 * time.Second
	time.Sleep(2 * time.Second)
	before := busy()
	time.Sleep(span)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(100*(busy()-before)/float64(span), "%core")
	b.ReportMetric(number(proc+"status", "VmHWM:")/1024, "peak-MB")
}
