package job

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"syscall"
	"time"

	"apnea/internal/harness"
	"apnea/internal/ladder/cases"
	"apnea/internal/ladder/rules"
	"apnea/internal/text"
)

// attempt is how a climber's work ended.
type attempt struct {
	harness.Report
	// finished says that the climber reported its work as done.
	finished, timedOut bool
	// code is the agent's exit status.
	code int
	// answer is the body of its result, if it finished.
	answer string
}

func (j *activeJob) climbAndGrade(ctx context.Context) (Result, error) {
	if err := j.prepareCopy(ctx, io.Discard, j.copyBaseRepository); err != nil {
		return Result{}, err
	}
	before, err := j.snapshotWorkspace(ctx)
	if err != nil {
		return Result{}, err
	}
	a, err := j.runClimber(ctx)
	if err != nil {
		return Result{Usage: a.Usage}, err
	}
	changed, err := j.savePatch(ctx, before)
	result, graded := a.classifyEnding(changed, j.Task.Timeout)
	if err == nil && graded {
		result, err = j.gradePatch(ctx)
	}
	result.Usage = a.Usage
	result.Denied = append(a.Denied, result.Denied...)
	return result, err
}

// classifyEnding decides whether an attempt is graded. If not, it returns the
// result: a timeout counts against the model, and a setback does not.
func (a attempt) classifyEnding(changed bool, limit time.Duration) (_ Result, graded bool) {
	words := text.Line(a.LastWords, 300)
	signal := syscall.Signal(a.code - 128)
	switch {
	case a.finished:
	case a.Class.Passes() && a.code != 0:
		return Result{Setback: "rate limited or out of reach: " + words, Limited: true, RetryAt: a.RetryAt}, false
	case a.timedOut:
		return Result{Findings: rules.Findings{Unloaded: fmt.Sprintf("the climber ran out of its %s", limit), TimedOut: true}}, false
	case a.Class.Passes() && !changed:
		return Result{Setback: "rate limited or out of reach: " + words, Limited: true, RetryAt: a.RetryAt}, false
	case a.Class == harness.Auth && (a.code != 0 || !changed):
		return Result{Setback: "the harness is not logged in, or is out of credit: " + words}, false
	case signal == syscall.SIGKILL || signal == syscall.SIGTERM || signal == syscall.SIGHUP:
		return Result{Setback: "the agent was ended from outside, perhaps for lack of memory"}, false
	case a.code != 0 && !changed:
		return Result{Setback: fmt.Sprintf("the agent exited with status %d before it changed anything: %s", a.code, words)}, false
	}
	return Result{}, true
}

// askAgent has the agent look at the patch and the hidden tests, and returns what it writes.
func (j *activeJob) askAgent(ctx context.Context) (Result, error) {
	j.Task.Setup = ""
	j.Task.Workflow = cases.Code
	if err := j.prepareCopy(ctx, io.Discard, func() error { return disableConversions(j.pathOf(workFolder, ".git")) }); err != nil {
		return Result{}, err
	}
	if _, err := j.applyPatch(ctx); err != nil {
		return Result{}, err
	}
	if _, err := j.restoreTests(nil); err != nil {
		return Result{}, err
	}
	a, err := j.runClimber(ctx)
	result, _ := a.classifyEnding(false, j.Task.Timeout)
	result.Setback = cmp.Or(result.Setback, result.Unloaded)
	result.Answer = a.answer
	result.Usage = a.Usage
	return result, err
}

// writeOutput writes one of the result's files.
func (j *activeJob) writeOutput(name string, write func(io.Writer) error) error {
	f, err := os.Create(j.pathOf(outputFolder, name))
	if err != nil {
		return err
	}
	return cmp.Or(write(f), f.Close())
}
