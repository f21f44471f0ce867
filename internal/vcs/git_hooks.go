package vcs

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"apnea/internal/disk"
	"apnea/internal/proc"
	"apnea/internal/sandbox"
	"apnea/internal/secret"
	"apnea/internal/state"
	"apnea/internal/text"
)

// The hooks that `git commit` runs, in its order.
const (
	PreCommit        = "pre-commit"
	PrepareCommitMsg = "prepare-commit-msg"
	CommitMsg        = "commit-msg"
	PostCommit       = "post-commit"
)

// hookGrace is the time that an interrupted hook has to put back what it set aside.
const hookGrace = 5 * time.Second

// hookRunner runs the hooks of one commit.
type hookRunner struct {
	*gitRepo
	proposal Proposal
	settings settings
	// due names the hooks to run.
	due []string
	// folder holds the hooks. If borrowed, it is the main checkout's.
	folder   string
	borrowed bool
	scratch  *scratch
	// author holds the variables by which git tells a hook of the commit's author.
	author []string
}

// withHooks calls job, unless the proposal asks for no hooks or the repository
// has none of those named. It reports whether it did.
func (g *gitRepo) withHooks(ctx context.Context, p Proposal, names []string, job func(*hookRunner) error) (bool, error) {
	if !p.Hooks {
		return false, nil
	}
	h := &hookRunner{gitRepo: g, proposal: p, due: names}
	if err := h.locate(ctx); err != nil || !slices.ContainsFunc(names, h.has) {
		return false, err
	}
	identity, err := g.gitLine(ctx, call{}, "var", "GIT_AUTHOR_IDENT")
	if err != nil {
		return false, err
	}
	h.author = identitiesOf("author " + identity)
	if p.BeforeHooks != nil {
		if err := p.BeforeHooks(); err != nil {
			return false, err
		}
	}
	return true, g.withHooksScratch(ctx, func(s *scratch) error {
		h.scratch = s
		return job(h)
	})
}

// locate finds the hooks' folder. husky keeps its own in the working tree and
// ignores it, so a new worktree lacks it and has to borrow the checkout's.
func (h *hookRunner) locate(ctx context.Context) (err error) {
	if h.settings, err = h.gitRepo.settings(ctx); err != nil {
		return err
	}
	if _, moved := h.settings["core.hookspath"]; !moved {
		h.folder = filepath.Join(h.common, "hooks")
		return nil
	}
	folder, err := h.gitLine(ctx, call{}, "rev-parse", "--git-path", "hooks")
	if err != nil {
		return err
	}
	h.folder = resolveFrom(h.root, folder)
	inCheckout := resolveFrom(MainRoot(h.root, state.Git), folder)
	entries, _ := os.ReadDir(inCheckout) // With no such folder there is nothing to borrow.
	if slices.ContainsFunc(entries, func(e os.DirEntry) bool { return !exists(h.folder, e.Name()) }) {
		h.folder = inCheckout
		h.borrowed = true
	}
	return nil
}

func (h *hookRunner) has(name string) bool {
	return slices.Contains(h.due, name) && (h.settings.hasSection("hook") || exists(h.folder, name))
}

// run is the one place that starts a hook. The hook has the user's own settings,
// and does not outlive apnea.
func (h *hookRunner) run(ctx context.Context, index, name string, args ...string) error {
	if !h.has(name) {
		return nil
	}
	argv := []string{"git"}
	if h.borrowed {
		argv = append(argv, "-c", "core.hooksPath="+h.folder)
	}
	output := &proc.Clip{Head: 64 << 10, Tail: 256 << 10}
	policy := h.proposal.Sandbox.ForHooks(h.index(), h.messageFile()).With(sandbox.Write, h.scratch.dir.Name())
	err := policy.Run(ctx, proc.Cmd{
		Argv: slices.Concat(argv, []string{"hook", "run", "--ignore-missing", name, "--"}, args),
		Dir:  h.root, Env: h.env.With(h.author...).With("GIT_INDEX_FILE="+index, "GIT_EDITOR=:", "PWD="+h.root),
		Stdout: output, Stderr: output, Hold: slices.Concat(h.scratch.lockFiles(), h.proposal.Hold),
		Group: proc.Interruptible, EndDaemons: true, Timeout: h.proposal.HookTimeout, Grace: hookGrace,
	})
	exit, refused := errors.AsType[*proc.ExitError](err)
	if !refused {
		return err
	}
	if exit.TimedOut {
		fmt.Fprintf(output, "\nthe hook timed out after %s (timeouts_ms.verify)\n", h.proposal.HookTimeout)
	}
	refusal := &HookError{Hook: name, Output: secret.Mask(output.String(), h.env)}
	if denial, found := policy.Explain(refusal.Output, h.env); found {
		refusal.Denial = &denial
	}
	return refusal
}

// runBeforeCommit shows the hooks an index that holds the proposed commit.
func (h *hookRunner) runBeforeCommit(ctx context.Context, out *Prepared) error {
	s := h.scratch
	if err := s.borrowIndex(h.index()); err != nil {
		return err
	}
	for _, args := range [][]string{{"read-tree", "-i", "--reset", out.Anchor.Tree}, {"update-index", "-q", "--refresh"}} {
		if _, err := h.git(ctx, s.onIndex(), args...); err != nil {
			return err
		}
	}
	if err := h.run(ctx, s.index(), PreCommit); err != nil {
		return err
	}
	message, err := h.editMessage(ctx, out.Message)
	if err != nil {
		return err
	}
	out.Message = message
	tree, err := h.gitLine(ctx, s.onIndex(), "write-tree")
	if err != nil {
		return err
	}
	changed, err := h.compare(ctx, out.Anchor.Tree, tree)
	if err != nil || len(changed) == 0 {
		return err
	}
	proposed, err := h.compare(ctx, h.proposal.Snapshot.HeadTree, out.Anchor.Tree)
	committed := map[string]version{}
	for _, e := range proposed {
		committed[e.path] = e.from
	}
	out.Restaged = map[string]Version{}
	for _, e := range changed {
		if e.to == committed[e.path] {
			out.Unstaged = append(out.Unstaged, e.path)
		} else if !h.staysOutOfCommits(e.path) {
			out.Restaged[e.path] = e.to.exported()
		}
	}
	return err
}

func (h *hookRunner) messageFile() string { return filepath.Join(h.dir, "COMMIT_EDITMSG") }

// editMessage passes the message through its hooks, as `git commit -m` does. The
// file must be git's own: commitlint reads that when it is given no argument.
func (h *hookRunner) editMessage(ctx context.Context, message string) (string, error) {
	if !h.has(PrepareCommitMsg) && !h.has(CommitMsg) {
		return message, nil
	}
	file := h.messageFile()
	if err := os.WriteFile(file, []byte(message+"\n"), 0o666); err != nil {
		return "", fmt.Errorf("write the commit's message: %w", err)
	}
	argument := strings.TrimPrefix(file, h.root+"/")
	if err := h.run(ctx, h.scratch.index(), PrepareCommitMsg, argument, "message"); err != nil {
		return "", err
	}
	if err := h.run(ctx, h.scratch.index(), CommitMsg, argument); err != nil {
		return "", err
	}
	edited, err := disk.ReadFile(file)
	if err != nil {
		return "", err
	}
	if message, err = h.cleanUp(ctx, text.Decode(edited)); err != nil {
		return "", err
	}
	message = strings.TrimSpace(message)
	if message == "" {
		return "", &HookError{Hook: CommitMsg, Output: "the hook left the message empty"}
	}
	return message, nil
}

// cleanUp tidies a message as commit.cleanup asks.
func (h *hookRunner) cleanUp(ctx context.Context, message string) (string, error) {
	args := []string{"stripspace"}
	switch h.settings["commit.cleanup"] {
	case "verbatim":
		return message, nil
	case "strip":
		args = append(args, "--strip-comments")
	}
	return h.git(ctx, call{stdin: strings.NewReader(message)}, args...)
}

func (g *gitRepo) AfterCommit(ctx context.Context, p Proposal) error {
	_, err := g.withHooks(ctx, p, []string{PostCommit}, func(h *hookRunner) error {
		return h.run(ctx, strings.TrimPrefix(g.index(), g.root+"/"), PostCommit)
	})
	return err
}

// AfterCommit runs nothing, since `jj commit` has no hooks.
func (j *jjRepo) AfterCommit(context.Context, Proposal) error { return nil }
