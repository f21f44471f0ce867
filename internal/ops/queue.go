package ops

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"apnea/internal/engine"
	"apnea/internal/fault"
	"apnea/internal/forge"
	"apnea/internal/narrate"
	"apnea/internal/project"
	"apnea/internal/queue"
	"apnea/internal/reply"
	"apnea/internal/state"
	"apnea/internal/text"
)

// QueueStopped is a queue that ended with goals which are not done.
const QueueStopped fault.Code = "queue_stopped"

// Queue describes `apnea queue`.
func Queue() Doc {
	return Doc{
		Use: "queue", Short: "Line up goals, and have them worked through overnight",
		Example: "apnea queue add \"split the parser\"\napnea queue add --after 1 \"cache parsed files\"\napnea queue run --jobs 2 --pr",
	}
}

// QueueAdd is `apnea queue add`.
func QueueAdd() Op[QueueAddRequest, QueueAddResult] {
	return define((*Session).queueAdd, Doc{
		Use: "add GOAL...", Short: "Put a goal at the end of the queue",
		Example: "apnea queue add \"split the parser\"\napnea queue add --after split-the-parser \"cache parsed files\"\napnea queue add --issue 12",
	})
}

// QueueAddRequest describes a goal.
type QueueAddRequest struct {
	Goal     string `json:"-" arg:"GOAL..."`
	GoalFile string `json:"-" flag:"goal-file" help:"read the goal from this file"`
	Slug     string `json:"-" flag:"slug" help:"the run's name"`
	After    string `json:"-" flag:"after" help:"build on the result of this goal, given by its number or name"`
	Lineage
}

// QueueAddResult is a goal that waits.
type QueueAddResult struct {
	reply.Summary `json:"-"`
	Number        int    `json:"number"`
	Slug          string `json:"slug"`
}

func (s *Session) queueAdd(ctx context.Context, req QueueAddRequest) (QueueAddResult, error) {
	if req.After != "" && req.From != "" {
		return QueueAddResult{}, fault.New(fault.Usage, "give --after or --from, not both")
	}
	start, err := s.readStart(ctx, StartRequest{Goal: req.Goal, GoalFile: req.GoalFile, Slug: req.Slug, Lineage: req.Lineage})
	if err != nil {
		return QueueAddResult{}, err
	}
	p, err := s.Project()
	if err != nil {
		return QueueAddResult{}, err
	}
	goal, err := queue.Of(p).Add(ctx, queue.Goal{Text: start.Goal, Slug: start.Slug, Branch: start.Branch, From: start.FromRef, Closes: start.Closes}, req.After)
	base := goal.From
	if goal.After != 0 {
		base = fmt.Sprintf("goal %d", goal.After)
	}
	summary := reply.Summary{Message: fmt.Sprintf("queued %d, %s, to build on %s", goal.Number, goal.Slug, base), Lines: s.remarks, Guide: reply.Guide{Command: "apnea queue run"}}
	return QueueAddResult{Summary: summary, Number: goal.Number, Slug: goal.Slug}, err
}

// QueueResult is the queue's table.
type QueueResult struct {
	reply.Summary `json:"-"`
	Goals         []queue.Row `json:"goals"`
}

// QueueList is `apnea queue list`.
func QueueList() Op[NoArguments, QueueResult] {
	return define((*Session).queueList, Doc{Use: "list", Short: "Show how each goal stands", Example: "apnea queue list\napnea queue list --json"})
}

func (s *Session) queueList(context.Context, NoArguments) (QueueResult, error) {
	p, err := s.Project()
	if err != nil {
		return QueueResult{}, err
	}
	rows, err := queue.Of(p).Rows()
	return describeQueue(rows), err
}

// QueueDrop is `apnea queue drop`.
func QueueDrop() Op[QueueDropRequest, QueueResult] {
	return define((*Session).queueDrop, Doc{
		Use: "drop GOAL...", Short: "Take goals off the queue, by number or name",
		Long: "A run that has begun stays, with its branch and its worktree.", Example: "apnea queue drop 3\napnea queue drop split-the-parser 4",
	})
}

// QueueDropRequest names goals.
type QueueDropRequest struct {
	Names []string `json:"-" arg:"GOAL"`
}

func (s *Session) queueDrop(ctx context.Context, req QueueDropRequest) (QueueResult, error) {
	if len(req.Names) == 0 {
		return QueueResult{}, fault.New(fault.Usage, "name the goal to drop, by its number or name")
	}
	p, err := s.Project()
	if err != nil {
		return QueueResult{}, err
	}
	dropped, err := queue.Of(p).Drop(ctx, req.Names)
	result := QueueResult{Summary: reply.Summary{Message: "dropped " + text.Count(len(dropped), "goal")}, Goals: dropped}
	for _, row := range dropped {
		if row.Branch != "" {
			result.Lines = append(result.Lines, fmt.Sprintf("the run %s stays, on %s", row.Slug, row.Branch))
		}
	}
	return result, err
}

// QueueRun is `apnea queue run`.
func QueueRun() Op[QueueRunRequest, QueueResult] {
	return define((*Session).queueRun, Doc{
		Use: "run", Short: "Work through the queue, each goal in a worktree of its own",
		Long: "A goal that needs you holds up only those after it. The limits hold for all goals together.\n" +
			"After a crash, the same command goes on. It exits with status 4 unless every goal is done.",
		Example: "apnea queue run\napnea queue run --jobs 4 --pr --max-cost 50",
	})
}

// QueueRunRequest says how to work through the queue.
type QueueRunRequest struct {
	Jobs *int64 `json:"-" flag:"jobs,j" help:"how many goals to work on at once; default: 1"`
	PR   bool   `json:"-" flag:"pr" help:"push each finished goal, and open its pull request"`
	Choices
}

func (s *Session) queueRun(ctx context.Context, req QueueRunRequest) (QueueResult, error) {
	const mostJobs = 64
	jobs := int64(1)
	options, err := req.options()
	if err := cmp.Or(err, copyPositive("--jobs", req.Jobs, &jobs)); err != nil {
		return QueueResult{}, err
	}
	if jobs > mostJobs {
		return QueueResult{}, fault.New(fault.Usage, "--jobs is at most %d", mostJobs)
	}
	e, err := s.newEngine(state.Unattended())
	if err != nil {
		return QueueResult{}, err
	}
	// What would stop every goal is said once.
	roster, err := e.CheckReady(ctx, options)
	if err != nil {
		return QueueResult{}, err
	}
	for _, line := range roster {
		e.Notice("%s", line)
	}
	rows, err := queue.Of(e.Project).Run(ctx, queue.Orders{Jobs: int(jobs), Options: options, WithPR: req.PR, Publish: publishUnattended, Observer: s.observerOf})
	if err != nil {
		refusal := fault.From(err)
		if refusal.Code == fault.Interrupted || refusal.Code == fault.DiskFull {
			refusal.Ways = []string{"apnea queue run"}
		}
		return QueueResult{}, refusal
	}
	result := describeQueue(rows)
	if !slices.ContainsFunc(rows, func(row queue.Row) bool { return row.Status != queue.Done && row.Status != queue.Abandoned }) {
		return result, nil
	}
	refusal := fault.New(QueueStopped, "%s", result.Message).With(fault.Details{Evidence: strings.Join(result.Lines, "\n")}).Try("apnea queue run")
	refusal.NeedsPerson = true
	return QueueResult{}, refusal
}

func publishUnattended(ctx context.Context, p *project.Project) (string, error) {
	published, err := forge.Publish(ctx, p, forge.PublishRequest{Unattended: true})
	if err == nil && len(published.Commands) > 0 {
		err = fault.New(forge.PRFailed, "%s", strings.Join(published.Done, ", and "))
	}
	return published.URL, err
}

// observerOf puts a goal's name before its lines, since several goals speak at once.
func (s *Session) observerOf(slug string) engine.Observer {
	say := s.host.OnNotice
	if say == nil {
		return engine.Observer{}
	}
	return engine.Observer{
		OnNotice: func(line string) { say(slug + ": " + line) },
		OnEvent: func(_ *state.Run, event state.Event) {
			if !narrate.Routine(event) {
				say(slug + ": " + narrate.Event(event))
			}
		},
	}
}
