package engine

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"strings"

	"apnea/internal/config"
	"apnea/internal/fault"
	"apnea/internal/project"
	"apnea/internal/state"
	"apnea/internal/text"
	"apnea/internal/vcs"
)

// settleSource works out the request's branch template and what it builds on,
// while the project is still the checkout that the user meant.
func (e *Engine) settleSource(ctx context.Context, req *StartRequest) error {
	cfg, err := e.Project.Config()
	if err != nil {
		return err
	}
	req.Branch = cmp.Or(req.Branch, cfg.Branch, project.BranchFor(config.SlugPlaceholder))
	if err := vcs.ValidBranch(req.branchName()); err != nil || req.From.Commit != "" {
		return err
	}
	point, err := e.Project.Repo().Resolve(ctx, req.FromRef)
	req.From = state.Source{Branch: point.Branch}
	if req.FromRef != "" {
		req.From.Commit = point.Commit
		req.From.Chosen = true
	}
	return err
}

// IsUnderWay reports whether a run is at work on the request's goal. An issue may
// have had comments since.
func (req StartRequest) IsUnderWay(r *state.Run) bool {
	return r.Step != state.Done && (r.Goal == req.Goal || req.Closes != "" && req.Closes == r.Lineage.Closes)
}

// MayBeCalled reports whether the request could have given its run this slug.
func (req StartRequest) MayBeCalled(slug string) bool {
	suffix, found := strings.CutPrefix(slug, req.Slug)
	return req.Slug == "" || slug == vcs.Slug(req.Slug) || found && strings.Trim(suffix, "-0123456789") == ""
}

func (req StartRequest) branchName() string {
	return strings.ReplaceAll(req.Branch, config.SlugPlaceholder, req.Slug)
}

// chooseNames gives the slug and the branch a suffix while they are taken, here
// or as far as is known on a remote.
func (req *StartRequest) chooseNames(ctx context.Context, repo vcs.Repo, slugTaken func(string) bool) error {
	local, remote, err := repo.BranchNames(ctx)
	if err != nil {
		return err
	}
	// A branch is in the way as a folder too, and on macOS in any letter case.
	taken := map[string]bool{}
	for _, branch := range append(remote, local...) {
		for name := strings.ToLower(branch); name != "." && name != "/"; name = path.Dir(name) {
			taken[name] = true
		}
	}
	namedBySlug := strings.Contains(req.Branch, config.SlugPlaceholder)
	req.Slug = withSuffix(req.Slug, func(slug string) bool {
		candidate := StartRequest{Slug: slug, Branch: req.Branch}
		return slugTaken(slug) || namedBySlug && taken[strings.ToLower(candidate.branchName())]
	})
	req.Branch = withSuffix(req.branchName(), func(branch string) bool { return taken[strings.ToLower(branch)] })
	return refuseBranchAsFolder(repo.Backend(), req.Branch, local)
}

func withSuffix(wanted string, taken func(string) bool) string {
	name := wanted
	for n := 2; taken(name); n++ {
		name = fmt.Sprintf("%s-%d", wanted, n)
	}
	return name
}

func refuseBranchAsFolder(backend state.Backend, branch string, existing []string) error {
	for _, other := range existing {
		if strings.HasPrefix(branch, other+"/") {
			rename := text.Command("git", "branch", "-m", other, other+"-old")
			if backend == state.JJ {
				rename = text.Command("jj", "bookmark", "rename", other, other+"-old")
			}
			return fault.New(vcs.BadBranch, "a branch named %s leaves no room for the run's branch, %s; rename it with `%s`", other, branch, rename).Try(rename)
		}
	}
	return nil
}

// nameWorktree takes up the worktree of a start that was killed or failed, with
// its branch if it got one, and otherwise chooses new names.
func (req *StartRequest) nameWorktree(ctx context.Context, p *project.Project, exists func(slug string) bool) error {
	folderOf := func(slug string) string { return path.Join(p.Pool(), slug) }
	isUsed := func(slug string) bool { return exists(slug) && hasHeldRun(folderOf(slug), p.Backend) }
	if slug := withSuffix(req.Slug, isUsed); exists(slug) {
		req.Slug = slug
		// The slug was chosen so that its branch was free.
		if strings.Contains(req.Branch, config.SlugPlaceholder) {
			req.Branch = req.branchName()
			return nil
		}
		// A worktree that was only half made has no branch.
		on, _ := vcs.Open(folderOf(slug), p.Backend, p.Env).Resolve(ctx, "")
		if strings.HasPrefix(on.Branch, req.branchName()) && on.Branch != req.From.Branch {
			req.Branch = on.Branch
			return nil
		}
	}
	return req.chooseNames(ctx, p.Repo(), isUsed)
}

// enterSource puts the working copy on the run's branch, at the commit that was
// chosen for it.
func enterSource(ctx context.Context, repo vcs.Repo, branch string, from state.Source) error {
	if from.Chosen {
		return repo.EnterAt(ctx, branch, from.Commit)
	}
	return repo.Enter(ctx, branch)
}
