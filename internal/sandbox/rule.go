package sandbox

import (
	"path/filepath"
	"strings"

	"apnea/internal/proc"
)

// Access is what a confined command may do with a path, and all below it.
type Access string

// The kinds of access. A path with no rule can be read.
const (
	Read   Access = "read"
	Write  Access = "write"
	Hidden Access = "hidden"
	// Private is an empty folder of the command's own, in place of a shared one.
	// A back end with no mounts leaves the shared one readable, and keeps its
	// sockets out of reach if it can.
	Private Access = "private"
	// Scratch is a copy that can be written, and is thrown away afterwards. A
	// back end that makes no copies treats it as Read.
	Scratch Access = "scratch"
	// Lockable is Scratch for git's refs. Where there are no copies, it still
	// lets git make the lock files that even an unchanged ref needs.
	Lockable Access = "lockable"
	// Cache is a copy whose changes last for the run. A back end that makes no
	// copies treats it as Write.
	Cache Access = "cache"
)

func (a Access) isCopy() bool { return a == Scratch || a == Lockable || a == Cache }

// Rule gives access to a path. The rule with the longest path decides, and of
// two for the same path the later one.
type Rule struct {
	Path   string `json:"path"`
	Access Access `json:"access"`
	// MakeFolder and MakeFile have a missing path created first, since only what
	// exists can be mounted. MakeFile holds the file's content.
	MakeFolder bool    `json:"make_folder,omitempty"`
	MakeFile   *string `json:"make_file,omitempty"`
	// Owner gives a Cache a copy for each name, which any policy may add to. Only one
	// command at a time may have that name.
	Owner string `json:"owner,omitempty"`
	// Whole marks a writable folder in which new files must be possible. Landlock
	// can guard something inside a folder only by forbidding those.
	Whole bool `json:"whole,omitempty"`
}

// rules is a list in which the later of two rules for one path comes later.
type rules []Rule

// decide returns the rule that holds for a path.
func (list rules) decide(path string) Rule {
	found := Rule{Path: "/", Access: Read}
	for _, rule := range list {
		if len(rule.Path) >= len(found.Path) && within(path, rule.Path) {
			found = rule
		}
	}
	return found
}

// within reports whether path is folder or lies below it.
func within(path, folder string) bool {
	rest, found := strings.CutPrefix(path, folder)
	return found && (rest == "" || rest[0] == '/' || folder == "/")
}

// Locate returns the folder that a variable names, or else its usual place in
// the home folder.
func Locate(env proc.Env, variable, usual string) string {
	if path := env.Get(variable); filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(home(env), usual)
}

// home stands in the temp folder for a user who has no home.
func home(env proc.Env) string {
	if path := env.Get("HOME"); filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return tempFolder(env)
}

func tempFolder(env proc.Env) string {
	if path := env.Get("TMPDIR"); filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return "/tmp"
}
