package engine

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"apnea/internal/fault"
	"apnea/internal/reply"
	"apnea/internal/state"
	"apnea/internal/text"
)

// NotWritten is the refusal to show what a run does not have.
const NotWritten fault.Code = "not_written"

// Showable lists the documents that Show knows.
func Showable() []string {
	return []string{"plan", "plan-review", "package", "result", "review", "verify", "pr"}
}

// ShowRequest names a document. With no phase or round it is the latest.
type ShowRequest struct {
	What  string `json:"what" arg:"WHAT" help:"plan, plan-review, package, result, review, verify or pr"`
	Phase *int64 `json:"phase,omitempty" flag:"phase" help:"the phase; default: the latest that has one"`
	Round *int64 `json:"round,omitempty" flag:"round" help:"the round; default: the latest that has one"`
}

// ShowResult is the document.
type ShowResult struct {
	reply.Summary `json:"-"`
	Path          string `json:"path"`
	Text          string `json:"text"`
}

// Show returns one of the run's documents.
func (e *Engine) Show(_ context.Context, req ShowRequest) (ShowResult, error) {
	var phase, round int64
	if !slices.Contains(Showable(), req.What) {
		return ShowResult{}, fault.New(fault.Usage, "`apnea show` takes one of %s", strings.Join(Showable(), ", "))
	}
	if err := cmp.Or(positive("--phase", req.Phase, &phase), positive("--round", req.Round, &round)); err != nil {
		return ShowResult{}, err
	}
	saved, err := e.existing()
	if err != nil {
		return ShowResult{}, err
	}
	var files []string
	for _, file := range versions(saved.Run, req.What, int(phase), int(round)) {
		if strings.HasSuffix(req.What, "review") {
			files = append(files, state.Overruling(file))
		}
		files = append(files, file)
	}
	i := slices.IndexFunc(files, e.store.Exists)
	if i < 0 {
		missing := req.What
		if phase > 0 {
			missing += fmt.Sprintf(" in phase %d", phase)
		}
		if round > 0 {
			missing += fmt.Sprintf(" for round %d", round)
		}
		return ShowResult{}, fault.New(NotWritten, "the run has no %s; its log tells what there is", missing).Try("apnea log")
	}
	content, err := e.store.Text(files[i])
	return ShowResult{
		Summary: reply.Summary{Message: files[i], Body: text.Plain(content)}, Path: files[i], Text: content,
	}, err
}

// versions lists where a document may be, the latest first. A phase or round of
// zero means any.
func versions(r *state.Run, what string, phase, round int) []string {
	var files []string
	plans := func(file func(round int) string) {
		for _, n := range downFrom(r.Round(state.KindPlan), round) {
			files = append(files, file(n))
		}
	}
	planReview := func(n int) string { return r.Artifact(state.KindPlanReview, 0, n) }
	switch what {
	case "pr":
		return []string{r.Slot(state.KindPR)}
	case "plan":
		if round == 0 || round == r.Round(state.KindPlan) {
			files = append(files, r.Slot(state.KindPlan))
		}
		plans(r.PlanCopy)
		return files
	case "plan-review":
		plans(planReview)
		return files
	}
	for _, p := range downFrom(r.Phase, phase) {
		rounds := downFrom(r.PhaseRounds(p), round)
		if what == "package" && len(rounds) == 1 {
			// A package holds until a later round replaces it.
			rounds = downFrom(rounds[0], 0)
		}
		for _, n := range rounds {
			files = append(files, phaseFile(r, what, p, n))
		}
	}
	if what == "review" && phase == 0 {
		code := len(files)
		if plans(planReview); r.Step.InPlan() {
			files = slices.Concat(files[code:], files[:code])
		}
	}
	return files
}

func phaseFile(r *state.Run, what string, phase, round int) string {
	switch what {
	case "package":
		return r.Artifact(state.KindPackage, phase, round)
	case "result":
		return r.Artifact(state.KindCode, phase, round)
	case "review":
		return r.Artifact(state.KindCodeReview, phase, round)
	}
	return r.VerifyLogOf(phase, round)
}

// downFrom counts down from latest, or gives just the number asked for.
func downFrom(latest, only int) []int {
	const most = 200
	var numbers []int
	if only > 0 && only <= latest {
		return []int{only}
	}
	for n := latest; only == 0 && n > max(0, latest-most); n-- {
		numbers = append(numbers, n)
	}
	return numbers
}
