package sandbox

import (
	"slices"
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
