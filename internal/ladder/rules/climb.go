package rules

import (
	"cmp"
	"slices"
)

// Status is where a climber stands.
type Status string

// The statuses.
const (
	Climbing       Status = "climbing"
	AwaitingReview Status = "awaitingReview"
	Walled         Status = "walled"
	ToppedOut      Status = "toppedOut"
	// Finished is a climber that has been through every rung, and failed some.
	Finished Status = "finished"
	Held     Status = "held"
	Blocked  Status = "blocked"
)

// IsOver reports whether the climber has no more runs to make.
func (s Status) IsOver() bool { return s == Walled || s == ToppedOut || s == Finished }

// Evidence is what a store knows about cells, whichever ladder asked for it.
type Evidence struct {
	Runs     map[Cell][]*Run
	InFlight map[Cell]int
}

// Standing is a climber's place on a ladder.
type Standing struct {
	*Track
	Status Status
	// At is the number of rungs below the climber, and Cleared how many of those it
	// passed. They differ only where walls stop nobody.
	At, Cleared int
	Steps       []Step
}

// Step is a climber at one rung, reached or not.
type Step struct {
	Cell     Cell
	Runs     []*Run
	InFlight int
	Tally    Tally
	// Now is what the gate would say today, and Verdict what it did say.
	Now     Outcome
	Verdict *Verdict
}

// Outcome returns the person's override, or else the gate's verdict.
func (s Step) Outcome() Outcome {
	if s.Verdict == nil {
		return Undecided
	}
	return cmp.Or(s.Verdict.Override, s.Verdict.Outcome)
}

// Disagrees reports whether the gate would no longer give its verdict.
func (s Step) Disagrees() bool { return s.Verdict != nil && s.Verdict.Outcome != s.Now }

// Reached returns the steps up to and with the one where the climber stands.
func (s Standing) Reached() []Step { return s.Steps[:min(s.At+1, len(s.Steps))] }

// Climb walks each climber up the rungs. It adds to the progress the verdicts
// that are new, and reports whether there were any.
func (l *Ladder) Climb(climbers []Climber, p *Progress, e Evidence) (standings []Standing, decided bool) {
	for _, climber := range climbers {
		s := Standing{Track: p.Track(climber), Steps: make([]Step, len(l.Rungs))}
		for i, rung := range l.Rungs {
			cell := Cell{rung.Pin, climber}
			step := Step{Cell: cell, Runs: e.Runs[cell], InFlight: e.InFlight[cell], Verdict: s.findVerdict(rung)}
			step.Now, step.Tally = l.Gate.Decide(step.Runs, l.Target(rung))
			if mixesCaseEdits(step.Runs) {
				step.Now = Undecided
			}
			if i == s.At && step.Verdict == nil && step.Now != Undecided {
				step.Verdict = &Verdict{Rung: rung.ID, Pin: rung.Pin, Outcome: step.Now}
				s.Verdicts = append(s.Verdicts, step.Verdict)
				decided = true
			}
			s.moveOn(i, step.Outcome(), p.AllRungs)
			s.Steps[i] = step
		}
		s.Status = s.currentStatus()
		standings = append(standings, s)
	}
	return standings, decided
}

// moveOn takes the climber past a rung, if it stands there and may go on.
func (s *Standing) moveOn(rung int, outcome Outcome, allRungs bool) {
	switch {
	case rung != s.At:
	case outcome == Advance:
		s.At++
		s.Cleared++
	case outcome == Wall && allRungs:
		s.At++
	}
}

// mixesCaseEdits reports whether the runs are from before and after an edit of
// their case, as they are when a regrading was cut short.
func mixesCaseEdits(runs []*Run) bool {
	return slices.ContainsFunc(runs, func(r *Run) bool { return r.Case != runs[0].Case })
}

func (s Standing) currentStatus() Status {
	switch {
	case s.Held:
		return Held
	case s.Cleared == len(s.Steps):
		return ToppedOut
	case s.At == len(s.Steps):
		return Finished
	case s.Steps[s.At].Outcome() == Wall:
		return Walled
	case s.Blocked != "":
		return Blocked
	case s.Steps[s.At].Tally.Pending == 0:
		return AwaitingReview
	}
	return Climbing
}

// Rejudge gives the climber's verdicts the gate's present answer, and returns
// how many changed. One that the gate can no longer give is dropped, unless a
// person's answer rests on it.
func (s Standing) Rejudge() (changed int) {
	for _, step := range s.Steps {
		switch {
		case !step.Disagrees():
			continue
		case step.Now != Undecided:
			step.Verdict.Outcome = step.Now
		case step.Verdict.Override != "":
			continue
		default:
			s.Verdicts = slices.DeleteFunc(s.Verdicts, func(v *Verdict) bool { return v == step.Verdict })
		}
		changed++
	}
	return changed
}
