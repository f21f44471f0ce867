package ops

import (
	"strings"

	"apnea/internal/narrate"
	"apnea/internal/project"
	"apnea/internal/reply"
	"apnea/internal/state"
	"apnea/internal/text"
)

// Guide says what would be accepted now, and what this caller should type. It is
// empty if that cannot be told.
func (s *Session) Guide() reply.Guide {
	r, readable := s.presentRun()
	if !readable {
		return reply.Guide{}
	}
	return s.guideFor(r)
}

// presentRun returns nil, and true, for a checkout that has no run.
func (s *Session) presentRun() (r *state.Run, readable bool) {
	p, err := s.Project()
	if err != nil {
		return nil, false
	}
	saved, err := p.Load()
	if saved == nil {
		return nil, err == nil
	}
	return saved.Run, true
}

// nextStep is what a caller that goes step by step would do next.
func (s *Session) nextStep(r *state.Run) (next state.Action, known bool) {
	if r == nil {
		return r.Next(state.Policy{}), true
	}
	cfg, err := s.project.Config()
	if err != nil {
		return next, false
	}
	return r.Next(project.Configure(s.stepPolicy(), cfg)), true
}

func (s *Session) guideFor(r *state.Run) reply.Guide {
	next, known := s.nextStep(r)
	if !known || s.project.IsPast() && next.Verb != state.DoNothing {
		return reply.Guide{}
	}
	return reply.Guide{Legal: legalTools(r, next), Command: s.qualifyCommand(r, s.nextCommand(r, next))}
}

func legalTools(r *state.Run, next state.Action) (tools []string) {
	switch next.Verb {
	case state.DoStart, state.DoResume, state.DoNothing:
		return []string{toolStart}
	case state.DoCommit:
		return []string{toolCommit}
	case state.DoDispatch:
		tools = append(tools, toolDispatch)
	default:
	}
	if r.Working() {
		tools = append(tools, toolWait)
	}
	if r.Step == state.Committing {
		tools = append(tools, toolCommit)
	}
	return tools
}

// nextCommand words an action for whoever is calling: one of the run's agents, the
// user of a driver, or someone who goes step by step.
func (s *Session) nextCommand(r *state.Run, next state.Action) string {
	switch {
	case r == nil:
	case s.project.CalledByAgent(r) && r.Step == state.Coding:
		return s.project.VerifyCommand()
	case s.project.CalledByAgent(r):
		return ""
	case next.Verb == state.DoNothing, next.Verb == state.DoGrant, !s.followsDriver(r):
	case s.project.Driver() != 0:
		return "apnea watch"
	default:
		return "apnea run" + narrate.LimitFlags(next.Limits)
	}
	return narrate.Command(next)
}

func (s *Session) followsDriver(r *state.Run) bool {
	return s.driving != nil || !s.host.ToolsOnly && (r.Driving.Unattended || s.project.Driver() != 0)
}

// qualifyCommand makes a command line of apnea's, or of git's or jj's, work on this
// run from where the user is, and keeps the pauses that its driver was given.
func (s *Session) qualifyCommand(r *state.Run, command string) string {
	if (command == "apnea run" || strings.HasPrefix(command, "apnea run -")) && !strings.Contains(command, " --pause-at ") {
		command += narrate.PauseFlag(s.pausesOf(r))
	}
	p := s.project
	if p == nil || p.Run == "" || command == "" || strings.Contains(command, " --run ") {
		return command
	}
	if strings.HasPrefix(command, "apnea ") || command == p.VerifyCommand() {
		return command + " " + text.Command("--run", p.Run)
	}
	if there := "(" + text.Command("cd", p.Root) + " && "; !strings.HasPrefix(command, there) {
		return there + command + ")"
	}
	return command
}

func (s *Session) pausesOf(r *state.Run) []state.Pause {
	switch {
	case s.driving != nil:
		return s.driving.Pauses
	case r != nil && r.Driving.Unattended:
		return r.Driving.Pauses
	}
	return nil
}
