package job

import (
	"context"
	_ "embed"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"

	"apnea/internal/ladder/cases"
	"apnea/internal/ladder/files"
	"apnea/internal/proc"
)

var (
	//go:embed python/environment.py
	environmentScript string
	//go:embed python/apnea-unittest
	unittestScript string
)

// pythonFolder is the job's own virtual environment, so that what one job installs
// is never what another imports. It lies one folder down because uv may replace it.
const pythonFolder = toolsFolder + "/python"

// usesPython reports whether the case's commands may run Python or install for it.
func (j *activeJob) usesPython() bool {
	if _, err := j.Env.Find("/", "python3"); err != nil {
		return false
	}
	commands := strings.Join(append(j.gradingScripts(), j.Task.Setup), "\n")
	if regexp.MustCompile(`\b(python[\d.]*|pip3?|py\.?test|uv|` + cases.UnittestRunner + `)\b`).MatchString(commands) {
		return true
	}
	return j.Task.Setup != "" && slices.ContainsFunc([]string{"pyproject.toml", "setup.py", "requirements.txt"}, func(name string) bool {
		_, err := os.Lstat(j.pathOf(workFolder, name))
		return err == nil
	})
}

// enterPython gives the job's commands and its climber the environment, which the
// set-up is yet to make.
func (j *activeJob) enterPython() error {
	j.env = j.Env.Without("PYTHONHOME").With(
		"VIRTUAL_ENV="+j.pathOf(pythonFolder),
		"PATH="+j.pathOf(runnersFolder)+":"+j.pathOf(pythonFolder, "bin")+":"+j.Env.Get("PATH"),
	)
	runner := files.Bytes(cases.UnittestRunner, unittestScript)
	runner.Mode = files.Executable
	return files.Of(runner).CopyTo(j.pathOf(runnersFolder))
}

func (j *activeJob) makePythonEnvironment(ctx context.Context) error {
	_, err := proc.Output(ctx, proc.Cmd{Argv: []string{"python3", "-c", environmentScript, j.pathOf(pythonFolder)}, Dir: j.dir, Env: j.Env, Group: proc.Tethered})
	if err != nil {
		return fmt.Errorf("make the job's Python environment: %w", err)
	}
	return nil
}
