package vcs

import (
	"context"
	"os"
	"path/filepath"
	"slices"

	"apnea/internal/fault"
	"apnea/internal/state"
)

// InTheWay is the refusal to overwrite an uncommitted file with another commit's.
const InTheWay fault.Code = "file_in_the_way"

// move is the change of the working copy to another commit.
type move struct {
	tree    string
	changed []entry
	// arrived are the changes that the working copy has already, as after a crash.
	arrived []entry
}

func (o *objects) planMove(ctx context.Context, snap Snapshot, to string) (move, error) {
	tree, err := o.treeOf(ctx, to)
	if err != nil {
		return move{}, err
	}
	changed, err := o.compare(ctx, snap.HeadTree, tree)
	if err != nil {
		return move{}, err
	}
	uncommitted, err := o.compare(ctx, snap.HeadTree, snap.Tree)
	if err != nil {
		return move{}, err
	}
	working := map[string]version{}
	for _, e := range uncommitted {
		working[e.path] = e.to
	}
	m := move{tree: tree, changed: changed}
	var inTheWay []string
	for _, e := range changed {
		have, edited := working[e.path]
		switch {
		case edited && have == e.to:
			m.arrived = append(m.arrived, e)
		case edited && have.mode != modeAbsent, !edited && o.hasIgnoredFileAt(e):
			inTheWay = append(inTheWay, e.path)
		}
	}
	return m, refusePaths(InTheWay, inTheWay, "your uncommitted %s would be overwritten; move it away, and run the same command again")
}

// hasIgnoredFileAt finds a file that git would overwrite without a word.
func (o *objects) hasIgnoredFileAt(e entry) bool {
	if e.from.mode != modeAbsent || isOwn(e.path) {
		return false
	}
	info, err := os.Lstat(filepath.Join(o.root, e.path))
	return err == nil && !info.IsDir()
}

func (g *gitRepo) CanMove(ctx context.Context, branch, to string) (string, error) {
	return g.canMove(ctx, g, branch, to)
}

func (j *jjRepo) CanMove(ctx context.Context, branch, to string) (string, error) {
	return j.canMove(ctx, j, branch, to)
}

func (o *objects) canMove(ctx context.Context, repo Repo, branch, to string) (string, error) {
	snap, err := repo.Snapshot(ctx, branch)
	if err != nil {
		return "", err
	}
	m, err := o.planMove(ctx, snap, to)
	return m.tree, err
}

// Move changes the files first and the branch last, so the branch says whether
// it is complete.
func (g *gitRepo) Move(ctx context.Context, branch string, wanted state.Move) error {
	from, to := wanted.From, wanted.To
	snap, err := g.Snapshot(ctx, branch)
	if err != nil || snap.Head == to {
		return err
	}
	if snap.Head != from {
		return ErrMovedOn
	}
	m, err := g.planMove(ctx, snap, to)
	if err != nil {
		return err
	}
	return g.withScratch(ctx, func(s *scratch) error {
		if err := g.moveFiles(ctx, s, snap.HeadTree, m); err != nil {
			return g.blameLock(err, heads+branch)
		}
		if _, err := g.git(ctx, call{hold: s}, "update-ref", "-m", "apnea: move", heads+branch, to, from); err != nil {
			return g.blameLock(err, heads+branch)
		}
		return g.flush(heads + branch)
	})
}

func (g *gitRepo) moveFiles(ctx context.Context, s *scratch, fromTree string, m move) error {
	if len(m.changed) == 0 {
		return nil
	}
	if err := g.awaitIndex(ctx); err != nil {
		return err
	}
	if len(m.arrived) > 0 {
		if err := g.setEntries(ctx, call{hold: s}, m.arrived, after); err != nil {
			return err
		}
	}
	if _, err := g.git(ctx, call{hold: s}, "update-index", "-q", "--refresh"); err != nil {
		return err
	}
	if _, err := g.git(ctx, call{hold: s}, "-c", "core.fsync=index", "read-tree", "--no-recurse-submodules", "-m", "-u", fromTree, m.tree); err != nil {
		return err
	}
	// A submodule left behind would be committed as a step back.
	submodules := slices.DeleteFunc(slices.Clone(m.changed), func(e entry) bool {
		return e.to.mode != modeGitlink || !exists(g.root, e.path, ".git")
	})
	if len(submodules) == 0 {
		return nil
	}
	_, err := g.online(ctx, append([]string{"submodule", "--quiet", "update", "--checkout", "--recursive", "--"}, pathsOf(submodules)...)...)
	return err
}

// Move rebases @, which carries the uncommitted files along. Until the bookmark
// follows, @ may be off it.
func (j *jjRepo) Move(ctx context.Context, branch string, wanted state.Move) error {
	from, to := wanted.From, wanted.To
	snap, err := j.Snapshot(ctx, "")
	if err != nil {
		return err
	}
	if snap.Head != from && snap.Head != to {
		return ErrMovedOn
	}
	if _, err := j.planMove(ctx, snap, to); err != nil {
		return err
	}
	incoming := "apnea-incoming-" + to[:12]
	return j.withScratch(ctx, func(s *scratch) error {
		if snap.Head != to {
			if err := j.importCommit(ctx, s, incoming, to); err != nil {
				return err
			}
			if _, err := j.jj(ctx, s, "rebase", "-r", "@", "--onto", "commit_id("+to+")"); err != nil {
				return err
			}
		}
		if err := j.setBookmark(ctx, s, branch, to); err != nil {
			return err
		}
		if _, err := j.jj(ctx, s, "bookmark", "delete", "--", "exact:"+incoming); err != nil {
			return err
		}
		if wanted.Discard {
			replaced := "::commit_id(" + from + ") & ::visible_heads() ~ ::(visible_heads() ~ commit_id(" + from + ")) ~ ::bookmarks()"
			if _, err := j.jj(ctx, s, "abandon", replaced); err != nil {
				return err
			}
		}
		_, err := j.jj(ctx, s, "git", "export", noSnapshot)
		return err
	})
}

// importCommit shows jj a commit that git wrote or fetched, for which it needs a
// branch.
func (j *jjRepo) importCommit(ctx context.Context, s *scratch, branch, commit string) error {
	if _, err := j.git(ctx, call{hold: s}, "update-ref", heads+branch, commit); err != nil {
		return err
	}
	_, err := j.jj(ctx, s, "git", "import")
	return err
}

func (g *gitRepo) EnterAt(ctx context.Context, branch, commit string) error {
	if err := g.Enter(ctx, branch); err != nil {
		return err
	}
	head, err := g.Head(ctx, branch)
	if err != nil || head == commit {
		return err
	}
	return g.Move(ctx, branch, state.Move{From: head, To: commit})
}

// EnterAt moves @ only if it has files to carry along.
func (j *jjRepo) EnterAt(ctx context.Context, branch, commit string) error {
	var at position
	err := j.withScratch(ctx, func(s *scratch) (err error) {
		at, err = j.readPosition(ctx, s, branch, "none()")
		if err != nil || at.working.head() == commit || !at.working.empty {
			return err
		}
		if _, err := j.jj(ctx, s, "new", "commit_id("+commit+")"); err != nil {
			return err
		}
		at.working.parents = []string{commit}
		return nil
	})
	if err != nil {
		return err
	}
	return j.Move(ctx, branch, state.Move{From: at.working.head(), To: commit})
}
