package state

import "time"

// Observation is what one look found of a turn's agent and artifact.
type Observation struct {
	Now   time.Time
	Agent AgentState
	// IdleFor is how long an idle agent has been so.
	IdleFor time.Duration
	// Unprompted says that apnea died before this turn's prompt reached the pane.
	Unprompted bool
	// ShowsFailure says that an idle agent's screen names a known failure.
	ShowsFailure bool

	Artifact ArtifactState
	// ArtifactAge is the time since the artifact last changed. ArrivedWhole says
	// that it was renamed into place, so that it cannot be half written.
	ArtifactAge  time.Duration
	ArrivedWhole bool
}

// AgentState is what is known of an agent.
type AgentState int

// The states of an agent.
const (
	// AgentUnseen has no pane to look at, as with manual delivery.
	AgentUnseen AgentState = iota
	// AgentUnreachable has a pane that could not be probed.
	AgentUnreachable
	AgentWorking
	AgentIdle
	// AgentAsking shows a dialog that only the user may answer.
	AgentAsking
	// AgentOver is provably not running.
	AgentOver
)

// ArtifactState is what is at the artifact's path.
type ArtifactState int

// The states of an artifact.
const (
	ArtifactMissing ArtifactState = iota
	ArtifactMalformed
	// ArtifactBlocked parses, and is a question for the user.
	ArtifactBlocked
	ArtifactDone
)

func (s ArtifactState) parses() bool { return s == ArtifactBlocked || s == ArtifactDone }
