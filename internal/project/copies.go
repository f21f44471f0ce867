package project

import (
	"path"

	"apnea/internal/backup"
	"apnea/internal/state"
	"apnea/internal/workcopy"
)

// CopiesFolder holds the copies of the user's files. The dot in its name keeps it
// from being linked into the working tree.
func (p *Project) CopiesFolder(name string) string {
	return p.Store.RealPath(path.Join(state.Folder, ".copies", name))
}

// Copies opens a run's copies of the user's files, and keeps what was ignored at
// its start out of every snapshot from now on.
func (p *Project) Copies(r *state.Run) (*backup.Keeper, error) {
	keeper, err := backup.Open(p.Root, p.CopiesFolder(r.Key()), p.Repo())
	if err == nil {
		p.KeepOutIgnored(r, keeper)
	}
	return keeper, err
}

// KeepOutIgnored follows a change in what was ignored, or in what the phase includes.
func (p *Project) KeepOutIgnored(r *state.Run, keeper *backup.Keeper) {
	p.Repo().KeepOut(workcopy.KeptOut(r, keeper.IgnoredAtStart()), p.CopiesFolder(r.Key()))
}
