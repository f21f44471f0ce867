package script

import (
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// These put a stage that feeds another one into a subshell, which forgives
// either death by SIGPIPE or any status.
const (
	forgiveBrokenPipe = ` ( trap 'trap - EXIT; exit 0' PIPE; trap '` + enterExitTrap + `[ $? != 141 ] || exit 0; ` + leaveExitTrap + `' EXIT; `
	forgiveAnyStatus  = ` ( trap 'exit 0' PIPE EXIT; `
	closeStage        = `; exit ) `
)

// pipelineGuards wraps every stage of a pipeline but the last. Where a pipeline
// is a question, as in `! lint | grep -q warning`, pipefail would turn a failing
// first stage into a pass; so there the last stage answers alone, unless the
// block asks for pipefail itself.
type pipelineGuards struct {
	block           parsedBlock
	asksForPipefail bool
	questions       map[*syntax.Stmt]bool
	stages          map[*syntax.Stmt][]insertion
}

func newPipelineGuards(block parsedBlock) pipelineGuards {
	return pipelineGuards{
		block: block, asksForPipefail: strings.Contains(block.source, "pipefail"),
		questions: map[*syntax.Stmt]bool{}, stages: map[*syntax.Stmt][]insertion{},
	}
}

// aroundStage returns the guard of a statement that noteStages found to be a stage.
func (g pipelineGuards) aroundStage(stmt *syntax.Stmt) []insertion { return g.stages[stmt] }

// noteStages must see each node before its children.
func (g pipelineGuards) noteStages(node syntax.Node) {
	switch node := node.(type) {
	case *syntax.IfClause:
		g.markQuestions(node.Cond...)
	case *syntax.WhileClause:
		g.markQuestions(node.Cond...)
	case *syntax.Stmt:
		if pipe := pipeOf(node); pipe != nil {
			g.noteFeedingStage(node, pipe)
		}
	}
}

func (g pipelineGuards) markQuestions(stmts ...*syntax.Stmt) {
	for _, stmt := range stmts {
		g.questions[stmt] = true
	}
}

// noteFeedingStage prepares the guard of the stage just before a pipe's bar.
func (g pipelineGuards) noteFeedingStage(pipeline *syntax.Stmt, pipe *syntax.BinaryCmd) {
	opening := forgiveBrokenPipe
	if !g.asksForPipefail && (pipeline.Negated || g.questions[pipeline]) {
		opening = forgiveAnyStatus
		g.markQuestions(pipe.X, pipe.Y)
	}
	stage := pipe.X
	if earlier := pipeOf(stage); earlier != nil {
		stage = earlier.Y
	}
	// A subshell has no jobs to list.
	if !strings.HasPrefix(g.block.textFrom(stage.Pos()), "jobs ") {
		g.stages[stage] = enclose(g.stageStart(stage), g.block.offsetOf(pipe.OpPos), opening, closeStage)
	}
}

// stageStart leaves out a `!`, which belongs to the whole pipeline.
func (g pipelineGuards) stageStart(stage *syntax.Stmt) int {
	start := g.block.offsetOf(stage.Pos())
	if rest := g.block.source[start:]; strings.HasPrefix(rest, "! ") || strings.HasPrefix(rest, "!\t") {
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
