// Package acp takes one turn with an agent that speaks the Agent Client Protocol,
// version 1. It offers the agent no files and no terminal, so all that the agent does
// happens in its own process, where a sandbox can hold it.
package acp

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"time"

	sdk "github.com/coder/acp-go-sdk"
)

// longestOpening bounds the wait for an agent that asks for a login, or is no ACP agent at all.
const longestOpening = 2 * time.Minute

// Turn is what to ask of an agent, apart from the prompt.
type Turn struct {
	// Session is the conversation to continue, or "" for a new one.
	Session string `json:"session,omitempty"`
	// Model and Effort are "" to leave the agent's own choice.
	Model  string `json:"model,omitempty"`
	Effort string `json:"effort,omitempty"`
	Leave  Leave  `json:"leave"`
}

// Listener hears a turn as it goes. Its methods may be called at the same time.
type Listener interface {
	// Began names a conversation that a later turn can continue.
	Began(session string)
	// Said gives the next piece of the agent's message.
	Said(piece string)
	// Printed takes what the agent prints that is no message. It is asked for once.
	Printed() io.Writer
	Called(what string)
	Denied(what string)
	// Spent gives the cost of the whole conversation, in US dollars.
	Spent(dollars float64)
	Ended(Outcome)
}

// Outcome is how a turn ended.
type Outcome struct {
	Tokens, Cached int64
	// Vanished marks an agent that ended without an answer. Its other output may say why.
	Vanished bool
	// LoginNeeded is the protocol's error for that, which agents also use for any other.
	LoginNeeded bool
	// Failure is "" for a turn that the agent finished. Status is the HTTP status that
	// goes with it, or 0.
	Failure string
	Status  int
}

// Take holds the conversation over the agent's standard streams, until the turn has
// ended or the agent has. When ctx is done, it asks the agent to stop. fromAgent is read
// to its end, also after Take has returned.
func (t Turn) Take(ctx context.Context, dir, prompt string, toAgent io.Writer, fromAgent io.Reader, hear Listener) {
	c := &client{leave: t.Leave, hear: hear, calls: map[string]toolCall{}}
	messages, sifted := io.Pipe()
	defer messages.Close()
	go func() {
		defer sifted.Close()
		sift(fromAgent, sifted, hear.Printed())
	}()
	c.line = sdk.NewConnection(c.handle, toAgent, messages)
	c.line.SetLogger(slog.New(slog.DiscardHandler))
	opening, cancel := context.WithTimeout(ctx, longestOpening)
	defer cancel()
	session, err := c.open(opening, t, dir)
	if err != nil && ctx.Err() == nil && opening.Err() != nil {
		err = fmt.Errorf("the agent opened no session within %s; run it by hand to see what it waits for", longestOpening)
	}
	if err != nil {
		hear.Ended(describeFailure(err))
		return
	}
	hear.Ended(c.prompt(ctx, session, prompt))
}

// promptResult has the tokens where the protocol puts them, and where Gemini and the
// agents derived from it do.
type promptResult struct {
	StopReason sdk.StopReason
	Usage      struct{ TotalTokens, CachedReadTokens int64 }
	Meta       struct {
		Quota struct {
			Count struct {
				Input  int64 `json:"input_tokens"`
				Output int64 `json:"output_tokens"`
			} `json:"token_count"`
		}
	} `json:"_meta"`
}

func (c *client) prompt(ctx context.Context, session sdk.SessionId, prompt string) Outcome {
	// A cancelled turn is still answered, with what it used.
	lasting := context.WithoutCancel(ctx)
	defer context.AfterFunc(ctx, func() {
		_ = c.line.SendNotification(lasting, sdk.AgentMethodSessionCancel, sdk.CancelNotification{SessionId: session})
	})()
	c.prompted.Store(true)
	request := sdk.PromptRequest{SessionId: session, Prompt: []sdk.ContentBlock{sdk.TextBlock(prompt)}}
	result, err := sdk.SendRequest[promptResult](c.line, lasting, sdk.AgentMethodSessionPrompt, request)
	if err != nil {
		return describeFailure(err)
	}
	counted := result.Meta.Quota.Count
	outcome := Outcome{Tokens: max(result.Usage.TotalTokens, counted.Input+counted.Output), Cached: result.Usage.CachedReadTokens}
	if result.StopReason != sdk.StopReasonEndTurn {
		outcome.Failure = "the agent stopped early: " + string(result.StopReason)
	}
	return outcome
}

func describeFailure(err error) Outcome {
	const loginNeeded, firstStatus, lastStatus = -32000, 400, 599
	refusal, fromAgent := errors.AsType[*sdk.RequestError](err)
	if !fromAgent {
		return Outcome{Failure: err.Error()}
	}
	// The library reports a lost agent as if that were the agent's answer.
	for _, words := range []string{"peer disconnected", "broken pipe"} {
		if bytes.Contains(refusal.Data, []byte(words)) {
			return Outcome{Vanished: true}
		}
	}
	outcome := Outcome{Failure: refusal.Message}
	if len(refusal.Data) > 0 {
		outcome.Failure = fmt.Sprintf("%s %s", refusal.Message, refusal.Data)
	}
	switch {
	case refusal.Code == loginNeeded:
		outcome.LoginNeeded = true
	case refusal.Code >= firstStatus && refusal.Code <= lastStatus:
		outcome.Status = refusal.Code
	}
	return outcome
}
