package vcs

import (
	"context"
	"errors"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"apnea/internal/fault"
	"apnea/internal/state"
)

func (g *gitRepo) Complete(ctx context.Context, intent state.Intent, _ string, _ []string) (landed Landed, err error) {
	err = g.withScratch(ctx, func(s *scratch) error {
		tip, err := g.tip(ctx, intent.Branch)
		if err != nil {
			return err
		}
		if tip == parentOf(intent) {
			landed, err = g.commit(ctx, s, intent)
		} else {
			landed, err = g.recognise(ctx, s, intent, tip)
		}
		return g.blameLock(err, intent.Branch)
	})
	return landed, err
}

// parentOf returns "" for a root commit.
func parentOf(intent state.Intent) string {
	if isZero(intent.Parent) {
		return ""
	}
	return intent.Parent
}

// commit makes the commit. The branch moves only if it is still at the parent.
func (g *gitRepo) commit(ctx context.Context, s *scratch, intent state.Intent) (Landed, error) {
	if _, err := g.Head(ctx, strings.TrimPrefix(intent.Branch, heads)); err != nil {
		return Landed{}, err
	}
	entries, err := g.recordedChanges(ctx, intent)
	if errors.Is(err, ErrUnknownTree) {
		return Landed{}, ErrAbsent
	}
	if err != nil {
		return Landed{}, err
	}
	if err := g.awaitIndex(ctx); err != nil {
		return Landed{}, err
	}
	id, err := g.commitTree(ctx, intent)
	if err != nil {
		return Landed{}, err
	}
	subject, _, _ := strings.Cut(intent.Message, "\n")
	reason := "apnea: " + strings.ToValidUTF8(subject[:min(len(subject), 200)], "")
	if _, err := g.git(ctx, call{hold: s}, "update-ref", "-m", reason, intent.Branch, id, intent.Parent); err != nil {
		return Landed{}, err
	}
	g.trees.put(id, intent.Tree)
	// The index follows the branch. Were it ahead after a kill, the user's next
	// commit would take the phase with it.
	err = runConcurrently(
		func() error { return g.updateIndex(ctx, s, intent.Tree, entries, nil) },
		func() error { return g.flush(intent.Branch, loosePath(id)) },
	)
	return Landed{Commit: id, Tree: intent.Tree, Fresh: true}, err
}

func (g *gitRepo) commitTree(ctx context.Context, intent state.Intent) (string, error) {
	settings, err := g.settings(ctx)
	if err != nil {
		return "", err
	}
	sign := settings["commit.gpgsign"] == "true"
	return g.writeCommit(ctx, newCommit{tree: intent.Tree, parents: commitsOf(parentOf(intent), ""), message: intent.Message + "\n", sign: sign})
}

// newCommit describes a commit object to write.
type newCommit struct {
	tree, message string
	parents       []string
	sign          bool
	env           []string
}

func (o *objects) writeCommit(ctx context.Context, c newCommit) (string, error) {
	args := []string{"commit-tree", c.tree}
	for _, parent := range c.parents {
		args = append(args, "-p", parent)
	}
	if c.sign {
		args = append(args, "-S")
	}
	return o.gitLine(ctx, call{stdin: strings.NewReader(c.message), env: c.env, signs: c.sign}, args...)
}

// recordedChanges lists what the recorded commit changes.
func (g *gitRepo) recordedChanges(ctx context.Context, intent state.Intent) ([]entry, error) {
	parentTree, err := g.treeOf(ctx, parentOf(intent))
	if err != nil {
		return nil, err
	}
	return g.compare(ctx, parentTree, intent.Tree)
}

// recognise looks for the trailer on the branch, and on what is checked out, in
// case the branch was renamed or merged and deleted.
func (g *gitRepo) recognise(ctx context.Context, s *scratch, intent state.Intent, tip string) (Landed, error) {
	// A rebase under way may yet put the commit back.
	if err := refuseUnderway(g.dir); err != nil {
		return Landed{}, err
	}
	_, head, err := g.checkedOut(ctx)
	if err != nil {
		return Landed{}, err
	}
	found, err := g.withTrailer(ctx, intent.Parent, tip+"+"+head, intent.ID)
	switch {
	case err != nil:
		return Landed{}, err
	case found.Commit == "":
		return Landed{}, ErrAbsent
	}
	if err := g.flush(intent.Branch, loosePath(found.Commit)); err != nil {
		return Landed{}, err
	}
	if found.Commit != head || found.Tree != intent.Tree || found.parents != parentOf(intent) {
		return found.Landed, nil
	}
	return found.Landed, g.catchUpIndex(ctx, s, intent)
}

// catchUpIndex updates the index after a crash, but keeps what was staged since:
// an entry that is not the parent's, and that matches the working copy.
func (g *gitRepo) catchUpIndex(ctx context.Context, s *scratch, intent state.Intent) error {
	entries, err := g.recordedChanges(ctx, intent)
	if err != nil {
		return err
	}
	parentTree, err := g.treeOf(ctx, parentOf(intent))
	if err != nil {
		return err
	}
	staged, err := g.git(ctx, call{}, "diff-index", "--cached", "-z", "--name-only", parentTree, "--")
	if err != nil {
		return err
	}
	unstaged, err := g.git(ctx, call{}, "diff-files", "-z", "--name-only")
	if err != nil {
		return err
	}
	differs := setOf(records(unstaged))
	return g.updateIndex(ctx, s, intent.Tree, entries, slices.DeleteFunc(records(staged), func(path string) bool { return differs[path] }))
}

// updateIndex stages the committed paths alone, so that the rest of what the
// user staged stays. A flagged entry was committed as the index has it.
func (g *gitRepo) updateIndex(ctx context.Context, s *scratch, tree string, entries []entry, keep []string) error {
	facts, err := g.examineIndex(ctx)
	if err != nil {
		return err
	}
	if facts.runFiles {
		if err := g.unstageOwnFiles(ctx, s, tree); err != nil {
			return err
		}
	}
	entries, _ = divide(entries, slices.AppendSeq(keep, maps.Keys(facts.flagged)))
	if len(entries) == 0 {
		return nil
	}
	update := func() error { return g.setEntries(ctx, call{hold: s}, entries, after) }
	err = update()
	if exitedWith(err, 128) && g.awaitIndex(ctx) == nil {
		err = update()
	}
	// Until a refresh, every snapshot reads these files again. It only saves
	// time, so it may fail.
	const worthRefresh = 50
	if err == nil && len(entries) > worthRefresh {
		_, _ = g.git(ctx, call{hold: s}, "-c", "core.fsync=index", "update-index", "-q", "--refresh")
	}
	return err
}

// awaitIndex outwaits an editor's or a prompt's `git status`.
func (g *gitRepo) awaitIndex(ctx context.Context) error {
	lock := g.index() + ".lock"
	for pause := time.Millisecond; exists(lock); pause *= 2 {
		if pause > 2*time.Second {
			return refuseLock(lock)
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(pause):
		}
	}
	return nil
}

// blameLock names the lock file, if there is one, that made a command fail.
func (g *gitRepo) blameLock(err error, ref string) error {
	for _, file := range []string{filepath.Join(g.common, ref), filepath.Join(g.dir, "HEAD"), g.index()} {
		if fault.Is(err, ProgramFailed) && exists(file+".lock") {
			return refuseLock(file + ".lock")
		}
	}
	return err
}

func refuseLock(file string) error {
	return fault.New(GitLocked, "git is locked by %s; if no git command is running, remove that file, then run the same command again", file).
		With(fault.Details{File: file})
}
