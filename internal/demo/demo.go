// Package demo sets up a scratch repository and a scripted agent, for a run
// that needs no model.
package demo

import (
	"embed"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"apnea/internal/fault"
	"apnea/internal/harness"
	"apnea/internal/ops"
	"apnea/internal/scratch"
	"apnea/internal/state"
)

//go:embed project
var project embed.FS

//go:embed agent.sh
var agent string

const profile = "demo-script"

// Prepare makes the repository in dir, or in a temporary folder, and returns a
// host for it that nothing of the user's own set-up reaches.
func Prepare(host ops.Host, dir string) (ops.Host, error) {
	dir, err := emptyFolder(host.Dir, dir)
	if err != nil {
		return host, err
	}
	files, err := fs.Sub(project, "project")
	if err != nil {
		return host, err
	}
	if err := os.CopyFS(dir, files); err != nil {
		return host, err
	}
	if err := scratch.Init(dir, "Add wordcount"); err != nil {
		return host, err
	}
	host.Dir = dir
	host.Run = ""
	host.Env = slices.DeleteFunc(slices.Clone(host.Env), func(pair string) bool { return strings.HasPrefix(pair, "GIT_") }).
		With("APNEA_CONFIG="+filepath.Join(dir, ".git", "no-config.json"), "GIT_CONFIG_GLOBAL="+os.DevNull, "GIT_CONFIG_NOSYSTEM=1")
	host.Profiles = map[string]harness.Profile{profile: {OneShot: []string{"bash", "-c", agent}}}
	return host, nil
}

func emptyFolder(base, dir string) (_ string, err error) {
	if dir == "" {
		dir, err = os.MkdirTemp("", "apnea-demo-")
	} else {
		if !filepath.IsAbs(dir) {
			dir = filepath.Join(base, dir)
		}
		if entries, _ := os.ReadDir(dir); len(entries) > 0 {
			return "", fault.New(fault.Usage, "%s is not empty; name a new folder, or none", dir)
		}
		err = os.MkdirAll(dir, 0o777)
	}
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(dir)
}

// Request is the demo's run.
func Request() ops.RunRequest {
	return ops.RunRequest{StartRequest: ops.StartRequest{
		Goal: "Make wordcount ignore case and punctuation, and add --top N.", Slug: "better-wordcount",
		Choices: ops.Choices{Agent: profile, Mode: state.Headless},
	}}
}
