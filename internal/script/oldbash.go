package script

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// bash 3.2, which macOS ships, lets two kinds of failure pass under `set -e`.
//
// Only a simple command can end the shell, so a false `[[ ]]` or `(( ))` and a
// failed subshell go unnoticed. Each is followed by __apnea_same, a simple
// command with the same status. A loop or group with a redirection is followed
// by __apnea_opened, which fails if the body never ran.
//
// And when a syntax error or a failed expansion ends a shell that has an EXIT
// trap, the status is that of the last command, usually 0. So a trap first asks
// whether the shell is leaving through `exit`, and every shell is made to end
// with one.
//
// The guards change nothing on a newer bash, so one script serves them all.
const oldBashPrelude = `__apnea_same() { return "$?"; }; ` +
	`__apnea_opened() { __apnea_body=${__apnea_ran:-1}; [ -n "${__apnea_ran-}" ] || return 1; __apnea_ran=; }; ` +
	`__apnea_as_body() { return "$__apnea_body"; }; ` +
	`__apnea_enter() { __apnea_died=; case $1,$BASH_VERSINFO,$-,$2 in *,exit | *,exit\ *) ;; 0,[34],*e*,*) __apnea_died=1; return 1;; esac; return "$1"; }; `

// These go before and after the text of an EXIT trap. `&& :` keeps a status
// other than 0 for the trap to read, without ending the trap.
const (
	enterExitTrap = `__apnea_enter "$?" "$BASH_COMMAND" && :; `
	leaveExitTrap = `[ -z "$__apnea_died" ] || exit 1`
)

type oldBashGuards struct {
	block parsedBlock
	// setsTraps is false for most blocks, whose subshells then need no exit.
	setsTraps bool
	// readsPipeStatus says that the block judges its pipelines itself, and that a
	// command after one would spoil what it reads.
	readsPipeStatus bool
	// earlierStages holds the `a | b` of each `a | b | c`, which the parser
	// presents as a pipeline of its own.
	earlierStages map[*syntax.Stmt]bool
}

func newOldBashGuards(block parsedBlock) oldBashGuards {
	return oldBashGuards{
		block: block, setsTraps: strings.Contains(block.source, "trap"),
		readsPipeStatus: strings.Contains(block.source, "PIPESTATUS"), earlierStages: map[*syntax.Stmt]bool{},
	}
}

// guardsFor must see each node before its children.
func (g oldBashGuards) guardsFor(node syntax.Node) []insertion {
	switch node := node.(type) {
	case *syntax.Stmt:
		if pipe := pipeOf(node); pipe != nil {
			g.earlierStages[pipe.X] = true
		}
		if g.escapesErrexit(node) {
			return enclose(g.block.offsetOf(node.Cmd.Pos()), g.commandEnd(node), " { ", "; __apnea_same; } ")
		}
		if isRedirectedCompound(node) {
			start := g.block.offsetOf(node.Cmd.Pos())
			return slices.Concat(
				enclose(start, g.commandEnd(node), " { ", "; __apnea_opened; __apnea_as_body && :; } "),
				enclose(start, g.block.offsetOf(node.Cmd.End()), " { ", "; __apnea_ran=$?; } "),
			)
		}
	case *syntax.CallExpr:
		if handler := g.exitTrapHandler(node); handler != nil {
			start := g.block.offsetOf(handler.Pos())
			return enclose(start, g.block.offsetOf(handler.End()), "'"+enterExitTrap+"'", `$'\n`+leaveExitTrap+"'")
		}
	case *syntax.Subshell:
		return g.closingExit(node.Stmts, node.Rparen)
	case *syntax.CmdSubst:
		if strings.HasPrefix(g.block.textFrom(node.Left), "$(") {
			return g.closingExit(node.Stmts, node.Right)
		}
	}
	return nil
}

// escapesErrexit reports whether a statement's failure would end a newer bash,
// and not bash 3.2.
func (g oldBashGuards) escapesErrexit(stmt *syntax.Stmt) bool {
	if stmt.Negated || stmt.Background {
		return false
	}
	if pipe := pipeOf(stmt); pipe != nil {
		_, endsInSimpleCommand := pipe.Y.Cmd.(*syntax.CallExpr)
		return !endsInSimpleCommand && !g.earlierStages[stmt] && !g.readsPipeStatus
	}
	switch stmt.Cmd.(type) {
	case *syntax.TestClause, *syntax.ArithmCmd, *syntax.Subshell:
		return true
	default:
		return false
	}
}

func isRedirectedCompound(stmt *syntax.Stmt) bool {
	switch stmt.Cmd.(type) {
	case *syntax.Block, *syntax.IfClause, *syntax.WhileClause, *syntax.ForClause, *syntax.CaseClause:
		return len(stmt.Redirs) > 0
	default:
		return false
	}
}

// commandEnd is where a statement's command and its redirections end. Unlike
// the statement's own end, it is never within or after a here-document's body.
func (g oldBashGuards) commandEnd(stmt *syntax.Stmt) int {
	if pipe := pipeOf(stmt); pipe != nil {
		return g.commandEnd(pipe.Y)
	}
	end := 0
	if stmt.Cmd != nil {
		end = g.block.offsetOf(stmt.Cmd.End())
	}
	for _, redirect := range stmt.Redirs {
		end = max(end, g.block.offsetOf(redirect.Word.End()))
	}
	return end
}

// exitTrapHandler returns the HANDLER of `trap HANDLER EXIT`, or nil.
func (g oldBashGuards) exitTrapHandler(call *syntax.CallExpr) *syntax.Word {
	if len(call.Args) < 3 || call.Args[0].Lit() != "trap" {
		return nil
	}
	words := call.Args[1:]
	if words[0].Lit() == "--" {
		words = words[1:]
	}
	unquoted := func(word *syntax.Word) string { return strings.Trim(g.block.textOf(word), `'"`) }
	namesExit := func(word *syntax.Word) bool {
		return unquoted(word) == "0" || strings.EqualFold(unquoted(word), "EXIT")
	}
	handler := unquoted(words[0])
	if handler == "" || handler[0] == '-' || namesExit(words[0]) || !slices.ContainsFunc(words[1:], namesExit) {
		return nil
	}
	return words[0]
}

// closingExit makes a subshell that may have an EXIT trap end with exit.
func (g oldBashGuards) closingExit(stmts []*syntax.Stmt, closingParen syntax.Pos) []insertion {
	// `$(<file)` has no command, and reads the file only if it stands alone.
	if !g.setsTraps || len(stmts) == 0 || stmts[len(stmts)-1].Cmd == nil {
		return nil
	}
	end := g.block.offsetOf(closingParen)
	before := strings.TrimRight(g.block.source[:end], " \t")
	onNewLine := strings.HasSuffix(before, "\n") && !strings.HasSuffix(before, "\\\n")
	if onNewLine || stmts[len(stmts)-1].Semicolon.IsValid() {
		return []insertion{{offset: end, text: " exit ", closes: true}}
	}
	return []insertion{{offset: end, text: "; exit ", closes: true}}
}
