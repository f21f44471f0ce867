package queue

import (
	"cmp"
	"context"
	"slices"

	"apnea/internal/driver"
	"apnea/internal/engine"
	"apnea/internal/fault"
	"apnea/internal/project"
	"apnea/internal/state"
	"apnea/internal/text"
)

// attempt takes one goal as far as it goes, and saves how that ended. It returns
// only an error that should end the whole night.
func (r *runner) attempt(ctx context.Context, row, earlier Row) error {
	host := r.project.Host
	host.Run = ""
	p, err := project.Open(host)
	if err != nil {
		return err
	}
	defer p.Close()
	url, err := r.driveAndPublish(ctx, p, row, earlier)
	if err != nil && (ctx.Err() != nil || fault.From(err).Code == fault.DiskFull) {
		return err
	}
	var stop *Stop
	if err != nil {
		stop = r.stopOf(p, row, fault.From(err))
	}
	return r.folder.change(context.WithoutCancel(ctx), func(c *contents) error {
		if goal := c.numbered(row.Number); goal != nil {
			goal.Stop = stop
			goal.URL = cmp.Or(url, goal.URL)
			goal.Published = goal.Published || r.night.WithPR && stop == nil
		}
		return nil
	})
}

func (r *runner) driveAndPublish(ctx context.Context, p *project.Project, row, earlier Row) (url string, err error) {
	if row.run != nil {
		p.TurnTo(*row.run)
		p.Run = row.Slug
	}
	commits := row.Commits
	if row.Step != state.Done {
		run, err := r.drive(ctx, p, row, earlier)
		if err != nil {
			return "", err
		}
		commits = len(run.CommitsMade())
	}
	if !r.night.WithPR || commits == 0 {
		return "", nil
	}
	r.publishing.Lock()
	defer r.publishing.Unlock()
	return r.orders.Publish(ctx, p)
}

func (r *runner) drive(ctx context.Context, p *project.Project, row, earlier Row) (*state.Run, error) {
	observer := r.orders.Observer(row.Slug)
	tell := observer.OnEvent
	observer.OnEvent = func(run *state.Run, event state.Event) {
		r.budget.note(run)
		if tell != nil {
			tell(run, event)
		}
	}
	e := engine.New(p, state.Unattended(), observer)
	defer e.Close()
	e.Shared = r.shared
	request := driver.Request{Options: r.night.Options.WithoutLimits(), SharesProcess: true}
	if row.run == nil {
		goal := row.goal
		request.Start = &engine.StartRequest{
			ID: goal.RunID, Goal: goal.Text, Slug: goal.Slug, Branch: goal.Branch, FromRef: goal.From, Closes: goal.Closes, Worktree: true,
		}
		if goal.After != 0 {
			tip, err := p.Repo().Tip(ctx, earlier.Branch)
			if err != nil {
				return nil, err
			}
			request.Start.From = state.Source{Branch: earlier.Branch, Commit: cmp.Or(tip, earlier.run.Run.Phase.Base.Head), Chosen: true}
		}
	}
	return driver.Drive(ctx, e, request)
}

func (r *runner) stopOf(p *project.Project, row Row, refusal *fault.Error) *Stop {
	stop := &Stop{Code: refusal.Code, Reason: text.Join(" | ", text.Line(refusal.Message, 400), text.Line(refusal.Evidence, 200)), Night: r.night.Number}
	runs := p.Runs()
	if at := slices.IndexFunc(runs, func(l project.ListedRun) bool { return l.RunID == row.goal.RunID }); at >= 0 {
		stop.Mark = markOf(&runs[at])
	}
	return stop
}
