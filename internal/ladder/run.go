package ladder

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strings"

	"apnea/internal/config"
	"apnea/internal/fault"
	"apnea/internal/ladder/cases"
	"apnea/internal/ladder/job"
	"apnea/internal/ladder/ledger"
	"apnea/internal/ladder/rules"
	"apnea/internal/sandbox"
	"apnea/internal/text"
	"apnea/internal/vcs"
)

// These are the reasons for which a runner stops and waits for a person.
const (
	Blocked     fault.Code = "blocked"
	NeedsRating fault.Code = "needs_rating"
	Budget      fault.Code = "budget"
)

// RunRequest asks for a ladder to be climbed.
type RunRequest struct {
	Ref
	Jobs     int     `json:"jobs,omitempty" flag:"jobs" help:"how many jobs to run at a time (default 1)"`
	Enable   bool    `json:"enable,omitempty" flag:"enable" help:"enable the ladder first, if it is paused"`
	DryRun   bool    `json:"dry_run,omitempty" flag:"dry-run" help:"check the cases and harnesses, and say what would be launched"`
	MaxCost  float64 `json:"max_cost,omitempty" flag:"max-cost" help:"start no job once the ladder's runs have cost this many US dollars in all"`
	Unproven bool    `json:"unproven,omitempty" flag:"unproven" help:"also run cases that are not sound"`
	Reach
}

// Ran is the board after a runner's work, or what a dry run would launch.
type Ran struct {
	Shown
	Launches []rules.Launch `json:"launches,omitzero"`
}

// Run tops up and works the queue until nothing more can be launched.
func (h Host) Run(ctx context.Context, req RunRequest) (Ran, error) {
	if req.Jobs < 0 || req.MaxCost < 0 || math.IsNaN(req.MaxCost) {
		return Ran{}, fault.New(fault.Usage, "--jobs and --max-cost cannot be negative")
	}
	s, err := h.findStore(ctx, req.Where)
	if err != nil {
		return Ran{}, err
	}
	var ran Ran
	var pins []rules.Pin
	var unknown []rules.Climber
	err = s.withLadder(ctx, req.ID, func(c *ladderState) (err error) {
		if c.doc.Paused && !req.Enable && !req.DryRun && len(c.relevantJobs()) == 0 {
			return fault.New(Paused, "ladder %q is paused and has nothing queued; enable it to start spending", c.doc.Name).
				Try(s.commandLine("enable", c.doc.ID), s.commandLine("run", c.doc.ID, "--enable"))
		}
		if err := c.setReach(req.Reach, !req.DryRun); err != nil {
			return err
		}
		if _, err := c.checkReady(ctx); err != nil && !c.hasStartedJob() {
			return err
		}
		for _, rung := range c.doc.Rungs {
			pins = append(pins, rung.Pin)
		}
		req.ID = c.doc.ID
		unknown, _ = c.unknownClimbers()
		c.warnAboutSpending(req)
		if req.DryRun {
			ran, err = c.dryRun(ctx)
		}
		return err
	})
	if err == nil {
		err = s.checkOutsidePrograms(ctx, pins, unknown)
	}
	if err != nil || req.DryRun {
		return ran, err
	}
	if err := cmp.Or(s.checkSandbox(), s.requireProofs(ctx, pins, req)); err != nil {
		return ran, err
	}
	if err := s.withLadder(ctx, req.ID, func(c *ladderState) error { return c.prepareToRun(req.Enable) }); err != nil {
		return ran, err
	}
	if err := workQueue(ctx, s, req); err != nil {
		return ran, err
	}
	return withLadderResult(ctx, h, req.Ref, func(c *ladderState) (Ran, error) { return c.finalResult(ctx) })
}

// checkSandbox warns where climbers can reach the answers.
func (s *store) checkSandbox() error {
	cfg, err := s.config()
	if err != nil || len(cfg.Ladder.Executor) > 0 {
		return err
	}
	box := job.Worker{Env: s.Env, Self: s.Self}.Sandbox(cfg.Sandbox)
	if box.Backend() == sandbox.None {
		s.reportProgress("warning: a climber can read the hidden tests and the solutions, since the sandbox is " + box.Describe())
	}
	return box.Refusal()
}

// requireProofs proves the cases before anything is spent on them. One that cannot
// be loaded is left for the runner to refuse.
func (s *store) requireProofs(ctx context.Context, pins []rules.Pin, req RunRequest) error {
	for _, pin := range appendMissing(nil, pins) {
		c, err := s.catalog.Load(ctx, pin)
		if err != nil {
			continue
		}
		err = s.requireProof(ctx, c, req.Unproven)
		if fault.Is(err, Unproven) {
			return fault.From(err).Try(s.commandLine("rung", "remove", req.ID, pin.String()), s.commandLine("run", req.ID, "--enable", "--unproven"))
		} else if err != nil {
			return err
		}
	}
	return nil
}

// hasStartedJob reports whether an earlier runner left a worker, whose result must
// be collected even if nothing new can start.
func (c *ladderState) hasStartedJob() bool {
	return slices.ContainsFunc(c.relevantJobs(), func(j *ledger.Job) bool { return j.Worker != nil })
}

// warnAboutSpending says what could surprise the person who pays.
func (c *ladderState) warnAboutSpending(req RunRequest) {
	for _, warning := range c.warnings {
		c.reportProgress("warning: " + warning)
	}
	cfg, err := c.config()
	if err != nil || len(cfg.Ladder.Executor) > 0 {
		return
	}
	for _, s := range c.standingsWith(rules.Climbing) {
		profile, err := job.Profile(cfg, s.Climber)
		if err != nil {
			continue
		}
		if keys := profile.Keys(c.Env); len(keys) > 0 {
			c.reportProgress(fmt.Sprintf("%s will see %s, which can change who pays", s.Climber, text.List(keys)))
		}
		if _, cost := profile.Reports(); !cost && req.MaxCost > 0 {
			c.reportProgress(fmt.Sprintf("warning: %s reports no cost, so --max-cost does not limit it", s.Climber))
		}
	}
}

func (c *ladderState) dryRun(ctx context.Context) (Ran, error) {
	shown, err := c.showBoard(ctx)
	if err != nil {
		return Ran{}, err
	}
	launches, err := c.plannedLaunches()
	now := len(c.relevantJobs())
	most := 0
	for _, launch := range launches {
		now += launch.Runs
	}
	for _, s := range c.standingsWith(rules.Climbing) {
		for _, step := range s.Steps[s.At:] {
			most += step.Tally.Pending
		}
	}
	message := fmt.Sprintf("Would start with %s, and make at most %s if every climber topped out; nothing was launched", text.Count(now, "job"), text.Count(most, "run"))
	shown.Summary = plainSummary(message, shown.Guide.Command, shown.Warnings, describeLaunches(launches)...)
	return Ran{Shown: shown, Launches: launches}, err
}

// checkOutsidePrograms makes the checks that start other programs, which are too
// slow to make under the store's lock.
func (s *store) checkOutsidePrograms(ctx context.Context, pins []rules.Pin, unknown []rules.Climber) error {
	argv, err := s.workerCommand()
	if err != nil {
		return err
	}
	checkout, _, _ := vcs.Locate(s.Dir)
	for _, dir := range []string{s.place.Dir, checkout} {
		if temp := s.Env.Get("TMPDIR"); dir != "" && argv[0] == s.Self && strings.HasPrefix(filepath.Clean(temp)+"/", dir+"/") {
			return fault.New(fault.Failed, "TMPDIR is inside %s, where a climber would find the answers; set it to a folder elsewhere", dir)
		}
	}
	for _, pin := range pins {
		if c, err := s.catalog.Load(ctx, pin); err == nil && c.Base != "" {
			if _, err := s.catalog.History.Resolve(ctx, c.Base); err != nil {
				return fault.New(cases.BadCase, "the base of case %s: %v", pin, err)
			}
		}
	}
	for _, climber := range unknown {
		err := s.withTempDir(func(dir string) error {
			result, err := s.runJob(ctx, job.Order{Kind: job.Probe, Climber: climber}.Alone(), dir)
			if err == nil && result.Setback != "" {
				return fault.New(config.UnknownProfile, "on the worker, %s", result.Setback)
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// prepareToRun enables the ladder if asked, and unblocks its climbers, because
// running the same command again is the way to go on after mending a login.
func (c *ladderState) prepareToRun(enable bool) error {
	if enable && c.doc.Paused {
		c.doc.Paused = false
		if _, err := c.ledger.SaveLadder(c.doc); err != nil {
			return err
		}
	}
	blocked := c.standingsWith(rules.Blocked)
	if len(blocked) == 0 || c.doc.Paused {
		return c.ledger.Sweep()
	}
	for _, s := range blocked {
		s.Blocked = ""
	}
	return c.saveProgress()
}

// finalResult returns the board, or the reason why a person is needed.
func (c *ladderState) finalResult(ctx context.Context) (Ran, error) {
	shown, err := c.showBoard(ctx)
	if err != nil {
		return Ran{}, err
	}
	var stop *fault.Error
	if blocked := c.standingsWith(rules.Blocked); len(blocked) > 0 {
		stop = fault.New(Blocked, "%s is blocked: %s; mend that and run the ladder again", blocked[0].Climber, blocked[0].Blocked).
			Try(c.commandLine("run", c.doc.ID), c.commandLine("hold", c.doc.ID, blocked[0].String()))
	} else if shown.Buffer.Unrated > 0 {
		stop = fault.New(NeedsRating, "a person has yet to rate %s", text.Count(shown.Buffer.Unrated, "run")).Try(c.commandLine("queue", c.doc.ID))
	} else {
		shown.Message = "Stopped: " + shown.Idle
		return Ran{Shown: shown}, nil
	}
	stop.NeedsPerson = true
	stop.Ways = append(stop.Ways, c.commandLine("board", c.doc.ID))
	return Ran{}, stop
}
