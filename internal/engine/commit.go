package engine

import (
	"github.com/google/uuid"

	"apnea/internal/fault"
	"apnea/internal/state"
	"apnea/internal/text"
	"apnea/internal/vcs"
)

// Codes of refusals to commit.
const (
	TreeChanged     fault.Code = "tree_changed"
	HookFailed      fault.Code = "hook_failed"
	MessageRejected fault.Code = "message_rejected"
)

// CommitRequest asks for the approved phase to be committed.
type CommitRequest struct {
	// Message replaces the package's title.
	Message string
	// Last makes this the run's last phase.
	Last    bool
	NoHooks bool
	// Include and Exclude decide on paths, as the user gave them.
	Include, Exclude []string
	Person           state.Vouching
}

// Commit commits exactly the tree that was reviewed and verified, once.
func (tx *Tx) Commit(req CommitRequest) (Committed, error) {
	r := tx.Run
	if err := r.CanCommit(req.Message, req.Last); err != nil {
		return Committed{}, err
	}
	tx.skipHooks = req.NoHooks
	if r.Commit != nil {
		return tx.completeCommit()
	}
	s, err := tx.approvedTree(req)
	if err != nil {
		return Committed{}, err
	}
	prepared, err := tx.prepareCommit(tx.commitMessage(req.Message))
	if err == nil {
		err = tx.warnOfUnignored(s)
	}
	if err != nil {
		return Committed{}, err
	}
	uncommitted, err := tx.workcopy().ChangedPaths(tx.ctx, s.HeadTree, s.Tree)
	if err != nil {
		return Committed{}, err
	}
	r.ReleaseClean(uncommitted)
	last := req.Last || r.IsLastPhase(tx.policy())
	if prepared.Empty {
		return tx.landEmpty(s, prepared.Message, last)
	}
	if err := tx.save(r.Intend(uuid.NewString(), prepared.Message, last, prepared.Anchor)); err != nil {
		return Committed{}, err
	}
	return tx.completeCommit()
}

// approvedTree returns the working copy if it is the reviewed one, passes its
// checks, and holds no file that needs a decision.
func (tx *Tx) approvedTree(req CommitRequest) (vcs.Snapshot, error) {
	if _, err := tx.pinnedPackage(); err != nil {
		return vcs.Snapshot{}, err
	}
	if err := tx.includeIgnored(&req); err != nil {
		return vcs.Snapshot{}, err
	}
	s, err := tx.snapshot()
	if err != nil {
		return s, err
	}
	tracker := tx.workcopy()
	tracker.ObserveHolds()
	secrets, err := tracker.Secrets(tx.ctx, s)
	if err != nil {
		return s, err
	}
	if err := tx.decideFiles(req, s, secrets); err != nil {
		return s, err
	}
	reviewed, _ := tx.Run.Reviewed()
	changed, err := tracker.ChangedWork(tx.ctx, reviewed.ID, s.Tree)
	if err != nil {
		return s, err
	}
	if err := tx.reopenIfChanged("the tree changed after its approval", changed); err != nil {
		return s, err
	}
	if err := tx.requireDecided(s, secrets); err != nil {
		return s, err
	}
	changed, err = tx.verifyIfNeeded(req.Last || tx.Run.IsLastPhase(tx.policy()))
	if err != nil {
		return s, err
	}
	if err := tx.reopenIfChanged("the checks changed reviewed files", changed); err != nil {
		return s, err
	}
	return *tx.tree, tx.Run.RequireDecided(nil)
}

// reopenIfChanged sends the phase back to review if any path changed.
func (tx *Tx) reopenIfChanged(reason string, changed []string) error {
	if len(changed) == 0 {
		return nil
	}
	reason += ": " + text.List(changed)
	if err := tx.save(tx.Run.Reopen(reason, changed)); err != nil {
		return err
	}
	return fault.New(TreeChanged, "%s; nothing was committed, and the phase needs a new review", reason).With(fault.Details{Paths: changed})
}

// LeadsToRework reports whether a refusal of a verify or a commit has given the
// run its own way on.
func LeadsToRework(err error) bool {
	return fault.Is(err, VerifyFailed) || fault.Is(err, HookFailed) || fault.Is(err, TreeChanged)
}
