// Package engine holds apnea's operations, one to a file, and the driver. An
// operation locks, loads, gathers facts, calls a pure transition, saves, acts
// and saves again. The engine never touches the terminal, the working
// directory or the process's environment: all of that comes in through Host.
package engine

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"

	"apnea/internal/config"
	"apnea/internal/fault"
	"apnea/internal/harness"
	"apnea/internal/panes"
	"apnea/internal/proc"
	"apnea/internal/reply"
	"apnea/internal/state"
	"apnea/internal/store"
	"apnea/internal/vcs"
)

// Host is the engine's view of the process that it runs in.
type Host struct {
	// Dir is the absolute folder that the command was given in.
	Dir string
	// Run is the slug or id of the run to work on, if not the one around Dir.
	Run string
	Env proc.Env
	// Self is apnea's own executable.
	Self string
	// Terminal says that a person is at the keyboard.
	Terminal bool
	// Profiles are added to the configured ones.
	Profiles map[string]harness.Profile
	// OnEvent hears of each save, and OnNotice of what else a person would want
	// to know while waiting. Either may be nil.
	OnEvent  func(*state.Run, state.Event)
	OnNotice func(string)
}

// Engine serves one command. It reads what it needs when it first needs it,
// and keeps that, so make a new one for each command.
type Engine struct {
	host    Host
	root    string
	backend state.Backend
	store   *store.Store
	// stateFile is store.StateFile, unless Host.Run names a past run.
	stateFile string

	cfg     *config.Config
	repo    vcs.Repo
	relay   panes.Relay
	trusted bool
	// hookFailures is what the user's hooks left to report.
	hookFailures []string
	// driving is set for the length of Run.
	driving *driver
}

// New makes an engine, and touches nothing yet.
func New(host Host) *Engine {
	return &Engine{host: host, stateFile: store.StateFile}
}

// Close releases what the engine has open.
func (e *Engine) Close() {
	e.relay.Close()
	if e.store != nil {
		e.store.Close()
	}
}

// locate finds the checkout to work in.
func (e *Engine) locate() error {
	if e.store != nil {
		return nil
	}
	root, backend, err := vcs.Locate(e.host.Dir)
	if err != nil {
		return err
	}
	e.backend = backend
	if e.host.Run != "" {
		return e.pointAt(root, e.host.Run)
	}
	e.moveTo(root)
	return nil
}

func (e *Engine) moveTo(root string) {
	e.Close()
	e.root, e.store, e.repo = root, store.Open(root), nil
}

// load reads the run with no lock. It is nil if there is none.
func (e *Engine) load() (*store.Saved, error) {
	if err := e.locate(); err != nil {
		return nil, err
	}
	saved, err := e.store.Load(e.stateFile)
	if fault.Is(err, state.InvalidState) || fault.Is(err, fault.BadFile) {
		return nil, fault.From(err).Try("apnea abandon")
	}
	if saved != nil {
		e.backend = saved.Run.VCS
		saved.Run.InferRework(e.rejects)
	}
	return saved, err
}

// existing is load for a command that needs a run.
func (e *Engine) existing() (*store.Saved, error) {
	saved, err := e.load()
	if err == nil && saved == nil {
		err = errNoRun()
	}
	return saved, err
}

func errNoRun() error {
	return fault.New(state.NoRun, "there is no run here; begin one with `apnea run` or `apnea start` and a goal")
}

func (e *Engine) vcs() vcs.Repo {
	if e.repo == nil {
		e.repo = vcs.Open(e.root, e.backend, e.host.Env)
	}
	return e.repo
}

// config reads the configuration. A worktree with no project file of its own
// has the main checkout's.
func (e *Engine) config() (*config.Config, error) {
	if e.cfg != nil {
		return e.cfg, nil
	}
	name, project, err := e.projectConfig()
	if err != nil {
		return nil, err
	}
	cfg, err := config.Load(e.host.Env, name, project)
	if err != nil {
		return nil, err
	}
	if cfg.Profiles == nil {
		cfg.Profiles = map[string]harness.Profile{}
	}
	maps.Copy(cfg.Profiles, e.host.Profiles)
	e.cfg = cfg
	return cfg, nil
}

func (e *Engine) projectConfig() (name string, data []byte, err error) {
	for _, root := range []string{e.root, vcs.MainRoot(e.root, e.backend)} {
		folder := store.Open(root)
		data, err = folder.Read(store.ConfigFile)
		folder.Close()
		if !errors.Is(err, fs.ErrNotExist) {
			return filepath.Join(root, store.ConfigFile), data, err
		}
	}
	return store.ConfigFile, nil, nil
}

func (e *Engine) notice(format string, args ...any) {
	if e.host.OnNotice != nil {
		e.host.OnNotice(fmt.Sprintf(format, args...))
	}
}

// Guide says what would be accepted now. It is empty if that cannot be told.
func (e *Engine) Guide() reply.Guide {
	saved, err := e.load()
	if err != nil {
		return reply.Guide{}
	}
	if saved == nil {
		return (*state.Run)(nil).Next(0).Guide()
	}
	if _, err := e.config(); err != nil {
		return reply.Guide{}
	}
	return e.guide(saved.Run)
}

func (e *Engine) guide(r *state.Run) reply.Guide {
	guide := r.Next(e.cfg.Cap).Guide()
	guide.Command = e.aim(guide.Command)
	return guide
}

// Refuse turns an operation's error into its reply.
func (e *Engine) Refuse(err error) (*fault.Error, reply.Guide) {
	refusal := fault.From(err)
	for i, way := range refusal.Ways {
		refusal.Ways[i] = e.aim(way)
	}
	if refusal.Code == fault.Usage {
		return refusal, reply.Guide{}
	}
	return refusal, e.Guide()
}
