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
	`trap 'case $- in *e*) __apnea_say;; esac' ERR; set -eE -o pipefail; `

// These open a subshell around a stage that feeds another one. The first
// forgives death by SIGPIPE; the second any status.
const (
	forgivePipe = ` ( trap 'exit 0' PIPE; trap '[ $? != 141 ] || exit 0' EXIT; `
	forgiveAll  = ` ( trap 'exit 0' PIPE EXIT; `
	closeStage  = `; exit ) `
)

type insertion struct {
	at   int
	text string
}

// Strict returns a bash script that runs the block and fails if any top-level
// statement does. It only inserts text, so the block means what bash says it
// means, and not what a printer made of it.
func Strict(block string) (string, error) {
	file, err := parse(block)
	if err != nil {
		return "", err
	}
	insertions := append(statusChecks(block, file), stageGuards(block, file)...)
	slices.SortStableFunc(insertions, func(a, b insertion) int { return cmp.Compare(a.at, b.at) })
	var out strings.Builder
	out.WriteString(prelude)
	done := 0
	for _, in := range insertions {
		out.WriteString(block[done:in.at])
		out.WriteString(in.text)
		done = in.at
	}
	return out.String() + block[done:] + "\n\n__apnea_next end\n", nil
}

// statusChecks go before the following statement, because the end of a
// statement may lie inside a here-document.
func statusChecks(block string, file *syntax.File) []insertion {
	var checks []insertion
	for _, stmt := range file.Stmts {
		start := offset(block, stmt.Pos())
		source := block[start:max(start, offset(block, stmt.End()))]
		if savesStatus(stmt, source) {
			continue
		}
		first, _, _ := strings.Cut(source, "\n")
		where := fmt.Sprintf("line %d: %s", stmt.Pos().Line(), text.Line(first, 160))
		checks = append(checks, insertion{start, text.Command("__apnea_next", where) + "; "})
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

// stageGuards wraps every stage of a pipeline but the last. Where a pipeline is
// a question, as in `! lint | grep -q warning`, pipefail would turn a failing
// first stage into a pass; so there the last stage answers alone, unless the
// block asks for pipefail itself.
func stageGuards(block string, file *syntax.File) []insertion {
	var guards []insertion
	questions := map[*syntax.Stmt]bool{}
	ownRule := strings.Contains(block, "pipefail")
	ask := func(stmts ...*syntax.Stmt) {
		for _, stmt := range stmts {
			questions[stmt] = true
		}
	}
	for node := range syntax.Preorder(file) {
		switch node := node.(type) {
		case *syntax.IfClause:
			ask(node.Cond...)
		case *syntax.WhileClause:
			ask(node.Cond...)
		case *syntax.Stmt:
			pipe := pipeOf(node)
			if pipe == nil {
				continue
			}
			open, stage := forgivePipe, pipe.X
			if !ownRule && (node.Negated || questions[node]) {
				open = forgiveAll
				ask(pipe.X, pipe.Y)
			}
			if earlier := pipeOf(stage); earlier != nil {
				stage = earlier.Y
			}
			// A subshell has no jobs to list.
			if strings.HasPrefix(from(block, stage.Pos()), "jobs ") {
				continue
			}
			guards = append(guards, insertion{stageStart(block, stage), open}, insertion{offset(block, pipe.OpPos), closeStage})
		}
	}
	return guards
}

// stageStart leaves out a `!`, which belongs to the whole pipeline.
func stageStart(block string, stage *syntax.Stmt) int {
	start := offset(block, stage.Pos())
	if rest := block[start:]; len(rest) > 1 && rest[0] == '!' && (rest[1] == ' ' || rest[1] == '\t') {
		return start + 1
	}
	return start
}

func pipeOf(stmt *syntax.Stmt) *syntax.BinaryCmd {
	if cmd, ok := stmt.Cmd.(*syntax.BinaryCmd); ok && (cmd.Op == syntax.Pipe || cmd.Op == syntax.PipeAll) {
		return cmd
	}
	return nil
}
