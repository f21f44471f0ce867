package queue

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/google/uuid"

	"apnea/internal/disk"
	"apnea/internal/fault"
	"apnea/internal/project"
	"apnea/internal/state"
	"apnea/internal/text"
	"apnea/internal/vcs"
)

// Queue is a repository's one queue.
type Queue struct {
	project *project.Project
	folder  folder
}

// Of reads nothing yet.
func Of(p *project.Project) Queue {
	return Queue{project: p, folder: folder(filepath.Join(vcs.SharedFolder(p.Root, p.Backend), "queue"))}
}

func (q Queue) refuseAgents() error {
	if env := q.project.Env; env.Get("APNEA_ROLE") != "" && env.Get("APNEA_RUN_ID") != "" {
		return fault.New(project.AgentForbidden, "an agent may not change or run the queue")
	}
	return nil
}

// Add puts a goal at the end, to build on the goal that after names, or else on
// goal.From, or else on the branch that is checked out now.
func (q Queue) Add(ctx context.Context, goal Goal, after string) (Goal, error) {
	if err := q.refuseAgents(); err != nil {
		return goal, err
	}
	if after == "" {
		point, err := q.project.Repo().Resolve(ctx, goal.From)
		if err != nil {
			return goal, err
		}
		if point.Commit == "" {
			return goal, fault.New(vcs.NoCommit, "a queued goal needs a commit to start from; make one, or name one with --from")
		}
		goal.From = cmp.Or(goal.From, point.Branch, point.Commit)
		// These mean something else in the night.
		if point.Branch == "" || goal.From == "HEAD" || goal.From[0] == '@' {
			goal.From = cmp.Or(point.Branch, point.Commit)
		}
	}
	goal.RunID = uuid.NewString()
	err := q.folder.change(ctx, func(c *contents) error {
		if after != "" {
			earlier, err := c.find(after)
			if err != nil {
				return err
			}
			goal.After = earlier.Number
		}
		if at := slices.IndexFunc(c.Goals, func(other Goal) bool { return other.Closes == goal.Closes }); at >= 0 && goal.Closes != "" {
			return fault.New(fault.Usage, "that issue is goal %d already; drop that to queue it again", c.Goals[at].Number)
		}
		wanted := vcs.Slug(cmp.Or(goal.Slug, goal.Text))
		goal.Slug = wanted
		for n := 2; slices.ContainsFunc(c.Goals, func(other Goal) bool { return other.Slug == goal.Slug }); n++ {
			goal.Slug = fmt.Sprintf("%s-%d", wanted, n)
		}
		c.LastNumber++
		goal.Number = c.LastNumber
		c.Goals = append(c.Goals, goal)
		return nil
	})
	return goal, err
}

// Drop takes goals off the queue, all of them or none. Their runs stay.
func (q Queue) Drop(ctx context.Context, names []string) (dropped []Row, err error) {
	if err := q.refuseAgents(); err != nil {
		return nil, err
	}
	err = q.folder.change(ctx, func(c *contents) error {
		rows := q.rowsOf(*c)
		going := map[int]bool{}
		for _, name := range names {
			goal, err := c.find(name)
			if err != nil {
				return err
			}
			going[goal.Number] = true
		}
		for _, row := range rows {
			switch {
			case going[row.Number] && row.Status == Running:
				return fault.New(fault.Busy, "goal %d is running; stop it first", row.Number).Try("apnea stop --now --run " + row.Slug)
			case going[row.Number]:
				dropped = append(dropped, row)
			case going[row.After] && row.run == nil:
				together := slices.Concat([]string{"apnea", "queue", "drop"}, names, []string{strconv.Itoa(row.Number)})
				return fault.New(fault.Busy, "goal %d is to build on goal %d; drop them together", row.Number, row.After).Try(text.Command(together...))
			}
		}
		c.Goals = slices.DeleteFunc(c.Goals, func(g Goal) bool { return going[g.Number] })
		return nil
	})
	return dropped, err
}

// Status is how a goal stands.
type Status string

// The statuses. A goal is Held behind one that needs a person or was abandoned.
const (
	Waiting   Status = "waiting"
	Running   Status = "running"
	Done      Status = "done"
	NeedsYou  Status = "needs_you"
	Held      Status = "held"
	Abandoned Status = "abandoned"
)

// Row is a goal, and what has become of it.
type Row struct {
	Number   int         `json:"number"`
	Slug     string      `json:"slug"`
	Goal     string      `json:"goal"`
	After    int         `json:"after,omitempty"`
	Status   Status      `json:"status"`
	Step     state.Step  `json:"step,omitempty"`
	Branch   string      `json:"branch,omitempty"`
	Worktree string      `json:"worktree,omitempty"`
	Commits  int         `json:"commits"`
	Usage    state.Usage `json:"usage,omitzero"`
	URL      string      `json:"url,omitempty"`
	Stop     *Stop       `json:"stop,omitempty"`

	goal Goal
	run  *project.ListedRun
}

// Rows lists the goals in order. It takes no lock.
func (q Queue) Rows() ([]Row, error) {
	c, err := q.folder.read()
	return q.rowsOf(c), err
}

func (q Queue) rowsOf(c contents) []Row {
	if len(c.Goals) == 0 {
		return nil
	}
	return tabulate(c.Goals, q.project.Runs())
}

// tabulate relies on a goal coming after the one that it builds on.
func tabulate(goals []Goal, runs []project.ListedRun) []Row {
	byID := map[string]*project.ListedRun{}
	for i, listed := range slices.Backward(runs) {
		byID[listed.RunID] = &runs[i]
	}
	statuses := map[int]Status{}
	rows := make([]Row, len(goals))
	for i, goal := range goals {
		rows[i] = rowOf(goal, byID[goal.RunID], statuses[goal.After])
		statuses[goal.Number] = rows[i].Status
	}
	return rows
}

func rowOf(goal Goal, listed *project.ListedRun, earlier Status) Row {
	row := Row{Number: goal.Number, Slug: goal.Slug, Goal: text.Line(state.Subject(goal.Text), 200), After: goal.After, Status: Waiting, URL: goal.URL, goal: goal, run: listed}
	standing := project.Undriven
	if listed != nil && listed.Run != nil {
		standing = listed.Status
		row.Slug = listed.Slug
		row.Step = listed.Step
		row.Branch = listed.Branch
		row.Worktree = listed.Worktree
		row.Commits = len(listed.Run.CommitsMade())
		row.Usage = listed.Run.Spent
	}
	// A stop stands until somebody moves the run.
	if goal.Stop != nil && goal.Stop.Mark == markOf(listed) {
		row.Stop = goal.Stop
	}
	switch {
	case standing == project.Running:
		row.Status = Running
	case standing == project.Abandoned:
		row.Status = Abandoned
	case row.Stop != nil:
		row.Status = NeedsYou
	case standing == project.Done:
		row.Status = Done
	case listed == nil && (earlier == NeedsYou || earlier == Held || earlier == Abandoned):
		row.Status = Held
	}
	return row
}

// markOf changes whenever a run is saved.
func markOf(listed *project.ListedRun) int64 {
	if listed == nil {
		return 0
	}
	return listed.Updated.UnixMilli()
}

// IsRunning reports whether a `queue run` is at work.
func (q Queue) IsRunning() bool {
	dir, err := disk.Open(string(q.folder))
	if err != nil {
		return false
	}
	defer dir.Close()
	held, _ := dir.Held(runnerLock) // What cannot be opened is nobody's lock.
	return held
}
