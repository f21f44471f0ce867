package mcpserver

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// progressInterval is short of any timeout that a client restarts on progress.
const progressInterval = 2 * time.Second

// reportProgress tells a client that asked for it that its call is still at work, until
// stop is called.
func reportProgress(ctx context.Context, call *mcp.CallToolRequest) (stop func()) {
	token := call.Params.GetProgressToken()
	if token == nil {
		return func() {}
	}
	ctx, cancel := context.WithCancel(ctx)
	var reporting sync.WaitGroup
	reporting.Go(func() {
		ticker := time.NewTicker(progressInterval)
		defer ticker.Stop()
		for elapsed := time.Duration(0); ; elapsed += progressInterval {
			// A client that has gone needs no progress.
			_ = call.Session.NotifyProgress(context.WithoutCancel(ctx), &mcp.ProgressNotificationParams{
				ProgressToken: token, Progress: elapsed.Seconds(), Message: fmt.Sprintf("%s has been at work for %s", call.Params.Name, elapsed),
			})
			select {
			case <-ctx.Done():
				return
			case <-ticker.C:
			}
		}
	})
	return func() {
		cancel()
		reporting.Wait()
	}
}
