package engine

import (
	"apnea/internal/artifact"
	"apnea/internal/fault"
	"apnea/internal/state"
	"apnea/internal/store"
)

// requireChecksWithoutPlan refuses a run in which nothing would verify the commit.
func (e *Engine) requireChecksWithoutPlan(req StartRequest) error {
	if !req.NoPlan || len(req.Checks) > 0 {
		return nil
	}
	cfg, err := e.Project.Config()
	if err != nil || len(cfg.ProjectChecks()) > 0 {
		return err
	}
	return fault.New(fault.Usage, "with --no-plan only the project's checks verify the commit, and there are none; give one with --check, or set `checks` in the configuration")
}

// goalAsPackage returns the package of a run with no plan, and what it says.
func goalAsPackage(goal string) (string, *state.Result) {
	pack, subject := artifact.GoalPackage(goal)
	return pack, &state.Result{Title: subject, Last: new(true), Hash: store.Hash([]byte(pack))}
}

// checksOfGoal are the checks of a package that is the goal.
func (tx *Tx) checksOfGoal() ([]string, error) {
	if len(tx.Run.Checks.List) == 0 {
		return nil, tx.refusePackage("the run has no plan, and no project check is left to verify it")
	}
	return state.CommandsOf(tx.Run.Checks.List), nil
}
