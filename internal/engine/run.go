package engine

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"apnea/internal/fault"
	"apnea/internal/narrate"
	"apnea/internal/reply"
	"apnea/internal/state"
	"apnea/internal/store"
	"apnea/internal/text"
)

// RunRequest starts a run if it has a goal, and resumes one otherwise.
type RunRequest struct {
	StartRequest
	PauseAt []string `json:"-" flag:"pause-at" help:"stop once the plan is approved, or before each commit: plan, commit or plan,commit"`
}

// RunResult is a run that reached done.
type RunResult struct {
	reply.Summary `json:"-"`
	Slug          string         `json:"slug"`
	Step          state.Step     `json:"step"`
	Branch        string         `json:"branch"`
	Commits       []state.Commit `json:"commits"`
	Rounds        map[string]int `json:"rounds"`
	Usage         state.Usage    `json:"usage"`
	PR            string         `json:"pr_description"`
	LeftOut       []string       `json:"left_out,omitempty"`
	Worktree      string         `json:"worktree,omitempty"`
}

// Run drives a run to done. When it needs a person, its error says so.
func (e *Engine) Run(ctx context.Context, req RunRequest) (RunResult, error) {
	d := &driver{Engine: e, limited: map[string]time.Time{}}
	for pause := range strings.FieldsFuncSeq(strings.Join(req.PauseAt, ","), func(r rune) bool { return r == ',' || r == ' ' }) {
		if p := state.Pause(pause); p != state.PausePlan && p != state.PauseCommit {
			return RunResult{}, fault.New(fault.Usage, "--pause-at takes plan and commit, not %q", pause)
		}
		d.pauses = append(d.pauses, state.Pause(pause))
	}
	release, err := d.board(ctx, req.StartRequest)
	defer release()
	if err != nil {
		return RunResult{}, err
	}
	if err := d.drive(ctx); err != nil {
		return RunResult{}, err
	}
	saved, err := e.existing()
	if err != nil {
		return RunResult{}, err
	}
	return e.finished(saved.Run), nil
}

// board starts or resumes the run, and makes this its one driver.
func (d *driver) board(ctx context.Context, req StartRequest) (release func(), err error) {
	d.driving = d
	release = func() { d.driving = nil }
	options, err := req.options()
	if err != nil {
		return release, err
	}
	starting, err := d.startIfNew(ctx, req)
	if err != nil {
		return release, err
	}
	if err := d.store.Init(); err != nil {
		return release, err
	}
	lock, err := d.store.Lock(ctx, store.DriverLock, "run", 100*time.Millisecond)
	if fault.Is(err, fault.Busy) {
		return release, fault.From(err).Try("apnea watch", "apnea stop")
	}
	if err != nil {
		return release, err
	}
	release = func() { d.driving = nil; lock.Release() }
	if err := d.store.Remove(stopFile); err != nil || starting {
		return release, err
	}
	return release, d.resume(ctx, options)
}

// startIfNew starts a run, unless the request has no goal or that of the run
// which is under way: after a crash, the same command line goes on.
func (d *driver) startIfNew(ctx context.Context, req StartRequest) (started bool, err error) {
	if req == (StartRequest{Choices: req.Choices}) {
		_, err := d.existing()
		return false, err
	}
	if req.Goal, err = d.readGoal(req); err != nil {
		return false, err
	}
	req.GoalFile = ""
	if saved, _ := d.load(); saved != nil && !req.Worktree && saved.Run.Step != state.Done && saved.Run.Goal == req.Goal {
		return false, nil
	}
	return true, d.start(ctx, req)
}

func (d *driver) start(ctx context.Context, req StartRequest) error {
	if err := d.locate(); err != nil {
		return err
	}
	// The driver waits for the lock without end, which a start must not.
	if pid, _ := d.store.Driver(); pid != 0 && !req.Worktree {
		return fault.Gate(state.GateStart, "`apnea run` (process %d) is driving a run here; start the new one with --worktree", pid).Try("apnea watch")
	}
	started, err := d.Start(ctx, req)
	for _, line := range started.Lines {
		d.notice("%s", line)
	}
	return err
}

func (d *driver) resume(ctx context.Context, given state.Options) error {
	_, err := operate(ctx, d.Engine, entry{name: "run"}, func(tx *txn) (struct{}, error) {
		options := given.Over(tx.run.Facts.Options)
		if tx.run.Step != state.Done {
			cast, err := tx.checkCast(options)
			if err != nil {
				return struct{}{}, err
			}
			for _, line := range cast {
				tx.notice("%s", line)
			}
		}
		if !reflect.DeepEqual(options, tx.run.Facts.Options) {
			if err := tx.save(tx.run.Choose(given)); err != nil {
				return struct{}{}, err
			}
		}
		return struct{}{}, tx.recover()
	})
	return d.halt(ctx, err)
}

func (e *Engine) finished(r *state.Run) RunResult {
	result := RunResult{
		Slug: r.Slug, Step: r.Step, Branch: Branch(r), Rounds: r.Rounds, Usage: r.Facts.Spent, PR: r.Slot(state.KindPR),
		Commits: r.Made(),
	}
	result.Guide = e.guide(r)
	result.Message = fmt.Sprintf("done: %s on %s", text.Count(len(result.Commits), "commit"), result.Branch)
	if slices.ContainsFunc(r.Facts.Commits, func(c state.Commit) bool { return c.Kept }) {
		result.Message += ", beside those that the coder made itself"
	}
	for _, c := range result.Commits {
		result.Lines = append(result.Lines, fmt.Sprintf("  %.12s %s", c.ID, c.Subject))
	}
	rounds := 0
	for _, n := range r.Rounds {
		rounds += n
	}
	took := "took: " + text.Join(", ", text.Count(rounds, "round"), narrate.Spent(result.Usage))
	if result.Usage.Cost > 0 {
		took += " (an estimate)"
	}
	result.Lines = append(result.Lines, took)
	if result.LeftOut = r.HeldAs(state.Byproduct); len(result.LeftOut) > 0 {
		result.Lines = append(result.Lines, "made by the checks, and left out: "+text.List(result.LeftOut))
	}
	if e.elsewhere() {
		result.Worktree = e.root
		result.Lines = append(result.Lines, "worktree: "+e.root)
	}
	result.Lines = append(result.Lines, "see the work: "+e.aim("apnea diff"), "read the PR description: "+e.aim("apnea show pr"))
	return result
}
