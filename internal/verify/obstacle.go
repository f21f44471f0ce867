package verify

import (
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"apnea/internal/evidence"
	"apnea/internal/text"
)

// Obstacle returns the line of a failed check's output which shows that it could
// not run at all, for want of a program, a dependency or time. It returns "" for
// a check that ran and failed. A missing file of the project's own is no
// obstacle, since the work may be to write it.
func Obstacle(output string) string {
	for line := range strings.Lines(text.Plain(output)) {
		line = strings.TrimSpace(line)
		if missingTool().MatchString(line) || lacksDependency(line) {
			return text.Line(line, 300)
		}
	}
	// The shell's own words may have been sent elsewhere.
	if strings.HasSuffix("\n"+output, "\nexit=127") && !strings.Contains(output, "No such file") && !strings.Contains(output, "not found") {
		return "it exits with 127, the status of a missing program"
	}
	return ""
}

var missingTool = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`: command not found$|^\S*sh: \d+: [^/:]+: not found$|: bad interpreter|: cannot execute` +
		`|^(\S*env|g?make(\[\d+\])?): [^/:]+: (No such file or directory|Command not found)$` +
		`|executable file not found in|^timed out after .* \(timeouts_ms\.verify\)$` +
		`|missing go\.sum entry|^go: (download go|go\.mod requires go)|module lookup disabled|: Get "https?://.*(dial tcp|proxyconnect)` +
		`|^error: (no such command|failed to (download|get)|no matching package named|linker .* not found|rustup could not)` +
		`|could not determine executable to run|npx canceled due to missing packages|node_modules missing|find the node_modules state file` +
		`|Bundler::GemNotFound|Could not find .* in locally installed gems|Could not resolve (all )?dependencies|JAVA_HOME is not set` +
		`|error while loading shared libraries|Cannot connect to the Docker daemon`)
})

var missingName = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`No module named '?([\w.]+)|Cannot find (?:module|package) '([^']+)'` +
		`|^\S*sh: (?:(?:line )?\d+: )?([^:]+): (?:No such file or directory|not found)$`)
})

func lacksDependency(line string) bool {
	match := missingName().FindStringSubmatch(line)
	if match == nil {
		return false
	}
	switch pythonModule, nodeModule, file := match[1], match[2], match[3]; {
	case pythonModule != "":
		// With a dot, the package was found, and lacks only this part.
		return !strings.Contains(pythonModule, ".")
	case nodeModule != "":
		return !strings.ContainsAny(nodeModule[:1], "./~#") && !strings.HasPrefix(nodeModule, "@/") || isInDependencies(nodeModule)
	default:
		return path.IsAbs(file) || isInDependencies(file)
	}
}

func isInDependencies(file string) bool {
	return slices.ContainsFunc(strings.Split(file, "/"), evidence.IsDependencyFolder)
}
