package queue

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"apnea/internal/disk"
	"apnea/internal/engine"
	"apnea/internal/fault"
	"apnea/internal/project"
	"apnea/internal/state"
)

// Orders say how to work through the queue.
type Orders struct {
	Jobs int
	// Options go to every run, but for the limits, which hold for all of them together.
	Options state.Options
	// WithPR has each finished run published, by Publish.
	WithPR  bool
	Publish func(context.Context, *project.Project) (url string, err error)
	// Observer returns who hears of a goal's run.
	Observer func(slug string) engine.Observer
}

// lookForGoals is how often a runner with a free place looks for goals that were
// added since it began.
const lookForGoals = time.Second

// runner is one `queue run`.
type runner struct {
	Queue
	orders Orders
	night  Night
	shared *engine.Shared
	budget *budget
	// publishing keeps pushes apart, which share git's configuration and the forge's limits.
	publishing sync.Mutex
	// tried holds the goals that this process has taken, and working those that it still has.
	tried, working map[int]bool
}

// Run works through the queue until no goal can go on, and returns how they all stand.
func (q Queue) Run(ctx context.Context, orders Orders) ([]Row, error) {
	if err := q.refuseAgents(); err != nil {
		return nil, err
	}
	unlock, err := q.lockRunner(ctx)
	if err != nil {
		return nil, err
	}
	defer unlock()
	r := &runner{Queue: q, orders: orders, tried: map[int]bool{}, working: map[int]bool{}}
	if err := q.folder.change(ctx, r.beginNight); err != nil {
		return nil, err
	}
	if err := r.work(ctx); err != nil {
		return nil, err
	}
	err = q.folder.change(ctx, func(c *contents) error {
		c.Night = Night{Number: c.Night.Number}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return q.Rows()
}

func (q Queue) lockRunner(ctx context.Context) (unlock func(), err error) {
	dir, err := disk.Create(string(q.folder))
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	// A look by another process holds the lock for an instant.
	patient, cancel := context.WithTimeout(ctx, 200*time.Millisecond)
	defer cancel()
	lock, err := dir.Lock(patient, runnerLock)
	if errors.Is(err, context.DeadlineExceeded) {
		return nil, fault.New(fault.Busy, "the queue is being run already, and that takes up goals as they are added").Try("apnea watch")
	}
	if err != nil {
		return nil, err
	}
	return lock.Release, nil
}

// beginNight goes on with a night that was cut short, with its orders and what it
// has spent. A new one clears the last one's finished goals off the table.
func (r *runner) beginNight(c *contents) error {
	rows := r.rowsOf(*c)
	if !c.Night.Open {
		c.Night = Night{Number: c.Night.Number + 1, Open: true, SpentBefore: map[string]state.Usage{}}
		for _, row := range rows {
			c.Night.SpentBefore[row.goal.RunID] = row.Usage
		}
		c.Goals = withoutSettled(rows, r.orders.WithPR)
	}
	c.Night.Options = r.orders.Options.Over(c.Night.Options)
	c.Night.WithPR = c.Night.WithPR || r.orders.WithPR
	r.night = c.Night
	r.budget = newBudget(c.Night, rows)
	r.shared = &engine.Shared{Admit: r.budget.admit}
	return nil
}

func (row Row) hasWorkLeft(withPR bool) bool {
	return row.Status != Abandoned && (row.Status != Done || withPR && !row.goal.Published)
}

// withoutSettled keeps every goal while there is nothing new to do, so that the table stays.
func withoutSettled(rows []Row, withPR bool) (goals []Goal) {
	needed := map[int]bool{}
	for _, row := range rows {
		if row.hasWorkLeft(withPR) {
			needed[row.Number] = true
			needed[row.After] = true
		}
	}
	for _, row := range rows {
		if needed[row.Number] || len(needed) == 0 {
			goals = append(goals, row.goal)
		}
	}
	return goals
}

// outcome is a goal that this process has finished with.
type outcome struct {
	number int
	// err is set only if the outcome could not be saved.
	err error
}

func (r *runner) work(ctx context.Context) (failure error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	outcomes := make(chan outcome)
	ticker := time.NewTicker(lookForGoals)
	defer ticker.Stop()
	for lastNumber := -1; ; {
		if failure == nil && ctx.Err() == nil && len(r.working) < r.orders.Jobs {
			lastNumber, failure = r.startReady(ctx, lastNumber, outcomes)
		}
		if len(r.working) == 0 {
			return cmp.Or(failure, ctx.Err())
		}
		select {
		case ended := <-outcomes:
			delete(r.working, ended.number)
			failure = cmp.Or(failure, ended.err)
			lastNumber = -1
		case <-ticker.C:
		}
		if failure != nil {
			cancel()
		}
	}
}

// startReady starts what can start, unless no goal has been added since lastNumber.
func (r *runner) startReady(ctx context.Context, lastNumber int, outcomes chan<- outcome) (int, error) {
	c, err := r.folder.read()
	if err != nil || c.LastNumber == lastNumber {
		return lastNumber, err
	}
	rows := r.rowsOf(c)
	for _, row := range rows {
		if len(r.working) == r.orders.Jobs {
			break
		}
		var earlier Row
		if at := slices.IndexFunc(rows, func(other Row) bool { return other.Number == row.After }); at >= 0 {
			earlier = rows[at]
		}
		if r.isReady(row, earlier) {
			r.tried[row.Number] = true
			r.working[row.Number] = true
			go func() { outcomes <- outcome{row.Number, r.attempt(ctx, row, earlier)} }()
		}
	}
	return c.LastNumber, nil
}

// isReady gives each goal one try in a night, unless somebody has moved its run since.
func (r *runner) isReady(row, earlier Row) bool {
	stoppedTonight := row.Stop != nil && row.Stop.Night == r.night.Number && row.Stop.Code != state.Budget
	if r.tried[row.Number] || stoppedTonight || row.Status == Running || !row.hasWorkLeft(r.night.WithPR) || r.working[row.After] {
		return false
	}
	if row.run != nil {
		return true
	}
	return (row.After == 0 || earlier.Step == state.Done && earlier.Status != Abandoned) && r.budget.refusal() == nil
}
