// Package query reports on a run: its status, history, documents and diffs. It takes
// no lock, and changes nothing.
package query

import (
	"context"

	"apnea/internal/config"
	"apnea/internal/project"
	"apnea/internal/state"
)

// Status is where a run stands.
type Status struct {
	Run    *state.Run
	Config *config.Config
	// Dirty says that the working copy has uncommitted changes.
	Dirty bool
	// Driver is the process id of the driver, or 0.
	Driver int
	// NotAccepted says what is wrong with the artifact that is awaited.
	NotAccepted string
}

// ReadStatus describes a run that has been loaded from the project.
func ReadStatus(ctx context.Context, p *project.Project, r *state.Run) (Status, error) {
	repo, dirty := p.Repo(), make(chan bool, 1)
	go func() {
		// A repository that cannot be read must not hide the run.
		changed, err := repo.Dirty(ctx)
		dirty <- changed && err == nil
	}()
	cfg, err := p.Config()
	status := Status{Run: r, Config: cfg, Driver: p.Driver()}
	if r.Working() {
		document, _ := p.ReadArrival(r)
		status.NotAccepted = document.Problem
	}
	status.Dirty = <-dirty
	return status, err
}
