package project

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"apnea/internal/fault"
	"apnea/internal/sandbox"
	"apnea/internal/state"
	"apnea/internal/store"
	"apnea/internal/text"
	"apnea/internal/vcs"
)

// Replicas returns the folder, outside every checkout, in which checks are shown
// trees that the working copy does not hold.
func (p *Project) Replicas() string {
	if pool := p.Pool(); filepath.IsAbs(pool) {
		return filepath.Join(pool, "..", "..", "replicas")
	}
	return filepath.Join(cmp.Or(p.Env.Get("TMPDIR"), "/tmp"), fmt.Sprint("apnea-replicas-", os.Getuid()))
}

// Confirmations returns the record of the commands that a person has read.
func (p *Project) Confirmations() store.Confirmations {
	return store.Confirmations(vcs.SharedFolder(p.Root, p.Backend))
}

// RequireConfirmed refuses commands that came with the repository, unless the sandbox
// holds them or a person has read them.
func (p *Project) RequireConfirmed(box *sandbox.Sandbox, commands []string) error {
	unread := slices.DeleteFunc(slices.Clone(commands), p.Confirmations().Has)
	if len(unread) == 0 || box.Backend().GuardsRepository() {
		return nil
	}
	refusal := fault.New(state.Unconfirmed, "%s has commands that came with the repository, and no sandbox here would hold them; read them, then confirm once", store.ConfigFile).
		With(fault.Details{File: store.ConfigFile, Commands: unread, Evidence: text.Plain(strings.Join(unread, "\n"))}).Try("apnea confirm --i-am-human")
	refusal.NeedsPerson = true
	return refusal
}
