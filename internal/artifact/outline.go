package artifact

import (
	"bytes"
	"strings"
	"unicode"
	"unicode/utf8"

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
	// offset is where the part's first line, or a fence's code, begins in the body.
	offset int
	// unclosed marks a fence that the document ends in.
	unclosed bool
}

// outlineOf lists a body's parts in order. Only block structure is parsed, and
// HTML is left as prose so that a tag cannot hide the fence after it.
func outlineOf(body string) []part {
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
	lineStart := func(offset int) int { return bytes.LastIndexByte(source[:offset], '\n') + 1 }
	switch node := node.(type) {
	case *ast.Heading:
		var label []byte
		for _, line := range node.Source() {
			label = append(label, source[line.Start:line.Stop]...)
		}
		if len(label) > 0 {
			parts = append(parts, part{level: node.Level, label: strings.TrimSpace(string(label)), offset: lineStart(node.Source()[0].Start)})
		}
	case *ast.Paragraph:
		for _, line := range node.Source() {
			next := partOfProse(strings.TrimFunc(string(source[line.Start:line.Stop]), isBlank))
			next.offset = lineStart(line.Start)
			parts = append(parts, next)
		}
	case *ast.CodeBlock:
		if lines := node.Value.Segments(); node.CodeBlockKind == ast.CodeBlockKindFenced && len(lines) > 0 {
			parts = append(parts, part{
				level: fenceLevel, label: node.Info.Str(source), code: string(node.Value.Bytes(source)),
				offset: lines[0].Start, unclosed: lines[len(lines)-1].Stop >= len(source)-1,
			})
		}
	}
	return parts
}

// partOfProse reads a line that Markdown takes for prose. It may start in bold,
// or be meant as a heading and have a no-break space, or none, after its signs.
func partOfProse(line string) part {
	label := strings.TrimLeft(line, "#")
	level := len(line) - len(label)
	first, _ := utf8.DecodeRuneInString(label)
	if level >= 1 && level < boldLevel && (isBlank(first) || level > 1 && unicode.IsLetter(first)) {
		return part{level: level, label: strings.TrimFunc(label, isBlank)}
	}
	for _, mark := range []string{"**", "__"} {
		if rest, ok := strings.CutPrefix(line, mark); ok {
			if label, _, closed := strings.Cut(rest, mark); closed {
				return part{level: boldLevel, label: label}
			}
		}
	}
	return part{level: proseLevel, label: line}
}

// isBlank covers every kind of space, those without width too.
func isBlank(r rune) bool {
	return unicode.IsSpace(r) || r == '\u200B' || r == '\u2060' || r == '\uFEFF'
}

func (p part) isHeading() bool { return p.level < boldLevel }

// sectionEnd returns the index of the first part after the section that a
// heading begins. A bold line's section lasts until any heading.
func sectionEnd(parts []part, start int) int {
	for i := start + 1; i < len(parts); i++ {
		if parts[i].isHeading() && parts[i].level <= parts[start].level {
			return i
		}
	}
	return len(parts)
}

// textBetween returns the lines from one part up to another, or to the end.
func textBetween(body string, parts []part, start, end int) string {
	if end < len(parts) {
		body = body[:parts[end].offset]
	}
	return strings.TrimRight(body[min(parts[start].offset, len(body)):], " \t\n")
}

// words is the label in lower case, without punctuation or a leading number.
func (p part) words() []string {
	label := strings.TrimLeftFunc(p.label, func(r rune) bool { return !unicode.IsLetter(r) })
	return strings.FieldsFunc(strings.ToLower(label), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
}
