package e2e

import (
	"bufio"
	"fmt"
	"io"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"apnea/internal/testenv"
)

// mcpLines is a client that writes the protocol's lines by hand.
type mcpLines struct {
	*testing.T
	world  *testenv.World
	repo   string
	server *exec.Cmd
	in     io.WriteCloser
	out    *bufio.Scanner
}

func newMCPLines(t *testing.T) *mcpLines {
	t.Parallel()
	c := &mcpLines{T: t, world: testenv.New(t)}
	require.NoError(t, c.world.Install())
	c.repo = c.world.Repo(t, testenv.Git)
	c.server = exec.CommandContext(t.Context(), testenv.Binary(), "mcp")
	c.server.Dir = c.repo
	c.server.Env = c.world.Env
	in, errIn := c.server.StdinPipe()
	out, errOut := c.server.StdoutPipe()
	require.NoError(t, errIn)
	require.NoError(t, errOut)
	require.NoError(t, c.server.Start())
	c.in = in
	c.out = bufio.NewScanner(out)
	c.send(`{"jsonrpc":"2.0","id":0,"method":"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"test","version":"1"}}}`)
	c.readUntil(`"id":0`)
	c.send(`{"jsonrpc":"2.0","method":"notifications/initialized"}`)
	return c
}

func (c *mcpLines) send(line string) {
	_, err := io.WriteString(c.in, line+"\r\n")
	require.NoError(c, err)
}

func (c *mcpLines) call(id int, tool, arguments string) {
	c.send(fmt.Sprintf(`{"jsonrpc":"2.0","id":%d,"method":"tools/call","params":{"name":%q,"arguments":%s,"_meta":{"progressToken":"p%[1]d"}}}`, id, tool, arguments))
}

func (c *mcpLines) readUntil(wanted string) string {
	c.Helper()
	for c.out.Scan() {
		if strings.Contains(c.out.Text(), wanted) {
			return c.out.Text()
		}
	}
	require.FailNow(c, "the server ended", "before %s", wanted)
	return ""
}

// beginSlowCommit returns once a commit's checks are running. They end when the file
// go appears.
func (c *mcpLines) beginSlowCommit() {
	c.world.Sh(c, c.repo, `echo 'package "echo once >>runs; until [ -e go ]; do sleep 0.02; done"' >"$TURNS/phase_package.sh"
		apnea start Slow
		for kind in plan plan_review phase_package code code_review; do apnea dispatch $kind --mode headless; apnea wait; done`)
	c.call(1, "workflow_commit_phase", "{}")
	assert.Contains(c, c.readUntil("notifications/progress"), `"progressToken":"p1"`)
	c.world.Sh(c, c.repo, "until [ -e runs ]; do sleep 0.02; done")
}

func TestMCPAnswersAMalformedLineAndGoesOn(t *testing.T) {
	c := newMCPLines(t)
	for line, code := range map[string]string{`{"jsonrpc":`: "-32700", "hello": "-32700", "[]": "-32600", `{"id":1}`: "-32600", "5": "-32600"} {
		c.send("\n" + line)
		assert.Contains(t, c.readUntil(`"error"`), `"id":null,"error":{"code":`+code, line)
	}
	c.call(1, "workflow_status", "{}")
	assert.Contains(t, c.readUntil(`"id":1`), "there is no run here")
}

func TestMCPStartsOrResumes(t *testing.T) {
	c := newMCPLines(t)
	c.call(1, "workflow_start", `{"goal":"Go on","action":"start"}`)
	assert.Contains(t, c.readUntil(`"id":1`), "started go-on")
	for i, arguments := range []string{`{"action":"resume"}`, `{"action":"resume","goal":""}`} {
		c.call(2+i, "workflow_start", arguments)
		assert.Contains(t, c.readUntil(fmt.Sprintf(`"id":%d`, 2+i)), `"pending_status":"none"`)
	}
}

func TestMCPCommitOutlastsItsClientsPatience(t *testing.T) {
	c := newMCPLines(t)
	c.beginSlowCommit()
	c.send(`{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":1}}`)
	c.call(2, "workflow_commit_phase", "{}")
	c.readUntil(`"progressToken":"p2"`)
	c.world.Sh(t, c.repo, "touch go")
	assert.Contains(t, c.readUntil(`"id":2`), "phase 1 is done")
	assert.Equal(t, "once", c.world.Sh(t, c.repo, "cat runs"))
}

func TestMCPFinishesACommitBeforeItExits(t *testing.T) {
	c := newMCPLines(t)
	c.beginSlowCommit()
	require.NoError(t, c.in.Close())
	c.world.Sh(t, c.repo, "touch go")
	require.NoError(t, c.server.Wait())
	assert.Equal(t, "Add phase 1", c.world.Sh(t, c.repo, "git log --format=%s main.."))
}
