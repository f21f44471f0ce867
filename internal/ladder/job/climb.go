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

func (b *bench) climb(ctx context.Context, profile harness.Profile) (Result, error) {
	dir := b.path(workspace)
	if err := b.prepare(ctx, dir, io.Discard, b.keepBase); err != nil {
		return Result{}, err
	}
	before, err := b.snapshot(ctx)
	if err != nil {
		return Result{}, err
	}
	a, err := b.attempt(ctx, profile, dir)
	if err != nil {
		return Result{Usage: a.Usage}, err
	}
	changed, err := b.savePatch(ctx, before)
	err = cmp.Or(err, files.Destroy(dir))
	result, graded := a.judge(changed, b.Task.Timeout)
	if err == nil && graded {
		result, err = b.grade(ctx)
	}
	result.Usage, result.Denied = a.Usage, a.Denied
	return result, err
}

// judge tells the model's doing from everything else. It returns the result of
// an attempt that is not to be graded.
func (a attempt) judge(changed bool, limit time.Duration) (_ Result, graded bool) {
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

// prepare makes a repository of the starting files, calls made, and runs the
// case's setup.
func (b *bench) prepare(ctx context.Context, dir string, log io.Writer, made func() error) error {
	if err := b.part(startFolder).CopyTo(dir); err != nil {
		return fmt.Errorf("unpack the starting files: %w", err)
	}
	if err := scratch.Init(dir, "Start"); err != nil {
		return err
	}
	if err := made(); err != nil {
		return err
	}
	if b.Task.Setup != "" {
		outcome, err := b.script(ctx, dir, "setup", b.Task.Setup, max(b.Task.Timeout, minSetup), log)
		if err != nil {
			return err
		}
		if !outcome.Passed {
			return errors.New("the case's setup failed: " + text.Line(outcome.Outputs[0], 600))
		}
	}
	return b.findTools(ctx, dir)
}

func (b *bench) script(ctx context.Context, dir, title, source string, limit time.Duration, log io.Writer) (verify.Outcome, error) {
	if _, err := fmt.Fprintf(log, "##### %s\n", title); err != nil {
		return verify.Outcome{}, err
	}
	return verify.Run(ctx, verify.Job{Blocks: []string{source}, Dir: dir, Env: b.Env, Timeout: limit, Log: log})
}

// findTools refuses a machine that lacks the program with which load or a
// check begins: there, every climber would fail.
func (b *bench) findTools(ctx context.Context, dir string) error {
	scripts := []string{b.Grading.Load}
	for _, check := range b.Grading.Checks {
		scripts = append(scripts, check.Run)
	}
	var unknown []string
	for _, source := range scripts {
		words := append(strings.Fields(source), "", "")
		if name := words[0]; name != "" && strings.Trim(name, "abcdefghijklmnopqrstuvwxyz0123456789._-") == "" && !strings.HasPrefix(words[1], "(") {
			if _, err := b.Env.Find(dir, name); err != nil {
				unknown = append(unknown, name)
			}
		}
	}
	if unknown == nil {
		return nil
	}
	const missing = `for name; do type -- "$name" >/dev/null || echo "$name"; done`
	out, err := proc.Output(ctx, proc.Cmd{Argv: append([]string{"bash", "-c", missing, "bash"}, unknown...), Dir: dir, Env: b.Env})
	if names := strings.Fields(string(out)); len(names) > 0 {
		return fmt.Errorf("the case cannot be graded: %w", &proc.MissingError{Program: names[0]})
	}
	return err
}

// output writes one of the result's files.
func (b *bench) output(name string, write func(io.Writer) error) error {
	f, err := os.Create(b.path(outputs, name))
	if err != nil {
		return err
	}
	return cmp.Or(write(f), f.Close())
}
