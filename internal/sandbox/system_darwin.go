package sandbox

import (
	"os"
	"slices"
	"syscall"
)

func systemBackends() []Backend { return []Backend{Seatbelt} }

// confine puts sandbox-exec in front of the command.
func (j *job) confine(*os.File) error {
	const launcher = "/usr/bin/sandbox-exec"
	j.Argv = slices.Concat([]string{launcher}, seatbeltArguments(j.Layout.Rules, j.Ports), []string{j.Program}, j.Argv[1:])
	j.Program = launcher
	return nil
}

// endDescendants has nothing to go by here. The process group is killed from
// the outside, once the keeper has passed on the exit status.
func (*job) endDescendants() {}

func askForNamespaces(*syscall.SysProcAttr, bool) {}

func landlockGaps(Settings) []string { return nil }
