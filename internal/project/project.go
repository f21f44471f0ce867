// Package project is one checkout of a user's repository as apnea finds it: its
// store, its version control, its configuration and its run. It only reads. The
// engine changes what it finds, and queries report on it.
package project

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"

	"apnea/internal/config"
	"apnea/internal/fault"
	"apnea/internal/harness"
	"apnea/internal/panes"
	"apnea/internal/proc"
	"apnea/internal/sandbox"
	"apnea/internal/state"
	"apnea/internal/store"
	"apnea/internal/text"
	"apnea/internal/vcs"
)

// Host is all that is known of the process that a command runs in.
type Host struct {
	// Dir is the absolute folder that the command was given in.
	Dir string
	// Run is the slug or id of the run to work on, if not the one around Dir.
	Run string
	Env proc.Env
	// Self is apnea's own executable.
	Self string
	// Profiles are added to the configured ones.
	Profiles map[string]harness.Profile
}

// Project serves one command. It reads what it needs when it first needs it, and
// keeps that, so open a new one for each command.
type Project struct {
	Host
	// Root is the checkout. For a run whose worktree is gone, it is the one that
	// the command was given in.
	Root    string
	Backend state.Backend
	Store   *store.Store
	// StateFile is store.StateFile, unless Host.Run names a past run.
	StateFile string

	// removed says that the run's worktree is gone, from lastRoot.
	removed  bool
	lastRoot string
	config   *config.Config
	repo     vcs.Repo
	// sandbox is the one that was last asked for, in sandboxMode.
	sandbox     *sandbox.Sandbox
	sandboxMode sandbox.Mode
}

// Open finds the checkout that the host means.
func Open(host Host) (*Project, error) {
	root, backend, err := vcs.Locate(host.Dir)
	if err != nil {
		return nil, err
	}
	p := &Project{Host: host, Root: root, Backend: backend, Store: store.Open(root, backend), StateFile: store.StateFile}
	if host.Run == "" {
		return p, nil
	}
	if err := p.turnToRun(host.Run); err != nil {
		p.Close()
		return nil, err
	}
	return p, nil
}

// Close releases what the project has open.
func (p *Project) Close() { p.Store.Close() }

// MoveTo turns to another checkout of the same repository.
func (p *Project) MoveTo(root string) {
	p.Close()
	p.Root = root
	p.Store = openStore(root, p.Backend)
	p.repo = nil
}

// IsPast reports whether the run can only be looked at: another has taken its
// place, or its worktree is gone.
func (p *Project) IsPast() bool { return p.removed || p.StateFile != store.StateFile }

// IsElsewhere reports whether the run is in another checkout than the command.
func (p *Project) IsElsewhere() bool {
	here, _, _ := vcs.Locate(p.Dir)
	return here != p.Root
}

// Repo returns the checkout's version control.
func (p *Project) Repo() vcs.Repo {
	if p.repo == nil || p.repo.Backend() != p.Backend {
		p.repo = vcs.Open(p.Root, p.Backend, p.Env)
	}
	return p.repo
}

// Load reads the run with no lock. It is nil if there is none.
func (p *Project) Load() (*store.Saved, error) {
	saved, err := p.Store.Load(p.StateFile)
	if fault.Is(err, state.InvalidState) || fault.Is(err, fault.BadFile) {
		return nil, fault.From(err).Try("apnea abandon")
	}
	if saved == nil {
		return nil, err
	}
	if !p.removed {
		p.Backend = saved.Run.VCS
	}
	saved.Run.InferRework(p.IsRejection)
	return saved, nil
}

// LoadRun is Load for a command that needs a run.
func (p *Project) LoadRun() (*state.Run, error) {
	saved, err := p.Load()
	switch {
	case err != nil:
		return nil, err
	case saved == nil:
		return nil, p.explainNoRun()
	}
	return saved.Run, nil
}

// explainNoRun names the .git or .jj that has gone from under a run, with its files.
func (p *Project) explainNoRun() error {
	target, _ := os.Readlink(filepath.Join(p.Root, store.StateFile)) // Mostly there is no link.
	for _, backend := range []state.Backend{state.Git, state.JJ} {
		if strings.HasPrefix(target, "../."+string(backend)+"/") && !vcs.Has(p.Root, backend) {
			return fault.New(vcs.NoRepository, "the run was started with %s, but %s has no .%[1]s any more, where its files are; bring that back, or start a new run", backend, p.Root)
		}
	}
	return ErrNoRun()
}

// ErrNoRun is the refusal of a command that needs a run.
func ErrNoRun() error {
	return fault.New(state.NoRun, "there is no run here; begin one with `apnea run` or `apnea start` and a goal")
}

// Config reads the configuration. A worktree with no project file of its own has
// the main checkout's.
func (p *Project) Config() (*config.Config, error) {
	if p.config != nil {
		return p.config, nil
	}
	root := p.Root
	data, err := p.Store.ProjectConfig()
	if main := vcs.MainRoot(root, p.Backend); errors.Is(err, fs.ErrNotExist) && (main != root || p.removed) {
		mainStore := store.Open(main, p.Backend)
		defer mainStore.Close()
		root = main
		data, err = mainStore.ProjectConfig()
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	cfg, err := config.Load(p.Env, filepath.Join(root, store.ConfigFile), data)
	if err != nil {
		return nil, err
	}
	maps.Copy(cfg.Profiles, p.Profiles)
	p.config = cfg
	return cfg, nil
}

// Configure returns a policy with the configuration's cap, mode and limits.
func Configure(policy state.Policy, cfg *config.Config) state.Policy {
	return policy.Configured(cfg.Cap, state.Options{Mode: cfg.Mode, MaxCost: cfg.MaxCost, MaxTokens: cfg.MaxTokens})
}

// Panes returns what a back end needs to reach a run's agents.
func (p *Project) Panes(r *state.Run) panes.Host {
	dir, folder := p.Store.AgentsFolder(r)
	return panes.Host{Dir: dir, Folder: folder, Self: p.Self, Env: p.Env}
}

// AgentForbidden is the refusal of a command to one of the run's own agents.
const AgentForbidden fault.Code = "agent_forbidden"

// CalledByAgent reports whether the command comes from one of a run's own agents
// or checks.
func (p *Project) CalledByAgent(r *state.Run) bool { return p.Env.Get("APNEA_RUN_ID") == r.Key() }

// RefuseAgent keeps a run's own agents from moving it.
func (p *Project) RefuseAgent(r *state.Run, command string) error {
	if !p.CalledByAgent(r) {
		return nil
	}
	return fault.New(AgentForbidden, "an agent of this run may read it and call `apnea verify`, but not `apnea %s`; write your artifact and stop", command)
}

// VerifyCommand is the line by which an agent runs the checks.
func (p *Project) VerifyCommand() string {
	return text.Command(p.Env.Shortest("apnea", p.Self), "verify")
}

// Driver returns the process id of the driver that is at work on the run, or 0.
func (p *Project) Driver() int {
	if p.IsPast() {
		return 0
	}
	return p.Store.Driver()
}
