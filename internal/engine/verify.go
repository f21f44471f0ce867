package engine

import (
	"cmp"
	"time"

	"apnea/internal/artifact"
	"apnea/internal/fault"
	"apnea/internal/state"
	"apnea/internal/text"
	"apnea/internal/verify"
)

// VerifyFailed is the refusal when a check fails.
const VerifyFailed fault.Code = "verify_failed"

// Verify runs the phase's checks now, whether or not they have passed before.
func (tx *Tx) Verify() error {
	if err := tx.Run.CanVerify(); err != nil {
		return err
	}
	blocks, err := tx.packageChecks()
	if err != nil {
		return err
	}
	if swallowed := tx.swallowedSource(); len(swallowed) > 0 {
		tx.engine.alert(artifact.SwallowedWarning(swallowed))
	}
	tx.workcopy().ObserveHolds()
	if tx.Run.Working() {
		return tx.verifyDuringTurn(blocks)
	}
	_, err = tx.verifyTree(blocks, tx.Run.ReviewsWholeRun())
	return err
}

// VerifyIfNeeded runs the checks unless this round has passed them on the tree that
// would be committed. It returns the files of the phase that they changed.
func (tx *Tx) VerifyIfNeeded() (altered []string, err error) {
	return tx.verifyIfNeeded(tx.Run.ReviewsWholeRun())
}

func (tx *Tx) verifyIfNeeded(lastPhase bool) (altered []string, err error) {
	tx.workcopy().ObserveHolds()
	s, err := tx.snapshot()
	if err != nil {
		return nil, err
	}
	if err := tx.reportSecrets(s); err != nil {
		return nil, err
	}
	commitTree, err := tx.workcopy().CommitTree(tx.ctx, s)
	if err != nil {
		return nil, err
	}
	if tx.Run.PassedOn(commitTree, lastPhase) {
		tx.Run.StillVerified()
		return nil, nil
	}
	blocks, err := tx.packageChecks()
	if err != nil {
		return nil, err
	}
	return tx.verifyTree(blocks, lastPhase)
}

// verifyTree runs the checks between two snapshots, and records how they came out.
func (tx *Tx) verifyTree(blocks []string, lastPhase bool) (altered []string, err error) {
	if _, err := tx.tryProjectChecks(); err != nil {
		return nil, err
	}
	var ran checkRun
	var millis int64
	altered, steady, err := tx.repeatUntilSteady(func() (changed []string, goOn bool, err error) {
		changed, err = tx.runTrackingByproducts("the checks", func(begin func() error) error {
			s, err := tx.snapshot()
			if err != nil {
				return err
			}
			job, err := tx.jobOnCommitTree(s, blocks, lastPhase)
			if err != nil {
				return err
			}
			if err := begin(); err != nil {
				return err
			}
			ran, err = tx.runChecks(job)
			return err
		})
		millis += ran.Millis
		return changed, ran.Passed, err
	})
	if err != nil {
		return nil, err
	}
	ran.CommitTree, err = tx.workcopy().CommitTree(tx.ctx, *tx.tree)
	if err != nil {
		return nil, err
	}
	ran.Tree = tx.tree.Tree
	ran.Steady = steady
	ran.Millis = millis
	tx.store.SyncBeforeSave(ran.Log)
	tx.record(tx.Run.Verify(ran.Check))
	return altered, ran.refusal()
}

// verifyDuringTurn runs the checks while an agent has the working copy. It makes
// nothing due.
func (tx *Tx) verifyDuringTurn(blocks []string) error {
	if err := tx.requireConfirmedChecks(); err != nil {
		return err
	}
	job := tx.jobDuringTurn(blocks)
	var ran checkRun
	var made []string
	var runErr, listErr error
	tree := tx.treeForCredit()
	tracker := tx.workcopy()
	putBack, err := tracker.GuardCodersFiles(tx.ctx, tx.project.Env.Get("TMPDIR"), func() {
		made, listErr = tracker.MadeBy(tx.ctx, func() { ran, runErr = tx.runChecks(job) })
	})
	tx.tellPutBack("the checks", putBack)
	if err := cmp.Or(listErr, err); err != nil {
		return err
	}
	if err := cmp.Or(runErr, tx.holdMadeDuringTurn(made)); err != nil {
		return err
	}
	if tx.Run.MayCreditCoder() {
		return cmp.Or(tx.creditCoder(ran.Check, tree), ran.refusal())
	}
	return cmp.Or(tx.store.Remark(tx.Run, tx.Run.Verify(ran.Check)), ran.refusal())
}

// holdMadeDuringTurn accounts for the files that appeared during such a verify. If
// the agent itself called it, it was waiting, and they are by-products. Otherwise it
// may have been writing them.
func (tx *Tx) holdMadeDuringTurn(made []string) error {
	r := tx.Run
	switch {
	case r.Turn.Role != state.Coder || tx.project.CalledByAgent(r):
		return tx.holdByproducts(made)
	case r.Turn.Delivery != state.Interactive && len(made) > 0:
		tx.record(r.NoteSuspects(made, tx.workcopy().Stamp))
	}
	return tx.holdByproducts(nil)
}

// checkRun is one run of a phase's checks.
type checkRun struct {
	state.Check
	outcome verify.Outcome
}

func (tx *Tx) runChecks(job checkJob) (ran checkRun, err error) {
	tx.engine.Notice("phase %d: running the checks", tx.Run.Phase.Number)
	began := time.Now()
	ran.outcome, err = tx.runCheckJob(job)
	ran.Log = job.log
	ran.NewlyPassed = tx.passedProjectChecks(ran.outcome)
	ran.Passed = ran.outcome.Passed
	ran.Millis = time.Since(began).Milliseconds()
	if denial := ran.outcome.Denial; denial != nil && err == nil {
		err = tx.refuseDenied("the checks failed", *denial, ran.Log)
	}
	return ran, err
}

func (c checkRun) refusal() error {
	if c.Passed {
		return nil
	}
	outputs := c.outcome.Outputs
	return fault.New(VerifyFailed, "the checks failed; the whole output is in %s", c.Log).With(fault.Details{
		Commands: c.outcome.Commands, Outputs: outputs, VerifyLog: c.Log, Evidence: text.Tail(outputs[len(outputs)-1]),
	})
}
