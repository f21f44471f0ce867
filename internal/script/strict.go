package script

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"apnea/internal/text"
)

// prelude is one line, so that bash's line numbers stay the block's. It uses
// nothing newer than bash 3.2. errexit alone would pass `! true` and
// `false && true`, so __apnea_next looks at each status too.
const prelude = `__apnea_say() { [ "$BASH_SUBSHELL" != 0 ] || printf 'failed at %s\n' "$__apnea_at" >&2; }; ` +
	`__apnea_next() { __apnea_status=$?; [ "$__apnea_status" = 0 ] || { __apnea_say; exit "$__apnea_status"; }; __apnea_at=$1; }; ` +
	oldBashPrelude +
	`trap 'case $- in *e*) __apnea_say;; esac' ERR; set -eE -o pipefail; `

// epilogue ends with exit, by which an EXIT trap knows that the block got to
// its end. The blank line ends a command that the block left open with a backslash.
const epilogue = "\n\n__apnea_next end; exit\n"

// insertion is text to put before the byte at an offset of the block.
type insertion struct {
	offset int
	text   string
	// closes says that the text ends something that an earlier insertion began.
	closes bool
}

// Strict returns a bash script that runs the block and fails if any top-level
// statement does. It only inserts text, so the block means what bash says it
// means, and not what a printer made of it.
func Strict(source string) (string, error) {
	block, err := parseBlock(source)
	if err != nil {
		return "", err
	}
	// Where several insertions open at one offset, the outermost is listed first.
	insertions := slices.Concat(block.statusChecks(), block.nestedGuards())
	var script strings.Builder
	script.WriteString(prelude)
	copied := 0
	for _, next := range inNestingOrder(insertions) {
		script.WriteString(source[copied:next.offset])
		script.WriteString(next.text)
		copied = next.offset
	}
	return script.String() + source[copied:] + epilogue, nil
}

// inNestingOrder sorts insertions by offset. At one offset, what was opened
// last is closed first, and only then is anything new opened.
func inNestingOrder(insertions []insertion) []insertion {
	var closing, opening []insertion
	for _, next := range insertions {
		if next.closes {
			closing = append(closing, next)
		} else {
			opening = append(opening, next)
		}
	}
	slices.Reverse(closing)
	ordered := slices.Concat(closing, opening)
	slices.SortStableFunc(ordered, func(a, b insertion) int { return cmp.Compare(a.offset, b.offset) })
	return ordered
}

// enclose puts text on both sides of a span of the block.
func enclose(start, end int, opening, closing string) []insertion {
	return []insertion{{offset: start, text: opening}, {offset: end, text: closing, closes: true}}
}

// statusChecks go before the following statement, because the end of a
// statement may lie inside a here-document.
func (b parsedBlock) statusChecks() []insertion {
	var checks []insertion
	for _, stmt := range b.file.Stmts {
		source := b.textOf(stmt)
		if savesStatus(stmt, source) {
			continue
		}
		firstLine, _, _ := strings.Cut(source, "\n")
		place := fmt.Sprintf("line %d: %s", stmt.Pos().Line(), text.Line(firstLine, 160))
		checks = append(checks, insertion{offset: b.offsetOf(stmt.Pos()), text: text.Command("__apnea_next", place) + "; "})
	}
	return checks
}

// savesStatus recognises `status=$?`. After `set +e` it is how a block says
// that it will judge the previous statement itself.
func savesStatus(stmt *syntax.Stmt, source string) bool {
	call, ok := stmt.Cmd.(*syntax.CallExpr)
	return ok && len(call.Args) == 0 && len(call.Assigns) == 1 &&
		strings.HasSuffix(strings.ReplaceAll(strings.TrimRight(source, "; "), `"`, ""), "=$?")
}

// nestedGuards returns the insertions for statements at any depth, the outer
// ones first.
func (b parsedBlock) nestedGuards() []insertion {
	var guards []insertion
	pipelines := newPipelineGuards(b)
	oldBash := newOldBashGuards(b)
	syntax.Walk(b.file, func(node syntax.Node) bool {
		if stmt, ok := node.(*syntax.Stmt); ok {
			guards = append(guards, pipelines.aroundStage(stmt)...)
		}
		pipelines.noteStages(node)
		guards = append(guards, oldBash.guardsFor(node)...)
		return true
	})
	return guards
}
