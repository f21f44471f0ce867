package engine

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"

	"apnea/internal/fault"
	"apnea/internal/project"
	"apnea/internal/secret"
	"apnea/internal/state"
	"apnea/internal/text"
	"apnea/internal/vcs"
)

// newProposal proposes the working copy as it is now.
func (tx *Tx) newProposal(message string) (vcs.Proposal, error) {
	s, err := tx.snapshot()
	proposal := tx.hookSettings()
	proposal.Snapshot = s
	proposal.Branch = project.Branch(tx.Run)
	proposal.Omit = tx.Run.HeldAs(state.Dirty, state.Byproduct)
	proposal.Message = message
	return proposal, err
}

// hookSettings is the part of a proposal that says how git's hooks run. They hold
// the lock, so that no other command sees the files that they have set aside.
func (tx *Tx) hookSettings() vcs.Proposal {
	return vcs.Proposal{Hooks: !tx.skipHooks, HookTimeout: tx.config.Timeout("verify"), Hold: []*os.File{tx.store.LockFile()}}
}

// prepareCommit runs git's hooks on the working copy, and returns what to record.
func (tx *Tx) prepareCommit(message string) (prepared vcs.Prepared, err error) {
	// The message is an agent's text, and goes to the forge.
	message = secret.Mask(message, tx.project.Env)
	prepared, altered, err := tx.runHooksUntilSteady(message, func(p *vcs.Proposal) {
		if tx.engine.policy.VerifyBeforeReview {
			p.PreCommitPassed = tx.Run.Phase.PreCommitPassed
		}
	})
	if refused, ok := errors.AsType[*vcs.HookError](err); ok {
		return prepared, tx.recordHookRefusal(refused, message)
	}
	if err != nil {
		return prepared, err
	}
	if err := tx.reopenIfChanged("a git hook changed reviewed files", altered); err != nil || !prepared.HooksRan {
		return prepared, err
	}
	if err := tx.Run.RequireDecided(nil); err != nil {
		return prepared, err
	}
	// The hooks may have written restless files, which are in or out by now.
	proposal, err := tx.newProposal(prepared.Message)
	if err != nil {
		return prepared, err
	}
	proposal.Hooks = false
	return tx.project.Repo().Prepare(tx.ctx, proposal)
}

// runHooksUntilSteady runs git's hooks on the working copy, again if they change it,
// and returns the files that they changed. Their last refusal is a *vcs.HookError.
func (tx *Tx) runHooksUntilSteady(message string, adjust func(*vcs.Proposal)) (prepared vcs.Prepared, altered []string, err error) {
	var refused *vcs.HookError
	altered, _, err = tx.repeatUntilSteady(func() (changed []string, goOn bool, err error) {
		proposal, err := tx.newProposal(message)
		if err != nil {
			return nil, false, err
		}
		adjust(&proposal)
		changed, err = tx.runTrackingByproducts("a git hook", func(begin func() error) (err error) {
			proposal.BeforeHooks = begin
			err = tx.confineHooks(&proposal, func() (err error) {
				prepared, err = tx.project.Repo().Prepare(tx.ctx, proposal)
				return err
			})
			if refused, _ = errors.AsType[*vcs.HookError](err); refused != nil {
				return nil
			}
			return err
		})
		if err != nil {
			return nil, false, err
		}
		restaged, err := tx.followHooksIndex(prepared, changed)
		// A formatter's hook fails when it changes a file, and passes the next time.
		return append(changed, restaged...), true, err
	})
	if err == nil && refused != nil {
		err = refused
	}
	return prepared, altered, err
}

// followHooksIndex deals with what the hooks changed in the index alone, which git
// would commit. A new version goes into the working copy, where a review can see it,
// and is returned. A change that they took out waits for a decision.
func (tx *Tx) followHooksIndex(prepared vcs.Prepared, changed []string) ([]string, error) {
	r, repo := tx.Run, tx.project.Repo()
	settled := func(file string) bool {
		_, held := r.Held[file]
		return held || slices.Contains(changed, file) || slices.Contains(r.Phase.PutBack, file)
	}
	if unstaged := slices.DeleteFunc(prepared.Unstaged, settled); len(unstaged) > 0 {
		if err := tx.save(r.NoteRestless(unstaged, nil, tx.workcopy().Stamp)); err != nil {
			return nil, err
		}
	}
	maps.DeleteFunc(prepared.Restaged, func(file string, v vcs.Version) bool { return v == "" || settled(file) })
	if len(prepared.Restaged) == 0 {
		return nil, nil
	}
	tx.forgetSnapshot()
	err := cmp.Or(repo.CheckOut(tx.ctx, prepared.Restaged), repo.Stage(tx.ctx, prepared.Restaged))
	return slices.Sorted(maps.Keys(prepared.Restaged)), err
}

func (tx *Tx) recordHookRefusal(refused *vcs.HookError, message string) error {
	r, evidence := tx.Run, text.Tail(refused.Output)
	log := r.RoundFile(refused.Hook + ".log")
	if refused.Hook == vcs.PreCommit {
		if err := tx.store.WriteWithBackup(log, refused.Output); err != nil {
			return err
		}
		s, err := tx.snapshot()
		if err != nil {
			return err
		}
		if err := tx.save(r.Verify(state.Check{Log: log, Tree: s.Tree})); err != nil {
			return err
		}
		return fault.New(HookFailed, "%v; its output is in %s", refused, log).With(fault.Details{Evidence: evidence, VerifyLog: log})
	}
	if !r.MayAskForSubject(tx.policy()) {
		return fault.New(MessageRejected, "%v; give another message with `apnea commit -m`", refused).
			With(fault.Details{Evidence: evidence}).Try(fmt.Sprintf("apnea commit -m 'chore: phase %d'", r.Phase.Number))
	}
	words := fmt.Sprintf("The %s hook refused the subject %q, and said:\n\n%s\n", refused.Hook, state.Subject(message), evidence)
	if err := tx.store.WriteWithBackup(log, words); err != nil {
		return err
	}
	if err := tx.save(r.AskForSubject(refused.Hook, log)); err != nil {
		return err
	}
	return fault.New(HookFailed, "%v; the coder is asked for another subject", refused).With(fault.Details{Evidence: evidence, VerifyLog: log})
}

// runPostCommit runs the hook after the commit is saved as made, so a kill can
// skip it but never repeat it. As with git, the commit stands whatever it does.
func (tx *Tx) runPostCommit() error {
	_, err := tx.runTrackingByproducts("a git hook", func(begin func() error) error {
		settings := tx.hookSettings()
		settings.BeforeHooks = begin
		err := tx.confineHooks(&settings, func() error { return tx.project.Repo().AfterCommit(tx.ctx, settings) })
		if failed, ok := errors.AsType[*vcs.HookError](err); ok {
			tx.engine.warn("the post-commit hook failed, and the commit stands: " + text.Line(text.Tail(failed.Output), 400))
			return nil
		}
		return err
	})
	return err
}
