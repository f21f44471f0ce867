package ladder_test

import (
	"context"
	"encoding/json"
	"fmt"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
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
	shelf := cases.Shelf{Dir: filepath.Join(l.store, "cases")}
	for rung := range 50 {
		pin := rules.Pin{Slug: fmt.Sprint("c", rung), Version: "v1", Variant: rules.BaseVariant}
		digest, _, err := shelf.Digest(context.Background(), pin, cases.Cache{})
		require.NoError(b, err)
		for i := range 200 {
			record := ledger.Record{Run: rules.Run{
				ID: fmt.Sprintf("%012x", rung*200+i), Case: digest, Finished: 1.8e12 + int64(rung*200+i), Loaded: true, Auto: rules.Flawless,
				Cell: rules.Cell{Pin: pin, Climber: rules.Climber{Harness: "bot", Model: fmt.Sprint("model-", i%20)}},
			}}
			record.Millis, record.Tokens, record.Cost = 61234, 123456, 0.4321
			data, err := json.Marshal(record)
			require.NoError(b, err)
			l.write(ledger.RunDir(l.store, record.ID), "record.json", string(data))
		}
	}
	time.Sleep(cases.Settling)
	require.Equal(b, 49, l.board().Climbers[19].Cleared)
}

// BenchmarkLargeStore reports each command's median time as a multiple of that
// of `git status` in a repository of one file, and its peak memory.
func BenchmarkLargeStore(b *testing.B) {
	l := emptyLab(b, testenv.Git)
	fillStore(b, l)
	measure := func(argv ...string) (time.Duration, float64) {
		path, err := l.Env.Find("", argv[0])
		require.NoError(b, err)
		cmd, began := &exec.Cmd{Path: path, Args: argv, Dir: l.dir, Env: l.Env}, time.Now()
		require.NoError(b, cmd.Run())
		took, peak := time.Since(began), float64(cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss)
		if runtime.GOOS == "darwin" {
			peak /= 1024
		}
		return took, peak / 1024
	}
	for name, args := range map[string][]string{"board": {"board", "L"}, "board-json": {"board", "L", "--json"}, "topup": {"topup", "L"}} {
		b.Run(name, func(b *testing.B) {
			var ours, gits []time.Duration
			var most float64
			for b.Loop() {
				if name == "topup" {
					l.do("halt L", "enable L")
				}
				git, _ := measure("git", "status")
				took, peak := measure(append([]string{"apnea", "ladder"}, args...)...)
				ours, gits, most = append(ours, took), append(gits, git), max(most, peak)
			}
			slices.Sort(ours)
			slices.Sort(gits)
			b.ReportMetric(float64(ours[len(ours)/2]), "ns/op")
			b.ReportMetric(float64(ours[len(ours)/2])/float64(gits[len(gits)/2]), "x-git-status")
			b.ReportMetric(most, "peak-MB")
		})
	}
}
