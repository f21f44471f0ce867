package engine

import (
	"errors"
	"time"

	"apnea/internal/fault"
	"apnea/internal/proc"
	"apnea/internal/project"
	"apnea/internal/state"
	"apnea/internal/vcs"
	"apnea/internal/workcopy"
)

// Committed is a phase that has ended. ID and Transaction are "" if it had nothing
// to commit.
type Committed struct {
	Phase           int
	ID, Transaction string
	VerifyLog       string
}

// commitGrace is the time that an interrupt gives a recorded commit to finish.
const commitGrace = 3 * time.Second

// completeCommit makes or recognises the commit that is under way, and ends the
// phase.
func (tx *Tx) completeCommit() (Committed, error) {
	r, intent := tx.Run, *tx.Run.Commit
	if r.VCS == state.JJ {
		if err := tx.adoptBranch(); err != nil {
			return Committed{}, err
		}
	}
	tx.forgetSnapshot()
	ctx, cancel := proc.Linger(tx.ctx, commitGrace)
	defer cancel()
	landed, err := tx.project.Repo().Complete(ctx, intent, project.Branch(r), r.Phase.LeftOut)
	if errors.Is(err, vcs.ErrAbsent) {
		const reason = "the repository moved on before the recorded commit was made"
		if err := tx.save(r.Reopen(reason, nil)); err != nil {
			return Committed{}, err
		}
		return Committed{}, fault.New(TreeChanged, "%s; the record is dropped, and the phase needs a new review", reason)
	}
	if err != nil {
		return Committed{}, err
	}
	tx.record(r.Land(landed.Commit, intent.Message, intent.Last, state.Tree{ID: landed.Tree, Head: landed.Commit}))
	if landed.Fresh {
		// Whatever is wrong after the hook, the next command finds it too.
		if err := tx.runPostCommit(); err != nil {
			tx.engine.warn("after the post-commit hook: " + fault.From(err).Message)
		}
	}
	return Committed{Phase: intent.Phase, ID: landed.Commit, Transaction: intent.ID, VerifyLog: intent.VerifyLog}, tx.finishMoves()
}

func (tx *Tx) landEmpty(s vcs.Snapshot, message string, last bool) (Committed, error) {
	r := tx.Run
	if err := tx.save(); err != nil {
		return Committed{}, err
	}
	tx.forgetSnapshot()
	if err := tx.project.Repo().Advance(tx.ctx, project.Branch(r), s); err != nil {
		return Committed{}, err
	}
	done := Committed{Phase: r.Phase.Number, VerifyLog: r.Phase.Verified.Log}
	tx.record(r.Land("", message, last, workcopy.BaseOf(s)))
	return done, tx.finishMoves()
}
