package artifact

import (
	"fmt"
	"strings"

	"apnea/internal/state"
	"apnea/internal/text"
)

// RevisionNote is what the planner is told when a finished run is reopened.
const RevisionNote = "The run was done, and the goal now ends with a further request. Keep the committed phases in the plan as they are, " +
	"and add after them the phases that the request needs."

// RevisedGoal is the goal of every task from a revision on. earlier names the
// files of the requests before it.
func RevisedGoal(goal, request string, earlier []string) string {
	var before string
	if len(earlier) > 0 {
		before = "Earlier requests, which were dealt with and still hold: `" + strings.Join(earlier, "`, `") + "`."
	}
	return text.Join("\n\n", goal, "That was built. This further request comes before it where they differ:", request, before)
}

// UndoneNote tells the agents of a phase that it is being built again.
func UndoneNote(undone state.Undone) string {
	return text.Join("\n\n", fmt.Sprintf("I took back the first attempt at this phase, so build it again. That attempt is kept as `%s`.", undone.Ref), undone.Note)
}

// Conflict is a file that a merge could not settle.
type Conflict struct {
	Path string
	// Untouched says that it has no markers, and is as the run had it.
	Untouched bool
}

// MergeNote keeps a merge's agents from taking an empty diff for no decision.
const MergeNote = "This phase finishes a merge, and its diff starts from the merge with its conflicts unresolved. " +
	"A conflicted file that the diff does not touch has therefore been decided too: judge it by the package."

// MergePackage is the package of a phase that finishes a merge. checks are the
// scripts of the run's last phase.
func MergePackage(title, source, theirs string, conflicts []Conflict, checks []string) string {
	var b strings.Builder
	fmt.Fprintf(&b, "---\nstatus: done\ntitle: %s\nlast: true\n---\n## Outcome\n\nThe branch has the commits of %s, and both they and this run's work still do what they were meant to.\n\n", title, source)
	b.WriteString("## Changes\n\nThe merge is in the working tree already. Run no merge, rebase or commit yourself. ")
	if len(conflicts) == 0 {
		b.WriteString("No lines conflict, so change something only if the two sides do not work together.\n")
		checks = append([]string{"true"}, checks...)
	} else {
		b.WriteString("Resolve the conflicts in these files. A file with no markers is binary, or was deleted or renamed on one side; decide what becomes of it.\n\n")
		var paths []string
		for _, conflict := range conflicts {
			paths = append(paths, conflict.Path)
			fmt.Fprintf(&b, "- %q", conflict.Path)
			if conflict.Untouched {
				fmt.Fprintf(&b, ": this is the run's own version. Left as it is, it undoes what %s did to it", source)
			}
			b.WriteString("\n")
		}
		fmt.Fprintf(&b, "\nThe other side is the commit %s: `git log -p -1 %[1]s -- FILE` shows its last change to a file.\n", theirs)
		noMarkers := "for file in " + text.Command(paths...) + "; do\n  [ ! -f \"$file\" ] || ! grep -nE '^(<{7}|>{7}) [0-9a-f]{40}' -- \"$file\"\ndone"
		checks = append([]string{noMarkers}, checks...)
	}
	b.WriteString("\n## Acceptance\n\n- No conflict marker is left.\n- Neither side's change is lost, unless the coder's result names the file and gives a sound reason.\n\n## Out of scope\n\nAny other change.\n\n## Checks\n")
	for _, check := range checks {
		fence := "```"
		for strings.Contains(check, fence) {
			fence += fence
		}
		fmt.Fprintf(&b, "\n%ssh verify\n%s\n%[1]s\n", fence, strings.TrimSpace(check))
	}
	return b.String()
}
