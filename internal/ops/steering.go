package ops

import "apnea/internal/engine"

// Note is `apnea note`.
func Note() Op[engine.NoteRequest, engine.NoteResult] {
	return define((*engine.Engine).Note, Doc{
		Use: "note [TEXT...]", Tool: "workflow_note", Short: "Add a text to every later task; works while the run is driven",
		Example: `apnea note "Use the standard library only."
apnea note --role coder --once "The test server listens on port 8081."
apnea note --list
apnea note --drop 2`,
	})
}

// AmendGoal is `apnea amend goal`.
func AmendGoal() Op[engine.AmendGoalRequest, engine.SteerResult] {
	return define((*engine.Engine).AmendGoal, Doc{
		Use: "goal TEXT...", Short: "Replace the goal", Example: `apnea amend goal "limit requests per key, not per address"`,
	})
}

// AmendPlan is `apnea amend plan`.
func AmendPlan() Op[engine.AmendRequest, engine.SteerResult] {
	return define((*engine.Engine).Amend, Doc{
		Use: "plan", Short: "Change what is not yet committed: split, add or drop phases",
		Long:    "With no flag, plan.md is taken as it now is on disk. The new plan is reviewed before the run goes on.",
		Example: "apnea amend plan --note \"Split phase 2: storage first, then the API.\"\napnea amend plan --edit",
	})
}

// AmendPackage is `apnea amend package`.
func AmendPackage() Op[engine.AmendRequest, engine.SteerResult] {
	return define((*engine.Engine).Amend, Doc{
		Use: "package", Short: "Change the current phase's package; its code stays",
		Long:    "With no flag, the package is taken as it now is on disk, and pinned anew.",
		Example: "apnea amend package --note \"The fixtures may change too.\"\napnea amend package --file package.md",
	})
}

// Approve is `apnea approve`.
func Approve() Op[engine.ApproveRequest, engine.SteerResult] {
	return define((*engine.Engine).Approve, Doc{
		Use: "approve", Short: "Pass the current review yourself; the checks must still pass",
		Example: `apnea approve --reason "The open findings are matters of taste."`,
	})
}

// Reject is `apnea reject`.
func Reject() Op[engine.RejectRequest, engine.SteerResult] {
	return define((*engine.Engine).Reject, Doc{
		Use: "reject", Short: "Reject at the current review, or after an approval that is not yet committed",
		Example: `apnea reject --reason "Keep the old flag working."`,
	})
}

// Grant is `apnea reset-rounds`.
func Grant() Op[engine.GrantRequest, engine.SteerResult] {
	return define((*engine.Engine).Grant, Doc{
		Use: "reset-rounds GATE", Short: "Grant a review gate a further cap of rounds",
		Example: "apnea reset-rounds plan_review\napnea reset-rounds phase-02/code_review --i-am-human",
	})
}

// Finish is `apnea finish`.
func Finish() Op[engine.FinishRequest, engine.SteerResult] {
	return define((*engine.Engine).Finish, Doc{
		Use: "finish", Short: "Skip the remaining phases, and go to the PR description", Example: "apnea finish",
	})
}

// Stop is `apnea stop`.
func Stop() Op[engine.StopRequest, engine.StopResult] {
	return define((*engine.Engine).Stop, Doc{
		Use: "stop", Short: "Stop the driver after the current turn, or at once", Example: "apnea stop\napnea stop --now",
	})
}

// Runs is `apnea runs`.
func Runs() Op[engine.RunsRequest, engine.RunsResult] {
	return define((*engine.Engine).Runs, Doc{
		Use: "runs", Short: "List present and past runs, across worktrees", Example: "apnea runs\napnea status --run split-the-parser",
	})
}

// Prune is `apnea runs prune`.
func Prune() Op[engine.PruneRequest, engine.PruneResult] {
	return define((*engine.Engine).Prune, Doc{
		Use: "prune", Short: "Remove worktrees whose run has ended and whose work is all on a branch", Example: "apnea runs prune",
	})
}
