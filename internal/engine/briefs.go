package engine

import (
	"path"

	"apnea/internal/artifact"
	"apnea/internal/state"
)

func briefPath(r *state.Run, role state.Role) string {
	return path.Join(r.Dir(), "briefs", string(role)+".md")
}

// writeBriefs puts the briefs where a sandboxed agent can read them, and points
// package_root there. They can always be written again, so none is synced.
func (tx *txn) writeBriefs(roles ...state.Role) error {
	for _, role := range roles {
		file, brief := briefPath(tx.run, role), artifact.Brief(role)
		if old, _ := tx.store.Read(file); string(old) != brief {
			if err := tx.store.Put(file, []byte(brief)); err != nil {
				return err
			}
		}
	}
	tx.run.PackageRoot = tx.store.Abs(tx.run.Dir())
	return nil
}

// repairBriefs writes every brief, unless package_root is the run's own folder
// and has them.
func (tx *txn) repairBriefs() (repaired bool, err error) {
	if tx.run.PackageRoot == tx.store.Abs(tx.run.Dir()) && tx.store.Exists(briefPath(tx.run, state.Orchestrator)) {
		return false, nil
	}
	return true, tx.writeBriefs(append(state.Workers(), state.Orchestrator)...)
}
