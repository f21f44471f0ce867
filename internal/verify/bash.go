package verify

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"apnea/internal/fault"
	"apnea/internal/proc"
)

// firstModernBash is the major version that brought associative arrays,
// mapfile and most of what else agents take for granted.
const firstModernBash = 4

// FindBash returns the bash that checks run in: the first on PATH, unless that
// is older than 4 and a later one is not. With one bash on PATH, it starts no
// process.
func FindBash(ctx context.Context, env proc.Env) (string, error) {
	candidates := distinctBashesOnPath(env)
	if len(candidates) == 0 {
		return "", fault.New(fault.Failed, "checks run in bash, and %v; install it and run the same command again", &proc.MissingError{Program: "bash"})
	}
	if len(candidates) > 1 {
		for _, candidate := range candidates {
			if IsModernBash(BashVersion(ctx, env, candidate)) {
				return candidate, nil
			}
		}
	}
	return candidates[0], nil
}

func distinctBashesOnPath(env proc.Env) []string {
	var paths []string
	var seen []os.FileInfo
	for _, folder := range filepath.SplitList(env.Get("PATH")) {
		path, err := proc.Env{"PATH=" + folder}.Find("", "bash")
		if err != nil {
			continue
		}
		info, err := os.Stat(path)
		if err != nil || slices.ContainsFunc(seen, func(other os.FileInfo) bool { return os.SameFile(info, other) }) {
			continue
		}
		paths = append(paths, path)
		seen = append(seen, info)
	}
	return paths
}

// BashVersion returns a version such as "3.2", or "" if the program gives none.
func BashVersion(ctx context.Context, env proc.Env, bash string) string {
	output, err := proc.Output(ctx, proc.Cmd{
		Argv: []string{bash, "-c", `echo "${BASH_VERSINFO[0]}.${BASH_VERSINFO[1]}"`},
		Env:  env.Without("BASH_ENV"), Timeout: 10 * time.Second,
	})
	if err != nil {
		return ""
	}
	return strings.TrimSpace(string(output))
}

// IsModernBash reports whether a version is 4.0 or later.
func IsModernBash(version string) bool {
	major, _, _ := strings.Cut(version, ".")
	number, err := strconv.Atoi(major)
	return err == nil && number >= firstModernBash
}
