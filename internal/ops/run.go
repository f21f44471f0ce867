package ops

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"apnea/internal/driver"
	"apnea/internal/fault"
	"apnea/internal/narrate"
	"apnea/internal/project"
	"apnea/internal/query"
	"apnea/internal/reply"
	"apnea/internal/state"
	"apnea/internal/text"
)

// Run is `apnea run`.
func Run() Op[RunRequest, RunResult] {
	return define((*Session).run, Doc{
		Use: "run [GOAL...]", Short: "Take a goal to reviewed, verified commits, unattended",
		Long: "With a goal it starts a run; with none it goes on from wherever the run stands, also after a crash.\n" +
			"It exits with status 4 when it needs you, and shows the commands that go on.",
		Example: `apnea run "add rate limiting to the API"
apnea run --coder codex --reviewer claude:opus --max-cost 20 --goal-file goal.md
apnea run --issue 12 --from develop
apnea run --worktree --pause-at plan "split the parser"
apnea run`,
	})
}

// RunRequest starts a run if it has a goal, and resumes one otherwise.
type RunRequest struct {
	StartRequest
	NoPlan     bool     `json:"-" flag:"no-plan" help:"give the goal straight to the coder, as one phase that the project's checks gate"`
	ReviewPlan bool     `json:"-" flag:"review-plan" help:"have the plan reviewed even if it is one phase with its checks"`
	PauseAt    []string `json:"-" flag:"pause-at" help:"stop once the plan is approved, or before each commit: plan, commit or plan,commit"`
}

// RunResult is a run that reached done.
type RunResult struct {
	reply.Summary `json:"-"`
	Slug          string            `json:"slug"`
	Step          state.Step        `json:"step"`
	Branch        string            `json:"branch"`
	Commits       []state.Commit    `json:"commits"`
	Rounds        map[string]int    `json:"rounds"`
	Usage         state.Usage       `json:"usage"`
	ByRole        []state.RoleUsage `json:"usage_by_role"`
	PR            string            `json:"pr_description"`
	LeftOut       []string          `json:"left_out,omitempty"`
	// Warnings tell of files of the user's that are not as they were.
	Warnings []string `json:"warnings,omitempty"`
	Worktree string   `json:"worktree,omitempty"`
	// OpenPoints are the kept findings, and what else the commits do not show.
	OpenPoints []string `json:"open_points,omitempty"`
}

func (s *Session) run(ctx context.Context, req RunRequest) (RunResult, error) {
	checked, err := s.readRun(ctx, req)
	if err != nil {
		return RunResult{}, err
	}
	e, err := s.newEngine(state.Unattended())
	if err != nil {
		return RunResult{}, err
	}
	for _, remark := range s.remarks {
		e.Notice("%s", remark)
	}
	s.driving = &state.Driving{Unattended: true, Pauses: checked.Pauses}
	r, err := driver.Drive(ctx, e, checked)
	if err != nil {
		return RunResult{}, err
	}
	return s.describeFinished(r), nil
}

func (s *Session) readRun(ctx context.Context, req RunRequest) (checked driver.Request, err error) {
	for name := range strings.FieldsFuncSeq(strings.Join(req.PauseAt, ","), func(r rune) bool { return r == ',' || r == ' ' }) {
		pause := state.Pause(name)
		if pause != state.PausePlan && pause != state.PauseCommit {
			return checked, fault.New(fault.Usage, "--pause-at takes plan and commit, not %q", name)
		}
		checked.Pauses = append(checked.Pauses, pause)
	}
	checked.Checks, err = readCheckFlags(req.Checks)
	if err != nil {
		return checked, err
	}
	if req.NoPlan && (req.Plan != "" || req.ReviewPlan || slices.Contains(checked.Pauses, state.PausePlan)) {
		return checked, fault.New(fault.Usage, "--no-plan leaves no plan for --plan, --review-plan or --pause-at plan; leave one of them out")
	}
	checked.Options, err = req.options()
	checked.Options.ReviewPlan = req.ReviewPlan
	if err != nil || reflect.DeepEqual(req.StartRequest, StartRequest{Checks: req.Checks, Choices: req.Choices}) {
		return checked, err
	}
	start, err := s.readStart(ctx, req.StartRequest)
	start.NoPlan = req.NoPlan
	checked.Start = &start
	return checked, err
}

func (s *Session) describeFinished(r *state.Run) RunResult {
	result := RunResult{
		Slug: r.Slug, Step: r.Step, Branch: project.Branch(r), Commits: r.CommitsMade(), Rounds: r.Rounds, Usage: r.Spent,
		PR: r.Slot(state.KindPR), LeftOut: r.HeldAs(state.Byproduct), OpenPoints: narrate.OpenPoints(r),
	}
	result.Summary = s.summary(r, "done: %s on %s", text.Count(len(result.Commits), "commit"), result.Branch)
	if slices.ContainsFunc(r.Phases, func(phase state.PastPhase) bool { return phase.Kept }) {
		result.Message += ", beside those that the coder made itself"
	}
	s.pointToPR(r, &result.Guide)
	for _, commit := range result.Commits {
		result.Lines = append(result.Lines, fmt.Sprintf("  %.12s %s", commit.ID, commit.Subject))
	}
	result.Lines = append(result.Lines, uncheckedLines(r)...)
	result.Lines = append(result.Lines, openPointLines(result.OpenPoints)...)
	for _, phase := range r.Phases {
		if phase.Dropped {
			result.Lines = append(result.Lines, fmt.Sprintf("dropped from the branch by hand: phase %d, %s", phase.Phase, phase.Subject))
		}
	}
	result.Lines = append(result.Lines, tookLine(r))
	history, _ := query.ReadHistory(s.project) // The run is done either way, and the total is above.
	result.ByRole = state.UsageByRole(history.Events)
	for _, used := range result.ByRole {
		result.Lines = append(result.Lines, "  "+narrate.RoleUsage(used))
	}
	result.Lines = append(result.Lines, leftOutLines(result.LeftOut)...)
	for _, event := range history.Events {
		if event.Type == state.EventGuarded && event.Code == state.Unsettled && !slices.Contains(result.Warnings, event.Text) {
			result.Warnings = append(result.Warnings, event.Text)
			result.Lines = append(result.Lines, "warning: "+event.Text)
		}
	}
	if s.project.IsElsewhere() {
		result.Worktree = s.project.Root
		result.Lines = append(result.Lines, "worktree: "+result.Worktree)
	}
	result.Lines = append(result.Lines,
		"see the work: "+s.qualifyCommand(r, "apnea diff"), "read the PR description: "+s.qualifyCommand(r, "apnea show pr"))
	return result
}

func openPointLines(points []string) []string {
	const most = 20
	if len(points) == 0 {
		return nil
	}
	lines := []string{"open points:"}
	for _, point := range points[:min(len(points), most)] {
		lines = append(lines, "  "+text.Line(point, 400))
	}
	if len(points) > most {
		lines = append(lines, fmt.Sprintf("  and %d more, in the PR description", len(points)-most))
	}
	return lines
}

func tookLine(r *state.Run) string {
	rounds := 0
	for _, n := range r.Rounds {
		rounds += n
	}
	line := "took: " + text.Join(", ", text.Count(rounds, "round"), narrate.Spent(r.Spent))
	if r.Spent.Cost > 0 {
		line += " (an estimate)"
	}
	return line
}

func leftOutLines(byproducts []string) []string {
	if len(byproducts) == 0 {
		return nil
	}
	return []string{"made by the checks, and left out: " + text.List(byproducts)}
}
