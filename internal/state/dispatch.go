package state

import (
	"cmp"
	"slices"
	"time"

	"apnea/internal/fault"
)

// Order asks for a dispatch.
type Order struct {
	Kind Kind
	// Rework asserts that rework is due.
	Redeliver, Rework bool
	Cap               int
}

// Turn is an order that was admitted.
type Turn struct {
	Kind     Kind
	Round    int
	Artifact string
	// Again marks a redelivery.
	Again bool
}

// Admit decides whether an order may go out, and in which round.
func (r *Run) Admit(o Order) (Turn, error) {
	if r.Working() {
		return r.admitAgain(o)
	}
	if o.Redeliver {
		return Turn{}, fault.Gate(GateRedelivery, "nothing is pending, so there is nothing to redeliver")
	}
	if due := r.due(); o.Kind != due {
		return Turn{}, r.wrongKind(o.Kind, due)
	}
	if o.Rework && r.Rework == "" {
		return Turn{}, fault.Gate(GateRework, "--rework was given, but no rework is due; leave the flag out")
	}
	if r.overCap(o.Kind, o.Cap) {
		return Turn{}, r.capped(o.Kind, o.Cap)
	}
	round := r.Round(o.Kind)
	if r.Rework != "" {
		round++
	}
	return Turn{Kind: o.Kind, Round: round, Artifact: r.Artifact(o.Kind, r.Phase, round)}, nil
}

func (r *Run) admitAgain(o Order) (Turn, error) {
	kind, ended := r.Step.Kind(), r.Facts.Attempt.Ended
	offered := o.Kind == kind && ended != nil && ended.Why == Tainted
	if !o.Redeliver && !offered {
		return Turn{}, fault.Gate(GatePending, "%s is pending already; wait for it, or use --redeliver if its agent is gone", kind).
			With(fault.Details{Kind: string(kind), Artifact: r.Pending.Artifact})
	}
	if o.Kind != kind {
		return Turn{}, fault.Gate(GateRedelivery, "only the pending kind, %s, can be redelivered", kind).With(r.kindDetails(o.Kind, kind))
	}
	return Turn{Kind: kind, Round: r.Round(kind), Artifact: r.Pending.Artifact, Again: true}, nil
}

func (r *Run) kindDetails(asked, due Kind) fault.Details {
	d := fault.Details{Step: string(r.Step), Kind: string(asked), Allowed: []string{}}
	if due != "" {
		d.Allowed = append(d.Allowed, string(due))
	}
	return d
}

func (r *Run) wrongKind(asked, due Kind) error {
	details := r.kindDetails(asked, due)
	switch {
	case due == "":
		return fault.New(WrongKind, "nothing is dispatched at the step %s", r.Step).With(details)
	case asked == r.Step.Kind():
		return fault.Gate(GateRework, "%s rework is due, and must be dispatched before %s", due, asked).With(details)
	}
	return fault.New(WrongKind, "the step %s takes %s, not %s", r.Step, due, asked).With(details)
}

func (r *Run) capped(k Kind, roundCap int) error {
	gate, subject := r.Gate(k), "package"
	if gate == PlanGate {
		subject = "plan"
	}
	return fault.Gate(GateRoundCap, "%s has used its %d rounds; grant more, approve the work as it is, or amend the %s",
		gate, r.Limit(k, roundCap), subject).
		With(fault.Details{GateKey: gate, Cap: roundCap}).
		Try(r.Next(roundCap).Command(), "apnea approve --i-am-human", "apnea amend "+subject+" --note 'Make it smaller.'")
}

// Handover is how a turn goes out.
type Handover struct {
	Task, Agent string
	Mode        Mode
	// Pane is zero for manual delivery. Fingerprint is set for a pane that
	// stays open after the turn.
	Pane        Pane
	Fingerprint string
	Now         time.Time
	Timeout     time.Duration
	// Tree is the working copy that a reviewer is given, and Secrets the files
	// that were kept out of its diff. Other roles need only Tree.Head.
	Tree    Tree
	Secrets []string
	// Notes are the ids of the once-only notes in the task, and Note is the
	// dispatch's own.
	Notes []int
	Note  string
	// Correction marks a redelivery that tells the agent to mend its artifact.
	Correction bool
}

// Dispatch records an admitted turn.
func (r *Run) Dispatch(t Turn, h Handover) Event {
	attempt := Attempt{Task: h.Task, Agent: h.Agent, Mode: h.Mode, Notes: h.Notes, Note: h.Note}
	if t.Kind == KindPR {
		attempt.Head = h.Tree.Head
	}
	if h.Correction {
		attempt.Corrections = r.Facts.Attempt.Corrections + 1
	}
	r.clearTurn()
	r.Step, r.Rework, r.Facts.Attempt = t.Kind.Step(), "", attempt
	if gate := r.Gate(t.Kind); gate != "" {
		r.Rounds[gate] = t.Round
	}
	r.Pending = &Dispatch{
		Artifact: t.Artifact, Role: t.Kind.Role(), Delivery: ByHand, Pane: h.Pane,
		StartedAt: new(h.Now.UnixMilli()), Deadline: new(h.Now.Add(h.Timeout).UnixMilli()),
	}
	if h.Pane.ID != "" {
		r.Pending.Delivery = Interactive
	}
	r.seat(t.Kind.Role(), h)
	r.Facts.NotesUsed = union(r.Facts.NotesUsed, h.Notes)
	r.Pinned = ""
	if t.Kind.IsReview() {
		r.pin(h.Tree, t.Kind)
		r.Facts.Phase.Secrets = union(r.Facts.Phase.Secrets, h.Secrets)
	}
	if t.Kind == KindCode {
		r.Facts.Phase.Exposed = true
	}
	e := r.event(EventDispatched)
	e.Kind, e.Agent, e.Task, e.Artifact = t.Kind, h.Agent, h.Task, t.Artifact
	return e
}

func (r *Run) seat(role Role, h Handover) {
	if h.Fingerprint == "" {
		return
	}
	r.RolePanes[role] = RolePane{Pane: h.Pane, Fingerprint: &h.Fingerprint}
	if !slices.Contains(r.Acquired, h.Pane) {
		r.Acquired = append(r.Acquired, h.Pane)
	}
}

func (r *Run) pin(t Tree, k Kind) {
	r.Pinned = t.fingerprint()
	if k == KindCodeReview {
		r.Facts.Phase.Seen, r.Facts.Phase.Exposed = t.ID, false
	}
}

func union[T cmp.Ordered](a, b []T) []T {
	all := slices.Concat(a, b)
	slices.Sort(all)
	return slices.Compact(all)
}
