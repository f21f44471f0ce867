// Package ops defines each operation once, for the CLI and for MCP. A request's
// fields carry the rest: `arg` or `flag` for the command line, `json` for a
// tool's arguments, and `help` for both.
package ops

import (
	"context"

	"apnea/internal/engine"
	"apnea/internal/reply"
	"apnea/internal/state"
)

// Op is an operation of the engine.
type Op[Req any, Res reply.Result] struct {
	Doc
	Run func(*engine.Engine, context.Context, Req) (Res, error)
}

// Doc is what a front end says about an operation.
type Doc struct {
	// Use is the command's name and its arguments.
	Use string
	// Tool is its name over MCP, or "" if it is not offered there.
	Tool                 string
	Short, Long, Example string
}

func define[Req any, Res reply.Result](run func(*engine.Engine, context.Context, Req) (Res, error), doc Doc) Op[Req, Res] {
	return Op[Req, Res]{Doc: doc, Run: run}
}

// Run is `apnea run`.
func Run() Op[engine.RunRequest, engine.RunResult] {
	return define((*engine.Engine).Run, Doc{
		Use: "run [GOAL...]", Short: "Take a goal to reviewed, verified commits, unattended",
		Long: "With a goal it starts a run; with none it goes on from wherever the run stands, also after a crash.\n" +
			"It exits with status 4 when it needs you, and shows the commands that go on.",
		Example: `apnea run "add rate limiting to the API"
apnea run --coder codex --reviewer claude:opus --max-cost 20 --goal-file goal.md
apnea run --worktree --pause-at plan "split the parser"
apnea run`,
	})
}

// Start is `apnea start`.
func Start() Op[engine.StartRequest, engine.StartResult] {
	return define((*engine.Engine).Start, Doc{
		Use: "start GOAL...", Tool: state.ToolStart, Short: "Begin a run and make its branch; start no agent",
		Example: `apnea start "add rate limiting to the API"
apnea start --allow-dirty --slug limits --plan my-plan.md "add rate limiting"`,
	})
}

// Resume is `apnea resume`.
func Resume() Op[engine.ResumeRequest, engine.ResumeResult] {
	return define((*engine.Engine).Resume, Doc{
		Use: "resume", Short: "Recover all that needs no decision; start no agent",
		Long:    "Saves a migration, completes a pending commit and accepts a finished artifact, then names the next command.",
		Example: "apnea resume",
	})
}

// Status is `apnea status`.
func Status() Op[engine.StatusRequest, engine.StatusResult] {
	return define((*engine.Engine).Status, Doc{
		Use: "status", Tool: "workflow_status", Short: "Show where the run stands and what comes next",
		Example: "apnea status\napnea status --json",
	})
}

// Dispatch is `apnea dispatch`.
func Dispatch() Op[engine.DispatchRequest, engine.DispatchResult] {
	return define((*engine.Engine).Dispatch, Doc{
		Use: "dispatch KIND", Tool: state.ToolDispatch, Short: "Write the next task and deliver it to its role",
		Long: "The kinds are plan, plan_review, phase_package, code, code_review and pr_description.\n" +
			"With manual delivery no agent is started: give the prompt in the reply to one yourself.",
		Example: "apnea dispatch plan\napnea dispatch code --mode headless\napnea dispatch code --redeliver",
	})
}

// Wait is `apnea wait`.
func Wait() Op[engine.WaitRequest, engine.WaitResult] {
	return define((*engine.Engine).Wait, Doc{
		Use: "wait", Tool: state.ToolWait, Short: "Accept the pending artifact as soon as it is ready",
		Long:    "If the budget goes by first, the reply says that it is still pending (exit status 3): call it again.",
		Example: "apnea wait\napnea wait --budget 600000",
	})
}

// Verify is `apnea verify`.
func Verify() Op[engine.VerifyRequest, engine.VerifyResult] {
	return define((*engine.Engine).Verify, Doc{
		Use: "verify", Tool: "workflow_verify", Short: "Run the phase's checks now", Example: "apnea verify",
	})
}

// Commit is `apnea commit`.
func Commit() Op[engine.CommitRequest, engine.CommitResult] {
	return define((*engine.Engine).Commit, Doc{
		Use: "commit [MESSAGE...]", Tool: state.ToolCommit, Short: "Verify the approved phase and commit it, exactly once",
		Example: "apnea commit\napnea commit --done -m \"feat: limit requests per key\"\napnea commit --exclude .env",
	})
}

// Abandon is `apnea abandon`.
func Abandon() Op[engine.AbandonRequest, engine.AbandonResult] {
	return define((*engine.Engine).Abandon, Doc{
		Use: "abandon", Short: "End the run; its branch, commits and files stay",
		Long:    "With no flags it only previews. To change course and keep the run, see `apnea amend`.",
		Example: "apnea abandon\napnea abandon --yes --reason \"solved upstream\"",
	})
}
