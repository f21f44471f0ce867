//go:build agents

package clients

import (
	"flag"
	"fmt"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"apnea/internal/state"
	"apnea/internal/testenv"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var (
	release     = flag.String("release", "", "the folder with an earlier apnea to compare with")
	latency     = flag.Duration("latency", 2*time.Second, "how long the mock takes for each request")
	repetitions = flag.Int("repetitions", 3, "how often each run is repeated")
	transcripts = flag.String("transcripts", "", "a folder for the text of every request")
)

// job is a goal, with what a good agent would make of it.
type job struct {
	name, goal string
	changes    []change
}

// change is one phase. If it has a firstTry, that passes the check and is rejected
// with the finding.
type change struct {
	title, outcome, check string
	file, before, after   string
	firstTry, finding     string
}

func (c change) details() string {
	return fmt.Sprintf("**Outcome.** %s\n\n**Changes.** `%s`, in the style that it has.\n\n**Acceptance.** No other file changes, and the script "+
		"still takes the arguments that it took.\n\n```sh verify\n%s\n```\n", c.outcome, c.file, c.check)
}

func jobs() []job {
	spelling := change{
		title: "Spell the greeting rightly", outcome: "greet.sh prints Hello.", check: `test "$(sh greet.sh Ada)" = "Hello, Ada"`,
		file: "greet.sh", before: "# Greets someone.\necho \"Helo, $1\"\n", after: "# Greets someone.\necho \"Hello, $1\"\n",
	}
	sum := change{
		title: "Add any number of terms", outcome: "sum.sh adds all its arguments.", check: `test "$(sh sum.sh 1 2 3)" = 6`,
		file: "sum.sh", before: "# Adds numbers.\necho $(($1 + $2))\n", firstTry: "# Adds numbers.\necho $(($1 + $2 + $3))\n",
		after:   "# Adds numbers.\ntotal=0\nfor term; do total=$((total + term)); done\necho $total\n",
		finding: "sum.sh:2 adds exactly three terms, so `sum.sh 1 2` fails. Loop over the arguments.",
	}
	shout := change{
		title: "End a shout with a mark", outcome: "shout.sh ends its line with an exclamation mark.", check: `test "$(sh shout.sh go)" = 'GO!'`,
		file: "shout.sh", before: "# Shouts.\necho \"$1\" | tr a-z A-Z\n", after: "# Shouts.\necho \"$1!\" | tr a-z A-Z\n",
	}
	return []job{
		{"one-line fix", "Mend the spelling in greet.sh", []change{spelling}},
		{"three phases", "Mend the spelling in greet.sh, let sum.sh add any number of terms, and end shout.sh's line with a mark", []change{spelling, sum, shout}},
	}
}

// figures are calls, model requests, uncached input tokens and seconds.
type figures [4]float64

// measure takes a job to done, with the apnea in a folder or else with this one.
func (w *world) measure(j job, client, apneaFolder string) figures {
	files := map[string]string{"test.sh": "for script in *.sh; do sh -n \"$script\" || exit; done\n"}
	for _, c := range j.changes {
		files[c.file] = c.before
	}
	for name, content := range files {
		require.NoError(w, os.WriteFile(filepath.Join(w.repo, name), []byte(content), 0o666))
	}
	w.Sh(w, w.repo, "git add . && git commit -qm 'Add the scripts'")
	mock := &sensibleModel{root: w.repo, job: j, latency: *latency, asked: map[[2]string]bool{}, steps: map[string]int{}}
	server := httptest.NewServer(mock)
	defer server.Close()
	// With no network, Codex would wait 5 s after each turn to send its analytics.
	w.Sh(w, w.Home, `sed -i "s|^base_url=.*|base_url='`+server.URL+`/codex/v1'|" .codex/config.toml; printf '[analytics]\nenabled=false\n' >>.codex/config.toml`)
	w.Env = w.Env.With("ANTHROPIC_BASE_URL=" + server.URL + "/claude")
	if apneaFolder != "" {
		w.Env = w.Env.With("PATH=" + apneaFolder + ":" + w.Env.Get("PATH"))
	}
	began := time.Now()
	o := w.apnea("run", j.goal, "--agent", client)
	took := time.Since(began)
	for i, request := range mock.earlier {
		if *transcripts != "" {
			name := fmt.Sprintf("%s-%02d.txt", strings.ReplaceAll(w.Name(), "/", "-"), i)
			require.NoError(w, os.WriteFile(filepath.Join(*transcripts, name), []byte(request), 0o666))
		}
	}
	require.Equal(w, "done", o.Data.Step)
	require.Empty(w, w.events(state.EventEnded), "no turn may fail")
	for _, c := range j.changes {
		assert.Equal(w, strings.TrimSpace(c.after), w.Sh(w, w.repo, "git show HEAD:"+c.file))
	}
	assert.EqualValues(w, mock.used.input+mock.used.output, o.Data.Usage.Tokens, "apnea counts each token once")
	if apneaFolder == "" {
		assert.EqualValues(w, mock.used.cached, o.Data.Usage.Cached)
	}
	return figures{float64(len(w.events(state.EventDispatched))), float64(len(mock.earlier)), float64(mock.used.input - mock.used.cached), took.Seconds()}
}

func medians(runs []figures) (middle figures) {
	for i := range middle {
		slices.SortFunc(runs, func(a, b figures) int { return int(1000 * (a[i] - b[i])) })
		middle[i] = runs[len(runs)/2][i]
	}
	return middle
}

// TestAgainstTheRelease is `make bench-agents`.
func TestAgainstTheRelease(t *testing.T) {
	if *release == "" {
		t.Skip("this is a benchmark: run make bench-agents")
	}
	var mu sync.Mutex
	measured := map[[2]string][]figures{}
	var rows []string
	t.Cleanup(func() {
		fmt.Printf("\nThe model is a mock, which takes %s for each request. Figures are release / this build (ratio).\n\n", *latency)
		fmt.Println("| Job | Client | Calls | Model requests | Uncached input tokens | Seconds |\n|---|---|---|---|---|---|")
		for _, row := range rows {
			printRow(row, measured[[2]string{row, "release"}], measured[[2]string{row, "new"}])
		}
	})
	for _, j := range jobs() {
		for _, client := range []string{"claude", "codex"} {
			row := j.name + " | " + client
			rows = append(rows, row)
			for _, version := range slices.Repeat([]string{"release", "new"}, *repetitions) {
				t.Run(j.name+"/"+client+"/"+version, func(t *testing.T) {
					got := newWorld(t, testenv.Git).measure(j, client, map[string]string{"release": *release}[version])
					t.Logf("calls, requests, uncached input, seconds: %.0f", got)
					mu.Lock()
					defer mu.Unlock()
					measured[[2]string{row, version}] = append(measured[[2]string{row, version}], got)
				})
			}
		}
	}
}

func printRow(row string, before, after []figures) {
	if before == nil || after == nil {
		return
	}
	for i, old := range medians(before) {
		now := medians(after)[i]
		row += fmt.Sprintf(" | %.0f / %.0f (%.2f)", old, now, now/old)
	}
	fmt.Println("| " + row + " |")
}
