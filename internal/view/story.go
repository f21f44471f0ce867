package view

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"apnea/internal/artifact"
	"apnea/internal/narrate"
	"apnea/internal/query"
	"apnea/internal/state"
	"apnea/internal/text"
)

// Story is a run and its history at one moment.
type Story query.History

// stage is the plan, one phase, or the PR description.
type stage struct {
	// Phase is 0 for the plan and for the PR description.
	Phase  int
	Title  string
	Rounds int
	// Commit and Subject are set once the phase is committed.
	Commit, Subject string
	Tone            tone
}

// mostAhead bounds the phases that are listed on a count's word alone.
const mostAhead = 999

func (s Story) stages() []stage {
	r := s.Run
	plan, pr := stage{Title: "Plan", Rounds: r.Round(state.KindPlan), Tone: good}, stage{Title: "PR description"}
	last := r.Phase.Number
	switch {
	case s.Run.Step.PastPhases():
		if pr.Tone = active; r.Step == state.Done {
			pr.Tone = good
		}
		if r.Phase.Skipped {
			last--
		}
	case r.Counted():
		last = max(last, *r.Plan.Count)
	}
	if s.Run.Step.InPlan() {
		plan.Tone = active
	}
	stages := []stage{plan}
	for n := 1; n <= min(last, mostAhead); n++ {
		stages = append(stages, s.phase(n, r.Planned(n).Title))
	}
	return append(stages, pr)
}

func (s Story) phase(n int, planned string) stage {
	r := s.Run
	p := stage{Phase: n, Title: planned}
	switch {
	case n < r.Phase.Number, s.Run.Step.PastPhases():
		p.Tone, p.Rounds = good, r.PhaseRounds(n)
	case n == r.Phase.Number && !s.Run.Step.InPlan():
		p.Tone, p.Rounds, p.Title = active, r.PhaseRounds(n), cmp.Or(planned, r.Phase.Package.Title)
	}
	if i := slices.IndexFunc(r.Phases, func(c state.PastPhase) bool { return c.Phase == n }); i >= 0 {
		commit := r.Phases[i]
		p.Commit, p.Subject = cmp.Or(text.Plain(fmt.Sprintf("%.12s", commit.ID)), "no commit"), text.Line(commit.Subject, 200)
		p.Title = cmp.Or(p.Title, p.Subject)
		if commit.Dropped {
			p.Commit = "dropped"
			p.Tone = bad
		}
	}
	p.Title = text.Line(text.Join(": ", fmt.Sprintf("Phase %d", n), p.Title), 200)
	return p
}

func (s Story) working() bool {
	return s.Run.Working() && s.Run.Attempt().Ended == nil && !s.Abandoned
}

// total is the run's usage, with the time on the clock. The clock stands still
// at the last event while nothing is going on.
func (s Story) total() state.Usage {
	u := s.Run.Spent
	if n := len(s.Events); n > 0 {
		u.Millis = s.Events[n-1].At - s.Events[0].At
		if s.Run.Step != state.Done && (s.working() || s.Driven) {
			u.Millis = s.Now.UnixMilli() - s.Events[0].At
		}
	}
	return u
}

// findings returns the latest review or failed check, and what it said.
func (s Story) findings() (state.Event, string) {
	for _, e := range slices.Backward(s.Events) {
		switch {
		case e.Outcome == state.Failed:
			return e, text.Tail(s.Read(e.Log))
		case e.Outcome != "" && e.Artifact != "":
			doc, _ := artifact.Parse(state.KindPlanReview, s.Read(e.Artifact))
			if doc.Nits != "" {
				doc.Body += "\nNits: " + doc.Nits
			}
			return e, text.Head(doc.Body)
		}
	}
	return state.Event{}, ""
}

// present says what is going on, and what a person can do about it.
func (s Story) present() (headline, advice string, t tone) {
	r := s.Run
	if r.Step == state.Done {
		return "done, with " + text.Count(len(r.CommitsMade()), "commit"), "", good
	}
	if s.Abandoned {
		return "abandoned at " + text.Spaced(r.Step), "", bad
	}
	round := fmt.Sprintf("round %d", r.Round(r.CurrentKind()))
	if s.Cap > 0 {
		round += fmt.Sprintf(" of %d", r.LastRound(r.CurrentKind(), s.Cap))
	}
	if s.Run.Step.PastPhases() {
		round = ""
	}
	headline = text.Join(" · ", text.Spaced(r.Step), round)
	switch end, n := r.Attempt().Ended, len(s.Events); {
	case s.working():
		var since string
		if at := r.Turn.StartedAt; at != nil {
			since = text.Span(max(s.Now.Sub(time.UnixMilli(*at)), time.Second))
		}
		return text.Join(" · ", headline, text.Join(" ", string(r.Turn.Role), text.Line(r.Attempt().Agent, 40)), since), "", active
	case end != nil && s.Driven && end.RetryAt > s.Now.UnixMilli():
		return headline, end.Why.Hindrance() + ": next try in " + text.Span(time.UnixMilli(end.RetryAt).Sub(s.Now)), active
	case s.Driven:
		return headline, "", active
	case n > 0 && s.Events[n-1].Type == state.EventStopped:
		return headline, narrate.Event(s.Events[n-1]), bad
	case end != nil:
		return headline, text.Line(end.Message, 400), bad
	}
	return headline, "nothing is running; `apnea run` goes on", neutral
}
