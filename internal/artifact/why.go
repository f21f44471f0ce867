package artifact

import (
	"regexp"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"apnea/internal/text"
)

// Why returns the body of a phase's commit: the paragraph under the package's
// heading "Why", or else its first paragraph of prose, wrapped as git's users do.
func Why(pack string) string {
	const searched, longest, width = 16 << 10, 1000, 72
	labelled := regexp.MustCompile(`(?i)^(?:[-*] |\d\. )?\**(?:why|outcome)(?:[:.]\**|\*+[:.]?)\s+`)
	nextItem := regexp.MustCompile(`^(?:[-*] |\d+[.)] |\*\*)`)
	notProse := regexp.MustCompile(`^([|>]|([-*+]|\d+[.)]) )`)
	var first string
	var underWhy, inFence bool
	for block := range strings.SplitSeq(Body(pack[:min(len(pack), searched)]), "\n\n") {
		var prose []string
		for line := range strings.Lines(block) {
			line = strings.TrimSpace(line)
			switch {
			case strings.HasPrefix(line, "```"), strings.HasPrefix(line, "~~~"):
				inFence = !inFence
			case inFence, line == "":
			case strings.HasPrefix(line, "#"):
				underWhy = strings.EqualFold(strings.Trim(line, "#*: "), "why")
			default:
				prose = append(prose, line)
			}
		}
		if len(prose) == 0 || notProse.MatchString(prose[0]) && !labelled.MatchString(prose[0]) {
			continue
		}
		if end := slices.IndexFunc(prose[1:], nextItem.MatchString); end >= 0 {
			prose = prose[:end+1]
		}
		if first == "" || underWhy {
			first = strings.Join(prose, " ")
		}
		if underWhy {
			break
		}
	}
	first = labelled.ReplaceAllString(first, "")
	return ansi.Wordwrap(text.Line(first, longest), width, "")
}
