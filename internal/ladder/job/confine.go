package job

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"apnea/internal/config"
	"apnea/internal/harness"
	"apnea/internal/sandbox"
)

// Sandbox returns the worker's sandbox under these settings, for no job yet.
func (w Worker) Sandbox(settings sandbox.Settings) *sandbox.Sandbox {
	return sandbox.New(w.Self, w.Env, settings, harness.Logins(w.Env))
}

func (w Worker) workspaceOf(jobDir string) sandbox.Workspace {
	tree := filepath.Join(jobDir, workFolder)
	return sandbox.Workspace{Tree: tree, Git: filepath.Join(tree, ".git"), Store: filepath.Join(tree, ".git", "apnea"), Guarded: []string{config.GlobalPath(w.Env)}}
}

// confine sets up the sandbox of the job's climber and commands. Besides what every
// sandbox hides, it hides each place that has a hidden test or a solution.
func (j *activeJob) confine() error {
	if err := os.MkdirAll(j.setupCacheFolder(), 0o700); err != nil {
		return err
	}
	// Nothing would run without the home folder, which may be a checkout of dotfiles.
	private := slices.DeleteFunc(slices.Clone(j.Private), func(folder string) bool {
		return !filepath.IsAbs(folder) || isWithin(j.Env.Get("HOME"), folder)
	})
	settings := j.config.Sandbox
	settings.Hide = slices.Concat(settings.Hide, private, []string{filepath.Dir(j.dir), j.setupCacheFolder()})
	settings.Read = slices.Concat(settings.Read, j.toolsWithin(private), j.commandFiles(), []string{j.pathOf(runnersFolder)})
	settings.Write = slices.Concat(settings.Write, []string{j.pathOf(toolsFolder)})
	j.sandbox = j.Sandbox(settings).In(j.workspaceOf(j.dir))
	return j.sandbox.Refusal()
}

// toolsWithin lists what PATH has in hidden folders, such as a checkout's virtual
// environment, together with the files that those programs need.
func (j *activeJob) toolsWithin(hidden []string) (tools []string) {
	for _, folder := range filepath.SplitList(j.Env.Get("PATH")) {
		if !slices.ContainsFunc(hidden, func(outer string) bool { return isWithin(filepath.Dir(folder), outer) }) {
			continue
		}
		parent := filepath.Dir(folder)
		if _, err := os.Stat(filepath.Join(parent, "pyvenv.cfg")); err == nil || filepath.Base(parent) == "node_modules" {
			folder = parent
		}
		tools = append(tools, folder)
	}
	return tools
}

// commandFiles lists the files that a climber's own command names, such as its
// script. They stay readable wherever they lie.
func (j *activeJob) commandFiles() (names []string) {
	for _, word := range slices.Concat(j.profile.OneShot, j.profile.ACP) {
		if info, err := os.Stat(word); err == nil && filepath.IsAbs(word) && info.Mode().IsRegular() {
			names = append(names, word)
		}
	}
	return names
}

// confinedProfile returns the climber as it is started. No profile is let off the
// sandbox, since it could then read the answers.
func (j *activeJob) confinedProfile() harness.Profile {
	profile := j.profile
	if j.sandbox.Backend() != sandbox.None {
		profile.Sandbox = true
		profile.Access = harness.Edit
	}
	return profile
}

func isWithin(path, folder string) bool { return strings.HasPrefix(path+"/", folder+"/") }
