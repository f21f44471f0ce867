package engine

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"apnea/internal/fault"
	"apnea/internal/harness"
	"apnea/internal/project"
	"apnea/internal/sandbox"
	"apnea/internal/state"
	"apnea/internal/vcs"
	"apnea/internal/verify"
)

// sandbox returns the run's sandbox, or a refusal if one is required and none works.
func (tx *Tx) sandbox() (*sandbox.Sandbox, error) {
	box := tx.project.Sandbox(tx.config, tx.Run.Options, tx.Run.Key())
	return box, project.RequireSandbox(box, tx.config, tx.Run.Options)
}

// runConfined is verify.Run in the run's sandbox.
func (tx *Tx) runConfined(job verify.Job) (verify.Outcome, error) {
	box, err := tx.sandbox()
	if err != nil {
		return verify.Outcome{}, err
	}
	unseal, err := tx.sealWork(box, false)
	if err != nil {
		return verify.Outcome{}, err
	}
	job.Policy = box.ForChecks()
	outcome, err := verify.Run(tx.ctx, job)
	return outcome, cmp.Or(unseal(), err)
}

// confineHooks has the hooks that work runs for a proposal run in the sandbox.
func (tx *Tx) confineHooks(proposal *vcs.Proposal, work func() error) (err error) {
	proposal.Sandbox, err = tx.sandbox()
	if err != nil {
		return err
	}
	// Most repositories have no hooks, and should not pay for the self-test.
	before, unseal := proposal.BeforeHooks, func() error { return nil }
	proposal.BeforeHooks = func() error {
		if before != nil {
			if err := before(); err != nil {
				return err
			}
		}
		sealed, err := tx.sealWork(proposal.Sandbox, true)
		if err == nil {
			unseal = sealed
		}
		return err
	}
	err = work()
	if refused, ok := errors.AsType[*vcs.HookError](err); ok && refused.Denial != nil {
		err = tx.refuseDenied("the "+refused.Hook+" hook failed", *refused.Denial, "")
	}
	return cmp.Or(unseal(), err)
}

// seatFor returns where a turn's agent works.
func (tx *Tx) seatFor(role state.Role, mode state.Mode) (harness.Seat, error) {
	r := tx.Run
	seat := tx.roster().Seat(role, mode)
	seat.TreeVersion = fmt.Sprint(r.Phase.Number, r.Round(state.KindCode), r.Phase.LastTree)
	var err error
	seat.Sandbox, err = tx.sandbox()
	if role == state.Coder && tx.engine.policy.VerifyBeforeReview {
		seat.Sandbox.ExpectChecks()
	}
	return seat, err
}

// describeCoder tells a planner what the work may need, so that no phase asks for
// what its coder or its checks cannot do.
func (tx *Tx) describeCoder(mode state.Mode) string {
	confined := tx.project.Confinement(tx.config, tx.Run) != sandbox.None
	var coder string
	if profile, err := tx.roster().Profile(state.Coder); err == nil && mode != state.Manual {
		coder = tx.roster().WithAccess(profile).DescribeCoder(mode != state.Headless, confined)
	}
	if !confined {
		return coder
	}
	return coder + tx.config.Sandbox.DescribeChecks()
}

// refuseDenied is the stop for a check or hook whose failure names something that
// the sandbox keeps back. It is not recorded as a failure, so it costs no round.
func (tx *Tx) refuseDenied(failure string, denial sandbox.Denial, log string) error {
	return fault.New(fault.SandboxDenied, "%s", tx.project.ExplainDenial(failure, denial)).
		With(fault.Details{Key: strings.TrimSuffix("sandbox."+denial.Key, "."), Paths: []string{denial.Value}, Evidence: denial.Line, VerifyLog: log})
}

// blameSandbox marks the ending of an agent that gave up over something which the
// sandbox keeps back.
func (tx *Tx) blameSandbox(end state.Ending) state.Ending {
	if end.Why != state.Gone && end.Why != state.Blocked {
		return end
	}
	policy := tx.engine.paneHost(tx.Run).PolicyOf(tx.Run.Turn.Pane)
	if denial, found := policy.Explain(end.Evidence, tx.project.Env); found && denial.Key != "" {
		end.Denied = true
		end.Paths = []string{denial.Value}
		end.Message = tx.project.ExplainDenial("the "+string(tx.Run.Turn.Role)+" gave up", denial)
	}
	return end
}

// recordPushHooks keeps what a push would run, for `apnea pr` to compare with.
func (tx *Tx) recordPushHooks() error {
	marks, err := tx.project.SealPushHooks(tx.ctx)
	tx.Run.Options.PushHooksKnown = true
	if err != nil || len(marks) == 0 {
		return err
	}
	data, err := json.Marshal(marks)
	if err != nil {
		return err
	}
	tx.store.SyncBeforeSave(project.PushHooksFile(tx.Run))
	return tx.store.WriteNoSync(project.PushHooksFile(tx.Run), data)
}

// forgetSandbox deletes what the sandbox kept for a run that has ended.
func (e *Engine) forgetSandbox(runKey string) {
	sandbox.Forget(e.Project.Env, e.Project.Workspace(runKey))
}
