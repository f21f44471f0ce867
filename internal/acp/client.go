package acp

import (
	"cmp"
	"context"
	"encoding/json"
	"sync"
	"sync/atomic"

	sdk "github.com/coder/acp-go-sdk"
)

// client answers what the agent sends during a turn.
type client struct {
	line  *sdk.Connection
	leave Leave
	hear  Listener
	// prompted is false while an agent replays the conversation that it has loaded.
	prompted atomic.Bool

	mu sync.Mutex
	// calls are those under way, since each message gives only what has changed.
	calls map[string]toolCall
}

// message is a notification of progress, or a request for permission.
type message struct {
	Update struct {
		toolCall
		SessionUpdate string
		Content       struct{ Text string }
		Cost          sdk.Cost
	}
	ToolCall toolCall
	Options  []sdk.PermissionOption
}

func (c *client) handle(_ context.Context, method string, params json.RawMessage) (any, *sdk.RequestError) {
	var m message
	// A field of an unexpected type must not cost the rest, and what is missing is not allowed.
	_ = json.Unmarshal(params, &m)
	switch method {
	case sdk.ClientMethodSessionUpdate:
		if c.prompted.Load() {
			c.follow(m)
		}
		return nil, nil
	case sdk.ClientMethodSessionRequestPermission:
		return sdk.RequestPermissionResponse{Outcome: c.decide(m)}, nil
	}
	return nil, sdk.NewMethodNotFound(method)
}

func (c *client) follow(m message) {
	switch update := m.Update; update.SessionUpdate {
	case "agent_message_chunk":
		c.hear.Said(update.Content.Text)
	case "tool_call", "tool_call_update":
		c.track(update.toolCall)
	case "usage_update":
		if update.Cost.Currency == "USD" {
			c.hear.Spent(update.Cost.Amount)
		}
	}
}

// track returns all that is known of a call, and announces it once it is past "pending",
// when its arguments are complete.
func (c *client) track(change toolCall) toolCall {
	c.mu.Lock()
	defer c.mu.Unlock()
	call := c.calls[change.ToolCallID]
	call.Title = cmp.Or(change.Title, call.Title)
	call.Kind = cmp.Or(change.Kind, call.Kind)
	call.RawInput.Command = cmp.Or(change.RawInput.Command, call.RawInput.Command)
	if change.Locations != nil {
		call.Locations = change.Locations
	}
	if !call.announced && change.Status != "" && change.Status != sdk.ToolCallStatusPending {
		call.announced = true
		c.hear.Called(call.describe())
	}
	c.calls[change.ToolCallID] = call
	if change.Status == sdk.ToolCallStatusCompleted || change.Status == sdk.ToolCallStatusFailed {
		delete(c.calls, change.ToolCallID)
	}
	return call
}

// decide answers for this call only: an agent may write "always" into the user's settings.
func (c *client) decide(m message) sdk.RequestPermissionOutcome {
	call := c.track(m.ToolCall)
	answer := sdk.PermissionOptionKindAllowOnce
	if !c.leave.allows(call) {
		answer = sdk.PermissionOptionKindRejectOnce
		c.hear.Denied(call.describe())
	}
	for _, option := range m.Options {
		if option.Kind == answer {
			return sdk.NewRequestPermissionOutcomeSelected(option.OptionId)
		}
	}
	return sdk.NewRequestPermissionOutcomeCancelled()
}
