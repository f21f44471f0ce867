package engine

import (
	"cmp"
	"io"

	"apnea/internal/config"
	"apnea/internal/fault"
	"apnea/internal/project"
	"apnea/internal/state"
	"apnea/internal/text"
	"apnea/internal/verify"
)

// setUpMark says that a worktree has been set up.
const setUpMark = state.Folder + "/set-up"

func (tx *Tx) setUpWorktree(runID string, options state.Options) error {
	if !tx.config.SetsUpWorktrees() || tx.store.Exists(setUpMark) {
		return nil
	}
	if err := tx.runWorktreeSetup(); err != nil {
		return err
	}
	if err := tx.runSetup(runID, options); err != nil {
		return err
	}
	return tx.store.WriteAtomic(setUpMark, nil)
}

// requireConfirmedSetup refuses a `setup` that came with the repository, unless the
// sandbox holds it or a person has read it.
func requireConfirmedSetup(p *project.Project, options state.Options) error {
	cfg, err := p.Config()
	if err != nil || len(cfg.SetupFromRepository()) == 0 {
		return err
	}
	err = p.RequireConfirmed(p.NewSandbox(cfg, options), cfg.SetupFromRepository())
	if err != nil {
		refusal := fault.From(err)
		refusal.Key = config.SetupKey
		// The worktree's file may be another than the checkout's.
		if p.IsElsewhere() {
			refusal.Ways = []string{text.Command("apnea", "confirm", "--i-am-human", "-C", p.Root)}
		}
	}
	return err
}

// runSetup runs the configuration's `setup` as a check is run.
func (tx *Tx) runSetup(runID string, options state.Options) error {
	p, cfg := tx.project, tx.config
	if len(cfg.Setup) == 0 {
		return nil
	}
	box := p.Sandbox(cfg, options, runID)
	if err := cmp.Or(project.RequireSandbox(box, cfg, options), requireConfirmedSetup(p, options)); err != nil {
		return err
	}
	tx.engine.Notice("running setup in %s", p.Root)
	outcome, err := verify.Run(tx.ctx, verify.Job{
		Blocks: cfg.Setup, Dir: p.Root, Env: p.Env.With("PWD=" + p.Root), Timeout: cfg.Timeout("verify"), Log: io.Discard, Policy: box.ForChecks(),
	})
	switch {
	case err != nil, outcome.Passed:
		return err
	case outcome.Denial != nil:
		return tx.refuseDenied("setup failed", *outcome.Denial, "")
	}
	return fault.New(SetupFailed, "setup failed in %s; mend it, and run the same command again", p.Root).
		With(fault.Details{Key: config.SetupKey, Commands: outcome.Commands, Evidence: text.Tail(outcome.Outputs[len(outcome.Outputs)-1])})
}
