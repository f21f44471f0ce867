package artifact

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"apnea/internal/script"
	"apnea/internal/state"
)

const maxProjectChecks = 100

// Plan is what apnea reads from a plan.
type Plan struct {
	// Title is the front matter's, or else the opening heading. It may be "".
	Title string
	// Declared is the front matter's count of phases, or 0.
	Declared int
	// Phases holds those that have a heading, in the plan's order.
	Phases []PlanPhase
	// ProjectChecks are the fences marked `sh verify-all`.
	ProjectChecks []string
}

// PlanPhase is one phase's section of a plan.
type PlanPhase struct {
	// Number is the heading's own, such as "0" or "3.1", and Title what follows it.
	Number, Title string
	// Text is the section, with its heading.
	Text string
	// Checks are the section's fences marked `sh verify`. There are none if one
	// of them cannot run, since a plan may only sketch its checks.
	Checks []string
	// ClosingChecks are the plan's fences with that mark that belong to no phase. Only
	// the last phase has them.
	ClosingChecks []string
}

func readPlan(f frontMatter, body string) (Plan, error) {
	declared, err := declaredPhases(f)
	if err != nil {
		return Plan{}, err
	}
	parts := outlineOf(body)
	headings := findPhaseHeadings(parts, declared)
	phases := phaseSections(body, parts, headings)
	giveClosingChecks(phases, parts)
	if len(phases) > state.MostPhases {
		return Plan{}, fmt.Errorf("the plan has more than the limit of %d phases: divide the goal among several runs", state.MostPhases)
	}
	if declared != 0 && declared < len(phases) {
		return Plan{}, fmt.Errorf("the plan is ambiguous, since it says `phases: %d` and has headings for %d phases: correct the count, or reword the headings that are not to be built", declared, len(phases))
	}
	blocks, err := runnableBlocks(fencesMarked(parts, projectCheckMark), projectCheckMark)
	if err != nil {
		return Plan{}, err
	}
	// One command that fails from the start must not switch off those beside it.
	var checks []string
	for _, block := range blocks {
		checks = append(checks, script.IndependentCommands(block)...)
	}
	if len(checks) > maxProjectChecks {
		return Plan{}, fmt.Errorf("the plan has more than the limit of %d verify-all commands: put some in a script", maxProjectChecks)
	}
	title, err := f.singleValue("title", field.asLine)
	return Plan{Title: cmp.Or(title, openingTitle(parts, headings)), Declared: declared, Phases: phases, ProjectChecks: checks}, err
}

func declaredPhases(f frontMatter) (int, error) {
	written, err := f.singleValue("phases", field.asWord)
	if err != nil || written == "" {
		return 0, err
	}
	count, err := strconv.Atoi(written)
	if err != nil || count < 1 || count > state.MostPhases {
		return 0, fmt.Errorf("`phases` cannot be %s: give the number of phases, from 1 to %d, as in `phases: 3`", quoteValue(written), state.MostPhases)
	}
	return count, nil
}

// phaseSections gathers each phase's text. A plan may come back to a phase, as
// one with an overview and then the details does.
func phaseSections(body string, parts []part, headings []phaseHeading) []PlanPhase {
	var phases []PlanPhase
	var texts [][]string
	var fences [][]part
	for i, heading := range headings {
		if heading.phase == len(phases) {
			phases = append(phases, PlanPhase{Number: heading.number})
			texts = append(texts, nil)
			fences = append(fences, nil)
		}
		reach := parts
		if i+1 < len(headings) {
			reach = parts[:headings[i+1].index]
		}
		end := sectionEnd(reach, heading.index)
		phases[heading.phase].Title = cmp.Or(phases[heading.phase].Title, heading.title)
		texts[heading.phase] = append(texts[heading.phase], textBetween(body, parts, heading.index, end))
		fences[heading.phase] = append(fences[heading.phase], fencesMarked(parts[heading.index:end], phaseCheckMark)...)
	}
	for i := range phases {
		phases[i].Text = strings.Join(texts[i], "\n\n")
		phases[i].Checks, _ = runnableBlocks(fences[i], phaseCheckMark)
	}
	return phases
}

// openingTitle returns the plan's first heading, unless that names a section
// such as "Overview", or one phase among several.
func openingTitle(parts []part, headings []phaseHeading) string {
	first := slices.IndexFunc(parts, part.isHeading)
	if first >= 0 && !parts[first].namesBackground() && (len(headings) == 0 || first < headings[0].index) {
		return plainHeading(parts[first].label)
	}
	if len(headings) == 1 {
		return headings[0].title
	}
	return ""
}
