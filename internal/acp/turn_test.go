package acp

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"sync"
	"testing"

	sdk "github.com/coder/acp-go-sdk"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// heard is a Listener that keeps a list.
type heard struct {
	mu      sync.Mutex
	lines   []string
	outcome Outcome
}

func (h *heard) add(line string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.lines = append(h.lines, line)
}

func (h *heard) Began(session string)  { h.add("began " + session) }
func (h *heard) Said(piece string)     { h.add("said " + piece) }
func (*heard) Printed() io.Writer      { return io.Discard }
func (h *heard) Called(what string)    { h.add("called " + what) }
func (h *heard) Denied(what string)    { h.add("denied " + what) }
func (h *heard) Spent(dollars float64) { h.add(fmt.Sprint("spent ", dollars)) }
func (h *heard) Ended(o Outcome)       { h.outcome = o }

// agent answers each method with fixed JSON, after doing what its script says.
type agent struct {
	answers  map[string]string
	refusals map[string]*sdk.RequestError
	script   map[string]func(line *sdk.Connection, params string)
}

func newAgent(offers string) *agent {
	return &agent{script: map[string]func(*sdk.Connection, string){}, refusals: map[string]*sdk.RequestError{}, answers: map[string]string{
		"initialize":     `{"protocolVersion":1,"agentCapabilities":` + offers + `}`,
		"session/new":    `{"sessionId":"s1"}`,
		"session/load":   `{}`,
		"session/cancel": `{}`,
		"session/prompt": `{"stopReason":"end_turn","usage":{"totalTokens":30,"cachedReadTokens":10}}`,
	}}
}

func (a *agent) take(ctx context.Context, turn Turn) *heard {
	agentIn, toAgent := io.Pipe()
	fromAgent, agentOut := io.Pipe()
	defer toAgent.Close()
	defer agentOut.Close()
	line := make(chan *sdk.Connection, 1)
	connection := sync.OnceValue(func() *sdk.Connection { return <-line })
	line <- sdk.NewConnection(func(_ context.Context, method string, params json.RawMessage) (any, *sdk.RequestError) {
		if act := a.script[method]; act != nil {
			act(connection(), string(params))
		}
		if a.answers[method] == "" {
			return nil, sdk.NewMethodNotFound(method)
		}
		return json.RawMessage(a.answers[method]), a.refusals[method]
	}, agentOut, agentIn)
	h := &heard{}
	turn.Take(ctx, "/repo", "Greet.", toAgent, fromAgent, h)
	return h
}

func tell(t *testing.T, line *sdk.Connection, update string) {
	assert.NoError(t, line.SendNotification(t.Context(), "session/update", json.RawMessage(`{"sessionId":"s1","update":`+update+`}`)))
}

func TestALoadedConversationIsNotHeardAgain(t *testing.T) {
	a := newAgent(`{"loadSession":true}`)
	a.script["session/load"] = func(line *sdk.Connection, _ string) {
		tell(t, line, `{"sessionUpdate":"agent_message_chunk","content":{"type":"text","text":"old"}}`)
	}
	a.script["session/prompt"] = func(line *sdk.Connection, _ string) {
		tell(t, line, `{"sessionUpdate":"tool_call","toolCallId":"1","kind":"execute","title":"bash","status":"pending","content":[]}`)
		tell(t, line, `{"sessionUpdate":"tool_call_update","toolCallId":"1","status":"in_progress","rawInput":{"command":"make"}}`)
		tell(t, line, `{"sessionUpdate":"tool_call_update","toolCallId":"1","status":"completed"}`)
		tell(t, line, `{"sessionUpdate":"agent_message_chunk","content":{"type":"text","text":"new"}}`)
		tell(t, line, `{"sessionUpdate":"usage_update","cost":{"amount":0.5,"currency":"USD"}}`)
	}
	h := a.take(t.Context(), Turn{Session: "s0"})
	assert.Equal(t, []string{"began s0", "called execute make", "said new", "spent 0.5"}, h.lines)
	assert.Equal(t, Outcome{Tokens: 30, Cached: 10}, h.outcome)
}

func TestPermissionFollowsTheRole(t *testing.T) {
	reviewer := Leave{Root: "/repo", Outbox: "/repo/.apnea/outbox/reviewer"}
	coder := Leave{Root: "/repo", Outbox: "/repo/.apnea/outbox/coder", EditsTree: true, Commands: []string{"apnea verify"}}
	edit := func(path string) string { return `"kind":"edit","locations":[{"path":"` + path + `"}]` }
	for _, c := range []struct {
		leave      Leave
		call, want string
	}{
		{reviewer, `"kind":"read"`, "yes"},
		{reviewer, edit("/repo/.apnea/outbox/reviewer/review.md"), "yes"},
		{reviewer, edit("/repo/.apnea/outbox/reviewer/../../../main.go"), "no"},
		{reviewer, edit("main.go"), "no"},
		{reviewer, `"kind":"execute","title":"apnea verify"`, "no"},
		{coder, edit("main.go"), "yes"},
		{coder, edit("/repo/.GIT/config"), "no"},
		{coder, edit("/repository/main.go"), "no"},
		{coder, `"kind":"edit"`, "no"},
		{coder, `"kind":"execute","title":"apnea verify"`, "yes"},
		{coder, `"kind":"execute","title":"apnea verify","rawInput":{"command":"apnea verify; make"}`, "no"},
		{coder, `"kind":"fetch"`, "no"},
		{Leave{Anything: true}, `"kind":"fetch"`, "yes"},
	} {
		a := newAgent(`{}`)
		var answer struct{ Outcome struct{ OptionID string } }
		a.script["session/prompt"] = func(line *sdk.Connection, _ string) {
			got, err := sdk.SendRequest[json.RawMessage](line, t.Context(), "session/request_permission", json.RawMessage(
				`{"toolCall":{"toolCallId":"1",`+c.call+`},"options":[{"kind":"allow_always","optionId":"always","name":""},`+
					`{"kind":"allow_once","optionId":"yes","name":""},{"kind":"reject_once","optionId":"no","name":""}]}`))
			assert.NoError(t, err)
			assert.NoError(t, json.Unmarshal(got, &answer))
		}
		h := a.take(t.Context(), Turn{Leave: c.leave})
		assert.Equal(t, c.want, answer.Outcome.OptionID, c.call)
		assert.Equal(t, c.want == "no", len(h.lines) == 1, c.call)
	}
}

func TestACancelledTurnStillGivesItsUsage(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancelled := make(chan struct{})
	a := newAgent(`{}`)
	a.answers["session/prompt"] = `{"stopReason":"cancelled","usage":{"totalTokens":7}}`
	a.script["session/cancel"] = func(*sdk.Connection, string) { close(cancelled) }
	a.script["session/prompt"] = func(*sdk.Connection, string) {
		cancel()
		<-cancelled
	}
	assert.Equal(t, Outcome{Tokens: 7, Failure: "the agent stopped early: cancelled"}, a.take(ctx, Turn{}).outcome)
}

func TestRefusalsKeepTheirStatus(t *testing.T) {
	for code, status := range map[int]int{-32000: 0, 429: 429, -32603: 0} {
		a := newAgent(`{}`)
		a.refusals["session/prompt"] = &sdk.RequestError{Code: code, Message: "No."}
		assert.Equal(t, Outcome{Failure: "No.", Status: status, LoginNeeded: code == -32000}, a.take(t.Context(), Turn{}).outcome)
	}
}

func TestAModelIsSetOrTheTurnFails(t *testing.T) {
	a := newAgent(`{}`)
	require.Contains(t, a.take(t.Context(), Turn{Model: "big"}).outcome.Failure, `does not take the model "big"`)

	var asked string
	a.answers["session/new"] = `{"sessionId":"s1","configOptions":[{"id":"m","category":"model"}]}`
	a.answers["session/set_config_option"] = `{}`
	a.script["session/set_config_option"] = func(_ *sdk.Connection, params string) { asked = params }
	require.Empty(t, a.take(t.Context(), Turn{Model: "big"}).outcome.Failure)
	assert.JSONEq(t, `{"sessionId":"s1","configId":"m","value":"big"}`, asked)
}

func TestAnotherVersionIsRefused(t *testing.T) {
	a := newAgent(`{}`)
	a.answers["initialize"] = `{"protocolVersion":2}`
	assert.Contains(t, a.take(t.Context(), Turn{}).outcome.Failure, "version 2")
}
