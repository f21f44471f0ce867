package vcs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"apnea/internal/disk"
	"apnea/internal/proc"
	"apnea/internal/state"
	"apnea/internal/text"
)

const (
	preCommit = "pre-commit"
	commitMsg = "commit-msg"
)

func (g *gitRepo) Prepare(ctx context.Context, p Proposal) (Prepared, error) {
	snap := p.Snapshot
	entries, err := g.compare(ctx, snap.HeadTree, snap.Tree)
	if err != nil {
		return Prepared{}, err
	}
	taken, left := divide(entries, p.Omit)
	if len(taken) == 0 {
		return Prepared{Message: p.Message, Empty: true}, nil
	}
	out := Prepared{Message: p.Message, Anchor: state.Anchor{
		Backend: state.Git, Branch: heads + p.Branch, Parent: cmp.Or(snap.Head, strings.Repeat("0", len(snap.Tree))),
	}}
	if out.Anchor.Tree, err = g.treeWithout(ctx, snap.Tree, left); err != nil {
		return out, err
	}
	g.diffs.put([2]string{snap.HeadTree, out.Anchor.Tree}, taken)
	if !p.Hooks {
		return out, nil
	}
	settings, err := g.settings(ctx)
	if err != nil {
		return out, err
	}
	if out.HooksRan, err = g.hasHooks(ctx, settings); err != nil || !out.HooksRan {
		return out, err
	}
	if p.BeforeHooks != nil {
		if err := p.BeforeHooks(); err != nil {
			return out, err
		}
	}
	err = g.withNamedScratch(ctx, "hooks", func(s *scratch) error { return g.runHooks(ctx, s, p.HookTimeout, &out) })
	return out, err
}

func (g *gitRepo) hasHooks(ctx context.Context, settings map[string]string) (bool, error) {
	for key := range settings {
		if strings.HasPrefix(key, "hook.") {
			return true, nil
		}
	}
	dir := filepath.Join(g.common, "hooks")
	if _, moved := settings["core.hookspath"]; moved {
		var err error
		if dir, err = g.line(ctx, call{}, "rev-parse", "--path-format=absolute", "--git-path", "hooks"); err != nil {
			return false, err
		}
	}
	return exists(dir, preCommit) || exists(dir, commitMsg), nil
}

// runHooks shows the hooks an index that holds the proposed commit.
func (g *gitRepo) runHooks(ctx context.Context, s *scratch, limit time.Duration, out *Prepared) error {
	if err := s.borrow(g.index()); err != nil {
		return err
	}
	for _, args := range [][]string{{"read-tree", "-i", "--reset", out.Anchor.Tree}, {"update-index", "-q", "--refresh"}} {
		if _, err := g.git(ctx, s.onIndex(), args...); err != nil {
			return err
		}
	}
	if err := g.hook(ctx, s, limit, preCommit); err != nil {
		return err
	}
	file, err := s.input([]byte(out.Message + "\n"))
	if err != nil {
		return err
	}
	if err := g.hook(ctx, s, limit, commitMsg, file); err != nil {
		return err
	}
	message, err := disk.ReadFile(file)
	if err != nil {
		return err
	}
	if out.Message = strings.TrimSpace(text.Decode(message)); out.Message == "" {
		return &HookError{Hook: commitMsg, Output: "the hook left the message empty"}
	}
	tree, err := g.line(ctx, s.onIndex(), "write-tree")
	if err != nil {
		return err
	}
	changed, err := g.compare(ctx, out.Anchor.Tree, tree)
	out.HookChanged = pathsOf(changed)
	return err
}

// hook runs a hook with the user's own settings, and never past apnea's death.
func (g *gitRepo) hook(ctx context.Context, s *scratch, limit time.Duration, name string, args ...string) error {
	output := &proc.Clip{Head: 64 << 10, Tail: 256 << 10}
	err := proc.Run(ctx, proc.Cmd{
		Argv: append([]string{"git", "hook", "run", "--ignore-missing", name, "--"}, args...),
		Dir:  g.root, Env: g.env.With("GIT_INDEX_FILE="+s.index(), "GIT_EDITOR=:"),
		Stdout: output, Stderr: output, Group: proc.Tethered, Timeout: limit, Hold: s.files(),
	})
	if exit, refused := errors.AsType[*proc.ExitError](err); refused {
		if exit.TimedOut {
			fmt.Fprintf(output, "\nthe hook timed out after %s (timeouts_ms.verify)\n", limit)
		}
		return &HookError{Hook: name, Output: output.String()}
	}
	return err
}
