package query

import (
	"fmt"
	"slices"
	"strings"

	"apnea/internal/fault"
	"apnea/internal/project"
	"apnea/internal/state"
)

// NotWritten is the refusal to show what a run does not have.
const NotWritten fault.Code = "not_written"

// Showable lists the documents that Show knows.
func Showable() []string {
	return []string{"plan", "plan-review", "package", "result", "review", "verify", "pr"}
}

// Show returns one of the Showable documents. A phase or round of 0 is the latest
// that has one.
func Show(p *project.Project, what string, phase, round int) (file, content string, err error) {
	r, err := p.LoadRun()
	if err != nil {
		return "", "", err
	}
	var files []string
	for _, file := range versions(r, what, phase, round) {
		if strings.HasSuffix(what, "review") {
			files = append(files, state.Overruling(file))
		}
		files = append(files, file)
	}
	if i := slices.IndexFunc(files, p.Store.Exists); i >= 0 {
		content, err = p.Store.ReadText(files[i])
		return files[i], content, err
	}
	if phase > 0 {
		what += fmt.Sprintf(" in phase %d", phase)
	}
	if round > 0 {
		what += fmt.Sprintf(" for round %d", round)
	}
	return "", "", fault.New(NotWritten, "the run has no %s; its log tells what there is", what).Try("apnea log")
}

// Draft returns a run's present plan or package, or "" if there is none yet.
func Draft(p *project.Project, r *state.Run, kind state.Kind) string {
	files := []string{r.Slot(state.KindPlan), r.Plan.Path}
	if kind == state.KindPackage {
		files = []string{r.Phase.Package.Path}
	}
	for _, file := range files {
		if content, err := p.Store.ReadText(file); file != "" && err == nil {
			return content
		}
	}
	return ""
}

// versions lists where a document may be, the latest first. A phase or round of
// zero means any.
func versions(r *state.Run, what string, phase, round int) []string {
	var files []string
	addPlans := func(file func(round int) string) {
		for _, n := range countDown(r.Round(state.KindPlan), round) {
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
		addPlans(r.PlanCopy)
		return files
	case "plan-review":
		addPlans(planReview)
		return files
	}
	for _, p := range countDown(r.Phase.Number, phase) {
		rounds := countDown(r.PhaseRounds(p), round)
		if what == "package" && len(rounds) == 1 {
			// A package holds until a later round replaces it.
			rounds = countDown(rounds[0], 0)
		}
		for _, n := range rounds {
			files = append(files, phaseFile(r, what, p, n))
		}
	}
	if what == "review" && phase == 0 {
		code := len(files)
		addPlans(planReview)
		if r.Step.InPlan() {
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

// countDown counts down from latest, or gives just the number asked for.
func countDown(latest, only int) []int {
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
