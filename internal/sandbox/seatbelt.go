package sandbox

import (
	"fmt"
	"path/filepath"
	"strings"
)

// seatbeltArguments are the options for sandbox-exec. The profile allows all
// that the policy does not deny, so that an operation which it does not know
// breaks no tool. Its last matching line decides, as the longest path does among
// rules. Paths are parameters, so that no name can act as part of the profile.
func seatbeltArguments(list rules, ports []int) []string {
	var arguments []string
	parameter := func(path string) string {
		name := fmt.Sprintf("P%d", len(arguments)/2)
		arguments = append(arguments, "-D", name+"="+path)
		return fmt.Sprintf("(param %q)", name)
	}
	lines := []string{"(version 1)", "(allow default)", "(deny file-write*)"}
	if ports != nil {
		lines = append(lines, `(deny network-outbound (remote ip "*:*"))`, `(allow network-outbound (remote ip "localhost:*"))`)
	}
	var pinned []string
	for i, rule := range list {
		below := "(subpath " + parameter(rule.Path) + ")"
		sockets := "network-outbound (remote unix-socket " + below + ")"
		switch rule.Access {
		case Write, Cache:
			lines = append(lines, "(allow file-read* file-write* "+below+")", "(allow "+sockets+")")
			continue
		case Private:
			lines = append(lines, "(deny "+sockets+")")
			continue
		case Hidden:
			// Names and sizes stay visible: tools look at every folder above theirs.
			lines = append(lines, "(deny file-read-data file-write* "+below+")", "(deny "+sockets+")")
		case Read, Scratch, Lockable:
			lines = append(lines, "(allow file-read* "+below+")", "(deny file-write* "+below+")", "(allow "+sockets+")")
		}
		if rule.Access == Lockable {
			lines = append(lines, "(allow file-write* (require-all "+below+` (regex #"\.lock$")))`)
		}
		// A guarded path could be freed by renaming a folder above it.
		for folder := filepath.Dir(rule.Path); list[:i].decide(folder).Access == Write && folder != "/"; folder = filepath.Dir(folder) {
			pinned = append(pinned, folder)
		}
	}
	seen := map[string]bool{}
	for _, folder := range pinned {
		if !seen[folder] {
			lines = append(lines, "(deny file-write-unlink (literal "+parameter(folder)+"))")
		}
		seen[folder] = true
	}
	return append(arguments, "-p", strings.Join(lines, "\n"))
}
