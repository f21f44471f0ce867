package ladder

import (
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
	"apnea/internal/text"
	"apnea/internal/vcs"
)

// Why a runner stops for a person.
const (
	Blocked     fault.Code = "blocked"
	NeedsRating fault.Code = "needs_rating"
	Budget      fault.Code = "budget"
)

// RunRequest asks for a ladder to be climbed.
type RunRequest struct {
	Ref
	Jobs    int     `json:"jobs,omitempty" flag:"jobs" help:"how many jobs to run at a time (default 1)"`
	Enable  bool    `json:"enable,omitempty" flag:"enable" help:"enable the ladder first, if it is paused"`
	DryRun  bool    `json:"dry_run,omitempty" flag:"dry-run" help:"check the cases and harnesses, and say what would be launched"`
	MaxCost float64 `json:"max_cost,omitempty" flag:"max-cost" help:"start no job once the ladder's runs have cost this many US dollars in all"`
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
	var strangers []rules.Climber
	err = s.on(ctx, req.ID, func(c *climb) (err error) {
		if c.doc.Paused && !req.Enable && !req.DryRun && len(c.jobs()) == 0 {
			return fault.New(Paused, "ladder %q is paused and has nothing queued; enable it to start spending", c.doc.Name).
				Try(s.command("enable", c.doc.ID), s.command("run", c.doc.ID, "--enable"))
		}
		if _, err := c.ready(ctx); err != nil && !c.adoptable() {
			return err
		}
		for _, rung := range c.doc.Rungs {
			pins = append(pins, rung.Pin)
		}
		req.ID = c.doc.ID
		strangers, _ = c.strangers()
		if c.announce(req); req.DryRun {
			ran, err = c.rehearse(ctx)
		}
		return err
	})
	if err == nil {
		err = s.preflight(ctx, pins, strangers)
	}
	if err != nil || req.DryRun {
		return ran, err
	}
	if err := s.on(ctx, req.ID, func(c *climb) error { return c.open(req.Enable) }); err != nil {
		return ran, err
	}
	if err := drive(ctx, s, req); err != nil {
		return ran, err
	}
	return answer(ctx, h, req.Ref, func(c *climb) (Ran, error) { return c.conclude(ctx) })
}

// adoptable reports whether an earlier runner left a worker, whose result must
// be collected even if nothing new can start.
func (c *climb) adoptable() bool {
	return slices.ContainsFunc(c.jobs(), func(j *ledger.Job) bool { return j.Worker != nil })
}

// announce says what could surprise the person who pays.
func (c *climb) announce(req RunRequest) {
	for _, warning := range c.warnings {
		c.say("warning: " + warning)
	}
	cfg, err := c.config()
	if err != nil || len(cfg.Ladder.Executor) > 0 {
		return
	}
	for _, s := range c.with(rules.Climbing) {
		profile, err := job.Profile(cfg, s.Climber)
		if err != nil {
			continue
		}
		if keys := profile.Keys(c.Env); len(keys) > 0 {
			c.say(fmt.Sprintf("%s will see %s, which can change who pays", s.Climber, text.List(keys)))
		}
		if _, cost := profile.Reports(); !cost && req.MaxCost > 0 {
			c.say(fmt.Sprintf("warning: %s reports no cost, so --max-cost does not limit it", s.Climber))
		}
	}
}

func (c *climb) rehearse(ctx context.Context) (Ran, error) {
	shown, err := c.show(ctx)
	if err != nil {
		return Ran{}, err
	}
	launches, err := c.plan()
	now, most := len(c.jobs()), 0
	for _, launch := range launches {
		now += launch.Runs
	}
	for _, s := range c.with(rules.Climbing) {
		for _, step := range s.Steps[s.Cleared:] {
			most += step.Tally.Pending
		}
	}
	message := fmt.Sprintf("Would start with %s, and make at most %s if every climber topped out; nothing was launched", text.Count(now, "job"), text.Count(most, "run"))
	shown.Summary = summary(message, shown.Guide.Command, shown.Warnings, describe(launches)...)
	return Ran{shown, launches}, err
}

// preflight makes the checks that need other programs, and so not the lock.
func (s *store) preflight(ctx context.Context, pins []rules.Pin, strangers []rules.Climber) error {
	argv, err := s.worker()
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
	for _, climber := range strangers {
		err := s.inTemp(func(dir string) error {
			result, err := s.errand(ctx, job.ToProbe(climber), dir)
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

// open gives blocked climbers another chance: running the same command again is
// the way to go on after mending a login.
func (c *climb) open(enable bool) error {
	if enable && c.doc.Paused {
		c.doc.Paused = false
		if _, err := c.ledger.SaveLadder(c.doc); err != nil {
			return err
		}
	}
	blocked := c.with(rules.Blocked)
	if len(blocked) == 0 || c.doc.Paused {
		return c.ledger.Sweep()
	}
	for _, s := range blocked {
		s.Blocked = ""
	}
	return c.saveProgress()
}

func (c *climb) conclude(ctx context.Context) (Ran, error) {
	shown, err := c.show(ctx)
	if err != nil {
		return Ran{}, err
	}
	var stop *fault.Error
	if blocked := c.with(rules.Blocked); len(blocked) > 0 {
		stop = fault.New(Blocked, "%s is blocked: %s; mend that and run the ladder again", blocked[0].Climber, blocked[0].Blocked).
			Try(c.command("run", c.doc.ID), c.command("hold", c.doc.ID, blocked[0].String()))
	} else if shown.Buffer.Unrated > 0 {
		stop = fault.New(NeedsRating, "a person has yet to rate %s", text.Count(shown.Buffer.Unrated, "run")).Try(c.command("queue", c.doc.ID))
	} else {
		shown.Message = "Stopped: " + shown.Idle
		return Ran{Shown: shown}, nil
	}
	stop.NeedsPerson, stop.Ways = true, append(stop.Ways, c.command("board", c.doc.ID))
	return Ran{}, stop
}
