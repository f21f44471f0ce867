package artifact

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"

	"apnea/internal/text"
)

const (
	phaseKeyword = "phase"
	// bareNumber is the keyword of a heading such as "2. Add the API".
	bareNumber      = "number"
	maxHeadingCells = 200
)

// numberedHeading is a label such as "Phase 3.1: Add the API", taken apart. Its
// keyword is "" if the label is of no such form.
type numberedHeading struct {
	keyword, number, title string
	// punctuated says that a mark such as a colon follows the number, which tells
	// "Phase 2: risks" from "Phase 2 risks".
	punctuated bool
}

const headingPunctuation = `\s*[:.)\]|=→·—–：-]+\s*`

var keywordHeading = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)^(?:\[x\])?[^\pL]*(phase|task|step|stage|milestone|part|commit)\s*#?(?:` +
		`(\d{1,3}(?:\.\d{1,3})*[a-z]?)\b(?:\s*(?:/|of)\s*\d+)?(` + headingPunctuation + `)?|` +
		`\b([a-z]|[ivx]{2,5}|one|two|three|four|five|six|seven|eight|nine|ten)(` + headingPunctuation + `|$))(.*)`)
})

var bareNumberHeading = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^[^\pL\d]*(\d{1,3}(?:\.\d{1,3})*)(?:(` + headingPunctuation + `)|\s+)(\D.*)`)
})

var closingHeading = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)^[^\pL]*(final|last) (phase|task|step|stage|milestone)(?:` + headingPunctuation + `(.*))?$`)
})

func readNumberedHeading(label string) numberedHeading {
	label = plainHeading(label)
	if match := closingHeading().FindStringSubmatch(label); match != nil {
		return numberedHeading{keyword: strings.ToLower(match[2]), number: strings.ToLower(match[1]), title: match[3], punctuated: true}
	}
	if match := keywordHeading().FindStringSubmatch(label); match != nil {
		return numberedHeading{
			keyword: strings.ToLower(match[1]), number: match[2] + match[4],
			title: strings.TrimSpace(match[6]), punctuated: match[3]+match[5] != "",
		}
	}
	if match := bareNumberHeading().FindStringSubmatch(label); match != nil {
		return numberedHeading{keyword: bareNumber, number: match[1], title: strings.TrimSpace(match[3]), punctuated: match[2] != ""}
	}
	return numberedHeading{}
}

// plainHeading is a label on one line, without bold marks or unusual spaces.
func plainHeading(label string) string {
	label = strings.Join(strings.FieldsFunc(label[:min(len(label), 8*maxHeadingCells)], isBlank), " ")
	label = strings.ReplaceAll(label, "**", "")
	for _, mark := range []string{"_", "*"} {
		if strings.HasPrefix(label, mark) && strings.HasSuffix(label, mark) {
			label = strings.Trim(label, mark)
		}
	}
	return text.Line(label, maxHeadingCells)
}

// namesBackground recognises the sections of a plan that are no work to do.
func (p part) namesBackground() bool {
	switch strings.Join(p.words(), " ") {
	case "overview", "summary", "introduction", "context", "background", "goal", "goals", "non goals", "scope", "out of scope",
		"approach", "decisions", "assumptions", "risks", "open questions", "notes", "references", "phases", "tasks", "steps", "project checks":
		return true
	default:
		return false
	}
}

// namesExcludedWork recognises a section whose phases are not to be built.
func (p part) namesExcludedWork() bool {
	return p.isHeading() && slices.Contains([]string{"out of scope", "non goals", "future work"}, strings.Join(p.words(), " "))
}

// phaseHeading is a numbered heading at its place in a plan.
type phaseHeading struct {
	numberedHeading
	// index is the heading's among the plan's parts, and parent that of the
	// heading whose section it is in, or -1.
	index, parent, level int
	// phase is the position, from 0, of the phase that the heading belongs to.
	phase int
}

// findPhaseHeadings returns the headings of a plan's phases. Where they can be
// read in more than one way, the declared count chooses.
func findPhaseHeadings(parts []part, declared int) []phaseHeading {
	var readings [][]phaseHeading
	for _, family := range headingFamilies(parts) {
		outer := numberPhases(outermost(family))
		inner := numberPhases(outermost(withoutGroups(family)))
		// "Phase 3.1" is a phase, while "Task 3.1" is usually a part of one.
		if family[0].keyword == phaseKeyword || countPhases(outer) == 1 {
			readings = append(readings, inner, outer)
		} else {
			readings = append(readings, outer, inner)
		}
	}
	if len(readings) == 0 {
		return nil
	}
	// Headings that say "Phase" are never overruled by others that happen to fit
	// the count, and without them a plan of one phase is all its steps together.
	saysPhase := readings[0][0].keyword == phaseKeyword
	for _, reading := range readings {
		if countPhases(reading) == declared && (!saysPhase || reading[0].keyword == phaseKeyword) {
			return reading
		}
	}
	if !saysPhase && (declared == 1 || declared > 1 && readings[0][0].keyword == bareNumber) {
		return nil
	}
	return readings[0]
}

// headingFamilies groups the numbered headings by keyword, the likeliest to be
// the plan's phases first.
func headingFamilies(parts []part) [][]phaseHeading {
	byKeyword := map[string][]phaseHeading{}
	var bold []phaseHeading
	for _, heading := range numberedHeadings(parts) {
		switch {
		case heading.level < boldLevel:
			byKeyword[heading.keyword] = append(byKeyword[heading.keyword], heading)
		case heading.keyword == phaseKeyword && (heading.punctuated || heading.title == ""):
			bold = append(bold, heading)
		}
	}
	if len(byKeyword) == 0 {
		byKeyword[phaseKeyword] = bold
	}
	var families [][]phaseHeading
	for keyword, family := range byKeyword {
		// "3 ways to do it" is no numbered heading.
		if len(family) > 1 || len(family) == 1 && (keyword != bareNumber || family[0].punctuated) {
			families = append(families, family)
		}
	}
	slices.SortFunc(families, func(a, b []phaseHeading) int {
		return cmp.Or(cmp.Compare(familyRank(a), familyRank(b)), cmp.Compare(a[0].level, b[0].level), cmp.Compare(a[0].index, b[0].index))
	})
	return families
}

func familyRank(family []phaseHeading) int {
	switch first := family[0]; {
	case first.keyword == bareNumber:
		return 3
	case len(family) == 1 && first.level == 1:
		return 2 // "# Phase 2: billing" may be the title of a plan made of tasks.
	case first.keyword == phaseKeyword:
		return 0
	default:
		return 1
	}
}

func numberedHeadings(parts []part) []phaseHeading {
	var found []phaseHeading
	enclosing := []int{-1}
	inComment := false
	for index, p := range parts {
		if p.level != fenceLevel {
			inComment = (inComment || strings.HasPrefix(p.label, "<!--")) && !strings.Contains(p.label, "-->")
		}
		if p.level > boldLevel || inComment {
			continue
		}
		for len(enclosing) > 1 && parts[enclosing[len(enclosing)-1]].level >= p.level {
			enclosing = enclosing[:len(enclosing)-1]
		}
		heading := readNumberedHeading(p.label)
		excluded := slices.ContainsFunc(enclosing[1:], func(section int) bool { return parts[section].namesExcludedWork() })
		if heading.keyword != "" && !excluded && (heading.keyword != bareNumber || !p.namesBackground()) {
			found = append(found, phaseHeading{numberedHeading: heading, index: index, parent: enclosing[len(enclosing)-1], level: p.level})
		}
		enclosing = append(enclosing, index)
	}
	return found
}

// withoutGroups leaves out a "Phase 3" that a "Phase 3.1" follows.
func withoutGroups(family []phaseHeading) []phaseHeading {
	var kept []phaseHeading
	for i, heading := range family {
		if i+1 == len(family) || !strings.HasPrefix(family[i+1].number, heading.number+".") {
			kept = append(kept, heading)
		}
	}
	return kept
}

// outermost leaves out the subsections of the headings that it keeps, such as
// "Phase 1 risks" or a phase's own numbered steps.
func outermost(family []phaseHeading) []phaseHeading {
	var kept []phaseHeading
	for _, heading := range family {
		if len(kept) == 0 || !heading.isSubsectionOf(kept[len(kept)-1]) {
			kept = append(kept, heading)
		}
	}
	return kept
}

func (h phaseHeading) isSubsectionOf(earlier phaseHeading) bool {
	if h.level <= earlier.level || h.parent < earlier.index {
		return false
	}
	// "### Phase 2" under "## Phase 1" is a slip in the heading's level.
	return h.keyword != phaseKeyword || h.number == earlier.number || strings.HasPrefix(h.number, earlier.number+".")
}

// numberPhases says which phase each heading belongs to. A number that comes
// again usually returns to its phase.
func numberPhases(headings []phaseHeading) []phaseHeading {
	latest := map[string]phaseHeading{}
	count := 0
	for i, heading := range headings {
		key := strings.ToLower(heading.number)
		if earlier, repeated := latest[key]; repeated && !heading.isOtherWorkThan(earlier) {
			headings[i].phase = earlier.phase
			continue
		}
		headings[i].phase = count
		latest[key] = headings[i]
		count++
	}
	return headings
}

// isOtherWorkThan recognises a number that was typed twice, or a count that
// starts again in each part of a plan.
func (h phaseHeading) isOtherWorkThan(earlier phaseHeading) bool {
	sameTitle := strings.EqualFold(lettersOf(h.title), lettersOf(earlier.title))
	return h.punctuated && h.level == earlier.level && h.title != "" && earlier.title != "" && !sameTitle &&
		(h.parent == earlier.parent || h.keyword != phaseKeyword)
}

func lettersOf(title string) string {
	return strings.Join(strings.FieldsFunc(title, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }), " ")
}

func countPhases(headings []phaseHeading) int {
	count := 0
	for _, heading := range headings {
		count = max(count, heading.phase+1)
	}
	return count
}
