package script

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// IndependentCommands returns a block's commands one by one, if each only runs a
// program. A block in which one may affect the shell of the next stays whole.
func IndependentCommands(source string) []string {
	block, err := parseBlock(source)
	if err != nil || len(block.file.Stmts) == 1 || slices.ContainsFunc(block.file.Stmts, mayAffectShell) {
		return []string{source}
	}
	commands := make([]string, len(block.file.Stmts))
	for i, stmt := range block.file.Stmts {
		commands[i] = block.textOf(stmt)
	}
	return commands
}

func mayAffectShell(stmt *syntax.Stmt) bool {
	call, simple := stmt.Cmd.(*syntax.CallExpr)
	hasHereDocument := slices.ContainsFunc(stmt.Redirs, func(redirect *syntax.Redirect) bool { return redirect.Hdoc != nil })
	if !simple || len(call.Args) == 0 || stmt.Background || hasHereDocument {
		return true
	}
	const builtins = ". source cd pushd popd set shopt unset trap exec eval exit umask ulimit alias read mapfile printf nvm conda"
	program := call.Args[0].Lit()
	return program == "" || slices.Contains(strings.Fields(builtins), program)
}
