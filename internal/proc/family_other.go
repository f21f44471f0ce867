//go:build !linux

package proc

import "os/exec"

// family does nothing here: only Linux can find a process that has left its group.
type family uint64

const sameFamily, noFamily family = 0, 1

func newFamily() family { return sameFamily }

func (family) start(cmd *exec.Cmd) error { return cmd.Start() }
func (family) kill()                     {}
func (family) killScript() string        { return "" }
