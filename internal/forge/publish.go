package forge

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"apnea/internal/artifact"
	"apnea/internal/fault"
	"apnea/internal/project"
	"apnea/internal/query"
	"apnea/internal/secret"
	"apnea/internal/state"
	"apnea/internal/text"
	"apnea/internal/vcs"
)

// The refusals to publish.
const (
	PRFailed fault.Code = "pr_failed"
	PREnded  fault.Code = "pr_ended"
)

// PublishRequest says how to publish a run.
type PublishRequest struct {
	// Base replaces the branch that the run built on.
	Base          string
	Draft, DryRun bool
	// Person may let a change to CI through. Unattended says that nobody has seen
	// even the first push's commits.
	Person     state.Vouching
	Unattended bool
}

// Published says how far a run got. Commands are what is left for the user to run.
type Published struct {
	Branch   string   `json:"branch"`
	Remote   string   `json:"remote"`
	Title    string   `json:"title"`
	Pushed   bool     `json:"pushed"`
	URL      string   `json:"url,omitempty"`
	Base     string   `json:"base,omitempty"`
	State    string   `json:"state,omitempty"`
	Answered int      `json:"answered,omitempty"`
	Commands []string `json:"commands,omitempty"`
	// Done says what was done, and Remarks what else the user should know.
	Done    []string `json:"-"`
	Remarks []string `json:"-"`
}

// publication is one call of Publish.
type publication struct {
	PublishRequest
	project *project.Project
	run     *state.Run
	link    *link
	known   *lockedRecord
	// tip is the commit of the run's branch.
	tip    string
	body   string
	result Published
}

// Publish pushes a finished run's branch, opens its pull request or brings that up
// to date, and answers the threads that its revisions took. Each step can be
// recognised on the forge, so it can be repeated after any crash.
func Publish(ctx context.Context, p *project.Project, req PublishRequest) (Published, error) {
	pub, err := newPublication(ctx, p, req)
	if err != nil {
		return Published{}, err
	}
	defer pub.known.close()
	if req.DryRun || !pub.link.canConnect() {
		err = pub.byCommands(ctx)
	} else {
		err = pub.byAPI(ctx)
	}
	return pub.result, err
}

func newPublication(ctx context.Context, p *project.Project, req PublishRequest) (*publication, error) {
	r, err := p.LoadRun()
	if err != nil {
		return nil, err
	}
	if err := cmp.Or(p.RefuseAgent(r, "pr"), r.RequireDone("a pull request")); err != nil {
		return nil, err
	}
	if r.Lineage.Move != nil {
		return nil, fault.New(state.WrongStep, "the branch was being moved when apnea was stopped; let that finish first").Try("apnea run")
	}
	content, err := p.Store.ReadText(r.Slot(state.KindPR))
	if err != nil {
		return nil, fault.New(query.NotWritten, "the PR description cannot be read (%v); write it at %s", err, r.Slot(state.KindPR))
	}
	pub := &publication{PublishRequest: req, project: p, run: r}
	title, body := artifact.PullRequest(secret.Mask(content, p.Env))
	pub.body = body
	pub.result.Title = cmp.Or(title, text.Line(secret.Mask(state.Subject(r.Goal), p.Env), 72), r.Slug)
	if pub.link, err = findLink(ctx, p); err != nil {
		return nil, err
	}
	if pub.tip, err = p.Repo().Tip(ctx, project.Branch(r)); err != nil {
		return nil, err
	}
	if pub.tip == "" {
		return nil, fault.New(vcs.WrongBranch, "the run's branch %s is gone; make it again at %.12s", project.Branch(r), r.Phase.Base.Head)
	}
	if pub.known, err = lockRecord(ctx, p, r); err != nil {
		return nil, err
	}
	pub.result.Remote = pub.link.push.Name
	pub.result.Branch = cmp.Or(pub.known.Branch, project.Branch(r))
	return pub, nil
}

func (pub *publication) did(format string, args ...any) {
	pub.result.Done = append(pub.result.Done, fmt.Sprintf(format, args...))
}

func (pub *publication) remark(format string, args ...any) {
	pub.result.Remarks = append(pub.result.Remarks, fmt.Sprintf(format, args...))
}

func (pub *publication) byAPI(ctx context.Context) error {
	if err := pub.link.connect(ctx); err != nil {
		return err
	}
	remoteHead, err := pub.chooseRemoteBranch(ctx)
	if err != nil {
		return err
	}
	existing, err := findPull(ctx, pub.link, pub.known.record, pub.result.Branch, pub.tip)
	if err != nil {
		return err
	}
	if existing.number != 0 && existing.state != pullOpen {
		return pub.reportEnded(ctx, existing)
	}
	base := existing.base
	if existing.number == 0 {
		base, err = pub.chooseBase(ctx)
	} else if pub.Base != "" && pub.Base != base {
		pub.remark("it goes into %s already; only the forge's own page changes that", base)
	}
	if err != nil {
		return err
	}
	if err := pub.push(ctx, remoteHead); err != nil {
		return err
	}
	if existing.number == 0 {
		err = pub.open(ctx, base)
	} else {
		err = pub.update(ctx, existing)
	}
	if err == nil {
		err = pub.answer(ctx)
	}
	if err != nil && len(pub.result.Done) > 0 && fault.Is(err, RequestFailed) {
		return fault.New(PRFailed, "%s, but %v", strings.Join(pub.result.Done, ", and "), err).Try("apnea pr")
	}
	return err
}

// findPull returns the branch's pull request, which is zero if it has none. One
// that has ended counts only if it is known, or has this very commit: the name may
// have been used before.
func findPull(ctx context.Context, l *link, known record, branch, tip string) (pull, error) {
	if known.Number != 0 {
		found, err := l.service.pull(ctx, known.Number)
		if err != nil || found.state != pullClosed {
			return found, err
		}
	}
	pulls, err := l.service.pullsFrom(ctx, l.source, branch)
	for _, wanted := range []func(pull) bool{
		func(p pull) bool { return p.state == pullOpen },
		func(p pull) bool { return p.number == known.Number || p.head == tip },
	} {
		if at := slices.IndexFunc(pulls, wanted); at >= 0 {
			// A list leaves out the conflicts and the pipeline.
			return l.service.pull(ctx, pulls[at].number)
		}
	}
	return pull{}, err
}

func (pub *publication) note(p pull) {
	pub.known.Number = p.number
	pub.known.URL = text.Line(p.url, 300)
	pub.result.URL = pub.known.URL
	pub.result.Base = p.base
	pub.result.State = string(p.state)
}

func (pub *publication) reportEnded(ctx context.Context, ended pull) error {
	pub.note(ended)
	wasPushed, err := pub.project.Repo().Descends(ctx, pub.tip, cmp.Or(pub.known.Pushing, ended.head))
	if err != nil {
		return err
	}
	if !wasPushed {
		return fault.New(PREnded, "%s is %s, so the later commits of %s were not pushed; to go on from them, use `apnea run --from %[3]s GOAL`",
			pub.result.URL, ended.state, project.Branch(pub.run))
	}
	pub.did("%s is %s", pub.result.URL, ended.state)
	return pub.known.save()
}

// chooseBase returns the branch that the run built on. If the remote has no such
// branch, the default one will do only if that takes in no other work.
func (pub *publication) chooseBase(ctx context.Context) (string, error) {
	repo, from, remote := pub.project.Repo(), pub.run.Lineage.From, pub.link.base.Name
	usual := pub.link.target.defaultBranch
	base := cmp.Or(pub.Base, pub.nameOnRemote(from.Branch), usual)
	head, err := repo.Fetch(ctx, remote, base)
	if err == nil && head == "" && pub.Base == "" {
		head, err = repo.Fetch(ctx, remote, usual)
		base = usual
	}
	if err != nil {
		return "", err
	}
	if head == "" {
		return "", fault.New(PRFailed, "%s has no branch %s to merge into; push it, or name another with --base", remote, base)
	}
	hasStart, err := repo.Descends(ctx, from.Commit, head)
	switch {
	case err != nil, hasStart:
	case pub.Base == "" && from.Branch != "" && base != pub.nameOnRemote(from.Branch):
		refusal := fault.New(PRFailed, "the run builds on %s, which %s does not have; publish that first, or let this pull request carry its commits too", from.Branch, remote)
		for _, listed := range pub.project.Runs() {
			if listed.Branch == from.Branch && listed.Status == project.Done {
				refusal.Ways = []string{text.Command("apnea", "pr", "--run", listed.Slug)}
			}
		}
		err = refusal.Try(text.Command("apnea", "pr", "--base", usual))
	default:
		pub.remark("the run began on commits that %s/%s does not have, so the pull request carries those too", remote, base)
	}
	return base, err
}

// nameOnRemote allows for an earlier run's branch that was pushed with a suffix.
func (pub *publication) nameOnRemote(branch string) string {
	for _, listed := range pub.project.Runs() {
		if listed.Run == nil || listed.Branch != branch {
			continue
		}
		other := listed.OpenStore()
		known, _ := readRecord(other, listed.Run) // Without a record, it has its own name.
		other.Close()
		return cmp.Or(known.Branch, branch)
	}
	return branch
}

func (pub *publication) description() description {
	d := description{body: pub.link.outgoing(pub.body)}
	if url := pub.run.Lineage.Closes; url != "" {
		d.footer = "Closes " + url
		if at, number, err := parseIssue(url); err == nil && at.is(place{host: pub.link.at.host, path: pub.link.target.path}) {
			d.footer = fmt.Sprintf("Closes #%d", number)
		}
	}
	return d
}

func (pub *publication) open(ctx context.Context, base string) error {
	l := pub.link
	pub.known.Description = pub.description().within(l.service.descriptionLimit())
	if err := pub.known.save(); err != nil {
		return err
	}
	opened, err := l.service.openPull(ctx, newPull{
		source: l.source, target: l.target, branch: pub.result.Branch, base: base, title: pub.result.Title, description: pub.known.Description, draft: pub.Draft,
	})
	if err != nil {
		return err
	}
	pub.note(opened)
	pub.did("opened %s", pub.result.URL)
	if l.source.parent != "" && l.target.path == l.source.path {
		pub.remark("%s is a fork of %s; pull requests go there once a remote names it", l.source.path, l.source.parent)
	}
	return pub.known.save()
}

func (pub *publication) update(ctx context.Context, existing pull) error {
	pub.note(existing)
	s, wanted := pub.link.service, pub.description()
	if wanted.within(s.descriptionLimit()) != pub.known.Description {
		// The push has taken time, in which a person may have edited it.
		current, err := s.pull(ctx, existing.number)
		if err != nil {
			return err
		}
		whole, ours := wanted.update(current.description, pub.known.Description, s.descriptionLimit())
		if whole != strings.ReplaceAll(current.description, "\r\n", "\n") {
			if err := s.setDescription(ctx, existing.number, s.inert(whole)); err != nil {
				return err
			}
			pub.did("updated the description")
		}
		pub.known.Description = ours
	}
	return pub.known.save()
}
