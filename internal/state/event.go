package state

// EventType names what a save did.
type EventType string

// The event types.
const (
	EventCreated    EventType = "created"
	EventStarted    EventType = "started"
	EventAdopted    EventType = "adopted"
	EventOptions    EventType = "options"
	EventResumed    EventType = "resumed"
	EventDispatched EventType = "dispatched"
	EventNudged     EventType = "nudged"
	EventExtended   EventType = "extended"
	EventEnded      EventType = "ended"
	EventAccepted   EventType = "accepted"
	EventSkipped    EventType = "skipped"
	EventVerified   EventType = "verified"
	EventHeld       EventType = "held"
	EventGuarded    EventType = "guarded"
	EventSentBack   EventType = "sent_back"
	EventReopened   EventType = "reopened"
	EventCommitting EventType = "committing"
	EventCommitted  EventType = "committed"
	EventApproved   EventType = "approved"
	EventRejected   EventType = "rejected"
	EventAmended    EventType = "amended"
	EventMerged     EventType = "merged"
	EventRevised    EventType = "revised"
	EventUndone     EventType = "undone"
	EventGranted    EventType = "granted"
	EventFinishing  EventType = "finishing"
	EventNoted      EventType = "noted"
	EventStopped    EventType = "needs_human"
	EventAbandoned  EventType = "abandoned"
)

// Outcome is how a review or a verify came out.
type Outcome string

// The outcomes.
const (
	Approved        Outcome = "APPROVED"
	ChangesRequired Outcome = "CHANGES_REQUIRED"
	Passed          Outcome = "passed"
	Failed          Outcome = "failed"
)

// Event is one line of a run's history. Phase and Round are those of the work
// that it tells of; Step is the step that it led to.
type Event struct {
	// At is in Unix milliseconds. It and Step are set when the event is recorded.
	At    int64     `json:"at"`
	Type  EventType `json:"event"`
	Step  Step      `json:"step"`
	Phase int       `json:"phase"`
	Round int       `json:"round"`

	Kind    Kind    `json:"kind,omitempty"`
	Agent   string  `json:"agent,omitempty"`
	Outcome Outcome `json:"outcome,omitempty"`
	// Code is why a turn ended or a driver stopped.
	Code     string   `json:"code,omitempty"`
	Task     string   `json:"task,omitempty"`
	Artifact string   `json:"artifact,omitempty"`
	Log      string   `json:"log,omitempty"`
	Commit   string   `json:"commit,omitempty"`
	Paths    []string `json:"paths,omitempty"`
	// Text is the goal, a subject, nits, a reason or a note.
	Text string `json:"text,omitempty"`
	// Was is the goal that an amendment replaced.
	Was   string `json:"was,omitempty"`
	Usage Usage  `json:"usage,omitzero"`
	// By is "person" for a person's decision.
	By string `json:"by,omitempty"`
}

const person = "person"

func (r *Run) newEvent(t EventType) Event {
	return Event{Type: t, Phase: r.Phase.Number, Round: r.Round(r.CurrentKind())}
}

// Remark makes an event that no transition belongs to.
func (r *Run) Remark(t EventType, code, text string) Event {
	e := r.newEvent(t)
	e.Code = code
	e.Text = text
	return e
}
