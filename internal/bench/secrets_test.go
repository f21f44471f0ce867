package bench

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"apnea/internal/state"
	"apnea/internal/vcs"
	"apnea/internal/workcopy"
)

// BenchmarkSecretAlarms takes each of the latest commits of real projects for a
// phase, and counts those that would be stopped. APNEA_HISTORIES lists their git
// folders, as PATH does.
func BenchmarkSecretAlarms(tb *testing.B) {
	histories := filepath.SplitList(os.Getenv("APNEA_HISTORIES"))
	if len(histories) == 0 {
		tb.Skip("APNEA_HISTORIES names no repository")
	}
	for _, gitDir := range histories {
		tb.Run(filepath.Base(filepath.Dir(gitDir)), func(tb *testing.B) {
			b, root := newBench(tb), tb.TempDir()
			b.write(filepath.Join(root, ".git"), "gitdir: "+gitDir)
			repo := vcs.Open(root, state.Git, b.Env)
			var commits, alarms float64
			log := b.Sh(b, root, `git log --no-merges --min-parents=1 --max-count=1000 --format='%H^^{tree}%n%T' | git cat-file --batch-check='%(objectname)' | xargs -n 2`)
			for line := range strings.Lines(log) {
				trees := strings.Fields(line)
				found, err := workcopy.FindSecrets(b.Context(), repo, state.Tree{ID: trees[0]}, state.Tree{ID: trees[1]})
				require.NoError(b, err)
				commits++
				if len(found) > 0 {
					alarms++
					b.Log(found[0])
				}
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(commits, "commits")
			b.ReportMetric(alarms, "alarms")
		})
	}
}
