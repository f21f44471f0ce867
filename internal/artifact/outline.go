package artifact

import (
	"strconv"
	"strings"
	"unicode"

	"github.com/yuin/goldmark/v2/ast"
	"github.com/yuin/goldmark/v2/parser"
	"github.com/yuin/goldmark/v2/text"
	"github.com/yuin/goldmark/v2/util"
)

// Levels below the six of headings.
const (
	boldLevel = iota + 7
	proseLevel
	fenceLevel
)

// part is a heading, a line that starts in bold, another line of prose, or a
// fence. Its label is the text, or a fence's info string.
type part struct {
	level int
	label string
	code  string
	// open marks a fence that the document ends in.
	open bool
}

// outline lists a body's parts in order. Only block structure is parsed, and
// HTML is left as prose so that a tag cannot hide the fence after it.
func outline(body string) []part {
	source := []byte(body + "\n")
	root := parser.New(parser.WithDefaultParsers(false), parser.WithBlockParsers(
		util.Prioritized(parser.NewSetextHeadingParser(), 1),
		util.Prioritized(parser.NewThematicBreakParser(), 2),
		util.Prioritized(parser.BlockParser(shallowLists{parser.NewListParser()}), 3),
		util.Prioritized(parser.NewListItemParser(), 4),
		util.Prioritized(parser.NewCodeBlockParser(), 5),
		util.Prioritized(parser.NewATXHeadingParser(), 6),
		util.Prioritized(parser.NewFencedCodeBlockParser(), 7),
		util.Prioritized(parser.NewParagraphParser(), 8),
	)).Parse(source)
	var parts []part
	_ = ast.Walk(root, func(node ast.Node, entering bool) (ast.WalkStatus, error) {
		if entering {
			parts = append(parts, partsOf(node, source)...)
		}
		return ast.WalkContinue, nil
	})
	return parts
}

// maxListDepth bounds the memory and the recursion that nested lists take.
const maxListDepth = 100

// shallowLists leaves what is nested deeper than that as prose.
type shallowLists struct{ parser.BlockParser }

func (p shallowLists) Open(parent ast.Node, reader text.Reader, pc parser.Context) (ast.Node, parser.State) {
	depth := 0
	for node := parent; node != nil; node = node.Parent() {
		if node.Kind() == ast.KindListItem {
			depth++
		}
	}
	if depth >= maxListDepth {
		return nil, parser.NoChildren
	}
	return p.BlockParser.Open(parent, reader, pc)
}

func partsOf(node ast.Node, source []byte) []part {
	var parts []part
	switch node := node.(type) {
	case *ast.Heading:
		var label []byte
		for _, line := range node.Source() {
			label = append(label, source[line.Start:line.Stop]...)
		}
		parts = append(parts, part{level: node.Level, label: strings.TrimSpace(string(label))})
	case *ast.Paragraph:
		for _, line := range node.Source() {
			parts = append(parts, proseLine(strings.TrimSpace(string(source[line.Start:line.Stop]))))
		}
	case *ast.CodeBlock:
		if lines := node.Value.Segments(); node.CodeBlockKind == ast.CodeBlockKindFenced && len(lines) > 0 {
			parts = append(parts, part{
				level: fenceLevel, label: node.Info.Str(source), code: string(node.Value.Bytes(source)),
				open: lines[len(lines)-1].Stop >= len(source)-1,
			})
		}
	}
	return parts
}

func proseLine(line string) part {
	for _, mark := range []string{"**", "__"} {
		if rest, ok := strings.CutPrefix(line, mark); ok {
			if label, _, closed := strings.Cut(rest, mark); closed {
				return part{level: boldLevel, label: label}
			}
		}
	}
	return part{level: proseLevel, label: line}
}

// words is the label in lower case, without punctuation or a leading number.
func (p part) words() []string {
	label := strings.TrimLeftFunc(p.label, func(r rune) bool { return !unicode.IsLetter(r) })
	return strings.FieldsFunc(strings.ToLower(label), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
}

// phase returns the N of a "Phase N" heading.
func (p part) phase() (int, bool) {
	if p.level >= boldLevel {
		return 0, false
	}
	words := p.words()
	if len(words) < 2 || words[0] != "phase" {
		return 0, false
	}
	n, err := strconv.Atoi(words[1])
	return n, err == nil && n <= maxPhases
}

// countPhases is the number of distinct phase headings, or the highest number
// among them if a revised plan leaves out the phases that are committed.
func countPhases(body string) int {
	seen, highest := map[int]bool{}, 0
	for _, p := range outline(body) {
		if n, ok := p.phase(); ok {
			seen[n], highest = true, max(highest, n)
		}
	}
	return max(len(seen), highest)
}

// PhaseTitles returns what a plan's headings call its phases, by number.
func PhaseTitles(body string) map[int]string {
	titles := map[int]string{}
	for _, p := range outline(body) {
		if n, ok := p.phase(); ok && titles[n] == "" {
			rest := strings.TrimLeftFunc(p.label, func(r rune) bool { return !unicode.IsLetter(r) })
			rest = strings.TrimLeftFunc(rest, func(r rune) bool { return !unicode.IsDigit(r) })
			titles[n] = strings.Trim(strings.TrimLeftFunc(rest, unicode.IsDigit), " \t*_:.)-–—")
		}
	}
	return titles
}
