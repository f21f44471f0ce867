// Package mcpserver offers the operations as MCP tools. A person's decisions
// and abandon are not among them.
package mcpserver

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"apnea/internal/artifact"
	"apnea/internal/fault"
	"apnea/internal/ops"
	"apnea/internal/reply"
	"apnea/internal/text"
)

// Serve answers one client until it closes the input, or ctx is done.
func Serve(ctx context.Context, host ops.Host, version string, in io.ReadCloser, out io.WriteCloser) error {
	// Whatever started the server, its caller is an agent.
	host.Terminal = false
	host.ToolsOnly = true
	server := mcp.NewServer(&mcp.Implementation{Name: "apnea", Version: version}, &mcp.ServerOptions{Instructions: instructions + artifact.Primer()})
	err := errors.Join(
		offer(server, host, ops.Start()), offer(server, host, ops.Dispatch()), offer(server, host, briefWait()),
		offer(server, host, ops.Verify()), offer(server, host, ops.Commit()), offer(server, host, ops.Note()),
		offer(server, host, ops.Status()),
	)
	if err == nil {
		err = server.Run(ctx, &mcp.IOTransport{Reader: in, Writer: out})
	}
	if ctx.Err() != nil || errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

const instructions = "Each tool is an apnea command, and answers with that command's JSON. " +
	"Its legal_next lists the tools to call next, and its next_command names the kind to dispatch.\n\n"

// briefWait answers before the minute after which many clients give a call up.
func briefWait() ops.Op[ops.WaitRequest, ops.WaitResult] {
	op := ops.Wait()
	op.Long = "If data.pending is true, the agent is still at work: call this again. Here budget_ms defaults to 45000."
	op.Run = func(s *ops.Session, ctx context.Context, req ops.WaitRequest) (ops.WaitResult, error) {
		req.Budget = cmp.Or(req.Budget, new(int64(45_000)))
		return ops.Wait().Run(s, ctx, req)
	}
	return op
}

func offer[Req any, Res reply.Result](server *mcp.Server, host ops.Host, op ops.Op[Req, Res]) error {
	schema, err := schemaOf[Req]()
	if err != nil {
		return err
	}
	tool := &mcp.Tool{Name: op.Tool, Description: text.Join(" ", op.Short+".", op.Long), InputSchema: schema.Schema()}
	tool.Annotations = &mcp.ToolAnnotations{ReadOnlyHint: op.Tool == ops.Status().Tool}
	server.AddTool(tool, func(ctx context.Context, call *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		s := ops.NewSession(host)
		defer s.Close()
		var req Req
		if err := decode(schema, call.Params.Arguments, &req); err != nil {
			return answer(reply.Failure(fault.New(fault.Usage, "the arguments of %s are wrong: %s", op.Tool, text.Line(err.Error(), 400)), reply.Guide{}), nil)
		}
		result, err := op.Run(s, ctx, req)
		if err != nil {
			return answer(reply.Failure(s.Refuse(err)), s.Alerts())
		}
		envelope, err := reply.Success(result)
		if err != nil {
			return nil, err
		}
		return answer(envelope, s.Alerts())
	})
	return nil
}

func answer(envelope reply.Envelope, warnings []string) (*mcp.CallToolResult, error) {
	data, err := json.Marshal(envelope)
	result := &mcp.CallToolResult{IsError: !envelope.OK, StructuredContent: json.RawMessage(data)}
	for _, part := range append([]string{string(data)}, warnings...) {
		result.Content = append(result.Content, &mcp.TextContent{Text: part})
	}
	return result, err
}
