package ops

import (
	"slices"
	"strings"

	"apnea/internal/config"
	"apnea/internal/fault"
	"apnea/internal/narrate"
	"apnea/internal/reply"
	"apnea/internal/state"
	"apnea/internal/text"
)

// Refuse turns an operation's error into its reply: the refusal, with the commands
// that this caller can go on by.
func (s *Session) Refuse(err error) (*fault.Error, reply.Guide) {
	refusal := fault.From(err)
	if refusal.Code == fault.Usage {
		return refusal, reply.Guide{}
	}
	r, readable := s.presentRun()
	if r != nil && len(refusal.Ways) == 0 {
		refusal.Ways = s.waysOn(r, refusal)
	} else if refusal.Code == state.SecretFile || refusal.Code == state.DirtyOverlap && !slices.Contains(refusal.Allowed, state.ChoiceExclude) {
		refusal.Ways = append(refusal.Ways, waysToDecideFiles(refusal)...)
	} else if refusal.Code == state.DirtyOverlap {
		// The way that the engine has found undoes the coder's change, so it comes last.
		refusal.Ways = append(waysToDecideFiles(refusal), refusal.Ways...)
	}
	startsDriver := func(way string) bool { return way == "apnea run" || strings.HasPrefix(way, "apnea run -") }
	hasWorkLeft := refusal.Code != QueueStopped && refusal.Key != config.SetupKey && (r == nil || r.Step != state.Done)
	if refusal.NeedsPerson && hasWorkLeft && !slices.ContainsFunc(refusal.Ways, startsDriver) {
		refusal.Ways = append(refusal.Ways, "apnea run")
	}
	if r != nil && s.project.CalledByAgent(r) {
		refusal.Ways = nil
	}
	for i, way := range refusal.Ways {
		refusal.Ways[i] = s.qualifyCommand(r, way)
	}
	if !readable {
		return refusal, reply.Guide{}
	}
	return refusal, s.guideFor(r)
}

// waysOn words the ways out of the refusals that the rules give.
func (s *Session) waysOn(r *state.Run, refusal *fault.Error) []string {
	switch refusal.Code {
	case state.GateRoundCap:
		return []string{
			narrate.Command(state.Action{Verb: state.DoGrant, Gate: refusal.GateKey, Human: true}), "apnea approve --i-am-human",
			"apnea amend " + state.DocumentAt(refusal.GateKey) + " --note 'Make it smaller.'",
		}
	case state.Budget:
		if next, _ := s.nextStep(r); next.Verb == state.DoRaise {
			return []string{s.nextCommand(r, next)}
		}
		return []string{"apnea run --max-time 24h"} // A rate limit would outlast it.
	case state.Paused:
		return waysFromPause(refusal)
	case state.Stalled:
		return waysFromStall(r)
	case state.AgentBlocked:
		if refusal.NeedsPerson {
			return []string{"apnea note --once 'Use your own judgement, and say what you chose.'"}
		}
	case state.CheckUnmet:
		return waysFromUnmet(refusal)
	case state.UnknownNote:
		return []string{"apnea note --list"}
	case state.SecretFile, state.DirtyOverlap, state.RestlessFile, state.BadPath:
		return waysToDecideFiles(refusal)
	default:
	}
	return nil
}

func waysFromPause(pause *fault.Error) []string {
	const reject = "apnea reject --i-am-human --reason 'Not this way.'"
	switch state.Step(pause.Step) {
	case state.PhasePackaging:
		return []string{"apnea run", "apnea show plan", reject}
	case state.Committing:
		return []string{"apnea run", "apnea diff", reject}
	default:
		return nil
	}
}

func waysFromStall(r *state.Run) []string {
	note := func(role state.Role) string {
		return "apnea note --role " + string(role) + " 'Address every blocking finding.'"
	}
	switch {
	case !r.Working() && r.Phase.Package.Path == "":
		return []string{"apnea finish", "apnea amend plan --note 'List the phases that are left.'"}
	case !r.Working():
		return []string{note(state.Coder), "apnea amend package --note 'Make it smaller.'", "apnea approve --i-am-human"}
	case r.Step == state.Planning:
		return []string{note(state.Planner), "apnea approve --i-am-human"}
	}
	return []string{note(state.Planner), "apnea amend package --i-am-human"}
}

func waysToDecideFiles(refusal *fault.Error) (ways []string) {
	for _, choice := range refusal.Allowed {
		words := []string{"apnea", "commit"}
		for _, file := range refusal.Paths {
			words = append(words, "--"+choice, file)
		}
		if refusal.Code == state.SecretFile && choice == state.ChoiceInclude {
			words = append(words, "--i-am-human")
		}
		ways = append(ways, text.Command(words...))
	}
	return ways
}
