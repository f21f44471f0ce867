package ops

import (
	"context"
	"fmt"

	"apnea/internal/engine"
	"apnea/internal/reply"
	"apnea/internal/state"
)

// Verify is `apnea verify`.
func Verify() Op[NoArguments, VerifyResult] {
	return define((*Session).verify, Doc{Use: "verify", Tool: "workflow_verify", Short: "Run the phase's checks now", Example: "apnea verify"})
}

// VerifyResult is a verify that passed.
type VerifyResult struct {
	reply.Summary `json:"-"`
	Passed        bool     `json:"passed"`
	Log           string   `json:"verify_log"`
	LeftOut       []string `json:"left_out,omitempty"`
}

func (s *Session) verify(ctx context.Context, _ NoArguments) (VerifyResult, error) {
	r, err := s.change(ctx, engine.Terms{Command: "verify", AdmitAgents: true}, (*engine.Tx).Verify)
	if r == nil && engine.IsReadOnly(err) && s.engine != nil {
		return s.verifyReadOnly(ctx, err)
	}
	if err != nil {
		return VerifyResult{}, err
	}
	result := VerifyResult{
		Summary: s.summary(r, "the checks of phase %d passed", r.Phase.Number),
		Passed:  true, Log: r.VerifyLog(), LeftOut: r.HeldAs(state.Byproduct),
	}
	result.Lines = append(append(result.Lines, leftOutLines(result.LeftOut)...), "log: "+result.Log)
	// All that is left for an agent is to write its artifact.
	if s.project.CalledByAgent(r) {
		result.Guide = reply.Guide{}
	}
	return result, nil
}

func (s *Session) verifyReadOnly(ctx context.Context, cause error) (VerifyResult, error) {
	r, err := s.engine.VerifyReadOnly(ctx, cause)
	if err != nil {
		return VerifyResult{}, err
	}
	return VerifyResult{Passed: true, Summary: reply.Summary{
		Message: fmt.Sprintf("the checks of phase %d passed", r.Phase.Number),
		Lines:   []string{"apnea's files are read-only here, so nothing was recorded; delete any file that the checks have left behind"},
	}}, nil
}
