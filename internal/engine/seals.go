package engine

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"apnea/internal/fault"
	"apnea/internal/sandbox"
	"apnea/internal/secret"
	"apnea/internal/store"
	"apnea/internal/text"
)

// Landlock cannot guard git's configuration, its hooks or apnea's files, since they
// lie in the working tree. So they are sealed while something confined is at work.
// apnea changes its own files only under the lock, so it checks their seal when it
// takes the lock, and renews it when it lets go.

func (tx *Tx) sealFile() sandbox.SealFile { return sandbox.SealFileOf(tx.project.Env, tx.project.Root) }

// openSeals notes which of the run's files have changed since the lock was last
// held, and takes their seal off, so that a kill leaves no false alarm.
func (tx *Tx) openSeals() error {
	tx.seals = tx.sealFile().Load()
	if tx.seals == nil || tx.seals.Store.Roots == nil {
		return nil
	}
	tx.seals.Tampered = append(tx.seals.Tampered, tx.seals.Store.Changed()...)
	tx.seals.Store = sandbox.Seal{}
	return tx.sealFile().Save(tx.seals)
}

// closeSeals seals the run's files again if an agent is still at work.
func (tx *Tx) closeSeals() error {
	switch {
	case tx.seals == nil, tx.breach != nil, tx.Run == nil:
		return nil
	case !tx.Run.Working():
		return tx.sealFile().Save(nil)
	}
	tx.seals.Store = tx.sealStore()
	return tx.sealFile().Save(tx.seals)
}

// sealStore leaves out what is written without the lock.
func (tx *Tx) sealStore() sandbox.Seal {
	run := tx.Run.Dir()
	seal := sandbox.Seal{Roots: []string{tx.store.RealPath(store.StateFile), tx.store.RealPath(run)}}
	for _, file := range []string{tx.Run.Turn.Artifact, path.Join(run, "agents"), path.Join(run, "notes.json")} {
		seal.Skipped = append(seal.Skipped, tx.store.RealPath(file))
	}
	return seal.Taken()
}

// sealTurn is called before an agent starts, with its policy, which may be nil.
func (tx *Tx) sealTurn(box *sandbox.Sandbox, policy *sandbox.Policy) error {
	if policy != nil {
		tx.Run.Options.Confinement = string(policy.Backend)
	}
	switch {
	case policy != nil && policy.Backend == sandbox.Landlock:
		tx.seals = &sandbox.Seals{Repository: box.SealRepository(false)}
	case tx.seals == nil:
		return nil
	default:
		tx.seals = nil
	}
	return tx.sealFile().Save(tx.seals)
}

// sealWork is called before checks or hooks start. The function that it returns is
// called after them, and refuses if they broke a seal.
func (tx *Tx) sealWork(box *sandbox.Sandbox, forHooks bool) (unseal func() error, err error) {
	tx.Run.Options.Confinement = string(box.Backend())
	if box.Backend() != sandbox.Landlock {
		return func() error { return nil }, nil
	}
	turnSeals := tx.seals
	if turnSeals == nil || !tx.Run.Working() {
		tx.seals = &sandbox.Seals{Repository: box.SealRepository(forHooks)}
	}
	documents := sandbox.Seal{Roots: []string{tx.store.RealPath(path.Join(tx.Run.Dir(), "artifacts"))}}.Taken()
	return func() error {
		tx.seals.Tampered = documents.Changed()
		if err := tx.requireSeals(Terms{}); err != nil {
			return err
		}
		tx.seals = turnSeals
		return tx.sealFile().Save(tx.seals)
	}, tx.sealFile().Save(tx.seals)
}

// requireSeals refuses to go on while a seal is broken, unless a person confirms.
// The first refusal also ends the agent, and is recorded as a stop.
func (tx *Tx) requireSeals(terms Terms) error {
	if tx.seals == nil {
		return nil
	}
	changed := slices.Concat(tx.seals.Repository.Broken(), tx.seals.Tampered)
	if len(changed) == 0 {
		return nil
	}
	if terms.Confirm {
		tx.seals = &sandbox.Seals{Repository: tx.seals.Repository.Taken()}
		return tx.sealFile().Save(tx.seals)
	}
	for i, file := range changed {
		changed[i] = strings.TrimPrefix(file, tx.project.Root+"/")
	}
	tx.breach = fault.New(sandbox.Breached, "%s changed while an agent, a check or a hook was at work, and Landlock cannot prevent that. "+
		"git or apnea would obey it outside the sandbox, so read it; then undo the change, or accept it", text.List(changed)).
		With(fault.Details{Paths: changed, Evidence: text.Head(secret.Mask(tx.seals.Repository.SettingsChange(), tx.project.Env))}).Try("apnea resume --i-am-human")
	tx.breach.NeedsPerson = true
	var err error
	if !tx.seals.Reported && !tx.project.CalledByAgent(tx.Run) {
		err = tx.reportBreach()
	}
	return cmp.Or[error](err, tx.sealFile().Save(tx.seals), tx.breach)
}

func (tx *Tx) reportBreach() error {
	if tx.Run.HasAgent() {
		if _, err := tx.closeAgent(); err != nil {
			return err
		}
	}
	tx.seals.Reported = true
	return tx.Halt(tx.breach)
}
