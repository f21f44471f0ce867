package vcs

import (
	"context"
	"os"
	"path/filepath"
	"strings"

	"apnea/internal/state"
)

type gitRepo struct {
	*objects
	// dir holds this checkout's HEAD and index.
	dir string
}

func (g *gitRepo) Backend() state.Backend { return state.Git }

func (g *gitRepo) Ready(ctx context.Context) error {
	identity := func(who string) func() error {
		return func() error {
			_, err := g.git(ctx, call{}, "var", who)
			if !exitedWith(err, 128) {
				return err
			}
			// git ends the same way in a repository that it cannot open.
			if _, err := g.git(ctx, call{}, "rev-parse", "--git-dir"); err != nil {
				return err
			}
			return refuseIdentity("git", "git config --global")
		}
	}
	return runConcurrently(func() error { return g.requireGit(ctx) }, identity("GIT_AUTHOR_IDENT"), identity("GIT_COMMITTER_IDENT"))
}

func (o *objects) requireGit(ctx context.Context) error {
	out, err := o.git(ctx, call{}, "--version")
	if err != nil {
		return err
	}
	return requireVersion("git", out, 2, 36)
}

func (g *gitRepo) Enter(ctx context.Context, branch string) error {
	return g.withScratch(ctx, func(s *scratch) error {
		ref, _, err := g.checkedOut(ctx)
		if err != nil || ref == heads+branch {
			return err
		}
		tip, err := g.tip(ctx, heads+branch)
		if err != nil {
			return err
		}
		args := []string{"-c", "core.hooksPath=" + os.DevNull, "switch", "--quiet", "--no-guess"}
		if tip == "" {
			args = append(args, "--no-track", "--create")
		}
		if _, err := g.git(ctx, call{hold: s}, append(args, branch)...); err != nil {
			return g.blameLock(err, heads+branch)
		}
		return g.flush("HEAD", heads+branch)
	})
}

// checkedOut returns the ref that is checked out, "" if none is, and its commit, "" if
// it has none yet.
func (g *gitRepo) checkedOut(ctx context.Context) (ref, commit string, err error) {
	line := readLine(filepath.Join(g.dir, "HEAD"))
	if state.IsObjectID(line) {
		return "", line, nil
	}
	ref, ok := strings.CutPrefix(line, "ref: ")
	if !ok || exists(g.common, "reftable") {
		ref, err = g.gitLine(ctx, call{}, "symbolic-ref", "--quiet", "HEAD")
		if exitedWith(err, 1) {
			commit, err = g.tip(ctx, "HEAD")
			return "", commit, err
		}
		if err != nil {
			return "", "", err
		}
	}
	commit, err = g.tip(ctx, ref)
	return ref, commit, err
}

// tip returns a ref's commit, or "" if there is no such ref. A ref's own file,
// where it has one, overrides the packed refs.
func (g *gitRepo) tip(ctx context.Context, ref string) (string, error) {
	if id := readLine(filepath.Join(g.common, ref)); state.IsObjectID(id) && ref != "HEAD" {
		return id, nil
	}
	if !exists(g.common, ref) && !exists(g.common, "packed-refs") && !exists(g.common, "reftable") {
		return "", nil
	}
	id, err := g.gitLine(ctx, call{}, "rev-parse", "--quiet", "--verify", "--end-of-options", ref)
	if exitedWith(err, 1) {
		return "", nil
	}
	return id, err
}

// Head refuses an unfinished operation and, unless branch is "", any other branch.
func (g *gitRepo) Head(ctx context.Context, branch string) (string, error) {
	if err := refuseUnderway(g.dir); err != nil {
		return "", err
	}
	ref, commit, err := g.checkedOut(ctx)
	if err != nil || branch == "" || ref == heads+branch {
		return commit, err
	}
	found := strings.TrimPrefix(ref, heads) + " is checked out"
	if ref == "" {
		found = "HEAD is detached"
	}
	if tip, err := g.tip(ctx, heads+branch); err == nil && tip == "" {
		return "", refuseBranch(branch, "that branch is gone and "+found, "git", "switch", "-c", branch)
	}
	return "", refuseBranch(branch, found, "git", "switch", branch)
}

func (g *gitRepo) Untracked(ctx context.Context) ([]string, error) {
	return g.untrackedFiles(ctx, call{})
}

func (g *gitRepo) UntrackState(context.Context) error { return nil }

func (g *gitRepo) Remote(ctx context.Context) (Remote, error) {
	ref, _, err := g.checkedOut(ctx)
	if err != nil {
		return Remote{}, err
	}
	settings, err := g.settings(ctx)
	if err != nil {
		return Remote{}, err
	}
	branch := "branch." + strings.TrimPrefix(ref, heads)
	return g.remote(ctx, settings[branch+".pushremote"], settings["remote.pushdefault"], settings[branch+".remote"])
}

func (g *gitRepo) Push(ctx context.Context, remote, branch, name string) error {
	return g.push(ctx, remote, branch, name, "--set-upstream")
}

func (g *gitRepo) Dirty(ctx context.Context) (bool, error) {
	paths, err := g.status(ctx)
	return len(paths) > 0, err
}

func (g *gitRepo) Uncommitted(ctx context.Context) ([]string, error) { return g.statusWith(ctx, "all") }

func (g *gitRepo) Advance(context.Context, string, Snapshot) error { return nil }
