package sandbox

import (
	"os"
	"testing"
	"time"

	"apnea/internal/proc"
	"apnea/internal/testenv"

	"github.com/stretchr/testify/require"
)

// BenchmarkStart runs `true` as a check, outside and in each back end, with the
// keeper of a built apnea.
func BenchmarkStart(b *testing.B) {
	if testenv.Binary() == "" {
		b.Skip("it needs APNEA_TEST_BINARY")
	}
	w := testenv.New(b)
	tree := w.Repo(b, testenv.Git)
	w.Sh(b, tree, "mkdir -p .apnea .git/apnea ~/.ssh ~/.aws ~/.npm ~/go ~/.cargo; touch ~/.netrc")
	work := Workspace{Tree: tree, Git: tree + "/.git", Store: tree + "/.git/apnea", Run: "run"}
	for _, backend := range append([]Backend{None}, systemBackends()...) {
		b.Run(string(backend), func(b *testing.B) {
			box := New(testenv.Binary(), w.Env.With(BackendVariable+"="+string(backend)), Settings{}, Login{}).In(work)
			if box.Backend() != backend {
				b.Skip(box.Describe())
			}
			fastest := time.Hour
			for b.Loop() {
				began := time.Now()
				c := proc.Cmd{Argv: []string{"true"}, Dir: tree, Env: w.Env, Group: proc.Tethered, Stderr: os.Stderr}
				require.NoError(b, box.ForChecks().Run(b.Context(), c))
				fastest = min(fastest, time.Since(began))
			}
			b.ReportMetric(fastest.Seconds()*1000, "fastest-ms")
		})
	}
}
