package narrate

import (
	"fmt"

	"apnea/internal/state"
)

// Source says what a run builds on.
func Source(from state.Source) string {
	switch {
	case from.Commit == "":
		return "builds on an empty repository"
	case from.Branch == "":
		return fmt.Sprintf("builds on %.12s; --from REF chooses another start", from.Commit)
	case from.Chosen:
		return fmt.Sprintf("builds on %s (%.12s), which is the pull request's base", from.Branch, from.Commit)
	}
	return fmt.Sprintf("builds on %s (%.12s), which is the pull request's base; --from REF chooses another", from.Branch, from.Commit)
}
