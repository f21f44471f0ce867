package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/google/uuid"

	"apnea/internal/fault"
	"apnea/internal/reply"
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
	Words   []string `json:"-" arg:"MESSAGE"`
	Message string   `json:"message,omitempty" flag:"message,m" help:"the commit's message; default: the package's title"`
	Done    bool     `json:"no_remaining_phases,omitempty" flag:"done" help:"this is the last phase"`
	NoHooks bool     `json:"-" flag:"no-hooks" help:"skip git's pre-commit and commit-msg hooks"`
	Include []string `json:"include,omitempty" flag:"include" help:"commit this by-product, overlapping or secret path"`
	Exclude []string `json:"exclude,omitempty" flag:"exclude" help:"leave this overlapping or secret path out"`
	Human
}

// CommitResult is a phase that has ended.
type CommitResult struct {
	reply.Summary `json:"-"`
	Detail        string     `json:"vcs_detail"`
	Commit        string     `json:"commit,omitempty"`
	Transaction   *string    `json:"transaction"`
	VerifyLog     string     `json:"verify_log"`
	Step          state.Step `json:"step"`
	Phase         int        `json:"phase_index"`
	Next          []string   `json:"next"`
	Empty         bool       `json:"empty"`
	LeftOut       []string   `json:"left_out,omitempty"`
}

// Commit commits exactly the tree that was reviewed and verified, once.
func (e *Engine) Commit(ctx context.Context, req CommitRequest) (CommitResult, error) {
	if req.Message != "" && len(req.Words) > 0 {
		return CommitResult{}, fault.New(fault.Usage, "give the message either as words or with -m, not both")
	}
	req.Message = strings.ReplaceAll(cmp.Or(req.Message, strings.Join(req.Words, " ")), "\x00", "")
	return operate(ctx, e, entry{name: "commit"}, func(tx *txn) (CommitResult, error) { return tx.commit(req) })
}

func (tx *txn) commit(req CommitRequest) (CommitResult, error) {
	r := tx.run
	if err := r.CanCommit(req.Message, req.Done); err != nil {
		return CommitResult{}, err
	}
	if r.Commit != nil {
		return tx.complete()
	}
	s, err := tx.approvedTree(req)
	if err != nil {
		return CommitResult{}, err
	}
	proposal := vcs.Proposal{
		Snapshot: s, Branch: Branch(r), Omit: r.HeldAs(state.Dirty, state.Byproduct),
		Message: r.Message(req.Message), Hooks: !req.NoHooks, HookTimeout: tx.cfg.Timeout("verify"),
	}
	prepared, err := tx.prepare(proposal)
	if err != nil {
		return CommitResult{}, err
	}
	uncommitted, err := tx.changes(s.HeadTree, s.Tree)
	if err != nil {
		return CommitResult{}, err
	}
	r.ReleaseClean(pathsOf(uncommitted, false))
	last := req.Done || r.IsLast(tx.driving != nil)
	if prepared.Empty {
		return tx.landEmpty(proposal, last)
	}
	// A hook may have made files since the proposal.
	omit := r.HeldAs(state.Dirty, state.Byproduct)
	if err := tx.save(r.Intend(uuid.NewString(), prepared.Message, last, prepared.Anchor, omit)); err != nil {
		return CommitResult{}, err
	}
	return tx.complete()
}

// approvedTree returns the working copy if it is the reviewed one, passes its
// checks, and holds no file that needs a decision.
func (tx *txn) approvedTree(req CommitRequest) (vcs.Snapshot, error) {
	if _, err := tx.pinnedPackage(); err != nil {
		return vcs.Snapshot{}, err
	}
	s, err := tx.snapshot()
	if err != nil {
		return s, err
	}
	tx.run.Observe(tx.stamp)
	secrets, err := tx.secrets(tx.ctx, tx.run.Facts.Base, s)
	if err != nil {
		return s, err
	}
	if err := tx.decide(req, s, secrets); err != nil {
		return s, err
	}
	reviewed, _ := tx.run.Reviewed()
	changed, err := tx.differing(reviewed.ID, s.Tree)
	if err != nil {
		return s, err
	}
	if err := tx.reopen("the tree changed after its approval", changed); err != nil {
		return s, err
	}
	if err := tx.run.Undecided(secrets); err != nil {
		return s, err
	}
	s, changed, err = tx.verifyIfNeeded(s)
	if err != nil {
		return s, err
	}
	return s, tx.reopen("the checks changed reviewed files", changed)
}

func (tx *txn) decide(req CommitRequest, s vcs.Snapshot, secrets []string) error {
	if len(req.Include)+len(req.Exclude) == 0 {
		return nil
	}
	reviewed, _ := tx.run.Reviewed()
	then, err := tx.changes(tx.run.Facts.Base.ID, reviewed.ID)
	if errors.Is(err, vcs.ErrUnknownTree) {
		return nil // The phase goes back to review.
	}
	if err != nil {
		return err
	}
	committed, err := tx.committed(s)
	if err != nil {
		return err
	}
	now, err := tx.changes(tx.run.Facts.Base.ID, s.Tree)
	if err != nil {
		return err
	}
	return tx.apply(tx.run.Decide(state.Decision{
		Include: tx.inRepository(req.Include), Exclude: tx.inRepository(req.Exclude), Human: tx.human(req.Human),
		Changed: pathsOf(now, false), Reviewed: pathsOf(then, false), Secret: secrets, Committed: committed,
	}, tx.stamp))
}

// inRepository reads paths as the user's folder has them, and failing that as
// apnea prints them: from the root.
func (tx *txn) inRepository(paths []string) []string {
	found := make([]string, len(paths))
	for i, p := range paths {
		found[i] = filepath.Clean(p)
		if !filepath.IsAbs(p) {
			p = filepath.Join(tx.host.Dir, p)
		}
		if rel, err := filepath.Rel(tx.root, p); err == nil && filepath.IsLocal(rel) && tx.stamp(rel) != "" {
			found[i] = rel
		}
	}
	return found
}

// reopen sends the phase back to review if any path changed.
func (tx *txn) reopen(reason string, changed []string) error {
	if len(changed) == 0 {
		return nil
	}
	reason += ": " + text.List(changed)
	if err := tx.save(tx.run.Reopen(reason, changed)); err != nil {
		return err
	}
	return fault.New(TreeChanged, "%s; nothing was committed, and the phase needs a new review", reason).With(fault.Details{Paths: changed})
}

// prepare runs git's hooks on the proposal.
func (tx *txn) prepare(p vcs.Proposal) (prepared vcs.Prepared, err error) {
	var hook *vcs.HookError
	after, altered, err := tx.around(p.Snapshot, func() (ran bool, err error) {
		if prepared, err = tx.vcs().Prepare(tx.ctx, p); errors.As(err, &hook) {
			return true, nil
		}
		return prepared.HooksRan, err
	})
	switch {
	case err != nil:
		return prepared, err
	case hook != nil:
		return prepared, tx.hookRefusal(hook, after)
	}
	return prepared, tx.reopen("a git hook changed reviewed files", append(altered, prepared.HookChanged...))
}

func (tx *txn) hookRefusal(hook *vcs.HookError, s vcs.Snapshot) error {
	evidence := text.Tail(hook.Output)
	if hook.Hook == "commit-msg" {
		return fault.New(MessageRejected, "%v; give another message with `apnea commit -m`", hook).
			With(fault.Details{Evidence: evidence}).Try(fmt.Sprintf("apnea commit -m 'chore: phase %d'", tx.run.Phase))
	}
	log := tx.run.RoundFile(hook.Hook + ".log")
	if err := tx.store.Keep(log, hook.Output); err != nil {
		return err
	}
	if err := tx.save(tx.run.Verify(state.Check{Log: log, Tree: s.Tree})); err != nil {
		return err
	}
	return fault.New(HookFailed, "%v; its output is in %s", hook, log).With(fault.Details{Evidence: evidence, VerifyLog: log})
}
