package narrate

import (
	"fmt"
	"strings"
	"time"

	"apnea/internal/state"
)

// Command is the step command that takes an action, or "" if there is none.
func Command(a state.Action) string {
	var line string
	switch a.Verb {
	case state.DoNothing, state.DoHalt, state.DoShortcut:
		return ""
	case state.DoStart:
		line = `apnea start "<goal>"`
	case state.DoDispatch, state.DoRaise:
		line = "apnea dispatch " + string(a.Kind) + LimitFlags(a.Limits)
	case state.DoGrant:
		line = "apnea reset-rounds " + a.Gate
	case state.DoResume, state.DoWait, state.DoVerify, state.DoCommit:
		line = "apnea " + string(a.Verb)
	}
	if a.Redeliver {
		line += " --redeliver"
	}
	if a.Human {
		line += " --i-am-human"
	}
	return line
}

// LimitFlags writes the limits that are set as flags, each after a space.
func LimitFlags(limits state.Options) string {
	var flags string
	if limits.MaxCost > 0 {
		flags += fmt.Sprintf(" --max-cost %.2f", limits.MaxCost)
	}
	if limits.MaxTokens > 0 {
		flags += fmt.Sprintf(" --max-tokens %d", limits.MaxTokens)
	}
	if limits.MaxMillis > 0 {
		flags += fmt.Sprintf(" --max-time %s", time.Duration(limits.MaxMillis)*time.Millisecond)
	}
	return flags
}

// PauseFlag writes pauses as a flag after a space, or "" if there are none.
func PauseFlag(pauses []state.Pause) string {
	if len(pauses) == 0 {
		return ""
	}
	names := make([]string, len(pauses))
	for i, pause := range pauses {
		names[i] = string(pause)
	}
	return " --pause-at " + strings.Join(names, ",")
}
