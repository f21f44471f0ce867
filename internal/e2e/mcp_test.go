package e2e

import (
	"encoding/json"
	"os/exec"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"apnea/internal/reply"
	"apnea/internal/testenv"
)

func TestMCPClientTakesARunToDone(t *testing.T) {
	t.Parallel()
	w := testenv.New(t)
	require.NoError(t, w.Install())
	repo := w.Repo(t, testenv.Git)
	server := exec.Command(testenv.Binary(), "mcp", "-C", repo)
	server.Dir, server.Env = w.Root, w.Env
	session, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(t.Context(), &mcp.CommandTransport{Command: server}, nil)
	require.NoError(t, err)
	call := func(tool, arguments string) (e reply.Envelope) {
		result, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: tool, Arguments: json.RawMessage(arguments)})
		require.NoError(t, err)
		require.NoError(t, json.Unmarshal([]byte(result.Content[0].(*mcp.TextContent).Text), &e))
		require.Equal(t, !e.OK, result.IsError)
		return e
	}

	var names []string
	for tool, err := range session.Tools(t.Context(), nil) {
		require.NoError(t, err)
		schema, err := json.Marshal(tool.InputSchema)
		require.NoError(t, err)
		assert.NotRegexp(t, `(?i)human|hooks|"null"`, string(schema))
		names = append(names, tool.Name)
	}
	assert.ElementsMatch(t, strings.Fields("workflow_start dispatch_role workflow_wait workflow_verify workflow_commit_phase workflow_note workflow_status"), names)

	assert.Equal(t, []string{"workflow_start"}, call("workflow_status", "null").Legal)
	for _, wrong := range []string{`{}`, `{"goal": 1}`, `{"goal": "x", "IAmHuman": true}`, `{"goal": "x", "GoalFile": "README.md"}`} {
		assert.EqualValues(t, "usage", call("workflow_start", wrong).Code, wrong)
	}
	last := call("workflow_start", `{"goal": "Add two files", "slug": null}`)
	refused := call("dispatch_role", `{"kind": "code"}`)
	assert.False(t, refused.OK)
	assert.Equal(t, "apnea dispatch plan", refused.Command)
	require.True(t, call("workflow_note", `{"text": "Keep it short."}`).OK)

	for calls := 0; last.Command != ""; calls++ {
		require.Less(t, calls, 50)
		arguments := "{}"
		if kind, ok := strings.CutPrefix(last.Command, "apnea dispatch "); ok {
			arguments = `{"mode": "headless", "kind": "` + kind + `"}`
		} else if last.Command == "apnea commit" {
			require.True(t, call("workflow_verify", "{}").OK)
			if w.Sh(t, repo, "apnea status --format '{{.Phase}}'") == "2" {
				arguments = `{"no_remaining_phases": true, "message": "The end"}`
			}
		}
		last = call(last.Legal[0], arguments)
		require.True(t, last.OK, last.Error)
	}
	require.NoError(t, session.Close(), "the server exits 0 when its input closes")
	assert.Equal(t, "done\nThe end\nAdd phase 1", w.Sh(t, repo, "apnea status --short; git log --format=%s main..HEAD"))
	w.Sh(t, repo, "grep -q 'Keep it short' .apnea/runs/*/tasks/code-p2-*")
}
