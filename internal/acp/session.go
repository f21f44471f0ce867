package acp

import (
	"context"
	"encoding/json"
	"fmt"

	sdk "github.com/coder/acp-go-sdk"
)

const protocolVersion = 1

// session is the answer to a request that opens one.
type session struct {
	SessionID     sdk.SessionId
	ConfigOptions []struct{ ID, Category string }
}

// open returns a session that is ready for the turn's prompt.
func (c *client) open(ctx context.Context, t Turn, dir string) (sdk.SessionId, error) {
	hello := sdk.InitializeRequest{ProtocolVersion: protocolVersion, ClientInfo: &sdk.Implementation{Name: "apnea", Version: "1"}}
	agent, err := sdk.SendRequest[sdk.InitializeResponse](c.line, ctx, sdk.AgentMethodInitialize, hello)
	if err != nil {
		return "", err
	}
	if agent.ProtocolVersion != protocolVersion {
		return "", fmt.Errorf("the agent speaks version %d of the Agent Client Protocol, and apnea speaks version %d", agent.ProtocolVersion, protocolVersion)
	}
	reopen := methodToContinue(agent.AgentCapabilities)
	var opened session
	switch {
	case t.Session == "":
		opened, err = sdk.SendRequest[session](c.line, ctx, sdk.AgentMethodSessionNew, sdk.NewSessionRequest{Cwd: dir, McpServers: []sdk.McpServer{}})
	case reopen == "":
		return "", fmt.Errorf("the agent can no longer continue its conversation %s", t.Session)
	default:
		request := sdk.LoadSessionRequest{SessionId: sdk.SessionId(t.Session), Cwd: dir, McpServers: []sdk.McpServer{}}
		opened, err = sdk.SendRequest[session](c.line, ctx, reopen, request)
		opened.SessionID = request.SessionId
	}
	if err != nil {
		return "", err
	}
	if reopen != "" {
		c.hear.Began(string(opened.SessionID))
	}
	return opened.SessionID, c.configure(ctx, opened, t)
}

// methodToContinue prefers resuming, which does not replay the conversation. It is ""
// for an agent that cannot continue one.
func methodToContinue(offers sdk.AgentCapabilities) string {
	switch {
	case offers.SessionCapabilities.Resume != nil:
		return sdk.AgentMethodSessionResume
	case offers.LoadSession:
		return sdk.AgentMethodSessionLoad
	}
	return ""
}

// configure fails for a model that the agent does not take, since another would do the
// work under its name.
func (c *client) configure(ctx context.Context, s session, t Turn) error {
	if t.Model != "" {
		offered, err := c.setOption(ctx, s, "model", t.Model)
		if !offered {
			err = c.line.SendRequestNoResult(ctx, "session/set_model", map[string]string{"sessionId": string(s.SessionID), "modelId": t.Model})
		}
		if err != nil {
			return fmt.Errorf("the agent does not take the model %q (%s); name another, or pass it with {model} in a profile's cmd_acp", t.Model, describeFailure(err).Failure)
		}
	}
	if t.Effort != "" {
		// Agents name their levels differently, and one that lacks this keeps its own.
		_, _ = c.setOption(ctx, s, "thought_level", t.Effort)
	}
	return nil
}

func (c *client) setOption(ctx context.Context, s session, category, value string) (offered bool, err error) {
	for _, option := range s.ConfigOptions {
		if option.Category == category {
			request := sdk.SetSessionConfigOptionValueId{SessionId: s.SessionID, ConfigId: sdk.SessionConfigId(option.ID), Value: sdk.SessionConfigValueId(value)}
			_, err := sdk.SendRequest[json.RawMessage](c.line, ctx, sdk.AgentMethodSessionSetConfigOption, request)
			return true, err
		}
	}
	return false, nil
}
