package ops

import (
	"context"
	"fmt"
	"strings"

	"apnea/internal/config"
	"apnea/internal/engine"
	"apnea/internal/fault"
	"apnea/internal/reply"
	"apnea/internal/state"
	"apnea/internal/text"
)

func readCheckFlags(commands []string) ([]string, error) {
	checks, err := config.CleanChecks(commands)
	if err != nil {
		return nil, fault.New(fault.Usage, "--check %v", err)
	}
	return checks, nil
}

// AmendChecks is `apnea amend checks`.
func AmendChecks() Op[AmendChecksRequest, SteerResult] {
	return define((*Session).amendChecks, Doc{
		Use: "checks", Short: "Change the project checks that gate every phase",
		Long:    "With no flag, the configuration's checks are taken as they are now. `apnea status` lists the run's.",
		Example: "apnea amend checks --drop 'make lint' --check 'go vet ./...'\napnea amend checks",
	})
}

// AmendChecksRequest changes the run's project checks.
type AmendChecksRequest struct {
	Add       []string `json:"-" flag:"check" help:"add this bash command, which has to pass by the last phase"`
	Drop      []string `json:"-" flag:"drop" help:"remove the check that has this text"`
	AsFailing bool     `json:"-" flag:"as-failing" help:"count a check that cannot run yet as failing, so that it gates once it passes"`
	Human
}

func (s *Session) amendChecks(ctx context.Context, req AmendChecksRequest) (SteerResult, error) {
	added, err := readCheckFlags(req.Add)
	if err != nil {
		return SteerResult{}, err
	}
	change := state.ChecksChange{Add: added, AsFailing: req.AsFailing, Reload: len(req.Add)+len(req.Drop) == 0 && !req.AsFailing}
	for _, command := range req.Drop {
		change.Drop = append(change.Drop, strings.TrimSpace(command))
	}
	return s.decide(ctx, "amend checks", req.Human, engine.AmendChecks(change))
}

// Confirm is `apnea confirm`.
func Confirm() Op[Human, ConfirmResult] {
	return define((*Session).confirm, Doc{
		Use: "confirm", Short: "Allow the commands in the project's configuration to run with no sandbox",
		Long:    "Read them first. It holds for their exact text, in this clone and its worktrees.",
		Example: "apnea confirm",
	})
}

// ConfirmResult lists the commands that may now run.
type ConfirmResult struct {
	reply.Summary `json:"-"`
	Commands      []string `json:"commands"`
}

func (s *Session) confirm(_ context.Context, h Human) (ConfirmResult, error) {
	if err := s.requireHuman(h, "confirm"); err != nil {
		return ConfirmResult{}, err
	}
	p, err := s.Project()
	if err != nil {
		return ConfirmResult{}, err
	}
	commands, err := s.commandsToConfirm()
	if err != nil {
		return ConfirmResult{}, err
	}
	result := ConfirmResult{
		Summary:  reply.Summary{Message: "confirmed " + text.Count(len(commands), "command"), Guide: s.Guide()},
		Commands: append([]string{}, commands...),
	}
	for _, command := range commands {
		result.Lines = append(result.Lines, "  "+command)
	}
	return result, p.Confirmations().Add(commands)
}

// commandsToConfirm are those that the run under way has shown, which the file may no
// longer have. With no such run they are the file's. Its `setup` always is.
func (s *Session) commandsToConfirm() ([]string, error) {
	cfg, err := s.project.Config()
	if err != nil {
		return nil, err
	}
	if r, _ := s.presentRun(); r != nil && r.Step != state.Done {
		return append(r.Checks.FromRepository(), cfg.SetupFromRepository()...), s.project.RefuseAgent(r, "confirm")
	}
	return append(state.ProjectChecks{List: cfg.ProjectChecks()}.FromRepository(), cfg.SetupFromRepository()...), nil
}

// checkLines tells how each project check stands.
func checkLines(r *state.Run) []string {
	var lines []string
	for _, check := range r.Checks.List {
		lines = append(lines, fmt.Sprintf("check: %s (%s)", check.Name(), check.Status))
	}
	return lines
}

func waysFromUnmet(refusal *fault.Error) []string {
	drop := []string{"apnea", "amend", "checks", "--i-am-human"}
	for _, command := range refusal.Commands {
		drop = append(drop, "--drop", command)
	}
	return []string{"apnea amend plan --note 'Make the failing check pass.'", text.Command(drop...)}
}

// uncheckedLines warns of a run in which nothing may have run the project's whole suite.
func uncheckedLines(r *state.Run) []string {
	if len(r.Checks.List) > 0 {
		return nil
	}
	return []string{"no project check ran, only each phase's own; name the whole suite in `checks`, or with --check"}
}
