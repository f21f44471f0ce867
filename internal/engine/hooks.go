package engine

import (
	"context"

	"apnea/internal/state"
)

// announce is called with an operation's events once its lock is released.
func (e *Engine) announce(context.Context, *state.Run, []state.Event) {}

// HookFailures lists the failures that no OnNotice has heard of.
func (e *Engine) HookFailures() []string { return nil }
