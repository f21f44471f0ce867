// Package ops defines each operation once, for the CLI and for MCP: its name and
// help, its request, and its reply. It checks what the caller gave, calls the
// packages below, and puts their results into words.
//
// A request's fields carry the rest in their tags: `arg` or `flag` for the command
// line, `json` for a tool's arguments, and `help` for both.
package ops

import (
	"context"

	"apnea/internal/reply"
)

// Op is an operation.
type Op[Req any, Res reply.Result] struct {
	Doc
	Run func(*Session, context.Context, Req) (Res, error)
}

// Doc is what a front end says about an operation.
type Doc struct {
	// Use is the command's name and its arguments.
	Use string
	// Tool is its name over MCP, or "" if it is not offered there.
	Tool                 string
	Short, Long, Example string
}

// NoArguments is the request of an operation that takes nothing.
type NoArguments struct{}

// The tools that legal_next names.
const (
	toolStart    = "workflow_start"
	toolDispatch = "dispatch_role"
	toolWait     = "workflow_wait"
	toolCommit   = "workflow_commit_phase"
)

func define[Req any, Res reply.Result](run func(*Session, context.Context, Req) (Res, error), doc Doc) Op[Req, Res] {
	return Op[Req, Res]{Doc: doc, Run: run}
}
