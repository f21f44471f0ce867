package artifact

import (
	"embed"

	"apnea/internal/state"
)

//go:embed briefs/*.md
var briefs embed.FS

// Brief returns the standing instructions of a role.
func Brief(role state.Role) string {
	text, _ := briefs.ReadFile("briefs/" + string(role) + ".md") // Every role has one.
	return string(text)
}

// BriefFor is Brief for a turn that may have nothing but a goal: no package, and so
// no checks and no review.
func BriefFor(role state.Role, goalOnly bool) string {
	if role == state.Coder && goalOnly {
		return Brief("solo")
	}
	return Brief(role)
}

// Primer tells an agent that reads AGENTS.md how to use apnea.
func Primer() string {
	return "## apnea\n\n" +
		"This repository uses apnea to take a goal through plan, review, code, checks and one commit for each phase.\n\n" +
		"- If your prompt names a task under `.apnea/`, do that task and nothing else; the rest of this section is not for you.\n" +
		"- `apnea run \"goal\"` does a whole run unattended. `apnea status` shows where a run stands.\n" +
		"- Step by step: `apnea start \"goal\" --json`, then each reply's `next_command` until the step is `done`. " +
		"Exit status 3 means call `apnea wait` again. Read `briefs/orchestrator.md` under the state's `package_root` first.\n" +
		"- During a run, leave commits and the files under `.apnea/` to apnea.\n" +
		"- `--i-am-human` and `apnea abandon` are for the user alone.\n"
}
