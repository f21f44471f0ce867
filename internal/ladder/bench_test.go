package ladder_test

import (
	"context"
	"encoding/json"
	"fmt"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"apnea/internal/ladder/cases"
	"apnea/internal/ladder/ledger"
	"apnea/internal/ladder/rules"
	"apnea/internal/testenv"
)

// fillStore makes ladder L, with 50 rungs, 20 climbers and 10,000 passing runs.
// The top rung asks for more runs than it has, so there is something to top up.
func fillStore(b *testing.B, l *lab) {
	create := "create L --runs 10"
	for i := range 50 {
		l.addCase(fmt.Sprint("c", i), i)
		create += fmt.Sprint(" --rung c", i)
	}
	for i := range 20 {
		create += fmt.Sprint(" --climber bot:model-", i)
	}
	l.do(create, "rung pin L 50 v1 --runs 15", "enable L")
	catalog := cases.Catalog{Dir: filepath.Join(l.store, "cases")}
	for rung := range 50 {
		pin := rules.Pin{Slug: fmt.Sprint("c", rung), Version: "v1", Variant: rules.BaseVariant}
		digest, _, err := catalog.Digest(context.Background(), pin, cases.Cache{})
		require.NoError(b, err)
		for i := range 200 {
			record := ledger.Record{Run: rules.Run{
				ID: fmt.Sprintf("%012x", rung*200+i), Case: digest, Finished: 1.8e12 + int64(rung*200+i), Loaded: true, Auto: rules.Flawless,
				Cell: rules.Cell{Pin: pin, Climber: rules.Climber{Harness: "bot", Model: fmt.Sprint("model-", i%20)}},
			}}
			record.Millis = 61234
			record.Tokens = 123456
			record.Cost = 0.4321
			data, err := json.Marshal(record)
			require.NoError(b, err)
			l.write(ledger.RunDir(l.store, record.ID), "record.json", string(data))
		}
	}
	time.Sleep(cases.Settling)
	require.Equal(b, 49, l.board().Climbers[19].Cleared)
}

// samples are the measurements of one command.
type samples struct {
	wall, cpu []time.Duration
	peakMB    float64
}

func (s *samples) take(l *lab, argv ...string) {
	path, err := l.Env.Find("", argv[0])
	require.NoError(l.t, err)
	cmd := &exec.Cmd{Path: path, Args: argv, Dir: l.dir, Env: l.Env}
	began := time.Now()
	require.NoError(l.t, cmd.Run())
	s.wall = append(s.wall, time.Since(began))
	s.cpu = append(s.cpu, cmd.ProcessState.UserTime()+cmd.ProcessState.SystemTime())
	peak := float64(cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss) / 1024
	if runtime.GOOS == "darwin" {
		peak /= 1024
	}
	s.peakMB = max(s.peakMB, peak)
}

func median(times []time.Duration) float64 {
	return float64(slices.Sorted(slices.Values(times))[len(times)/2])
}

// BenchmarkLargeStore reports each command's median wall and CPU time as a
// multiple of that of `git status` in a repository of one file, and its peak
// memory. Each top-up has jobs to queue.
func BenchmarkLargeStore(b *testing.B) {
	l := emptyLab(b, testenv.Git)
	fillStore(b, l)
	for _, line := range []string{"board L", "board L --json", "topup L"} {
		b.Run(line, func(b *testing.B) {
			var ours, git samples
			for b.Loop() {
				if line == "topup L" {
					l.do("halt L", "enable L")
				}
				git.take(l, "git", "status")
				ours.take(l, strings.Fields("apnea ladder "+line)...)
			}
			b.ReportMetric(median(ours.wall), "ns/op")
			b.ReportMetric(median(ours.wall)/median(git.wall), "x-git-wall")
			b.ReportMetric(median(ours.cpu)/median(git.cpu), "x-git-cpu")
			b.ReportMetric(ours.peakMB, "peak-MB")
		})
	}
}
