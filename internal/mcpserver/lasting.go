package mcpserver

import (
	"context"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// lastingCalls lets a call that runs the checks outlast its client's patience. If it
// ended with the request, a client that gives up after a minute could never commit a
// phase whose checks take two. The same call made again waits for the same work, or
// gets the answer that nobody has collected.
type lastingCalls struct {
	// ctx ends with the server.
	ctx     context.Context
	running sync.WaitGroup
	mu      sync.Mutex
	calls   map[string]*lastingCall
}

type lastingCall struct {
	done   chan struct{}
	result *mcp.CallToolResult
	err    error
}

// join waits for the call with this key, and starts it if there is none.
func (l *lastingCalls) join(ctx context.Context, key string, work func(context.Context) (*mcp.CallToolResult, error)) (*mcp.CallToolResult, error) {
	call := l.findOrStart(key, work)
	select {
	case <-ctx.Done():
		return nil, ctx.Err()
	case <-call.done:
	}
	l.forgetFinished()
	return call.result, call.err
}

func (l *lastingCalls) findOrStart(key string, work func(context.Context) (*mcp.CallToolResult, error)) *lastingCall {
	l.mu.Lock()
	defer l.mu.Unlock()
	if call := l.calls[key]; call != nil {
		return call
	}
	call := &lastingCall{done: make(chan struct{})}
	l.calls[key] = call
	l.running.Go(func() {
		defer close(call.done)
		call.result, call.err = work(l.ctx)
	})
	return call
}

// forgetFinished drops the answers that are waiting, once the client has moved on.
func (l *lastingCalls) forgetFinished() {
	l.mu.Lock()
	defer l.mu.Unlock()
	for key, call := range l.calls {
		select {
		case <-call.done:
			delete(l.calls, key)
		default:
		}
	}
}
