package engine

import (
	"cmp"
	"context"
	"os"
	"time"

	"apnea/internal/fault"
	"apnea/internal/reply"
	"apnea/internal/state"
	"apnea/internal/text"
	"apnea/internal/vcs"
	"apnea/internal/verify"
)

// VerifyFailed is the refusal when a check fails.
const VerifyFailed fault.Code = "verify_failed"

// VerifyRequest takes nothing.
type VerifyRequest struct{}

// VerifyResult is a verify that passed.
type VerifyResult struct {
	reply.Summary `json:"-"`
	Passed        bool     `json:"passed"`
	Log           string   `json:"verify_log"`
	LeftOut       []string `json:"left_out,omitempty"`
}

// Verify runs the phase's checks now.
func (e *Engine) Verify(ctx context.Context, _ VerifyRequest) (VerifyResult, error) {
	return operate(ctx, e, entry{name: "verify", agents: true}, func(tx *txn) (VerifyResult, error) {
		if err := tx.run.CanVerify(); err != nil {
			return VerifyResult{}, err
		}
		if err := tx.verifyNow(); err != nil {
			return VerifyResult{}, err
		}
		log, made := tx.run.VerifyLog(), tx.leftOut()
		summary := tx.summary("the checks of phase %d passed", tx.run.Phase)
		summary.Lines = append(summary.Lines, "log: "+log)
		if tx.refuseAgent(tx.run, "") != nil {
			summary.Guide = reply.Guide{}
		}
		return VerifyResult{Summary: summary, Passed: true, Log: log, LeftOut: made}, nil
	})
}

func (tx *txn) verifyNow() error {
	blocks, err := tx.checks()
	if err != nil {
		return err
	}
	tx.run.Observe(tx.stamp)
	if !tx.run.Working() {
		before, err := tx.snapshot()
		if err != nil {
			return err
		}
		_, _, err = tx.verifyTree(blocks, before)
		return err
	}
	var ran checked
	if err := tx.aroundTurn(func() (err error) { ran, err = tx.runChecks(blocks); return err }); err != nil {
		return err
	}
	if err := tx.store.Remark(tx.run, tx.run.Verify(ran.Check)); err != nil {
		return err
	}
	return ran.refusal()
}

// verifyIfNeeded verifies a snapshot, unless this round has passed on it.
func (tx *txn) verifyIfNeeded(s vcs.Snapshot) (after vcs.Snapshot, altered []string, err error) {
	if passed := tx.run.VerifiedTree(); passed != "" {
		if changed, err := tx.differing(passed, s.Tree); err != nil || len(changed) == 0 {
			return s, nil, err
		}
	}
	blocks, err := tx.checks()
	if err != nil {
		return s, nil, err
	}
	return tx.verifyTree(blocks, s)
}

// verifyTree runs the checks on a snapshot, and saves how they came out.
func (tx *txn) verifyTree(blocks []string, before vcs.Snapshot) (after vcs.Snapshot, altered []string, err error) {
	var ran checked
	after, altered, err = tx.around(before, func() (_ bool, err error) { ran, err = tx.runChecks(blocks); return true, err })
	if err != nil {
		return after, nil, err
	}
	ran.Tree, ran.Steady = after.Tree, len(altered) == 0
	if err := tx.save(tx.run.Verify(ran.Check), ran.Log); err != nil {
		return after, nil, err
	}
	return after, altered, ran.refusal()
}

type checked struct {
	state.Check
	outcome verify.Outcome
}

func (tx *txn) runChecks(blocks []string) (checked, error) {
	ran := checked{Check: state.Check{Log: tx.run.VerifyLog()}}
	if _, err := tx.store.Clear(ran.Log); err != nil {
		return ran, err
	}
	log, err := tx.store.Create(ran.Log)
	if err != nil {
		return ran, err
	}
	if tx.driving != nil {
		tx.notice("phase %d: running the checks", tx.run.Phase)
	}
	began := time.Now()
	// The blocks are an agent's code, so they get an agent's standing. They hold
	// the lock, so that no other command starts before they are all gone.
	ran.outcome, err = verify.Run(tx.ctx, verify.Job{
		Blocks: blocks, Dir: tx.root, Env: tx.host.Env.With("APNEA_RUN_ID="+tx.run.Key(), "PWD="+tx.root),
		Timeout: tx.cfg.Timeout("verify"), Hold: []*os.File{tx.lock.File}, Log: log,
	})
	ran.Passed, ran.Millis = ran.outcome.Passed, time.Since(began).Milliseconds()
	return ran, cmp.Or(err, log.Close())
}

func (c checked) refusal() error {
	if c.Passed {
		return nil
	}
	outputs := c.outcome.Outputs
	return fault.New(VerifyFailed, "the checks failed; the whole output is in %s", c.Log).With(fault.Details{
		Commands: c.outcome.Commands, Outputs: outputs, VerifyLog: c.Log, Evidence: text.Tail(outputs[len(outputs)-1]),
	})
}
