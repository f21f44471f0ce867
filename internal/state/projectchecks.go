package state

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"apnea/internal/fault"
	"apnea/internal/text"
)

// The refusals that concern the project's checks.
const (
	// CheckCannotRun is a project check that lacks a program or a dependency.
	CheckCannotRun fault.Code = "check_cannot_run"
	// Unconfirmed is a command from the repository that nothing would confine.
	Unconfirmed fault.Code = "unconfirmed"
	// CheckUnmet is an end of the run before a `--check` has passed.
	CheckUnmet fault.Code = "check_unmet"
)

// EventProjectChecks is the first try of project checks, or a change to their list.
const EventProjectChecks EventType = "project_checks"

// CheckSource says who chose a project check.
type CheckSource string

// The sources.
const (
	FromProject CheckSource = "project"
	FromGlobal  CheckSource = "global"
	FromFlag    CheckSource = "flag"
	FromPlan    CheckSource = "plan"
)

// CheckStatus is how far a project check has got.
type CheckStatus string

// The statuses. A check only ever moves down this list.
const (
	Untried CheckStatus = "untried"
	// Failing has run, and has never passed.
	Failing CheckStatus = "failing"
	// Gating has passed, and so has to pass before each commit.
	Gating CheckStatus = "gating"
)

// ProjectCheck is a command that gates every phase.
type ProjectCheck struct {
	Command string      `json:"command"`
	Source  CheckSource `json:"source"`
	Status  CheckStatus `json:"status"`
	// Required marks a check of a run with no plan, which has no others.
	Required bool `json:"required,omitempty"`
	// FailedFirst stays set once a check has failed on the starting tree.
	FailedFirst bool `json:"failed_first,omitempty"`
}

// Name is a check's command, short enough for a message.
func (c ProjectCheck) Name() string {
	return "`" + text.Line(strings.ReplaceAll(c.Command, "\n", " ⏎ "), 120) + "`"
}

// ChecksFrom makes checks of commands.
func ChecksFrom(source CheckSource, commands []string) []ProjectCheck {
	checks := make([]ProjectCheck, len(commands))
	for i, command := range commands {
		checks[i] = ProjectCheck{Command: command, Source: source, Status: Untried}
	}
	return checks
}

// ProjectChecks are a run's project checks.
type ProjectChecks struct {
	List []ProjectCheck `json:"list,omitempty"`
	// Proposed are those of a plan that is not approved yet.
	Proposed []string `json:"proposed,omitempty"`
	// Settled says that no planner can add to List any more.
	Settled bool `json:"settled,omitempty"`
	// Bash is the version that checks run in, once a planner has been told.
	Bash string `json:"bash,omitempty"`
}

// With returns the checks that have this status.
func (c ProjectChecks) With(status CheckStatus) []ProjectCheck {
	return slices.DeleteFunc(slices.Clone(c.List), func(check ProjectCheck) bool { return check.Status != status })
}

// Unmet returns the checks that must pass before the run ends, and have not yet.
func (c ProjectChecks) Unmet() []ProjectCheck {
	return slices.DeleteFunc(slices.Clone(c.List), func(check ProjectCheck) bool { return !check.MustPass() || check.Status == Gating })
}

// replace makes checks the list. A command that was there keeps its status, and
// one that is given twice is a `--check` if either is.
func (c *ProjectChecks) replace(checks []ProjectCheck) {
	var list []ProjectCheck
	for _, check := range checks {
		sameCommand := func(other ProjectCheck) bool { return other.Command == check.Command }
		if i := slices.IndexFunc(c.List, sameCommand); i >= 0 {
			check.Status = c.List[i].Status
			check.FailedFirst = c.List[i].FailedFirst
			check.Required = c.List[i].Required
		}
		switch i := slices.IndexFunc(list, sameCommand); {
		case i < 0:
			list = append(list, check)
		case check.Source == FromFlag:
			list[i].Source = FromFlag
		}
	}
	c.List = list
}

// propose takes note of a plan's checks, until the first plan is approved.
func (c *ProjectChecks) propose(commands []string) {
	if !c.Settled {
		c.Proposed = commands
	}
}

// takeFromPerson lets a person's plan replace the checks of an earlier plan.
func (c *ProjectChecks) takeFromPerson(commands []string) {
	chosenElsewhere := slices.ContainsFunc(c.List, func(check ProjectCheck) bool { return check.Source != FromPlan })
	if c.Settled && !chosenElsewhere && len(commands) > 0 {
		c.replace(ChecksFrom(FromPlan, commands))
	}
}

// settle takes the checks of the plan that has just been approved, if nobody gave any.
func (c *ProjectChecks) settle() {
	if !c.Settled && len(c.List) == 0 {
		c.replace(ChecksFrom(FromPlan, c.Proposed))
	}
	c.Proposed = nil
	c.Settled = true
}

// record notes how a check came out on a tree that is committed.
func (c *ProjectChecks) record(command string, passed bool) {
	for i := range c.List {
		switch check := &c.List[i]; {
		case check.Command != command:
		case passed:
			check.Status = Gating
		case check.Status == Untried:
			check.Status = Failing
			check.FailedFirst = true
		}
	}
}

// ProjectCheckLog is the path of the output of the project's checks on the tree
// that they were first tried on.
func (r *Run) ProjectCheckLog() string { return path.Join(r.Dir(), "project-checks.log") }

// TryChecks records how untried checks came out on the phase's base. One that
// could not run is in neither list, and stays untried.
func (r *Run) TryChecks(passed, failed []string, millis int64) Event {
	for _, command := range passed {
		r.Checks.record(command, true)
	}
	for _, command := range failed {
		r.Checks.record(command, false)
	}
	r.Spent.Millis += millis
	e := r.newEvent(EventProjectChecks)
	e.Log = r.ProjectCheckLog()
	e.Usage.Millis = millis
	e.Text = fmt.Sprintf("%d passed on the starting tree", len(passed))
	switch failing := r.Checks.With(Failing); {
	case len(failing) == 0:
	case r.Phase.Package.IsGoal:
		e.Text += "; failing, and to be made to pass: " + NamesOf(failing)
	default:
		e.Text += "; failing, and so no gate yet: " + NamesOf(failing)
	}
	return e
}

// NamesOf lists checks for a message.
func NamesOf(checks []ProjectCheck) string {
	names := make([]string, len(checks))
	for i, check := range checks {
		names[i] = check.Name()
	}
	return text.List(names)
}

// CommandsOf returns the checks' commands.
func CommandsOf(checks []ProjectCheck) []string {
	var commands []string
	for _, check := range checks {
		commands = append(commands, check.Command)
	}
	return commands
}

// SplitProjectChecks returns the project's commands that the phase has to pass,
// and those that run only to see whether they pass by now.
func (r *Run) SplitProjectChecks(lastPhase bool) (gating, trials []string) {
	for _, check := range r.Checks.List {
		if check.Status == Gating || lastPhase && check.MustPass() {
			gating = append(gating, check.Command)
		} else {
			trials = append(trials, check.Command)
		}
	}
	return gating, trials
}

// requireChecksMet refuses to end a run between phases while a `--check` fails.
func (r *Run) requireChecksMet() error {
	if unmet := r.Checks.Unmet(); len(unmet) > 0 {
		return fault.New(CheckUnmet, "the run cannot end while %s, given with --check, has never passed; plan a phase that makes it pass", NamesOf(unmet)).
			With(fault.Details{Commands: CommandsOf(unmet)})
	}
	return nil
}

// ChecksChange is what a person does to a run's project checks.
type ChecksChange struct {
	// Configured replace the checks that came from a configuration, if Reload is set.
	Reload     bool
	Configured []ProjectCheck
	Add, Drop  []string
	// AsFailing counts the checks that could not run as ones that failed.
	AsFailing bool
}

// AmendChecks changes the project's checks. Code that has been verified, or has
// failed, is verified again.
func (r *Run) AmendChecks(change ChecksChange) (Event, error) {
	if err := r.CanSteer(); err != nil {
		return Event{}, err
	}
	checks, err := change.applyTo(r.Checks.List)
	if err != nil {
		return Event{}, err
	}
	if r.Step == Finishing && len(change.Add) > 0 {
		return Event{}, r.refuseStep("no phase is left for a new check to gate; amend the plan first")
	}
	if change.AsFailing {
		for _, check := range r.Checks.With(Untried) {
			r.Checks.record(check.Command, false)
		}
	}
	r.Checks.replace(checks)
	r.Checks.Settled = r.Checks.Settled || len(r.Checks.List) == 0 && len(change.Drop) > 0
	if r.Rework == KindCode && r.Step != Coding && r.Cause.Log == r.Phase.Verified.Log {
		r.Rework = ""
		r.LastError = ""
		r.Cause.Log = ""
	}
	r.Phase.Verified.Tree = ""
	r.Phase.JustChecked = false
	e := r.newEvent(EventProjectChecks)
	e.Text = "they are now " + cmp.Or(NamesOf(r.Checks.List), "none")
	e.By = person
	return e, nil
}

func (change ChecksChange) applyTo(present []ProjectCheck) ([]ProjectCheck, error) {
	checks := slices.Clone(present)
	for _, command := range change.Drop {
		if !slices.Contains(CommandsOf(present), command) {
			return nil, fault.New(fault.Usage, "%q is not one of the run's checks, which are %s", text.Line(command, 120), cmp.Or(NamesOf(present), "none"))
		}
		checks = slices.DeleteFunc(checks, func(check ProjectCheck) bool { return check.Command == command })
	}
	if change.Reload {
		checks = slices.DeleteFunc(checks, func(check ProjectCheck) bool { return check.Source == FromProject || check.Source == FromGlobal })
		checks = slices.Concat(change.Configured, checks)
	}
	return append(checks, ChecksFrom(FromFlag, change.Add)...), nil
}

// LacksChecks reports whether any of these commands is not yet a `--check` of the run.
func (r *Run) LacksChecks(commands []string) bool {
	return slices.ContainsFunc(commands, func(command string) bool {
		return !slices.ContainsFunc(r.Checks.List, func(check ProjectCheck) bool { return check.Command == command && check.Source == FromFlag })
	})
}

// LeftOutFiles lists the files of the working copy that a commit would leave out.
func (r *Run) LeftOutFiles() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(r.Held)), func(file string) bool { return !r.IsLeftOut(file) })
}

// FromRepository returns the commands that came with the repository.
func (c ProjectChecks) FromRepository() []string {
	return CommandsOf(slices.DeleteFunc(slices.Clone(c.List), func(check ProjectCheck) bool { return check.Source != FromProject }))
}
