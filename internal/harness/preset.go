package harness

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"apnea/internal/proc"
	"apnea/internal/sandbox"
	"apnea/internal/state"
	"apnea/internal/text"
)

// preset is all that is known about one client. The zero value is a program
// that nothing is known about.
type preset struct {
	name    string
	command func(request) Command
	// home says where the client keeps its login and its settings.
	home func(proc.Env) clientHome
	// read takes one line of JSON from the client's headless output.
	read func(r *Reader, line []byte)
	// readLog takes a line that is no event, and reports whether it is of the client's log.
	readLog func(r *Reader, line []byte) bool
	// denialMark marks a denied permission in a line that is no event.
	denialMark  string
	reportsCost bool
	// lacksEffort marks a client with no flag for how hard its model thinks.
	lacksEffort bool
	// keys are the variables that hold an API key of the client's own vendor.
	keys []string
	// busyMarks and dialogMarks are phrases on the client's screen, in lower case.
	busyMarks, dialogMarks []string
	// inputBox matches the end of a screen whose input box has the keyboard. Its one
	// group is what the box holds.
	inputBox func() *regexp.Regexp
}

func presets() []preset { return []preset{claude(), codex(), gemini(), pi(), opencode()} }

func presetNamed(name string) preset {
	for _, p := range presets() {
		if p.name == name {
			return p
		}
	}
	if agent, known := acpAgentNamed(name); known {
		return agent.preset()
	}
	return preset{}
}

// Names lists the presets, in order of preference.
func Names() []string {
	var names []string
	for _, p := range presets() {
		names = append(names, p.name)
	}
	return names
}

// Installed lists the known agents whose program is on PATH.
func Installed(env proc.Env) []string {
	return slices.DeleteFunc(KnownNames(), func(name string) bool {
		if agent, known := acpAgentNamed(name); known {
			return !agent.isInstalled(env)
		}
		_, err := env.Find("", name)
		return err != nil
	})
}

// request is what a preset builds its command from.
type request struct {
	Seat
	model, provider, effort string
	// full lifts the client's limits, and confined says that apnea's sandbox takes
	// their place.
	full, confined bool
}

func (r request) isCoder() bool { return r.Role == state.Coder }

// notes is apnea's folder in the working tree, which holds the outbox.
func (r request) notes() string { return filepath.Join(r.Root, ".apnea") }

// relativeOutbox is the outbox as seen from the repository's root.
func (r request) relativeOutbox() string {
	return strings.TrimPrefix(r.Outbox, r.Root+string(filepath.Separator))
}

// verifyLines are the ways in which a coder may be told to run the checks.
func (r request) verifyLines() []string {
	return []string{"apnea verify", text.Command(r.Self, "verify")}
}

// advice saves the agent from spending turns on calls that will be denied.
func (r request) advice() string {
	switch {
	case r.full:
		return ""
	case r.confined:
		return r.sandboxAdvice()
	case r.isCoder():
		return "The only program you may run is apnea's verify command, exactly as the task gives it. " + writeInPlace
	default:
		return "You may write only in " + r.relativeOutbox() + "/. " + writeInPlace
	}
}

func (r request) sandboxAdvice() string {
	copies := r.Sandbox.Backend() == sandbox.Namespaces
	advice := "You may run any command, in a sandbox. "
	switch {
	case r.isCoder():
		advice += "It lets you write the working tree, $TMPDIR and tool caches. Version control is read-only: " +
			"use mv, rm and `git show HEAD:FILE > FILE`, not git mv, rm, restore, checkout or stash. " +
			"If the sandbox keeps you from something that the work needs, report `status: blocked` and quote the error."
	case copies:
		advice += "You work on a copy of the tree: tests and builds run, and every change but your artifact is thrown away."
	default:
		advice += "The tree is read-only, so send what tests and builds write to $TMPDIR."
	}
	if _, err := os.Stat(filepath.Join(r.Root, ".jj")); err == nil && !copies {
		advice += " Give jj --ignore-working-copy."
	}
	return advice
}

const writeInPlace = "Write your artifact straight to its path with your file tool, in one go."

// endSoon matters because a client that lingers after its artifact is ended, and
// then never says what the turn cost.
const endSoon = "The artifact is your last act: after it, end your turn with a single word."

// quote writes a string for JSON, JavaScript or TOML.
func quote(s string) string {
	quoted, _ := json.Marshal(s) // A string always encodes.
	return string(quoted)
}

// option is a flag with its value, or nothing when there is no value.
func option(flag, value string) []string {
	if value == "" {
		return nil
	}
	return []string{flag, value}
}
