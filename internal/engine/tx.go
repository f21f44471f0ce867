package engine

import (
	"cmp"
	"context"
	"slices"

	"apnea/internal/backup"
	"apnea/internal/config"
	"apnea/internal/fault"
	"apnea/internal/project"
	"apnea/internal/sandbox"
	"apnea/internal/state"
	"apnea/internal/store"
	"apnea/internal/vcs"
	"apnea/internal/workcopy"
)

// Tx is a run under its lock. It is valid only inside the function that it is
// given to.
//
// A transition is first recorded, in memory, and saved with the next one that
// something outside depends on, or when the lock is released. A kill in between
// loses nothing, because whatever led to it is still on disk to be found again.
type Tx struct {
	Run *state.Run

	ctx     context.Context
	engine  *Engine
	project *project.Project
	store   *store.Locked
	config  *config.Config
	saved   *store.Saved
	// unsaved are the events that wait for a save, and events those that have had one.
	unsaved, events []state.Event
	// saveFailed means that the run in memory is ahead of the one on disk for good.
	saveFailed bool
	// tree is the latest snapshot, for as long as nothing has run since.
	tree *vcs.Snapshot
	// seals is nil unless Landlock confines something. breach says that one is broken.
	seals  *sandbox.Seals
	breach *fault.Error
	// copies is set once the run is open.
	copies    *backup.Keeper
	skipHooks bool
}

// withLock runs an operation under the lock, with no run loaded yet.
func (e *Engine) withLock(ctx context.Context, terms Terms, operation func(*Tx) error) error {
	p := e.Project
	if p.IsPast() {
		return fault.New(RunEnded, "%s", p.WhyPast())
	}
	terms.Patience = cmp.Or(terms.Patience, defaultPatience)
	locked, err := p.Store.Lock(ctx, terms.Command, terms.Patience)
	if err != nil {
		return err
	}
	tx := &Tx{ctx: ctx, engine: e, project: p, store: locked}
	defer func() {
		locked.Unlock()
		tx.runUserHooks()
	}()
	if err := tx.openSeals(); err != nil {
		return err
	}
	if !terms.Glance {
		if err := tx.tidy(terms); err != nil {
			return err
		}
	}
	err = operation(tx)
	// A save that fails is the worse news.
	err = cmp.Or(tx.save(), err)
	if err == nil && tx.copies != nil && tx.Run.Step == state.Done {
		err = tx.discardCopies()
	}
	if !terms.Glance || len(tx.events) > 0 {
		_ = tx.tidy(terms) // The operation stands, and the next one tidies again.
	}
	return cmp.Or(err, tx.closeSeals())
}

// tidy moves the real files of runs out of .apnea/, and puts its links in place.
func (tx *Tx) tidy(terms Terms) error {
	if err := tx.store.CreateVisible(); err != nil {
		return err
	}
	err := tx.store.MoveIn(tx.ctx, cmp.Or(terms.Patience, defaultPatience), func() ([]string, error) {
		return tx.project.Repo().TrackedOwnFiles(tx.ctx)
	})
	if err == nil {
		err = tx.store.Relink()
	}
	for _, notice := range tx.store.TakeNotices() {
		tx.engine.alert(notice)
		if r, _ := tx.store.Peek(store.StateFile); r != nil {
			_ = tx.store.Remark(r, r.Remark(state.EventNoted, "", notice)) // It has been told either way.
		}
	}
	return err
}

// open loads the run, and finishes what a killed command left half done.
func (tx *Tx) open(terms Terms) error {
	if err := tx.load(terms); err != nil {
		return err
	}
	if err := tx.requireSeals(terms); err != nil {
		return err
	}
	if err := tx.requireTrust(terms); err != nil {
		return err
	}
	if err := tx.openCopies(); err != nil {
		return err
	}
	if tx.Run.Starting {
		return tx.finishStart()
	}
	if err := tx.adoptOlderRun(); err != nil {
		return err
	}
	if err := tx.finishMoves(); err != nil {
		return err
	}
	if terms.Confirm {
		if err := tx.acceptHistory(); err != nil {
			return err
		}
	}
	if err := tx.writePendingPlan(); err != nil {
		return err
	}
	return tx.recoverByproducts()
}

func (tx *Tx) load(terms Terms) (err error) {
	p := tx.project
	tx.saved, err = p.Load()
	if tx.saved == nil {
		return cmp.Or(err, project.ErrNoRun())
	}
	tx.Run = tx.saved.Run
	if err := p.RefuseAgent(tx.Run, terms.Command); err != nil && !terms.AdmitAgents {
		return err
	}
	if !vcs.Has(p.Root, p.Backend) {
		return fault.New(vcs.NoRepository, "the run was started with %s, but %s has no .%[1]s any more; bring that back, or abandon the run", p.Backend, p.Root).
			Try("apnea abandon")
	}
	if tx.config, err = p.Config(); err != nil {
		return err
	}
	p.Repo().LimitSigning(tx.config.Timeout("verify"))
	return nil
}

// record notes a transition for the next save.
func (tx *Tx) record(events ...state.Event) {
	for _, event := range events {
		tx.unsaved = append(tx.unsaved, store.Stamp(tx.Run, event))
	}
}

// save records the given transitions, and makes all that are recorded durable.
// It comes before anything that is slow, or that acts outside the store.
func (tx *Tx) save(events ...state.Event) error {
	tx.record(events...)
	if len(tx.unsaved) == 0 || tx.saveFailed {
		return nil
	}
	if err := tx.store.Save(tx.saved, tx.unsaved...); err != nil {
		tx.saveFailed = true
		return err
	}
	if onEvent := tx.engine.observer.OnEvent; onEvent != nil {
		for _, event := range tx.unsaved {
			onEvent(tx.Run, event)
		}
	}
	tx.events = slices.Concat(tx.events, tx.unsaved)
	tx.unsaved = nil
	return nil
}

// policy is the engine's, with what the configuration and the user ask for now.
func (tx *Tx) policy() state.Policy {
	policy := project.Configure(tx.engine.policy, tx.config)
	policy.StopAsked = policy.Pause && tx.store.StopAsked()
	return policy
}

// Next names the way forward under the engine's policy.
func (tx *Tx) Next() state.Action {
	next := tx.Run.Next(tx.policy())
	if next.Refusal != nil {
		tx.addEvidence(next.Refusal)
	}
	return next
}

func (tx *Tx) workcopy() workcopy.Tracker {
	return workcopy.Tracker{Root: tx.project.Root, Repo: tx.project.Repo(), Run: tx.Run, Branch: project.Branch(tx.Run), Warn: tx.engine.alert, Copies: tx.copies}
}

// snapshot records the working copy, or returns the last record if nothing that
// could change it has run under this lock since.
func (tx *Tx) snapshot() (vcs.Snapshot, error) {
	if tx.tree != nil {
		return *tx.tree, nil
	}
	// Recording the tree runs the filters that git's configuration names.
	if tx.breach != nil {
		return vcs.Snapshot{}, tx.breach
	}
	if err := tx.adoptBranch(); err != nil {
		return vcs.Snapshot{}, err
	}
	s, err := tx.workcopy().Snapshot(tx.ctx)
	if err != nil {
		return s, err
	}
	tx.tree = &s
	return s, tx.adoptTrees(s)
}

// forgetSnapshot follows anything that may change the working copy or the branch.
func (tx *Tx) forgetSnapshot() { tx.tree = nil }
