package engine

import (
	"context"

	"apnea/internal/state"
)

// announce is called with an operation's events once its lock is released.
func (e *Engine) announce(context.Context, *state.Run, []state.Event) {}
