package ops

import (
	"context"
	"fmt"

	"apnea/internal/engine"
	"apnea/internal/fault"
	"apnea/internal/panes"
	"apnea/internal/project"
	"apnea/internal/reply"
	"apnea/internal/state"
)

// Host is the process that a command runs in, and who is calling.
type Host struct {
	project.Host
	engine.Observer
	// Terminal says that a person is at the keyboard.
	Terminal bool
	// ToolsOnly says that the caller has the MCP tools, and cannot start a driver.
	ToolsOnly bool
}

// Session serves one command. It opens what it needs when it first needs it.
type Session struct {
	host    Host
	project *project.Project
	engine  *engine.Engine
	// firstSeen is the run as this command first found it.
	firstSeen *state.Run
	// driving is what the command asked for, if it is `apnea run`.
	driving *state.Driving
	// remarks are what the user should know about the goal that was read.
	remarks []string
}

// NewSession touches nothing yet.
func NewSession(host Host) *Session { return &Session{host: host} }

// Close releases what the session has open.
func (s *Session) Close() {
	if s.engine != nil {
		s.engine.Close()
	}
	if s.project != nil {
		s.project.Close()
	}
}

// Project returns the checkout that the command is about.
func (s *Session) Project() (_ *project.Project, err error) {
	if s.project == nil {
		s.project, err = project.Open(s.host.Host)
	}
	return s.project, err
}

// Target is the --run that leads to the session's run, or "" if none is needed.
func (s *Session) Target() string {
	if s.project == nil {
		return s.host.Run
	}
	return s.project.Run
}

// Alerts lists what went wrong beside the operation, and no observer has heard of.
func (s *Session) Alerts() []string {
	if s.engine == nil {
		return nil
	}
	return s.engine.Alerts
}

// stepPolicy is the policy of every command but `apnea run`.
func (s *Session) stepPolicy() state.Policy {
	if panes.InHerdr(s.host.Env) {
		return state.StepByStep(state.Herdr)
	}
	return state.StepByStep(state.Manual)
}

// Engine returns an engine for a step command.
func (s *Session) Engine() (*engine.Engine, error) {
	if s.engine != nil {
		return s.engine, nil
	}
	return s.newEngine(s.stepPolicy())
}

func (s *Session) newEngine(policy state.Policy) (*engine.Engine, error) {
	p, err := s.Project()
	if err != nil {
		return nil, err
	}
	s.engine = engine.New(p, policy, s.host.Observer)
	return s.engine, nil
}

// FirstSeen returns the run as it was when the command first looked. A person's
// decision is about that.
func (s *Session) FirstSeen() (*state.Run, error) {
	p, err := s.Project()
	if err == nil && s.firstSeen == nil {
		s.firstSeen, err = p.LoadRun()
	}
	return s.firstSeen, err
}

// change runs a step under the lock, and returns the run as it left it.
func (s *Session) change(ctx context.Context, terms engine.Terms, step func(*engine.Tx) error) (*state.Run, error) {
	e, err := s.Engine()
	if err != nil {
		return nil, err
	}
	return engine.Apply(ctx, e, terms, func(tx *engine.Tx) (*state.Run, error) { return tx.Run, step(tx) })
}

// summary is the part of a reply that every change of the run has.
func (s *Session) summary(r *state.Run, format string, args ...any) reply.Summary {
	return reply.Summary{Message: fmt.Sprintf(format, args...), Lines: s.engine.Warnings, Guide: s.guideFor(r)}
}

// HumanRequired is the refusal of a person's decision that no person vouches for.
const HumanRequired fault.Code = "human_required"

// Human is the flag by which a script vouches that a person decided.
type Human struct {
	IAmHuman bool `json:"-" flag:"i-am-human" help:"state that a person decided this; not needed on a terminal"`
}

func (s *Session) vouching(h Human) state.Vouching {
	return state.Vouching{Present: s.host.Terminal, Stated: h.IAmHuman}
}

func (s *Session) requireHuman(h Human, command string) error {
	if s.vouching(h).Human() {
		return nil
	}
	return fault.New(HumanRequired, "`apnea %s` is a person's decision; run it on a terminal, or add --i-am-human", command)
}
