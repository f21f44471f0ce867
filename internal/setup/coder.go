package setup

import (
	"errors"
	"io/fs"
	"path/filepath"

	"apnea/internal/config"
	"apnea/internal/disk"
	"apnea/internal/fault"
	"apnea/internal/project"
	"apnea/internal/store"
)

// Coder is a new choice of who codes.
type Coder struct {
	// Profile is written anew, as a copy of Agent that escalates to Escalate.
	Profile, Agent, Escalate string
	// ProjectOnly leaves the global configuration's coder as it is.
	ProjectOnly bool
}

// SetCoder edits the global configuration, and the project's if that is asked for or
// names a coder of its own. It returns a note on each file.
func SetCoder(host project.Host, coder Coder) (notes []string, err error) {
	file := config.GlobalPath(host.Env)
	if file == "" {
		return nil, fault.New(config.Bad, "there is no place for the configuration; set HOME or APNEA_CONFIG")
	}
	global := change{path: followLinks(file)}
	old, err := disk.ReadFile(global.path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	global.Data, err = config.WithProfile(file, old, coder.Profile, coder.Agent, coder.Escalate)
	if err == nil && !coder.ProjectOnly {
		global.Data, err = config.WithCoder(file, global.Data, coder.Profile)
	}
	if err != nil {
		return nil, err
	}
	local, err := projectCoderChange(host, coder)
	if err != nil {
		return nil, err
	}
	// The profile comes first, since a project may name only one that exists.
	if err := global.write(&notes); err != nil || local.Data == nil {
		return notes, err
	}
	err = local.write(&notes)
	return notes, err
}

// projectCoderChange has no data if the project's file is to stay as it is.
func projectCoderChange(host project.Host, coder Coder) (c change, err error) {
	p, err := project.Open(host)
	if err != nil && !coder.ProjectOnly {
		return c, nil
	} else if err != nil {
		return c, err
	}
	defer p.Close()
	c.path = filepath.Join(p.Root, store.ConfigFile)
	old, err := p.Store.ProjectConfig()
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return c, err
	}
	if !coder.ProjectOnly && !config.NamesCoder(old) {
		return c, nil
	}
	c.Data, err = config.WithCoder(c.path, old, coder.Profile)
	if err != nil {
		return c, err
	}
	return c, p.Store.CreateVisible()
}
