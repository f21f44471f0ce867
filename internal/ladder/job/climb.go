package job

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"syscall"
	"time"

	"apnea/internal/harness"
	"apnea/internal/ladder/files"
	"apnea/internal/ladder/rules"
	"apnea/internal/proc"
	"apnea/internal/scratch"
	"apnea/internal/text"
	"apnea/internal/verify"
)

// attempt is how a climber's work ended.
type attempt struct {
	harness.Report
	// finished says that the climber reported its work as done.
	finished, timedOut bool
	// code is the agent's exit status.
	code int
}

func (j *activeJob) climbAndGrade(ctx context.Context, profile harness.Profile) (Result, error) {
	dir := j.pathOf(workFolder)
	if err := j.prepareCopy(ctx, dir, io.Discard, j.copyBaseRepository); err != nil {
		return Result{}, err
	}
	before, err := j.snapshotWorkspace(ctx)
	if err != nil {
		return Result{}, err
	}
	a, err := j.runClimber(ctx, profile, dir)
	if err != nil {
		return Result{Usage: a.Usage}, err
	}
	changed, err := j.savePatch(ctx, before)
	err = cmp.Or(err, files.Destroy(dir))
	result, graded := a.classifyEnding(changed, j.Task.Timeout)
	if err == nil && graded {
		result, err = j.gradePatch(ctx)
	}
	result.Usage = a.Usage
	result.Denied = a.Denied
	return result, err
}

// classifyEnding decides whether an attempt is graded. If not, it returns the
// result: a timeout counts against the model, and a setback does not.
func (a attempt) classifyEnding(changed bool, limit time.Duration) (_ Result, graded bool) {
	words := text.Line(a.LastWords, 300)
	signal := syscall.Signal(a.code - 128)
	switch {
	case a.finished:
	case a.Class == harness.RateLimited && a.code != 0:
		return Result{Setback: "rate limited: " + words, Limited: true, RetryAt: a.RetryAt}, false
	case a.timedOut:
		return Result{Findings: rules.Findings{Unloaded: fmt.Sprintf("the climber ran out of its %s", limit), TimedOut: true}}, false
	case a.Class == harness.RateLimited && !changed:
		return Result{Setback: "rate limited: " + words, Limited: true, RetryAt: a.RetryAt}, false
	case a.Class == harness.Auth && (a.code != 0 || !changed):
		return Result{Setback: "the harness is not logged in, or is out of credit: " + words}, false
	case signal == syscall.SIGKILL || signal == syscall.SIGTERM || signal == syscall.SIGHUP:
		return Result{Setback: "the agent was ended from outside, perhaps for lack of memory"}, false
	case a.code != 0 && !changed:
		return Result{Setback: fmt.Sprintf("the agent exited with status %d before it changed anything: %s", a.code, words)}, false
	}
	return Result{}, true
}

// minSetup keeps a case's short timeout from cutting off its downloads.
const minSetup = 15 * time.Minute

// prepareCopy makes a repository of the starting files, calls beforeSetup, and
// runs the case's setup.
func (j *activeJob) prepareCopy(ctx context.Context, dir string, log io.Writer, beforeSetup func() error) error {
	if err := j.archiveFolder(startFolder).CopyTo(dir); err != nil {
		return fmt.Errorf("unpack the starting files: %w", err)
	}
	if err := scratch.Init(dir, "Start"); err != nil {
		return err
	}
	if err := beforeSetup(); err != nil {
		return err
	}
	if j.Task.Setup != "" {
		outcome, err := j.runScript(ctx, dir, "setup", j.Task.Setup, max(j.Task.Timeout, minSetup), log)
		if err != nil {
			return err
		}
		if !outcome.Passed {
			return errors.New("the case's setup failed: " + text.Line(outcome.Outputs[0], 600))
		}
	}
	return j.checkTools(ctx, dir)
}

func (j *activeJob) runScript(ctx context.Context, dir, title, source string, limit time.Duration, log io.Writer) (verify.Outcome, error) {
	if _, err := fmt.Fprintf(log, "##### %s\n", title); err != nil {
		return verify.Outcome{}, err
	}
	return verify.Run(ctx, verify.Job{Blocks: []string{source}, Dir: dir, Env: j.Env, Timeout: limit, Log: log})
}

// checkTools refuses a machine that lacks the program with which load or a
// check begins: there, every climber would fail.
func (j *activeJob) checkTools(ctx context.Context, dir string) error {
	scripts := []string{j.Grading.Load}
	for _, check := range j.Grading.Checks {
		scripts = append(scripts, check.Run)
	}
	var unknown []string
	for _, source := range scripts {
		words := append(strings.Fields(source), "", "")
		if name := words[0]; name != "" && strings.Trim(name, "abcdefghijklmnopqrstuvwxyz0123456789._-") == "" && !strings.HasPrefix(words[1], "(") {
			if _, err := j.Env.Find(dir, name); err != nil {
				unknown = append(unknown, name)
			}
		}
	}
	if unknown == nil {
		return nil
	}
	const missing = `for name; do type -- "$name" >/dev/null || echo "$name"; done`
	out, err := proc.Output(ctx, proc.Cmd{Argv: append([]string{"bash", "-c", missing, "bash"}, unknown...), Dir: dir, Env: j.Env})
	if names := strings.Fields(string(out)); len(names) > 0 {
		return fmt.Errorf("the case cannot be graded: %w", &proc.MissingError{Program: names[0]})
	}
	return err
}

// writeOutput writes one of the result's files.
func (j *activeJob) writeOutput(name string, write func(io.Writer) error) error {
	f, err := os.Create(j.pathOf(outputFolder, name))
	if err != nil {
		return err
	}
	return cmp.Or(write(f), f.Close())
}
