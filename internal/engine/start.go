package engine

import (
	"cmp"
	"context"
	"strings"

	"github.com/google/uuid"

	"apnea/internal/fault"
	"apnea/internal/project"
	"apnea/internal/state"
	"apnea/internal/store"
	"apnea/internal/text"
	"apnea/internal/vcs"
	"apnea/internal/workcopy"
)

// StartRequest describes a new run.
type StartRequest struct {
	// Slug is made from the goal if it is "".
	Goal, Slug string
	// ID is the run's, if the caller has to know it in advance.
	ID string
	// Branch is a name or a template, and Closes is as in state.Lineage.
	Branch, Closes string
	// From is what to build on. If it has no commit, FromRef names one, or is "" for
	// what is checked out.
	From    state.Source
	FromRef string
	// AllowDirty keeps uncommitted changes out of the commits, and AdoptDirty makes
	// them part of the first phase.
	AllowDirty, AdoptDirty bool
	Worktree               bool
	// Plan is the user's own plan, if it exists.
	Plan project.Document
	// NoPlan makes the goal the package of the only phase.
	NoPlan bool
	// Checks are the `--check`s.
	Checks  []string
	Options state.Options
	Driving state.Driving

	solo bool
	// folder is where the goal was given, which a new worktree would not tell.
	folder string
	// namesAreFinal says that the names need no suffix, since the branch is the run's.
	namesAreFinal bool
}

// Started is a new run. Roster has a line on each role's agent.
type Started struct {
	Run    *state.Run
	Roster []string
}

const longestSlug = 100

// Start checks everything that could fail later, and makes the run and its branch.
// It starts no agent.
func (e *Engine) Start(ctx context.Context, req StartRequest) (started Started, err error) {
	if len(req.Slug) > longestSlug || strings.Contains(req.Slug, "/") || vcs.ValidBranch(project.BranchFor(req.Slug)) != nil {
		req.Slug = vcs.Slug(cmp.Or(req.Slug, req.Goal))
	}
	req.ID = cmp.Or(req.ID, uuid.NewString())
	req.folder = folderOfGoal(e.Project)
	if err := e.requireChecksWithoutPlan(req); err != nil {
		return started, err
	}
	started.Roster, err = e.CheckReady(ctx, req.Options)
	if err != nil {
		return started, err
	}
	if err := e.settleSource(ctx, &req); err != nil {
		return started, err
	}
	if req.Worktree {
		unlockPool, err := e.enterWorktree(ctx, &req)
		if err != nil {
			return started, err
		}
		defer unlockPool()
	}
	err = e.withLock(ctx, Terms{Command: "start"}, func(tx *Tx) error {
		err := tx.create(req)
		started.Run = tx.Run
		// From where the user is, only its name leads to such a run.
		if tx.Run != nil && (req.Worktree || e.Project.Run != "") {
			e.Project.Run = tx.Run.Slug
		}
		return err
	})
	return started, err
}

// CheckReady refuses a machine or a repository in which no run could be finished.
func (e *Engine) CheckReady(ctx context.Context, options state.Options) (roster []string, err error) {
	p := e.Project
	cfg, err := p.Config()
	if err != nil {
		return nil, err
	}
	if _, err := p.Env.Find(p.Root, "bash"); err != nil {
		return nil, fault.Gate(state.GateStart, "the checks of each phase run in bash, but %v", err)
	}
	// The sandbox's self-test runs while git is asked.
	go p.Sandbox(cfg, options, "").Backend()
	notReady := p.Repo().Ready(ctx)
	roster, err = p.Roster(cfg, options).Check(project.Configure(e.policy, cfg).ModeFor(options))
	return roster, cmp.Or(err, notReady)
}

// create saves the run before it makes the branch, so that a start that was killed
// is finished by any later command, or replaced by another start.
func (tx *Tx) create(req StartRequest) (err error) {
	p := tx.project
	backend := p.Backend
	old, err := tx.runToReplace()
	if err != nil {
		return err
	}
	// The old run may have used the other back end.
	p.Backend = backend
	s, err := p.Repo().Snapshot(tx.ctx, "")
	if err != nil {
		return err
	}
	seed, err := tx.seedOf(req, old, s)
	if err != nil {
		return err
	}
	if old != nil && old.Step == state.Done {
		err = tx.store.Archive(old, uuid.NewString())
	}
	if err != nil {
		return err
	}
	run, created := state.Start(seed)
	tx.Run = run
	tx.saved = &store.Saved{Run: run}
	run.Options.Confinement = string(p.Sandbox(tx.config, run.Options, run.Key()).Backend())
	if err := cmp.Or(tx.recordPushHooks(), tx.writeInitialFiles(req.Plan)); err != nil {
		return err
	}
	if err := tx.startCopies(s); err != nil {
		return err
	}
	if err := tx.save(created); err != nil {
		return err
	}
	return tx.enterBranch(s)
}

// runToReplace returns the run that a new one takes the place of, if any.
func (tx *Tx) runToReplace() (old *state.Run, err error) {
	saved, err := tx.project.Load()
	if err != nil {
		return nil, err
	}
	tx.config, err = tx.project.Config()
	if saved == nil || err != nil {
		return nil, err
	}
	old = saved.Run
	if err := tx.project.RefuseAgent(old, "start"); err != nil {
		return nil, err
	}
	if old.Step != state.Done && !old.Starting {
		return nil, fault.Gate(state.GateStart, "the run %s is at %s already; resume it, abandon it, or start the new one with --worktree", old.Slug, old.Step).
			With(fault.Details{Step: string(old.Step)})
	}
	return old, nil
}

func (tx *Tx) seedOf(req StartRequest, old *state.Run, s vcs.Snapshot) (seed state.Seed, err error) {
	seed = state.Seed{
		ID: req.ID, Goal: req.Goal, Slug: req.Slug, VCS: tx.project.Backend, AllowDirty: req.AllowDirty || req.AdoptDirty,
		Options: req.Options, Driving: req.Driving, Solo: req.solo, Folder: req.folder,
	}
	if !req.solo {
		seed.Checks = append(tx.config.ProjectChecks(), state.ChecksFrom(state.FromFlag, req.Checks)...)
	}
	if req.NoPlan {
		_, seed.GoalPackage = goalAsPackage(req.Goal)
	}
	if req.Plan.Exists {
		seed.Plan = new(req.Plan.Result())
	}
	seed.Dirty, err = tx.stampDirtyFiles(req, s)
	switch {
	case err != nil, req.namesAreFinal:
	case old != nil && old.Starting && old.Goal == req.Goal && strings.HasPrefix(old.Slug, req.Slug):
		// This repeats a start that was killed, and may have made its branch.
		req.Slug = old.Slug
		req.Branch = project.Branch(old)
		req.From = old.Lineage.From
	default:
		err = req.chooseNames(tx.ctx, tx.project.Repo(), func(string) bool { return false })
	}
	if err == nil && req.From.Chosen {
		_, err = tx.project.Repo().CanMove(tx.ctx, "", req.From.Commit)
	}
	seed.Slug = req.Slug
	seed.Lineage = state.Lineage{Branch: req.Branch, From: req.From, Closes: req.Closes}
	return seed, err
}

func (tx *Tx) stampDirtyFiles(req StartRequest, s vcs.Snapshot) (map[string]string, error) {
	tracker := workcopy.Tracker{Root: tx.project.Root, Repo: tx.project.Repo()}
	dirty, err := tracker.ChangedPaths(tx.ctx, s.HeadTree, s.Tree)
	if err != nil || req.AdoptDirty {
		return nil, err
	}
	if len(dirty) > 0 && !req.AllowDirty {
		return nil, fault.Gate(state.GateCleanTree, "there are uncommitted changes: %s; commit them, keep them out with --allow-dirty, take them in with --adopt-dirty, or use --worktree", text.List(dirty)).
			With(fault.Details{Paths: dirty})
	}
	stamps := map[string]string{}
	for _, file := range dirty {
		stamps[file] = tracker.Stamp(file)
	}
	return stamps, nil
}

func (tx *Tx) writeInitialFiles(plan project.Document) error {
	if tx.Run.Phase.Package.IsGoal {
		pack, _ := goalAsPackage(tx.Run.Goal)
		if err := tx.writeTaken(state.KindPackage, pack); err != nil {
			return err
		}
	}
	if err := tx.writeBriefs(allRoles()...); err != nil || !plan.Exists {
		return err
	}
	return tx.writePlan(plan.Text)
}

// finishStart goes on with a start that was killed.
func (tx *Tx) finishStart() error {
	s, err := tx.project.Repo().Snapshot(tx.ctx, "")
	if err != nil {
		return err
	}
	return tx.enterBranch(s)
}

func (tx *Tx) enterBranch(s vcs.Snapshot) error {
	repo, branch, from := tx.project.Repo(), project.Branch(tx.Run), tx.Run.Lineage.From
	err := enterSource(tx.ctx, repo, branch, from)
	if err == nil && from.Chosen && s.Head != from.Commit {
		s, err = repo.Snapshot(tx.ctx, branch)
	}
	if err != nil {
		return err
	}
	return tx.save(tx.Run.Begin(workcopy.BaseOf(s)))
}
