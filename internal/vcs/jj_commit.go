package vcs

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"slices"
	"strings"

	"apnea/internal/fault"
	"apnea/internal/state"
)

const outsideApnea = "~" + ownFileset

func (j *jjRepo) Prepare(ctx context.Context, p Proposal) (Prepared, error) {
	out := Prepared{Message: p.Message}
	entries, err := j.compare(ctx, p.Snapshot.HeadTree, p.Snapshot.Tree)
	if err != nil {
		return out, err
	}
	if taken, _ := divide(entries, p.Omit); len(taken) == 0 {
		out.Empty = true
		return out, nil
	}
	err = j.withScratch(ctx, func(s *scratch) error {
		id := p.Snapshot.Working
		working, err := j.seen.get(id, func() (revision, error) {
			at, err := j.readPosition(ctx, s, p.Branch, "commit_id("+id+")")
			found, _ := at.find(func(r revision) bool { return r.id == id })
			return found, err
		})
		if err != nil {
			return err
		}
		out.Anchor = state.Anchor{Backend: state.JJ, Change: working.change}
		files, err := j.selection(ctx, s, working, p.Omit)
		if err != nil {
			return err
		}
		if out.Anchor.Fingerprint, err = j.fingerprint(ctx, id, files); err != nil {
			return err
		}
		j.prepared.put(out.Anchor, working)
		return nil
	})
	return out, err
}

// selection returns the filesets for the changes of @ that a commit takes. They
// name those left out, unless they are too many for one argument.
func (j *jjRepo) selection(ctx context.Context, s *scratch, working revision, omit []string) ([]string, error) {
	const longestArgument = 32 << 10
	entries, err := j.changesOf(ctx, s, working)
	if err != nil {
		return nil, err
	}
	taken, left := divide(entries, slices.Concat(omit, pathsOf(j.keptOut.addedIn(entries))))
	names := j.literalFilesets(slices.DeleteFunc(left, func(e entry) bool { return isOwn(e.path) }))
	if len(names) == 0 {
		return []string{outsideApnea}, nil
	}
	if union := strings.Join(names, "|"); len(union) < longestArgument {
		return []string{outsideApnea + " ~ (" + union + ")"}, nil
	}
	return append(j.literalFilesets(taken), "none()"), nil
}

func (j *jjRepo) fingerprint(ctx context.Context, commit string, files []string) (string, error) {
	sum := sha256.New()
	err := j.stream(ctx, nil, sum, append([]string{"diff", noSnapshot, "--git", "-r", "commit_id(" + commit + ")", "--"}, files...)...)
	return hex.EncodeToString(sum.Sum(nil)), err
}

func (at position) find(match func(revision) bool) (revision, bool) {
	for _, r := range slices.Backward(at.all) {
		if match(r) {
			return r, true
		}
	}
	return revision{}, false
}

func (j *jjRepo) Complete(ctx context.Context, intent state.Intent, branch string, omit []string) (landed Landed, err error) {
	err = j.withScratch(ctx, func(s *scratch) error {
		t := &transaction{jjRepo: j, scratch: s, intent: intent, branch: branch, omit: omit}
		made, at, err := t.findOrCommit(ctx)
		if err != nil {
			return err
		}
		landed.Commit = made.id
		if landed.Tree, err = j.treeOf(ctx, made.id); err != nil {
			return err
		}
		if err := t.moveBookmark(ctx, made, at); err != nil {
			return err
		}
		if err := t.dropDuplicate(ctx, made); err != nil {
			return err
		}
		return j.flush(loosePath(made.id), loosePath(at.working.id), loosePath(landed.Tree))
	})
	return landed, err
}

// transaction is one attempt to complete a recorded commit.
type transaction struct {
	*jjRepo
	scratch *scratch
	intent  state.Intent
	branch  string
	omit    []string
}

// findOrCommit returns the commit, and makes it first if it is missing.
func (t *transaction) findOrCommit(ctx context.Context) (revision, position, error) {
	// Straight after Prepare there is nothing to look for. If @ has changed all
	// the same, the split refuses, and the search below finds out why.
	if working, ok := t.prepared.peek(t.intent.Anchor); ok && !working.hasOurTrailer() {
		if err := t.split(ctx, working); fault.Is(err, SignerTimeout) {
			return revision{}, position{}, err
		}
	}
	// The change id finds it without reading every description in the history.
	for _, among := range []string{"change_id(" + jjString(t.intent.Change) + ")", "description(substring:" + jjString(state.TrailerLine(t.intent.ID)) + ")"} {
		at, err := t.readPosition(ctx, t.scratch, t.branch, "::(@ | "+bookmarkRevset(t.branch)+") & "+among)
		if err != nil {
			return revision{}, at, err
		}
		if made, ok := at.find(t.isFinishedCommit); ok {
			return made, at, nil
		}
		if at.working.change == t.intent.Change {
			return t.commit(ctx, at)
		}
	}
	return revision{}, position{}, t.explainAbsence(ctx)
}

// isFinishedCommit reports whether r is the finished commit. The TypeScript apnea describes
// @ first, which only its fingerprint can vouch for.
func (t *transaction) isFinishedCommit(r revision) bool {
	return !r.working && strings.Contains(r.description, state.TrailerLine(t.intent.ID))
}

// explainAbsence tells a change that is gone from one that @ has merely left.
func (t *transaction) explainAbsence(ctx context.Context) error {
	at, err := t.readPosition(ctx, t.scratch, t.branch, "change_id("+jjString(t.intent.Change)+")")
	if err != nil {
		return err
	}
	if r, ok := at.find(func(r revision) bool { return r.change == t.intent.Change && !r.behind }); ok {
		verb := "edit"
		if t.isFinishedCommit(r) {
			verb = "new"
		}
		return refuseBranch(t.branch, "@ has left the change that was being committed", "jj", verb, r.id)
	}
	return ErrAbsent
}

// commit commits @, if it still holds what was recorded.
func (t *transaction) commit(ctx context.Context, at position) (revision, position, error) {
	working := at.working
	if err := t.commitIfUnchanged(ctx, at); err != nil {
		return working, at, err
	}
	at, err := t.readPosition(ctx, t.scratch, t.branch, "@-")
	if err != nil {
		return working, at, err
	}
	made, ok := at.find(t.isFinishedCommit)
	if !ok {
		return made, at, errors.New("commit with jj: the new commit is not the parent of @")
	}
	return made, at, nil
}

func (t *transaction) commitIfUnchanged(ctx context.Context, at position) error {
	working := at.working
	if at.isOffBranch() && !working.marked {
		return t.refuseAstray(ctx, t.branch)
	}
	if working.conflict {
		return t.refuseConflict(ctx)
	}
	files, err := t.selection(ctx, t.scratch, working, t.omit)
	if err != nil {
		return err
	}
	fingerprint, err := t.fingerprint(ctx, working.id, files)
	if err != nil {
		return err
	}
	if fingerprint != t.intent.Fingerprint {
		return ErrAbsent
	}
	if !working.hasOurTrailer() {
		return t.split(ctx, working)
	}
	_, err = t.jj(ctx, t.scratch, append([]string{"commit", noSnapshot, "--message=" + t.intent.Message, "--"}, files...)...)
	return err
}

// split commits in one operation that, unlike `jj commit`, fails if @ is no
// longer the given snapshot, and leaves the user's description on the new @.
func (t *transaction) split(ctx context.Context, working revision) error {
	files, err := t.selection(ctx, t.scratch, working, t.omit)
	if err != nil {
		return err
	}
	args := []string{"split", noSnapshot, "-r", "@ & commit_id(" + working.id + ")", "--message=" + t.intent.Message, "--"}
	_, err = t.jj(ctx, t.scratch, append(args, files...)...)
	return err
}

// moveBookmark moves the bookmark up to the commit, and never off later work.
func (t *transaction) moveBookmark(ctx context.Context, made revision, at position) error {
	for _, r := range at.marked {
		if r.id == made.id {
			return t.export(ctx, t.scratch, t.branch, made.id)
		}
		if r.working || slices.Contains(made.parents, r.id) {
			continue
		}
		out, err := t.jj(ctx, nil, "log", noSnapshot, "--no-graph", "-r", "commit_id("+r.id+") ~ ::commit_id("+made.id+")", "-T", `"x"`)
		if err != nil || out != "" {
			return err
		}
	}
	return t.setBookmark(ctx, t.scratch, t.branch, made.id)
}

// dropDuplicate removes the earlier @ that a colocated jj leaves beside the commit if
// it fails between moving git's HEAD and recording its operation. A duplicate that
// holds anything of its own stays; its description goes to the new @.
func (t *transaction) dropDuplicate(ctx context.Context, made revision) error {
	if !made.divergent {
		return nil
	}
	at, err := t.readPosition(ctx, t.scratch, t.branch, "change_id("+jjString(made.change)+") & visible_heads() ~ bookmarks() ~ working_copies()")
	if err != nil {
		return err
	}
	duplicate, found := at.find(func(r revision) bool { return r.change == made.change && !r.behind && !r.marked })
	if !found {
		return nil
	}
	var trees [3]string
	for i, r := range []revision{duplicate, made, at.working} {
		if trees[i], err = t.treeOf(ctx, r.id); err != nil {
			return err
		}
	}
	described := duplicate.description != "" && !duplicate.hasOurTrailer() && duplicate.description != at.working.description
	if !slices.Contains(trees[1:], trees[0]) || described && at.working.description != "" {
		return nil
	}
	if described {
		if _, err := t.jj(ctx, t.scratch, "describe", "--message="+duplicate.description); err != nil {
			return err
		}
	}
	_, err = t.jj(ctx, t.scratch, "abandon", "commit_id("+duplicate.id+")")
	return err
}
