package sandbox

import (
	"slices"
	"strings"
)

// Mode says how much the user insists on a sandbox.
type Mode string

// The modes. The zero value means Auto.
const (
	Off     Mode = "off"
	Auto    Mode = "auto"
	Require Mode = "require"
)

// Modes lists the modes, from the loosest to the strictest.
func Modes() []Mode { return []Mode{Off, Auto, Require} }

// Looser reports whether m allows something that other does not.
func (m Mode) Looser(other Mode) bool {
	return slices.Index(Modes(), m.orAuto()) < slices.Index(Modes(), other.orAuto())
}

func (m Mode) orAuto() Mode {
	if m == "" {
		return Auto
	}
	return m
}

// Settings is the "sandbox" object of the configuration. A path may begin with
// "~/", and a relative one starts from the working tree.
type Settings struct {
	Mode  Mode     `json:"mode,omitempty"`
	Write []string `json:"write,omitempty"`
	Read  []string `json:"read,omitempty"`
	Hide  []string `json:"hide,omitempty"`
	// Env names variables to let in that would otherwise be taken out.
	Env []string `json:"env,omitempty"`
	// Hosts is nil for an open network.
	Hosts Hosts `json:"hosts,omitzero"`
}

// DescribeChecks tells an agent what confined checks can do.
func (s Settings) DescribeChecks() string {
	words := "The checks run in a sandbox. They can write the working tree, $TMPDIR and tool caches, but not version control. " +
		"They have no credentials, no sudo, and no socket of Docker or another service."
	if opened := slices.Concat(s.Write, s.Read); len(opened) > 0 {
		words += " The user has opened " + strings.Join(opened, ", ") + " to them."
	}
	switch {
	case s.Hosts == nil:
		return words + " The network is open."
	case len(s.Hosts) == 0:
		return words + " There is no network."
	}
	return words + " The network reaches only " + strings.Join(s.Hosts, ", ") + "."
}
