package forge

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"apnea/internal/driver"
	"apnea/internal/engine"
	"apnea/internal/fault"
	"apnea/internal/project"
	"apnea/internal/secret"
	"apnea/internal/state"
	"apnea/internal/text"
)

// NoPullRequest is the refusal to take feedback for a run that has none.
const NoPullRequest fault.Code = "no_pull_request"

// Reviser reopens a finished run, and drives it to done again.
type Reviser struct {
	Engine *engine.Engine
	// Drive has the options and the pauses.
	Drive      driver.Request
	AllowDirty bool

	// leaveCheckout is as in Engine.Revive.
	leaveCheckout bool
}

// WithText has the run take up a request of the user's. After a crash, the same
// request goes on.
func (v *Reviser) WithText(ctx context.Context, wanted string) (*state.Run, error) {
	request := engine.Request{Title: state.Subject(wanted), Text: wanted}
	r, err := v.Engine.Project.LoadRun()
	if err != nil {
		return nil, err
	}
	if request.IsUnderWay(r) {
		return driver.Drive(ctx, v.Engine, v.Drive)
	}
	if err := refuseIfMerged(ctx, v.Engine.Project, r); err != nil {
		return nil, err
	}
	return v.reopen(ctx, func(tx *engine.Tx) error { return tx.Revise(request) })
}

// refuseIfMerged spares work that could not be published. A forge that cannot be
// asked holds nothing up.
func refuseIfMerged(ctx context.Context, p *project.Project, r *state.Run) error {
	known, err := readRecord(p.Store, r)
	if err != nil || known.Number == 0 {
		return err
	}
	l, err := findLink(ctx, p)
	if err != nil || l.connect(ctx) != nil {
		return ctx.Err()
	}
	if found, _ := l.service.pull(ctx, known.Number); found.state == pullMerged {
		return fault.New(PREnded, "%s is merged, so a further change needs a new run; fetch, then start one with `apnea run --from %s/%s GOAL`", known.URL, l.base.Name, found.base)
	}
	return nil
}

// reopen makes a change to the finished run, and drives what comes of it.
func (v *Reviser) reopen(ctx context.Context, change func(*engine.Tx) error) (*state.Run, error) {
	if err := v.Engine.Revive(ctx, "revise", v.leaveCheckout); err != nil {
		return nil, err
	}
	err := v.Engine.With(ctx, engine.Terms{Command: "revise"}, func(tx *engine.Tx) error {
		if err := tx.Run.RequireDone("a revision"); err != nil {
			refusal := fault.From(err).Try("apnea run", "apnea amend plan --note 'What else is wanted.'")
			if isReopened(tx.Run) {
				refusal.Message += ". To withdraw the last revision, use `apnea finish` and then `apnea run`; `apnea abandon` would end the whole run"
			}
			return refusal
		}
		if _, err := tx.CheckRoster(v.Drive.Options); err != nil {
			return err
		}
		if err := tx.CatchUp(v.AllowDirty); err != nil {
			return err
		}
		return change(tx)
	})
	if err != nil {
		return nil, err
	}
	return driver.Drive(ctx, v.Engine, v.Drive)
}

// Revised is a run after it has looked at its pull request.
type Revised struct {
	Run *state.Run
	URL string
	// Changed says that there was something to take up, and Checks how CI stands.
	Changed bool
	Checks  string
}

// FromPullRequest has the run take up what has come of its pull request. After a
// crash, it goes on with what it had taken.
func (v *Reviser) FromPullRequest(ctx context.Context) (Revised, error) {
	r, err := v.Engine.Project.LoadRun()
	if err != nil {
		return Revised{}, err
	}
	if isReopened(r) {
		r, err = driver.Drive(ctx, v.Engine, v.Drive)
		return Revised{Run: r, Changed: true}, err
	}
	if err := cmp.Or(v.Engine.Project.RefuseAgent(r, "revise"), r.RequireDone("a revision")); err != nil {
		return Revised{}, err
	}
	found, err := look(ctx, v.Engine.Project, r, true)
	if err != nil {
		return Revised{}, err
	}
	if found.pull.number != 0 && found.pull.state != pullOpen {
		return Revised{}, fault.New(PREnded, "%s is %s, so it has nothing more to answer", found.pull.url, found.pull.state)
	}
	for _, remark := range found.remarks {
		v.Engine.Notice("%s", remark)
	}
	result := Revised{Run: r, URL: found.pull.url, Changed: found.needsWork(), Checks: describeChecks(found.checks)}
	if result.Changed {
		result.Run, err = v.takeUp(ctx, found)
	}
	return result, err
}

// isReopened reports whether a run is at work on what came after it was done.
func isReopened(r *state.Run) bool {
	l := r.Lineage
	return l.Move != nil || r.Step != state.Done && (len(l.Revisions) > 0 || l.Merge != nil || l.Undone != nil)
}

// takeUp goes through the news in the order in which each builds on the last.
func (v *Reviser) takeUp(ctx context.Context, found news) (r *state.Run, err error) {
	for _, in := range found.incoming {
		r, err = v.reopen(ctx, func(tx *engine.Tx) error { return tx.TakeIn(in) })
		if err != nil {
			return nil, err
		}
	}
	if len(found.failed)+len(found.threads) == 0 {
		return r, nil
	}
	request, err := found.request(ctx)
	if err != nil {
		return nil, err
	}
	return v.reopen(ctx, func(tx *engine.Tx) error { return tx.Revise(request) })
}

// news is what has come of a pull request, and that no revision has taken.
type news struct {
	link *link
	run  *state.Run
	pull pull
	// incoming holds others' commits on the branch, and then a base that conflicts.
	incoming []engine.Incoming
	// checks is empty unless the pull request has all of the run's commits.
	checks, failed []check
	threads        []openThread
	remarks        []string
}

func (n *news) needsWork() bool { return len(n.incoming)+len(n.failed)+len(n.threads) > 0 }

func checkKey(p pull, c check) string { return fmt.Sprintf("%.12s/%s", p.head, text.Line(c.name, 100)) }

// look changes neither the run nor its branch. With again, it takes failed checks that a revision has had.
func look(ctx context.Context, p *project.Project, r *state.Run, again bool) (news, error) {
	n := news{run: r}
	known, err := readRecord(p.Store, r)
	if err != nil {
		return n, err
	}
	if n.link, err = findLink(ctx, p); err != nil {
		return n, err
	}
	tip, err := p.Repo().Tip(ctx, project.Branch(r))
	if err != nil {
		return n, err
	}
	branch := cmp.Or(known.Branch, project.Branch(r))
	if n.link.canConnect() || known.Branch == "" {
		if err := n.link.connect(ctx); err != nil {
			return n, err
		}
		if n.pull, err = findPull(ctx, n.link, known, branch, tip); err != nil {
			return n, err
		}
	}
	if n.pull.number != 0 && n.pull.state != pullOpen {
		return n, nil
	}
	if n.pull.head != tip && (n.pull.number != 0 || known.Branch != "") {
		if err := n.lookAtBranch(ctx, p, known, branch, tip); err != nil {
			return n, err
		}
	}
	if n.pull.number == 0 && len(n.incoming) == 0 {
		return n, fault.New(NoPullRequest, "%s finds no pull request for %s; open one, or say what is to change with `apnea revise TEXT`", n.link.client, branch).Try("apnea pr")
	}
	if n.pull.number == 0 {
		return n, nil
	}
	if err := n.lookAtBase(ctx, p, tip); err != nil {
		return n, err
	}
	if err := n.lookAtChecks(ctx, p, tip, again); err != nil {
		return n, err
	}
	err = n.lookAtThreads(ctx, p)
	return n, err
}

func (n *news) lookAtBranch(ctx context.Context, p *project.Project, known record, branch, tip string) error {
	name := n.link.push.Name + "/" + branch
	head, err := p.Repo().Fetch(ctx, n.link.push.Name, branch)
	if err != nil {
		return err
	}
	stands, err := relate(ctx, p, tip, head, known.Pushed)
	if err != nil || stands == inStep {
		return err
	}
	if stands == rewritten && tip != known.Pushed {
		// jj sees a fetched commit only once it has a name.
		if _, err := p.Repo().Keep(ctx, fmt.Sprintf("fetched/%.12s", head), head); err != nil {
			return err
		}
		return fault.New(Diverged, "someone rewrote %s, and the run has commits after %.12s that were not pushed; put those on top of %.12s yourself", name, known.Pushed, head).
			Try(rebaseLine(p, known.Pushed, head, project.Branch(n.run)), "apnea pr")
	}
	n.incoming = append(n.incoming, engine.Incoming{Commit: head, Name: name, Replaces: stands == rewritten})
	return nil
}

func rebaseLine(p *project.Project, from, onto, branch string) string {
	if p.Backend == state.JJ {
		return strings.Join([]string{
			text.Command("jj", "rebase", "-s", "roots("+from+"..@)", "--onto", onto),
			text.Command("jj", "bookmark", "set", "--allow-backwards", "-r", "@-", branch),
		}, " && ")
	}
	return text.Command("git", "rebase", "--onto", onto, from, branch)
}

func (n *news) lookAtBase(ctx context.Context, p *project.Project, tip string) error {
	if !n.pull.conflicts {
		return nil
	}
	head, err := p.Repo().Fetch(ctx, n.link.base.Name, n.pull.base)
	if err != nil {
		return err
	}
	// The forge may not have seen the last merge yet.
	merged, err := p.Repo().Descends(ctx, head, tip)
	if err == nil && !merged {
		n.incoming = append(n.incoming, engine.Incoming{Commit: head, Name: n.link.base.Name + "/" + n.pull.base, IsBase: true})
	}
	return err
}

func (n *news) lookAtChecks(ctx context.Context, p *project.Project, tip string, again bool) error {
	if len(n.incoming) > 0 && n.incoming[0].Replaces {
		tip = n.incoming[0].Commit
	}
	isCurrent, err := p.Repo().Descends(ctx, tip, n.pull.head)
	if err != nil {
		return err
	}
	if !isCurrent {
		n.remarks = append(n.remarks, "the pull request does not have the run's last commit yet, so its checks are out of date")
		return nil
	}
	if n.checks, err = n.link.service.checks(ctx, n.pull); err != nil {
		return err
	}
	n.failed = slices.DeleteFunc(withState(n.checks, checkFailed), func(c check) bool {
		return !again && slices.ContainsFunc(n.run.Lineage.Revisions, func(r state.Revision) bool { return slices.Contains(r.Checks, checkKey(n.pull, c)) })
	})
	return nil
}

func (n *news) lookAtThreads(ctx context.Context, p *project.Project) error {
	trust, err := n.link.trust(p)
	if err != nil {
		return err
	}
	talk, err := readConversation(ctx, trust, n.pull.number)
	if err != nil {
		return err
	}
	for _, revision := range n.run.Lineage.Revisions {
		for _, key := range revision.Threads {
			talk.answered[key] = true
		}
	}
	if n.threads, err = talk.unanswered(ctx, trust); err != nil {
		return err
	}
	if len(n.threads) > maxThreads {
		n.remarks = append(n.remarks, fmt.Sprintf("%d more threads wait for the next revision", len(n.threads)-maxThreads))
		n.threads = n.threads[:maxThreads]
	}
	if report := trust.report(); report != "" {
		n.remarks = append(n.remarks, report)
	}
	return nil
}

// request fetches the logs, and writes what the planner is told.
func (n *news) request(ctx context.Context) (engine.Request, error) {
	checks, err := quoteChecks(ctx, n.link.api, n.failed)
	if err != nil {
		return engine.Request{}, err
	}
	var request engine.Request
	var checkCount, threadCount, rule string
	for _, c := range n.failed {
		request.Checks = append(request.Checks, checkKey(n.pull, c))
		checkCount = text.Count(len(n.failed), "failed check")
	}
	first := n.run.ThreadsBefore(len(n.run.Lineage.Revisions))
	for _, t := range n.threads {
		request.Threads = append(request.Threads, t.key)
		threadCount = text.Count(len(n.threads), "comment")
		rule = fmt.Sprintf(answerRule, state.ThreadLabel(first))
	}
	request.Title = text.Join(" and ", checkCount, threadCount)
	lead := fmt.Sprintf("Answer the pull request's %s. Mend the cause of a failure, and never weaken or skip the check.", request.Title)
	request.Text = text.Join("\n\n", lead, rule, quotationRule) + "\n" + secret.Mask(checks+quoteThreads(n.threads, first), n.link.machine.env)
	return request, nil
}
