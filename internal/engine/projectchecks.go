package engine

import (
	"cmp"
	"slices"
	"time"

	"apnea/internal/fault"
	"apnea/internal/state"
	"apnea/internal/text"
	"apnea/internal/verify"
)

// prepareTurn runs whatever has to be known before a turn is paid for. It reports
// whether anything ran, since a limit may have been reached meanwhile.
func (tx *Tx) prepareTurn(kind state.Kind) (ran bool, err error) {
	ran, err = tx.tryProjectChecks()
	if err != nil || kind != state.KindCodeReview {
		return ran, err
	}
	contrasted, err := tx.runWithoutSource()
	return ran || contrasted, err
}

// requireConfirmedChecks refuses to run the repository's own checks unconfined and
// unread.
func (tx *Tx) requireConfirmedChecks() error {
	commands := tx.Run.Checks.FromRepository()
	if len(commands) == 0 {
		return nil
	}
	box, err := tx.sandbox()
	if err != nil {
		return err
	}
	return tx.project.RequireConfirmed(box, commands)
}

// tryProjectChecks runs the checks that have never run, on the phase's base. It
// refuses if one of them cannot run at all.
func (tx *Tx) tryProjectChecks() (ran bool, err error) {
	r := tx.Run
	if r.Working() || r.Step.PastPhases() {
		return false, nil
	}
	if err := tx.requireConfirmedChecks(); err != nil {
		return false, err
	}
	untried := r.Checks.With(state.Untried)
	if len(untried) == 0 {
		return false, nil
	}
	tx.engine.Notice("trying the project's checks on the starting tree")
	began := time.Now()
	job := checkJob{trials: state.CommandsOf(untried), log: r.ProjectCheckLog()}
	var outcome verify.Outcome
	_, err = tx.runTrackingByproducts("the checks", func(begin func() error) error {
		s, err := tx.snapshot()
		if err != nil {
			return err
		}
		if s.Tree != r.Phase.Base.ID {
			job.tree = r.Phase.Base
		}
		if err := begin(); err != nil {
			return err
		}
		outcome, err = tx.runCheckJob(job)
		return err
	})
	if err != nil {
		return true, err
	}
	var passed, failed []string
	var refusal error
	for _, trial := range outcome.Trials {
		switch obstacle := tx.refuseObstacle(trial, job.log); {
		case trial.Passed:
			passed = append(passed, trial.Command)
		case obstacle == nil:
			failed = append(failed, trial.Command)
		default:
			refusal = cmp.Or(refusal, obstacle)
		}
	}
	tx.store.SyncBeforeSave(job.log)
	return true, cmp.Or(tx.save(r.TryChecks(passed, failed, time.Since(began).Milliseconds())), refusal)
}

// refuseObstacle returns a refusal if a check failed without really running.
func (tx *Tx) refuseObstacle(trial verify.Trial, log string) error {
	if trial.Passed {
		return nil
	}
	name := state.ProjectCheck{Command: trial.Command}.Name()
	var refusal *fault.Error
	if trial.Denial != nil {
		refusal = fault.From(tx.refuseDenied("the project check "+name+" cannot run", *trial.Denial, log))
	} else if obstacle := verify.Obstacle(trial.Output); obstacle != "" {
		refusal = fault.New(state.CheckCannotRun, "the project check %s cannot run: %s. Install what it needs and go on; or count it as failing, if the work is to supply that; or drop it", name, obstacle).
			With(fault.Details{Commands: []string{trial.Command}, VerifyLog: log, Evidence: trial.Output})
	} else {
		return nil
	}
	refusal.NeedsPerson = true
	return refusal.Try("apnea run", "apnea amend checks --as-failing --i-am-human", text.Command("apnea", "amend", "checks", "--i-am-human", "--drop", trial.Command))
}

// passedProjectChecks picks the project's checks from those that passed in a run.
func (tx *Tx) passedProjectChecks(outcome verify.Outcome) []string {
	notYetGating := state.CommandsOf(tx.Run.Checks.With(state.Failing))
	return slices.DeleteFunc(notYetGating, func(command string) bool { return !outcome.HasPassed(command) })
}

// AmendChecks changes the project's checks. To reload is to take them from the
// configuration as it is now.
func AmendChecks(change state.ChecksChange) Change {
	return func(tx *Tx) (state.Event, error) {
		change.Configured = tx.config.ProjectChecks()
		return tx.Run.AmendChecks(change)
	}
}

// AddChecks gives a run that is resumed the `--check`s that it lacks.
func (tx *Tx) AddChecks(commands []string) error {
	if !tx.Run.LacksChecks(commands) {
		return nil
	}
	event, err := tx.Run.AmendChecks(state.ChecksChange{Add: commands})
	if err != nil {
		return err
	}
	return tx.save(event)
}
