package engine

import (
	"cmp"
	"fmt"

	"apnea/internal/fault"
	"apnea/internal/panes"
	"apnea/internal/state"
)

// DispatchRequest asks for a turn.
type DispatchRequest struct {
	state.Request
	// Note is a text for this one task.
	Note   string
	Person state.Vouching
}

// Dispatched is a turn that went out.
type Dispatched struct {
	state.Admission
	Task   string
	Launch Launch
}

// Launch says where the agent is, or for manual delivery what to tell one.
type Launch struct {
	Mode    state.Mode `json:"mode"`
	Profile string     `json:"profile,omitempty"`
	PaneID  string     `json:"pane_id,omitempty"`
	Label   string     `json:"label,omitempty"`
	Reused  bool       `json:"reused,omitempty"`
	Attach  string     `json:"attach,omitempty"`
	Prompt  string     `json:"prompt"`
}

// Dispatch writes a task and delivers it. If every agent that could take it is
// rate limited, the error is a *RateLimited.
func (tx *Tx) Dispatch(req DispatchRequest) (Dispatched, error) {
	admitted, err := tx.admit(req.Request)
	if err != nil {
		return Dispatched{}, err
	}
	if admitted.Again {
		if err := tx.requireEarlierAgentGone(req.Person); err != nil {
			return Dispatched{}, err
		}
		// Its ending may have used up a limit.
		admitted, err = tx.admit(req.Request)
		req.Note = cmp.Or(req.Note, tx.Run.Turn.Note)
	}
	if err != nil {
		return Dispatched{}, err
	}
	ran, err := tx.prepareTurn(admitted.Kind)
	if err == nil && ran {
		admitted, err = tx.admit(req.Request)
	}
	if err != nil {
		return Dispatched{}, err
	}
	d := delivery{Admission: admitted}
	if admitted.Mode != state.Manual {
		d.profile, err = tx.chooseProfile(admitted)
	}
	if err != nil {
		return Dispatched{}, err
	}
	if err := tx.composeTask(&d, req.Note); err != nil {
		return Dispatched{}, err
	}
	launch, err := tx.deliver(&d)
	return Dispatched{Admission: admitted, Task: d.task.File, Launch: launch}, err
}

// DispatchNext dispatches an action that Next has named.
func (tx *Tx) DispatchNext(next state.Action) (Dispatched, error) {
	return tx.Dispatch(DispatchRequest{Request: state.Request{Kind: next.Kind, Redeliver: next.Redeliver}})
}

func (tx *Tx) admit(req state.Request) (state.Admission, error) {
	admitted, err := tx.Run.Admit(req, tx.policy())
	if err != nil {
		tx.addEvidence(fault.From(err))
	}
	return admitted, err
}

// requireEarlierAgentGone acts on the redelivery policy.
func (tx *Tx) requireEarlierAgentGone(person state.Vouching) error {
	r := tx.Run
	status, probeErr := tx.probeAgent()
	if r.Turn.Ended != nil && status.Activity == panes.Working {
		status, probeErr = tx.probeAtRest(r.Turn.Pane)
	}
	seen := tx.observeWith(status, probeErr)
	const vouch = "if you are sure that no agent is at work on it, add --i-am-human"
	asPerson := fmt.Sprintf("apnea dispatch %s --redeliver --i-am-human", r.Step.Kind())
	switch r.Turn.DecideRedelivery(seen.Observation, person) {
	case state.Redeliver:
		return nil
	case state.EndThenRedeliver:
		return tx.endAttempt(tx.explainEnding(seen), seen.status)
	case state.AlreadyComplete:
		return fault.Gate(state.GateRedelivery, "%s is complete, so there is nothing to redeliver; accept it", r.Turn.Artifact).Try("apnea wait")
	case state.DeliveryUnknown:
		return fault.Gate(state.GateRedelivery, "the state does not say how this task was delivered; %s", vouch).Try(asPerson)
	case state.AgentUnknown:
		return fault.Gate(state.GateRedelivery, "cannot tell whether the earlier agent is gone (%v); %s", probeErr, vouch).Try("apnea wait", asPerson)
	default:
		return fault.Gate(state.GateRedelivery, "the earlier agent is still there (%s); wait for it, or end it", status.Activity).
			Try("apnea wait", "apnea stop --now")
	}
}

// Line tells a person where the agent is.
func (l Launch) Line() string {
	switch {
	case l.Mode == state.Manual:
		return "No agent was started. Give one this prompt:\n" + l.Prompt
	case l.Attach != "":
		return fmt.Sprintf("agent: %s in %s; %s", l.Profile, l.PaneID, l.Attach)
	}
	return fmt.Sprintf("agent: %s, %s", l.Profile, l.Mode)
}
