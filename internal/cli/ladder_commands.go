package cli

import (
	"github.com/spf13/cobra"

	"apnea/internal/ladder"
	"apnea/internal/ops"
)

func (a *app) ladderRunCommands() []*cobra.Command {
	type h = ladder.Host
	return []*cobra.Command{
		ladderOp(a, h.Demo, "demo", "Race scripted climbers up three small cases", "demo", "demo --html board.html"),
		ladderOp(a, h.Run, "run ID", "Top up and work the queue; run it again to go on after any stop",
			"run mine --dry-run", "run mine --enable --jobs 4 --max-cost 20"),
		ladderOp(a, h.Board, "board ID", "Show how far each climber has got, and which to choose", "board mine", "board mine --html board.html"),
		ladderOp(a, h.Adopt, "adopt ID", "Make the recommended climber your coder, and a stronger one its escalate", "adopt mine", "adopt mine --project"),
		ladderOp(a, h.Enable, "enable ID", "Allow top-ups", "enable mine"),
		ladderOp(a, h.Pause, "pause ID", "Stop top-ups; queued jobs stay", "pause mine"),
		ladderOp(a, h.Halt, "halt ID", "Pause, and cancel the queued jobs", "halt mine", "halt mine --all"),
		ladderOp(a, h.TopUp, "topup ID", "Queue the runs that the climbers lack, as far as the buffer allows", "topup mine"),
		ladderOp(a, h.Queue, "queue ID", "List the runs that wait for a rating", "queue mine", "queue mine --all"),
		ladderOp(a, h.Rate, "rate RUN RATING", "Rate a run, over whatever its checks said", `rate 3f9a scuffed --note "hard-codes the answer"`),
		ladderOp(a, h.Regrade, "regrade ID", "Grade stored patches again, with no agent", "regrade mine"),
	}
}

func (a *app) ladderDocumentCommands() []*cobra.Command {
	type h = ladder.Host
	return []*cobra.Command{
		ladderOp(a, h.Create, "create NAME", "Make a paused ladder",
			"create mine --climber claude:sonnet --climber codex", "create strict --group cheap --rung parser --rung cache@v2:terse --runs 5 --floor great"),
		ladderOp(a, h.Import, "import FILE", "Store a ladder document; one of the same id is replaced", "import ladder.json"),
		ladderOp(a, h.Export, "export ID", "Print a ladder's document", "export mine >ladder.json"),
		ladderOp(a, h.List, "list", "List the ladders", "list"),
		ladderOp(a, h.Edit, "edit ID", "Change a ladder's climbers, gate or schedule; verdicts stay",
			"edit mine --climber gemini --drop-climber codex", "edit mine --runs 5 --fraction 0.8 --early-stop on"),
		ladderOp(a, h.Delete, "delete ID", "Cancel a ladder's jobs and set it aside; its runs stay", "delete mine"),
		parent(ops.Doc{Use: "rung", Short: "Add, remove, move or pin a rung", Example: "apnea ladder rung add mine parser"},
			ladderOp(a, h.RungAdd, "add ID CASE", "Put a case on a ladder", "rung add mine parser", "rung add mine cache@v2:terse --at 1 --runs 10"),
			ladderOp(a, h.RungRemove, "remove ID RUNG", "Take a rung off a ladder", "rung remove mine 2"),
			ladderOp(a, h.RungMove, "move ID RUNG POSITION", "Move a rung, with its verdicts", "rung move mine parser 1"),
			ladderOp(a, h.RungPin, "pin ID RUNG VERSION", "Point a rung at another version or variant, which reopens it", "rung pin mine parser v2:terse"),
		),
		parent(ops.Doc{Use: "group", Short: "Keep lists of climbers that ladders share", Example: "apnea ladder group set cheap claude:haiku gemini"},
			ladderOp(a, h.GroupSet, "set GROUP CLIMBER...", "Make or replace a group", "group set cheap claude:haiku gemini"),
			ladderOp(a, h.GroupList, "list", "List the groups", "group list"),
			ladderOp(a, h.GroupDelete, "delete GROUP", "Set a group aside", "group delete cheap"),
		),
		parent(ops.Doc{Use: "case", Short: "Make and check test cases", Example: "apnea ladder case from-commit HEAD"},
			ladderOp(a, h.CaseFromCommit, "from-commit REV...", "Make cases from commits: hide their tests, and ask for the rest",
				"case from-commit HEAD~10..HEAD", `case from-commit 4f2a9c1 --slug parser --check "go test ./parser"`),
			ladderOp(a, h.CaseNew, "new SLUG", "Make the folder of a case, to fill in by hand", `case new parser --check "make test"`),
			ladderOp(a, h.CaseCheck, "check [CASE...]", "Prove that the base fails and the solution passes", "case check", "case check parser@v2"),
			ladderOp(a, h.CaseList, "list", "List the cases", "case list"),
		),
	}
}

func (a *app) ladderSteeringCommands() []*cobra.Command {
	type h = ladder.Host
	return []*cobra.Command{
		ladderOp(a, h.Promote, "promote ID CLIMBER", "Let a climber past a rung, whatever the gate said", "promote mine codex"),
		ladderOp(a, h.Wall, "wall ID CLIMBER", "Stop a climber at a rung, whatever the gate said", "wall mine codex --rung 2"),
		ladderOp(a, h.Clear, "clear ID CLIMBER", "Take back a promote or a wall", "clear mine codex"),
		ladderOp(a, h.Rejudge, "rejudge ID", "Apply today's gate and ratings to the verdicts already given", "rejudge mine"),
		ladderOp(a, h.Hold, "hold ID CLIMBER", "Launch nothing more for a climber", "hold mine claude:opus"),
		ladderOp(a, h.Release, "release ID CLIMBER", "Let a held or blocked climber go on", "release mine claude:opus"),
		ladderOp(a, h.Priority, "priority ID CLIMBER N", "Top up a climber before those of lower priority", "priority mine codex 5", "priority mine codex -- -1"),
		ladderOp(a, h.Focus, "focus ID CLIMBER", "Top up a climber before others of its priority", "focus mine codex", "focus mine codex --off"),
	}
}
