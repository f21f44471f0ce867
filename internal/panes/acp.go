package panes

import (
	"context"
	"errors"
	"io"
	"os"
	"time"

	"apnea/internal/acp"
	"apnea/internal/harness"
	"apnea/internal/proc"
)

// acpGrace is how long an agent has to answer a cancellation, and to save its
// conversation and leave once its input is closed.
const acpGrace = time.Second

// converse runs an agent for one turn of the Agent Client Protocol. All that the agent
// sends is copied to raw.
func converse(ctx context.Context, agent harness.Command, c proc.Cmd, prompt string, raw io.Writer, hear acp.Listener) error {
	stdin, toAgent, err := os.Pipe()
	if err != nil {
		return err
	}
	defer stdin.Close()
	defer toAgent.Close()
	fromAgent, stdout := io.Pipe()
	c.Stdin = stdin
	c.Stdout = io.MultiWriter(raw, stdout)

	wanted, dismiss := context.WithCancel(ctx)
	defer dismiss()
	turnOver := make(chan struct{})
	go func() {
		defer close(turnOver)
		agent.ACP.Take(ctx, c.Dir, prompt, toAgent, fromAgent, hear)
		_ = toAgent.Close()
		dismiss()
	}()
	allowed, release := proc.Linger(wanted, acpGrace)
	defer release()
	err = runConfined(allowed, agent, c)
	// These end a turn that is still reading from the agent, or writing to it.
	_ = stdout.Close()
	_ = stdin.Close()
	<-turnOver
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if errors.Is(err, context.Canceled) {
		// A server that stays after its turn has done nothing wrong.
		return nil
	}
	return err
}
