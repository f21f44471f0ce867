// Package setup gets a machine ready for runs: it writes the configuration, and checks
// all that a run needs.
package setup

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"apnea/internal/artifact"
	"apnea/internal/config"
	"apnea/internal/disk"
	"apnea/internal/fault"
	"apnea/internal/harness"
	"apnea/internal/project"
	"apnea/internal/reply"
	"apnea/internal/state"
	"apnea/internal/store"
)

// Request says which files to write besides the global one.
type Request struct {
	Project  bool `json:"project,omitempty" flag:"project" help:"also copy the roles to .apnea/config.json"`
	Force    bool `json:"force,omitempty" flag:"force" help:"replace a file that cannot be read, and keep the old one beside it"`
	AgentsMD bool `json:"agents_md,omitempty" flag:"agents-md" help:"keep a short guide to apnea in AGENTS.md"`
}

// Result names the files and what they now say.
type Result struct {
	reply.Summary `json:"-"`
	Global        string                        `json:"global"`
	Project       *string                       `json:"project"`
	AgentsMD      string                        `json:"agents_md,omitempty"`
	Detected      map[string]bool               `json:"detected"`
	Roles         map[state.Role]config.Binding `json:"roles"`
	Notes         []string                      `json:"notes"`
	Next          string                        `json:"next"`
}

// surroundings is where a command was given. project is nil e.noProject a repository,
// and noProject then says why.
type surroundings struct {
	project.Host
	project   *project.Project
	noProject error
}

// change is a file that setup may write.
type change struct {
	path string
	config.Edit
}

// Write writes profiles for the agents on PATH. It works out every change
// before it makes the first, so a refusal leaves all files as they were.
func Write(host project.Host, req Request) (Result, error) {
	e := surroundings{Host: host}
	e.project, e.noProject = project.Open(host)
	if e.project != nil {
		defer e.project.Close()
	}
	result := Result{Global: config.GlobalPath(e.Env), Detected: map[string]bool{}, Notes: []string{}, Next: `apnea run "<goal>"`}
	changes, cfg, err := e.planChanges(req, &result)
	if err == nil && req.Project {
		err = e.project.Store.CreateVisible()
	}
	for _, c := range changes {
		if err == nil {
			err = c.write(&result.Notes)
		}
	}
	if err != nil {
		return Result{}, err
	}
	installed := harness.Installed(e.Env)
	for _, name := range harness.KnownNames() {
		result.Detected[name] = slices.Contains(installed, name)
	}
	result.Message = "found " + cmp.Or(strings.Join(installed, ", "), "no agent") + " on PATH"
	result.Roles = config.Bindings(cfg.Roles)
	if len(installed) == 0 && len(cfg.Roles) == 0 {
		result.Notes = append(result.Notes, "install one of "+strings.Join(harness.Names(), ", ")+" and run this again, or add a profile with your own command")
		result.Next = "apnea demo"
	}
	for _, role := range state.Workers() {
		if name := cfg.Roles[role]; name != "" {
			result.Lines = append(result.Lines, string(role)+": "+name)
		}
	}
	result.Lines = append(result.Lines, result.Notes...)
	result.Guide.Command = result.Next
	return result, nil
}

func (e surroundings) planChanges(req Request, result *Result) ([]change, *config.Config, error) {
	if result.Global == "" {
		return nil, nil, fault.New(config.Bad, "neither HOME nor APNEA_CONFIG is set, so there is no place for the configuration; set one")
	}
	old, err := disk.ReadFile(result.Global)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, nil, err
	}
	edit, cfg, err := config.SetupGlobal(e.Env, result.Global, old, req.Force)
	if err != nil {
		return nil, nil, err
	}
	changes := []change{{followLinks(result.Global), edit}}
	if req.Project {
		if e.noProject != nil {
			return nil, nil, e.noProject
		}
		result.Project = new(filepath.Join(e.project.Root, store.ConfigFile))
		old, err = e.project.Store.ProjectConfig()
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, nil, err
		}
		edit, err = cfg.SetupProject(*result.Project, old, req.Force)
		if err != nil {
			return nil, nil, err
		}
		changes = append(changes, change{*result.Project, edit})
	}
	if req.AgentsMD {
		root := e.Dir
		if e.project != nil {
			root = e.project.Root
		}
		primer, err := primerChange(root)
		if err != nil {
			return nil, nil, err
		}
		changes = append(changes, primer)
		result.AgentsMD = primer.path
	}
	return changes, cfg, nil
}

// followLinks finds the real file, since dotfile managers link theirs into place.
func followLinks(path string) string {
	target, _ := filepath.EvalSymlinks(path) // A file that is not there yet is its own target.
	return cmp.Or(target, path)
}

// primerChange follows a link, as to CLAUDE.md, only within the repository.
func primerChange(root string) (change, error) {
	name := filepath.Join(root, "AGENTS.md")
	c := change{path: followLinks(name)}
	inside, _ := filepath.Rel(followLinks(root), c.path)
	if c.path != name && (!filepath.IsLocal(inside) || !strings.EqualFold(filepath.Ext(inside), ".md")) {
		return c, fault.New(fault.BadFile, "%s links to %s, which is not a Markdown file of this repository; replace the link with a file", name, c.path)
	}
	old, err := disk.ReadFile(c.path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return c, err
	}
	updated, err := config.WithPrimer(name, string(old), artifact.Primer())
	if updated != string(old) {
		c.Data = []byte(updated)
	}
	return c, err
}

// write replaces the file whole, and keeps its permissions.
func (c change) write(notes *[]string) error {
	if c.Data == nil {
		*notes = append(*notes, c.path+" needs no change")
		return nil
	}
	dir, err := disk.Create(filepath.Dir(c.path))
	if err != nil {
		return fmt.Errorf("write %s: %w", c.path, err)
	}
	defer dir.Close()
	name := filepath.Base(c.path)
	staged, err := dir.Stage(name, c.Data)
	if err != nil {
		return fmt.Errorf("write %s: %w", c.path, err)
	}
	defer staged.Discard()
	if info, missing := os.Stat(c.path); missing == nil {
		err = dir.Chmod(staged.Temp, info.Mode().Perm())
	}
	err = cmp.Or(err, dir.Sync(staged.Temp))
	if err == nil && c.Malformed {
		var aside string
		aside, err = dir.SetAside(name)
		*notes = append(*notes, "kept the old file as "+dir.Path(aside))
	}
	if err != nil {
		return fmt.Errorf("write %s: %w", c.path, err)
	}
	*notes = append(*notes, "wrote "+c.path)
	return staged.Publish()
}
