package harness

import (
	"encoding/json"
	"path/filepath"
	"slices"

	"apnea/internal/proc"
	"apnea/internal/state"
	"apnea/internal/text"
)

// preset is all that is known about one client. The zero value is a program
// that nothing is known about.
type preset struct {
	name    string
	command func(order) Command
	// read takes one line of JSON from the client's headless output.
	read func(r *Reader, line []byte)
	// denial marks a denied permission in a line that is no event.
	denial     string
	tellsCost  bool
	keys       []string
	busy, asks []string
}

func presets() []preset { return []preset{claude(), codex(), gemini(), pi(), opencode()} }

func find(name string) preset {
	for _, p := range presets() {
		if p.name == name {
			return p
		}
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

// Installed lists the presets whose program is on PATH.
func Installed(env proc.Env) []string {
	return slices.DeleteFunc(Names(), func(name string) bool {
		_, err := env.Find("", name)
		return err != nil
	})
}

// order is what a preset builds its command from.
type order struct {
	Seat
	model, provider string
	full            bool
}

func (o order) codes() bool { return o.Role == state.Coder }

// notes is the only folder that a planner or reviewer may write to.
func (o order) notes() string { return filepath.Join(o.Root, ".apnea") }

// verifyLines are the ways in which a coder may be told to run the checks.
func (o order) verifyLines() []string {
	return []string{"apnea verify", text.Command(o.Self, "verify")}
}

// advice saves the agent from spending turns on calls that will be denied.
func (o order) advice() string {
	switch {
	case o.full:
		return ""
	case o.codes():
		return "The only program you may run is apnea's verify command, exactly as the task gives it. " + writeInPlace
	default:
		return "You may write only under .apnea/. " + writeInPlace
	}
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
