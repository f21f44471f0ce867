package forge

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"apnea/internal/fault"
	"apnea/internal/project"
	"apnea/internal/text"
)

// The refusals to push.
const (
	Diverged  fault.Code = "branch_diverged"
	CIChanged fault.Code = "ci_changed"
)

// chooseRemoteBranch gives the branch a suffix on the remote while someone else's
// has its name there. It returns the commit of the branch that it chose, or "".
func (pub *publication) chooseRemoteBranch(ctx context.Context) (string, error) {
	repo, remote := pub.project.Repo(), pub.link.push.Name
	if pub.known.Branch != "" {
		return repo.Fetch(ctx, remote, pub.known.Branch)
	}
	wanted := project.Branch(pub.run)
	for n := 2; ; n++ {
		head, err := repo.Fetch(ctx, remote, pub.result.Branch)
		if err != nil || head == "" {
			return "", err
		}
		isOurs, err := pub.hasOurWork(ctx, head)
		if err != nil || isOurs {
			return head, err
		}
		if n == 2 {
			pub.remark("%s has another branch called %s", remote, wanted)
		}
		pub.result.Branch = fmt.Sprintf("%s-%d", wanted, n)
	}
}

// hasOurWork recognises the run's branch when the user pushed it by hand.
func (pub *publication) hasOurWork(ctx context.Context, head string) (bool, error) {
	first := pub.tip
	if made := pub.run.CommitsMade(); len(made) > 0 {
		first = made[0].ID
	}
	for _, commit := range []string{first, pub.tip} {
		if has, err := pub.project.Repo().Descends(ctx, commit, head); err != nil || has {
			return has, err
		}
	}
	return false, nil
}

// relation is how the run's branch stands to the remote's.
type relation int

const (
	// inStep also covers a branch that has only commits of its own to push.
	inStep relation = iota
	behind
	diverged
	// rewritten means that someone forced a push over commits that the branch has.
	rewritten
)

func relate(ctx context.Context, p *project.Project, tip, remoteHead, lastPushed string) (relation, error) {
	if remoteHead == "" || remoteHead == tip {
		return inStep, nil
	}
	var err error
	descends := func(base, head string) bool {
		var found bool
		if err == nil {
			found, err = p.Repo().Descends(ctx, base, head)
		}
		return found
	}
	result := diverged
	switch {
	case lastPushed != "" && !descends(lastPushed, remoteHead) && descends(lastPushed, tip):
		result = rewritten
	case descends(remoteHead, tip):
		result = inStep
	case descends(tip, remoteHead):
		result = behind
	}
	return result, err
}

func (pub *publication) push(ctx context.Context, remoteHead string) error {
	name := pub.link.push.Name + "/" + pub.result.Branch
	stands, err := relate(ctx, pub.project, pub.tip, remoteHead, pub.known.Pushed)
	if err != nil {
		return err
	}
	if stands == diverged || stands == rewritten && pub.tip != pub.known.Pushed {
		return fault.New(Diverged, "%s and the run's branch each have commits that the other lacks, so nothing was pushed; take those in first", name).Try("apnea revise")
	}
	pub.known.Branch = pub.result.Branch
	if stands != inStep {
		pub.remark("%s has commits of others, which `apnea revise` takes in", name)
		pub.result.Pushed = true
		return pub.known.save()
	}
	if remoteHead != pub.tip {
		if err := pub.holdBack(ctx, remoteHead); err != nil {
			return err
		}
		pub.known.Pushing = pub.tip
		if err := pub.known.save(); err != nil {
			return err
		}
		if err := pub.project.Repo().Push(ctx, pub.link.push.Name, project.Branch(pub.run), pub.result.Branch); err != nil {
			return err
		}
		pub.did("pushed %s to %s", pub.result.Branch, pub.link.push.Name)
	}
	pub.result.Pushed = true
	pub.known.Pushing = pub.tip
	pub.known.Pushed = pub.tip
	return pub.known.save()
}

// holdBack keeps what agents wrote from running outside the sandbox, in a hook or in
// CI, before a person has been told of it.
func (pub *publication) holdBack(ctx context.Context, remoteHead string) error {
	if pub.Person.Stated || pub.Person.Present && pub.known.Held == pub.tip {
		return nil
	}
	ciErr := pub.requireSameCI(ctx, remoteHead)
	hookErr := pub.project.RequireSamePushHooks(ctx, pub.run)
	err := cmp.Or(ciErr, hookErr)
	if err == nil || !fault.From(err).NeedsPerson {
		return err
	}
	if ciErr != nil && hookErr != nil {
		fault.From(err).Message += ". Also, " + hookErr.Error()
	}
	pub.known.Held = pub.tip
	return cmp.Or(pub.known.save(), err)
}

// requireSameCI passes the first push of a person who asked for it.
func (pub *publication) requireSameCI(ctx context.Context, remoteHead string) error {
	isFix := remoteHead != "" || pub.known.Pushed != ""
	if !isFix && !pub.Unattended && pub.known.Held == "" {
		return nil
	}
	since := cmp.Or(remoteHead, pub.known.Pushed, pub.run.Lineage.From.Commit)
	changed, err := pub.project.Repo().OwnChanges(ctx, since, pub.tip)
	changed = slices.DeleteFunc(changed, func(file string) bool { return !definesCI(file) })
	if err != nil || len(changed) == 0 {
		return err
	}
	refusal := fault.New(CIChanged, "the commits after %.12s change CI's definitions, in %s, so nothing was pushed; look at them, then let them through", since, text.List(changed)).
		With(fault.Details{Paths: changed}).Try("apnea pr --i-am-human", "apnea diff --all")
	refusal.NeedsPerson = true
	return refusal
}

func definesCI(file string) bool {
	file = strings.ToLower(file)
	for _, folder := range []string{
		".github/workflows/", ".github/actions/", ".github/scripts/", ".gitlab/ci/", ".gitlab-ci/", ".ci/", "ci/", ".circleci/", ".buildkite/",
		".forgejo/workflows/", ".gitea/workflows/", ".woodpecker/", ".azure-pipelines/", ".semaphore/", ".tekton/",
	} {
		if strings.HasPrefix(file, folder) {
			return true
		}
	}
	name := strings.TrimPrefix(path.Base(file), ".")
	stem, isYAML := strings.CutSuffix(strings.Replace(name, ".yaml", ".yml", 1), ".yml")
	named := []string{"action", "travis", "drone", "cirrus", "appveyor", "woodpecker", "azure-pipelines", "bitbucket-pipelines", "cloudbuild", "buildspec"}
	return strings.HasPrefix(name, "jenkinsfile") ||
		isYAML && (slices.Contains(named, stem) || strings.Contains(stem, "gitlab-ci") || strings.HasPrefix(file, ".gitlab/"))
}
