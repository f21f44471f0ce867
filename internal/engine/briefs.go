package engine

import (
	"path"
	"path/filepath"

	"apnea/internal/artifact"
	"apnea/internal/state"
)

func briefPath(r *state.Run, role state.Role) string {
	return path.Join(r.Dir(), "briefs", string(role)+".md")
}

func allRoles() []state.Role { return append(state.Workers(), state.Orchestrator) }

func (tx *Tx) briefsRoot() string { return filepath.Join(tx.project.Root, tx.Run.Dir()) }

// writeBriefs puts this release's briefs among the run's files, and points the
// state there. They can always be written again, so none is synced.
func (tx *Tx) writeBriefs(roles ...state.Role) error {
	for _, role := range roles {
		file, brief := briefPath(tx.Run, role), artifact.BriefFor(role, tx.Run.Step == state.Coding && tx.Run.Phase.Package.Path == "")
		if old, _ := tx.store.Read(file); string(old) != brief {
			if err := tx.store.WriteNoSync(file, []byte(brief)); err != nil {
				return err
			}
		}
	}
	tx.Run.BriefsRoot = tx.briefsRoot()
	return nil
}

// repairBriefs writes every brief if they are gone, or the checkout has moved.
func (tx *Tx) repairBriefs() error {
	if tx.Run.BriefsRoot == tx.briefsRoot() && tx.store.Exists(briefPath(tx.Run, state.Orchestrator)) {
		return nil
	}
	if err := tx.writeBriefs(allRoles()...); err != nil {
		return err
	}
	tx.record(tx.Run.Remark(state.EventAdopted, "", ""))
	return nil
}
