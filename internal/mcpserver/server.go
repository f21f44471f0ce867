// Package mcpserver offers the operations as MCP tools. A person's decisions
// and abandon are not among them.
package mcpserver

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"apnea/internal/artifact"
	"apnea/internal/fault"
	"apnea/internal/ops"
	"apnea/internal/reply"
	"apnea/internal/text"
)

type server struct {
	*mcp.Server
	host    ops.Host
	lasting lastingCalls
}

// Serve answers one client until it closes the input, or ctx is done. A commit that
// is under way when the input closes is finished first.
func Serve(ctx context.Context, host ops.Host, version string, in io.ReadCloser, out io.Writer) error {
	// Whatever started the server, its caller is an agent.
	host.Terminal = false
	host.ToolsOnly = true
	s := &server{
		Server: mcp.NewServer(&mcp.Implementation{Name: "apnea", Version: version}, &mcp.ServerOptions{Instructions: instructions + artifact.Primer()}),
		host:   host, lasting: lastingCalls{ctx: ctx, calls: map[string]*lastingCall{}},
	}
	defer s.lasting.running.Wait()
	err := errors.Join(
		offer(s, startOrResume(), brief), offer(s, ops.Dispatch(), brief), offer(s, briefWait(), brief),
		offer(s, ops.Verify(), lasting), offer(s, ops.Commit(), lasting), offer(s, ops.Note(), brief),
		offer(s, ops.Status(), readOnly),
	)
	if err == nil {
		err = s.Run(ctx, &lineTransport{in: in, out: out})
	}
	if ctx.Err() != nil || errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

const instructions = "Each tool is an apnea command, and answers with that command's JSON. " +
	"Its legal_next lists the tools to call next, and its next_command names the kind to dispatch.\n\n"

// nature is how a tool's call is treated.
type nature int

const (
	// brief ends when its client gives it up.
	brief nature = iota
	readOnly
	// lasting goes on; see lastingCalls.
	lasting
)

func offer[Req any, Res reply.Result](s *server, op ops.Op[Req, Res], kind nature) error {
	schema, err := schemaOf[Req]()
	if err != nil {
		return err
	}
	tool := &mcp.Tool{
		Name: op.Tool, Description: text.Join(" ", op.Short+".", op.Long), InputSchema: schema.Schema(),
		Annotations: &mcp.ToolAnnotations{ReadOnlyHint: kind == readOnly},
	}
	if kind == lasting {
		tool.Description += " If the call times out, the work goes on: call it again with the same arguments."
	}
	s.AddTool(tool, func(ctx context.Context, call *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		var req Req
		if err := decode(schema, call.Params.Arguments, &req); err != nil {
			return answer(reply.Failure(fault.New(fault.Usage, "the arguments of %s are wrong: %s", op.Tool, text.Line(err.Error(), 400)), reply.Guide{}), nil)
		}
		stopProgress := reportProgress(ctx, call)
		defer stopProgress()
		work := func(ctx context.Context) (*mcp.CallToolResult, error) { return runTool(ctx, s.host, op, req) }
		if kind == lasting {
			return s.lasting.join(ctx, fmt.Sprintf("%s %#v", op.Tool, req), work)
		}
		if kind == brief {
			s.lasting.forgetFinished()
		}
		return work(ctx)
	})
	return nil
}

func runTool[Req any, Res reply.Result](ctx context.Context, host ops.Host, op ops.Op[Req, Res], req Req) (*mcp.CallToolResult, error) {
	session := ops.NewSession(host)
	defer session.Close()
	result, err := op.Run(session, ctx, req)
	if err != nil {
		return answer(reply.Failure(session.Refuse(err)), session.Alerts())
	}
	envelope, err := reply.Success(result)
	if err != nil {
		return nil, err
	}
	return answer(envelope, session.Alerts())
}

func answer(envelope reply.Envelope, warnings []string) (*mcp.CallToolResult, error) {
	data, err := json.Marshal(envelope)
	result := &mcp.CallToolResult{IsError: !envelope.OK, StructuredContent: json.RawMessage(data)}
	for _, part := range append([]string{string(data)}, warnings...) {
		result.Content = append(result.Content, &mcp.TextContent{Text: part})
	}
	return result, err
}
