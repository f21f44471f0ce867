package driver

import (
	"context"

	"apnea/internal/engine"
	"apnea/internal/fault"
	"apnea/internal/narrate"
	"apnea/internal/project"
	"apnea/internal/state"
)

// startIfNew starts the request's run, unless it is the one that is under way.
func (d *driver) startIfNew(ctx context.Context, req Request) (started bool, err error) {
	p := d.engine.Project
	present, err := p.LoadRun()
	if req.Start == nil {
		return false, err
	}
	start := *req.Start
	if present != nil && !start.Worktree && start.IsUnderWay(present) {
		return false, nil
	}
	if start.Worktree && start.ID == "" && d.turnToStoppedRun(start) {
		return false, nil
	}
	if pid := p.Store.Driver(); pid != 0 && !start.Worktree {
		return false, fault.Gate(state.GateStart, "`apnea run` (process %d) is driving a run here; start the new one with --worktree", pid).Try("apnea watch")
	}
	start.Options = req.Options
	start.Driving = state.Driving{Unattended: true, Pauses: req.Pauses}
	begun, err := d.engine.Start(ctx, start)
	if err != nil {
		return false, err
	}
	if start.Worktree {
		d.engine.Notice("worktree: %s", p.Root)
	}
	d.engine.Notice("%s", narrate.Source(begun.Run.Lineage.From))
	if !req.SharesProcess {
		d.announce(begun.Roster)
	}
	d.announce(narrate.PhaseList(begun.Run))
	return true, nil
}

// turnToStoppedRun finds the worktree in which the same request was at work.
func (d *driver) turnToStoppedRun(start engine.StartRequest) bool {
	p := d.engine.Project
	for _, listed := range p.Unfinished() {
		if listed.Status == project.Undriven && listed.Worktree != "" && start.IsUnderWay(listed.Run) && start.MayBeCalled(listed.Slug) {
			p.TurnTo(listed)
			p.Run = listed.Slug
			d.engine.Notice("going on with %s, in %s", listed.Slug, p.Root)
			return true
		}
	}
	return false
}

// resume takes on a run that is under way.
func (d *driver) resume(tx *engine.Tx, req Request) error {
	if tx.Run.Step != state.Done {
		roster, err := tx.CheckRoster(req.Options)
		if err != nil {
			return err
		}
		d.announce(roster)
	}
	tx.Choose(req.Options)
	if err := tx.AddChecks(req.Checks); err != nil {
		return err
	}
	knownEnding := tx.Run.Attempt().Ended
	if _, err := tx.Recover(); err != nil {
		return err
	}
	// A question that was asked while no driver ran has not been seen by anyone.
	ending := tx.Run.Attempt().Ended
	tx.Drive(req.Pauses)
	if ending != nil && ending != knownEnding && ending.Why == state.Blocked {
		return ending.Refusal()
	}
	return nil
}

func (d *driver) announce(lines []string) {
	for _, line := range lines {
		d.engine.Notice("%s", line)
	}
}
