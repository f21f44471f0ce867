package sandbox

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"apnea/internal/proc"
	"apnea/internal/text"
)

// Denial is something that a failed command named, and that the policy keeps
// from it although the user could have it.
type Denial struct {
	// Key is the list in the "sandbox" settings that would allow it, and Value the
	// entry to add. Key is "" for a file of version control, which is never offered:
	// whoever can write there can have a program run outside.
	Key, Value string
	// Line is the line of output that names it.
	Line string
}

// Setting is the line to add to the global configuration.
func (d Denial) Setting() string {
	value, _ := json.Marshal(d.Value) // A string always encodes.
	return fmt.Sprintf(`"sandbox": {%q: [%s]}`, d.Key, value)
}

// Explain finds a denial in a failed command's output. env is the user's.
func (p *Policy) Explain(output string, env proc.Env) (Denial, bool) {
	if p == nil {
		return Denial{}, false
	}
	finder := denialFinder{policy: p, env: env, rules: p.layOut("").Rules}
	// The last lines are the likeliest to hold the cause. Tools often put the path
	// on the line before the error.
	lines := strings.Split(text.Plain(output), "\n")
	for i, line := range slices.Backward(lines) {
		denial, found := finder.inLine(line, lines[max(0, i-pathAbove):i])
		// Tools such as husky try to write to .git in passing, and go on without it.
		if found && denial.Key == "" {
			found = strings.Contains(line, "fatal: ") && len(lines)-i <= closingLines
		}
		if found && !isWarning(line) {
			denial.Line = text.Line(line, 300)
			return denial, true
		}
	}
	return Denial{}, false
}

// closingLines are the last lines of the output, with its exit status.
const closingLines = 4

func isWarning(line string) bool {
	words := strings.Fields(strings.ToLower(line))
	return slices.ContainsFunc(words[:min(2, len(words))], func(word string) bool {
		return slices.Contains([]string{"warn", "warning"}, strings.Trim(word, "[]:"))
	})
}

// pathAbove is how far above an error's line its path is looked for, when that
// line has none.
const pathAbove = 3

type denialFinder struct {
	policy *Policy
	env    proc.Env
	rules  rules
}

func (f denialFinder) inLine(line string, above []string) (Denial, bool) {
	if _, host, found := strings.Cut(line, hostRefusal); found && !f.policy.Hosts.Allows(strings.TrimSpace(host)) {
		return Denial{Key: "hosts", Value: strings.TrimSpace(host)}, ValidHost(strings.TrimSpace(host))
	}
	lower := strings.ToLower(line)
	says := func(phrases ...string) bool {
		return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(lower, phrase) })
	}
	// Node reports a folder that it could not make as missing.
	refused := says("read-only file system", "erofs", "readonly database", "no such file or directory, mkdir") ||
		f.policy.Backend != Namespaces && says("permission denied", "eacces", "not permitted", "eperm")
	absent := says("no such file", "enoent", "not found", "not exist", "cannot find", "could not find", "connect", "unreachable")
	named := func(name string) bool { return strings.Contains(line, name) && f.env.Get(name) != "" }
	if says("not set", "unset", "unbound", "missing", "required", "keyerror") {
		if i := slices.IndexFunc(f.policy.Unset, named); i >= 0 {
			return Denial{Key: "env", Value: f.policy.Unset[i]}, true
		}
	}
	// These tools do not say where they looked.
	if says("permission denied (publickey", "host key verification failed") {
		return f.judge(filepath.Join(home(f.env), ".ssh"), false, false)
	}
	if says("valid docker environment", "docker not found", "working container runtime", "fetching server api version") {
		return f.judge(dockerSocket(f.env), false, false)
	}
	if !refused && !absent {
		return Denial{}, false
	}
	paths := f.pathsIn(line)
	if len(paths) == 0 && refused {
		paths = f.pathsIn(strings.Join(above, " "))
	}
	for _, path := range slices.Backward(paths) {
		if denial, found := f.judge(path, refused, says("mkdir", "create directory")); found {
			return denial, true
		}
	}
	return Denial{}, false
}

// pathsIn returns the paths in a line that lead out of the working folder.
func (f denialFinder) pathsIn(line string) []string {
	var paths []string
	add := func(word string) {
		word = strings.TrimRight(strings.TrimPrefix(word, "unix://"), ".,:;?!")
		word, _, _ = strings.Cut(word, ":")
		switch {
		case strings.HasPrefix(word, "//"):
		case strings.HasPrefix(word, "/"):
			paths = append(paths, filepath.Clean(word))
		case strings.HasPrefix(word, "~/"):
			paths = append(paths, filepath.Join(home(f.env), word[2:]))
		case strings.HasPrefix(word, "../"), strings.HasPrefix(word, ".git/"):
			paths = append(paths, filepath.Join(f.policy.Tree, word))
		}
	}
	const quotes = "'\"`‘’“”"
	// A shell names the script or itself first, before the colon.
	if program, rest, found := strings.Cut(line, ": "); found && !strings.Contains(program, " ") && strings.Contains(rest, ": ") {
		line = rest
	}
	for _, word := range strings.FieldsFunc(line, func(r rune) bool { return strings.ContainsRune(" \t()[]<>="+quotes, r) }) {
		add(word)
	}
	// A path with spaces in it is whole between quotes, or between colons.
	for _, part := range strings.FieldsFunc(line, func(r rune) bool { return strings.ContainsRune(quotes+":", r) }) {
		_, rest, _ := strings.Cut(part, "/")
		if path := "/" + strings.TrimSpace(rest); strings.Contains(filepath.Dir(path), " ") && exists(filepath.Dir(path)) {
			add(path)
		}
	}
	return paths
}

// judge says whether the policy explains an error about a path.
func (f denialFinder) judge(path string, refused, makesFolder bool) (Denial, bool) {
	real, _ := trace(path)
	rule := f.rules.decide(real)
	info, err := os.Stat(real)
	// Docker's counts even while its server is down, since the coder cannot mend that.
	isSocket := err == nil && info.Mode().Type() == fs.ModeSocket || path == dockerSocket(f.env) && f.policy.Rules.decide(path).Access == Hidden
	covered := rule.Access == Hidden || rule.Access == Private && f.policy.Backend == Namespaces && real != rule.Path
	switch {
	case within(real, string(f.policy.Area)), f.isApneas(real), rule.Access == Write, rule.Access == Cache:
		return Denial{}, false
	case f.isVersionControl(real):
		return Denial{Value: f.shorten(path)}, refused
	case isSocket && (covered || refused || err != nil):
		return Denial{Key: "write", Value: f.shorten(path)}, true
	case covered && err == nil:
		return Denial{Key: "read", Value: f.shorten(path)}, true
	case !refused, within(real, "/proc"), within(real, "/sys"):
		return Denial{}, false
	}
	wanted, writable := f.pathToOpen(real, makesFolder)
	return Denial{Key: "write", Value: f.shorten(wanted)}, writable && wanted != "/"
}

func (f denialFinder) isVersionControl(path string) bool {
	inTree := func(name string) bool { return within(path, filepath.Join(f.policy.Tree, name)) }
	return inTree(".git") || inTree(".jj") || f.policy.Git != "" && within(path, f.policy.Git)
}

func (f denialFinder) isApneas(path string) bool {
	return within(path, filepath.Join(f.policy.Tree, ".apnea")) || f.policy.Store != "" && within(path, f.policy.Store)
}

// pathToOpen returns the least that must be writable for a write to path to
// work, and whether the user could write there at all.
func (f denialFinder) pathToOpen(path string, makesFolder bool) (wanted string, writable bool) {
	present := path
	firstMissing := ""
	for !exists(present) {
		firstMissing = present
		present = filepath.Dir(present)
	}
	writable = unix.Access(present, unix.W_OK) == nil
	if firstMissing != "" && (firstMissing != path || makesFolder) {
		if !namesFolder(firstMissing) {
			firstMissing += "/"
		}
		return firstMissing, writable
	}
	return present, writable
}

func (f denialFinder) shorten(path string) string {
	if folder := home(f.env); within(path, folder) && folder != "/" {
		return "~" + path[len(folder):]
	}
	return path
}
