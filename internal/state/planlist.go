package state

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// MostPhases also keeps a year or a typing slip from becoming a plan's count.
const MostPhases = 999

// PlannedPhase is one entry of a plan's list of phases. All of it is empty for
// a phase that the plan counts and gives no heading.
type PlannedPhase struct {
	// Number is the heading's own, such as "0" or "3.1", and Title what follows it.
	Number string `json:"number,omitempty"`
	Title  string `json:"title,omitempty"`
	// Section is its place, from 1, among the phases of the plan's present text.
	// It is 0 for a finished phase, which a revised plan may leave out.
	Section int `json:"section,omitempty"`
	// HasChecks says that the section can be the phase's package.
	HasChecks bool `json:"has_checks,omitempty"`
}

// Planned returns the plan's entry for one of the run's phases, counted from 1.
func (r *Run) Planned(phase int) PlannedPhase {
	if phase < 1 || phase > len(r.Plan.Phases) {
		return PlannedPhase{}
	}
	return r.Plan.Phases[phase-1]
}

// IsLastPhase reports whether the run ends with the phase in hand. A package
// can end the run early, and only a reviewed plan can make it longer.
func (r *Run) IsLastPhase(p Policy) bool {
	markedLast := r.Phase.Package.Last != nil && *r.Phase.Package.Last
	return markedLast || p.EndWithPlan && r.Counted() && r.Phase.Number >= *r.Plan.Count
}

// ReviewsWholeRun reports whether the phase in hand is meant to be the last,
// whoever is to end the run.
func (r *Run) ReviewsWholeRun() bool { return r.IsLastPhase(Policy{EndWithPlan: true}) }

// UnbuiltPhases returns the numbers of the plan's phases that a run which ends
// now, or with the phase in hand, leaves out.
func (r *Run) UnbuiltPhases() []int {
	var unbuilt []int
	if r.Phase.Skipped && r.Counted() && r.Phase.Number <= *r.Plan.Count {
		unbuilt = append(unbuilt, r.Phase.Number)
	}
	for phase := r.Phase.Number + 1; r.Counted() && phase <= *r.Plan.Count; phase++ {
		unbuilt = append(unbuilt, phase)
	}
	return unbuilt
}

func (r *Run) finishedCount() int {
	if r.Step.PastPhases() && !r.Phase.Skipped {
		return r.Phase.Number
	}
	return r.Phase.Number - 1
}

// listPhases returns all the phases of the run under a new plan: the finished
// ones, and then those that the plan has left to build. A revised plan may repeat
// the finished ones or leave them out, and is refused if that cannot be told.
func (r *Run) listPhases(res Result) ([]PlannedPhase, error) {
	finished := make([]PlannedPhase, r.finishedCount())
	for i := range finished {
		finished[i] = r.Planned(i + 1)
		finished[i].Number = cmp.Or(finished[i].Number, strconv.Itoa(i+1))
		finished[i].Section = 0
	}
	if len(res.Outline) == 0 {
		if res.Phases == 0 && r.isPlanningAnswers() {
			return finished, nil
		}
		if res.Phases == 0 {
			return nil, nil
		}
		if res.Phases < len(finished) {
			return nil, fmt.Errorf("`phases: %d` is fewer than the %d that are committed: count those too", res.Phases, len(finished))
		}
		return padPhases(finished, res.Phases), nil
	}
	left := r.withoutFinished(finished, res.Outline)
	repeatsAll := len(res.Outline)-len(left) == len(finished)
	if !repeatsAll && len(left) > 0 && res.Phases != len(finished)+len(left) && !r.wasPlanned(left[0]) {
		if i := slices.IndexFunc(finished, func(done PlannedPhase) bool { return done.Number == left[0].Number }); i >= 0 {
			return nil, fmt.Errorf("phase %s is committed already as %q, so the plan's own phase %[1]s might never be built: "+
				"keep the committed phases' headings as they were, or number what is left to build from %[3]d",
				left[0].Number, cmp.Or(finished[i].Title, r.commitSubject(i+1)), r.firstFreeNumber(finished))
		}
	}
	return padPhases(slices.Concat(finished, left), res.Phases), nil
}

func padPhases(phases []PlannedPhase, count int) []PlannedPhase {
	return append(phases, make([]PlannedPhase, max(0, count-len(phases)))...)
}

func (r *Run) firstFreeNumber(finished []PlannedPhase) int {
	highest := 0
	for _, done := range finished {
		number, _ := strconv.Atoi(done.Number) // "3.1" and "II" collide with no whole number.
		highest = max(highest, number)
	}
	return highest + 1
}

func (r *Run) commitSubject(phase int) string {
	for _, past := range r.Phases {
		if past.Phase == phase {
			return past.Subject
		}
	}
	return ""
}

// withoutFinished drops the first entries of an outline for as long as they
// repeat finished phases, in order.
func (r *Run) withoutFinished(finished, outline []PlannedPhase) []PlannedPhase {
	goesFurther := len(outline) > len(finished)
	for i, done := range finished {
		if len(outline) == 0 {
			break
		}
		next := outline[0]
		title, markedDone := titleWithoutMark(next.Title)
		bothUntitled := title == "" && done.Title == "" && goesFurther
		if next.Number == done.Number && (markedDone || bothUntitled) || sameTitle(title, done.Title) || sameTitle(title, r.commitSubject(i+1)) {
			outline = outline[1:]
		}
	}
	return outline
}

// wasPlanned reports whether the present plan has this among its unfinished phases.
func (r *Run) wasPlanned(phase PlannedPhase) bool {
	unfinished := r.Plan.Phases[min(r.finishedCount(), len(r.Plan.Phases)):]
	return slices.ContainsFunc(unfinished, func(other PlannedPhase) bool { return sameTitle(phase.Title, other.Title) })
}

// titleWithoutMark takes off a remark such as "(committed)" or "— done".
func titleWithoutMark(title string) (rest string, markedDone bool) {
	for i, r := range title {
		if !strings.ContainsRune("([—–", r) {
			continue
		}
		words := titleWords(title[i:min(len(title), i+40)])
		if len(words) > 0 && slices.Contains([]string{"done", "committed", "complete", "completed", "finished", "already"}, words[0]) {
			return title[:i], true
		}
	}
	return title, false
}

func titleWords(title string) []string {
	return strings.FieldsFunc(strings.ToLower(title), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
}

func sameTitle(a, b string) bool {
	words := titleWords(a)
	return len(words) > 0 && slices.Equal(words, titleWords(b))
}

// A plan with no list of phases ends only when a package says so. These bound
// how far a run goes on such a plan before a person looks.
const (
	mostUnlistedPhases = 20
	mostEmptyPhases    = 2
)

// RunsOnWithoutPlan reports whether a planner seems never to mark a last phase.
func (r *Run) RunsOnWithoutPlan() bool {
	if r.Counted() || r.Working() || r.Step != PhasePackaging || r.Phase.Package.Path != "" || r.Driving.PausedAt == r.endlessPlanKey() {
		return false
	}
	recent := r.Phases[max(0, len(r.Phases)-mostEmptyPhases):]
	changedSomething := slices.ContainsFunc(recent, func(past PastPhase) bool { return past.ID != "" || past.Kept })
	return len(recent) == mostEmptyPhases && (!changedSomething || len(r.Phases)%mostUnlistedPhases == 0)
}

func (r *Run) endlessPlanKey() string { return "unlisted:" + strconv.Itoa(r.Phase.Number) }

// CanAcceptPlan returns why a plan cannot follow the phases that are finished, or nil.
func (r *Run) CanAcceptPlan(res Result) error {
	phases, err := r.listPhases(res)
	if len(phases) > 0 && len(phases) == r.finishedCount() {
		return cmp.Or(r.requireChecksMet(), r.requireReasons(res.Body))
	}
	return err
}

// takePhases makes a plan's phases the run's. The plan has passed CanAcceptPlan.
func (r *Run) takePhases(res Result) {
	phases, _ := r.listPhases(res)
	r.Plan.Phases = phases
	r.Plan.Count = nil
	if len(phases) > 0 {
		r.Plan.Count = new(len(phases))
	}
}

// Extension is a code review's request for further phases, with the plan as it
// stood then.
type Extension struct {
	Review string `json:"review"`
	Title  string `json:"title,omitempty"`
	Count  int    `json:"count,omitempty"`
}

func (r *Run) askForPhases(review string) {
	r.Cause = Cause{Extension: Extension{Review: review, Title: r.Planned(r.Phase.Number).Title, Count: r.Phase.Number}}
	if r.Counted() {
		r.Cause.Extension.Count = max(*r.Plan.Count, r.Phase.Number)
	}
}

// onlyAddsPhases reports whether the plan answers a reviewer with further phases,
// and leaves the phase in hand as it was.
func (r *Run) onlyAddsPhases() bool {
	asked := r.Cause.Extension
	return asked.Review != "" && r.Cause.Note == "" && r.Counted() && *r.Plan.Count > asked.Count &&
		(asked.Title == "" || sameTitle(asked.Title, r.Planned(r.Phase.Number).Title))
}

// reviewAgain has the phase's code reviewed as it is, now that it is not the last.
func (r *Run) reviewAgain() {
	r.Rounds[r.Gate(KindCodeReview)] = r.Round(KindCodeReview) + 1
	r.Step = CodeReview
	r.Cause = Cause{Extension: r.Cause.Extension}
	r.Plan.JustApproved = false
	r.Phase.Package.Last = nil
	r.Phase.JustChecked = false
}

// LacksPhaseList reports whether an older apnea counted the plan's phases, and kept no list.
func (r *Run) LacksPhaseList() bool { return r.Counted() && r.Plan.Phases == nil && r.Plan.Path != "" }

// AdoptPhaseList takes the list from the accepted plan. It goes with the next save.
func (r *Run) AdoptPhaseList(outline []PlannedPhase) {
	// A revised plan may have left out the phases that were committed.
	omitted := min(*r.Plan.Count, MostPhases) - len(outline)
	if len(outline) == 0 || omitted < 0 || outline[0].Number != strconv.Itoa(omitted+1) {
		omitted = 0
	}
	r.Plan.Phases = padPhases(slices.Concat(make([]PlannedPhase, omitted), outline), min(*r.Plan.Count, MostPhases))
	r.Plan.Count = new(max(*r.Plan.Count, len(r.Plan.Phases)))
}
