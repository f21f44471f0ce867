package bench

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/require"

	"apnea/internal/testenv"
)

// grown is a run with a history, whose times are collected by command.
type grown struct {
	bench
	repo string
	// padding fills each artifact to its size.
	padding string
	times   map[string][]time.Duration
	session *mcp.ClientSession
}

// grow makes a run of the usual size times scale: 20 phases, the last with 6
// rounds, artifacts of 500 kB from now on, and 50 past runs.
func grow(tb *testing.B, flavour testenv.Flavour, scale int) *grown {
	g := &grown{bench: newBench(tb), times: map[string][]time.Duration{}}
	g.repo = g.small(flavour)
	const paragraph = "## A heading\n\nA paragraph of a long document, with `code` and *emphasis* in it.\n\n- An item\n- Another\n\n"
	g.padding = strings.Repeat(paragraph, scale*500_000/len(paragraph))
	g.Env = g.Env.With("PHASES=999")
	turns := g.Env.Get("TURNS")
	g.write(filepath.Join(turns, "code.sh"), `default; : >"$TURNS/calls"`)
	g.write(filepath.Join(turns, fmt.Sprintf("code_review-p%d.sh", 20*scale)),
		fmt.Sprintf(`if [ "$APNEA_ROUND" -lt %d ]; then reject '1. Again.'; else approve; fi`, 6*scale))
	g.write(filepath.Join(turns, fmt.Sprintf("phase_package-p%d.sh", 20*scale+1)), "block 'Far enough?'")
	g.Sh(g, g.repo, fmt.Sprintf(`apnea start Measure
	while apnea run --json 2>&1 | tee ../stop | grep -q '"code":"round_cap"'; do
		apnea reset-rounds code_review --i-am-human
	done
	grep '"code":"blocked"' ../stop
	for n in $(seq %d); do
		id=$(printf '00000000-0000-4000-8000-%%012d' $n)
		mkdir .apnea/runs/$id
		sed "s/\"run_id\": .*/\"run_id\": \"$id\",/; s/\"slug\": .*/\"slug\": \"past-$n\",/" .apnea/state.json >.apnea/runs/$id/state.json
	done
	apnea amend goal Measure`, 50*scale))
	client := mcp.NewClient(&mcp.Implementation{Name: "bench"}, nil)
	session, err := client.Connect(tb.Context(), &mcp.CommandTransport{Command: g.command(g.repo, "apnea", "mcp")}, nil)
	require.NoError(tb, err)
	tb.Cleanup(func() { _ = session.Close() })
	g.session = session
	return g
}

func (g *grown) cli(line string) {
	name := strings.ReplaceAll(strings.ReplaceAll(line, "--", ""), " ", "-")
	g.times[name] = append(g.times[name], g.time(g.repo, append([]string{"apnea"}, strings.Fields(line)...)...))
}

func (g *grown) tool(name, arguments string) {
	began := time.Now()
	result, err := g.session.CallTool(g.Context(), &mcp.CallToolParams{Name: name, Arguments: json.RawMessage(arguments)})
	g.times["mcp-"+name] = append(g.times["mcp-"+name], time.Since(began))
	require.NoError(g, err)
	require.False(g, result.IsError, "%s: %v", name, result.Content[0])
}

// handIn writes the pending artifact, so that it has plainly arrived whole.
func (g *grown) handIn() {
	artifact := filepath.Join(g.repo, g.Sh(g, g.repo, "apnea status | sed -n 's/^artifact: //p'"))
	g.write(artifact+".part", "---\nstatus: done\nverdict: APPROVED\n---\n```sh verify\ntrue\n```\n\n"+g.padding)
	require.NoError(g, os.Chtimes(artifact+".part", time.Unix(1, 0), time.Unix(1, 0)))
	require.NoError(g, os.Rename(artifact+".part", artifact))
}

// phase takes one phase through the CLI, with every other command on the way,
// and one through MCP.
func (g *grown) phase(n int) {
	kinds := []string{"phase_package", "code", "code_review"}
	g.write(filepath.Join(g.repo, "work.txt"), fmt.Sprintln("cli", n))
	for _, kind := range kinds {
		g.cli("dispatch " + kind)
		g.handIn()
		g.cli("wait")
	}
	for _, line := range []string{
		"status", "status --short", "status --json", "resume", "verify", "log", "show package", "show review", "diff", "diff --all",
		"report --html ../report.html", "runs", "runs prune", "status --run past-1", "note Text", "note --list", "doctor", "abandon", "stop",
		"reset-rounds plan_review --i-am-human", "amend goal Measure", "approve --i-am-human", "commit",
	} {
		g.cli(line)
	}
	g.write(filepath.Join(g.repo, "work.txt"), fmt.Sprintln("mcp", n))
	for _, kind := range kinds {
		g.tool("dispatch_role", `{"kind":"`+kind+`"}`)
		g.handIn()
		g.tool("workflow_wait", "{}")
	}
	g.tool("workflow_note", `{"text":"Text"}`)
	for _, name := range []string{"workflow_status", "workflow_verify", "workflow_commit_phase"} {
		g.tool(name, "{}")
	}
}

// Each command on a run of ten times the usual size, against the usual size. A
// ratio above 10 would be growth faster than the job's.
func BenchmarkTenfold(tb *testing.B) {
	for _, flavour := range []testenv.Flavour{testenv.Git, testenv.JJ} {
		tb.Run(string(flavour), func(tb *testing.B) {
			usual, tenfold := grow(tb, flavour, 1), grow(tb, flavour, 10)
			for n := range 5 {
				usual.phase(n)
				tenfold.phase(n)
			}
			for _, name := range slices.Sorted(maps.Keys(usual.times)) {
				tb.Run(strings.TrimSuffix(name, "-../report.html"), func(tb *testing.B) { report(tb, median(tenfold.times[name]), median(usual.times[name])) })
			}
		})
	}
}
