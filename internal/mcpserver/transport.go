package mcpserver

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// longestLine is well above the largest request, which holds a goal of 4 MiB.
const longestLine = 32 << 20

// lineTransport carries one message on each line. Unlike the SDK's own, it answers a
// line that is no message with an error, and goes on.
type lineTransport struct {
	in      io.ReadCloser
	lines   chan []byte
	writing sync.Mutex
	out     io.Writer
}

// Connect implements mcp.Transport.
func (t *lineTransport) Connect(context.Context) (mcp.Connection, error) {
	t.lines = make(chan []byte)
	go t.readLines()
	return t, nil
}

// readLines cuts a line at longestLine, which makes it one that does not parse.
func (t *lineTransport) readLines() {
	defer close(t.lines)
	reader := bufio.NewReader(t.in)
	var line []byte
	for {
		part, more, err := reader.ReadLine()
		if err != nil {
			return
		}
		line = append(line, part[:min(len(part), longestLine-len(line))]...)
		if !more {
			t.lines <- line
			line = nil
		}
	}
}

// Read implements mcp.Connection.
func (t *lineTransport) Read(ctx context.Context) (jsonrpc.Message, error) {
	for {
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case line, open := <-t.lines:
			if !open {
				return nil, io.EOF
			}
			if message, err := t.decodeOrRefuse(line); message != nil || err != nil {
				return message, err
			}
		}
	}
}

// decodeOrRefuse returns nil for a blank line, and for one that it has refused.
func (t *lineTransport) decodeOrRefuse(line []byte) (jsonrpc.Message, error) {
	line = bytes.TrimSpace(bytes.TrimPrefix(line, []byte("\ufeff")))
	if len(line) == 0 {
		return nil, nil
	}
	code, problem := jsonrpc.CodeParseError, "a line must be one JSON value of at most 32 MiB"
	if json.Valid(line) {
		if message, err := jsonrpc.DecodeMessage(line); err == nil {
			return message, nil
		}
		code, problem = jsonrpc.CodeInvalidRequest, "a line must be one JSON-RPC 2.0 message"
	}
	return nil, t.writeLine(fmt.Appendf(nil, `{"jsonrpc":"2.0","id":null,"error":{"code":%d,"message":%q}}`, code, problem))
}

// Write implements mcp.Connection.
func (t *lineTransport) Write(_ context.Context, message jsonrpc.Message) error {
	line, err := jsonrpc.EncodeMessage(message)
	if err != nil {
		return err
	}
	return t.writeLine(line)
}

func (t *lineTransport) writeLine(line []byte) error {
	t.writing.Lock()
	defer t.writing.Unlock()
	_, err := t.out.Write(append(line, '\n'))
	return err
}

// Close implements mcp.Connection.
func (t *lineTransport) Close() error { return t.in.Close() }

// SessionID implements mcp.Connection.
func (t *lineTransport) SessionID() string { return "" }
