package job

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"apnea/internal/ladder/files"
	"apnea/internal/proc"
	"apnea/internal/sandbox"
	"apnea/internal/scratch"
	"apnea/internal/text"
	"apnea/internal/verify"
)

// minSetup keeps a case's short timeout from cutting off its downloads.
const minSetup = 15 * time.Minute

// prepareCopy makes a repository of the starting files, calls beforeSetup, and sets
// the copy up. Nothing is left of an earlier copy, its tools or its caches.
func (j *activeJob) prepareCopy(ctx context.Context, log io.Writer, beforeSetup func() error) error {
	dir := j.pathOf(workFolder)
	sandbox.Forget(j.Env, j.workspaceOf(j.dir))
	if err := cmp.Or(files.Destroy(dir), files.Destroy(j.pathOf(toolsFolder)), os.Mkdir(j.pathOf(toolsFolder), 0o777)); err != nil {
		return err
	}
	if err := j.archiveFolder(startFolder).CopyTo(dir); err != nil {
		return fmt.Errorf("unpack the starting files: %w", err)
	}
	if err := scratch.Init(dir, "Start"); err != nil {
		return err
	}
	if err := beforeSetup(); err != nil {
		return err
	}
	if err := j.setUp(ctx, log); err != nil {
		return err
	}
	return j.checkTools(ctx, dir)
}

// setUp runs the case's setup, or puts back what it made in an earlier job.
func (j *activeJob) setUp(ctx context.Context, log io.Writer) error {
	usesPython := j.usesPython()
	if usesPython {
		if err := j.enterPython(); err != nil {
			return err
		}
	}
	var entry string
	if j.Task.Setup != "" {
		var restored bool
		var err error
		entry, restored, err = j.restoreSetup(usesPython)
		if restored {
			fmt.Fprint(log, "##### setup: as an earlier job left it\n\n")
		}
		if restored || err != nil {
			return err
		}
	}
	if usesPython {
		if err := j.makePythonEnvironment(ctx); err != nil {
			return err
		}
	}
	failure, err := j.runSetup(ctx, "setup", log)
	if failure != "" {
		return errors.New("the case's setup failed: " + failure)
	}
	if err == nil && entry != "" {
		j.saveSetup(entry)
	}
	return err
}

// runSetup returns the end of the setup's output if it fails.
func (j *activeJob) runSetup(ctx context.Context, title string, log io.Writer) (failure string, err error) {
	if j.Task.Setup == "" {
		return "", nil
	}
	// Installers like to add git hooks, which no job needs.
	policy := j.sandbox.ForChecks().With(sandbox.Scratch, j.pathOf(workFolder, ".git"))
	outcome, err := j.runScript(ctx, title, verify.Job{Blocks: []string{j.Task.Setup}, Timeout: max(j.Task.Timeout, minSetup), Policy: policy, Log: log})
	if err != nil || outcome.Passed {
		return "", err
	}
	output := outcome.Outputs[0]
	return text.Line(strings.ToValidUTF8(output[max(0, len(output)-500):], ""), 600) + describeDenial(outcome), nil
}

// runScript runs a script in the workspace. Unless it says otherwise, it has the
// case's timeout and the sandbox of a check.
func (j *activeJob) runScript(ctx context.Context, title string, script verify.Job) (verify.Outcome, error) {
	if _, err := fmt.Fprintf(script.Log, "##### %s\n", title); err != nil {
		return verify.Outcome{}, err
	}
	script.Dir = j.pathOf(workFolder)
	script.Env = j.env.With(script.Env...)
	script.Timeout = cmp.Or(script.Timeout, j.Task.Timeout)
	script.Policy = cmp.Or(script.Policy, j.sandbox.ForChecks())
	return verify.Run(ctx, script)
}

// describeDenial is "" unless the sandbox is the likely cause of a failure.
func describeDenial(outcome verify.Outcome) string {
	if outcome.Denial == nil {
		return ""
	}
	return fmt.Sprintf(" (the sandbox keeps back %s; to allow it, add %s to the global configuration)", outcome.Denial.Value, outcome.Denial.Setting())
}

func (j *activeJob) gradingScripts() []string {
	scripts := []string{j.Grading.Load}
	for _, check := range j.Grading.Checks {
		scripts = append(scripts, check.Run)
	}
	return scripts
}

// checkTools refuses a machine that lacks the program with which load or a
// check begins: there, every climber would fail.
func (j *activeJob) checkTools(ctx context.Context, dir string) error {
	var unknown []string
	for _, source := range j.gradingScripts() {
		words := append(strings.Fields(source), "", "")
		if name := words[0]; name != "" && strings.Trim(name, "abcdefghijklmnopqrstuvwxyz0123456789._-") == "" && !strings.HasPrefix(words[1], "(") {
			if _, err := j.env.Find(dir, name); err != nil {
				unknown = append(unknown, name)
			}
		}
	}
	if unknown == nil {
		return nil
	}
	const missing = `for name; do type -- "$name" >/dev/null || echo "$name"; done`
	out, err := proc.Output(ctx, proc.Cmd{Argv: append([]string{"bash", "-c", missing, "bash"}, unknown...), Dir: dir, Env: j.env})
	if names := strings.Fields(string(out)); len(names) > 0 {
		return fmt.Errorf("the case cannot be graded: %w", &proc.MissingError{Program: names[0]})
	}
	return err
}
