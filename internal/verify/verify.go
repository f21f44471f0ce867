// Package verify runs a phase's checks.
package verify

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"apnea/internal/proc"
	"apnea/internal/sandbox"
	"apnea/internal/script"
	"apnea/internal/secret"
	"apnea/internal/text"
)

// Job is a list of blocks and where to run them.
type Job struct {
	Blocks []string
	// Trials are run if the blocks pass, each however the others come out.
	Trials []string
	Dir    string
	Env    proc.Env
	// Timeout applies to each block; zero means none.
	Timeout time.Duration
	// Hold lists locked files that stay locked for as long as a block lives.
	Hold []*os.File
	// Log gets each block, the head and tail of its output, and exit=N.
	Log io.Writer
	// Policy is the sandbox to run in, or nil.
	Policy *sandbox.Policy
	// Writable is a folder outside the working tree that the sandbox has to open, or "".
	Writable string
}

// Outcome describes the blocks that ran. Outputs holds a short tail of each,
// ending in exit=N.
type Outcome struct {
	Passed            bool
	Commands, Outputs []string
	// Denial is set if the block that failed names something that the sandbox keeps back.
	Denial *sandbox.Denial
	Trials []Trial
}

// loader takes the script from stdin, since argv is too small for some blocks
// and a sandbox may allow no temporary file. hash makes a block's own
// `bash test.sh` use the same bash.
const loader = `IFS= read -r -d '' __apnea_script; exec </dev/null; hash -p "$0" bash; eval "$__apnea_script"`

const (
	keptHeadBytes = 128 << 10
	keptTailBytes = 384 << 10
	// These are the statuses that bash and timeout(1) use.
	exitSyntax  = 2
	exitTimeout = 124
	timeoutKey  = "(timeouts_ms.verify)"
)

// Trial is how one block came out.
type Trial struct {
	Command, Output string
	Passed          bool
	Denial          *sandbox.Denial
}

// HasPassed reports whether a block or trial with this text ran and passed.
func (o Outcome) HasPassed(command string) bool {
	if i := slices.Index(o.Commands, command); i >= 0 {
		return o.Passed || i < len(o.Commands)-1
	}
	return slices.ContainsFunc(o.Trials, func(trial Trial) bool { return trial.Command == command && trial.Passed })
}

// TimedOut reports whether the last block that ran was ended at its deadline.
func (o Outcome) TimedOut() bool {
	return len(o.Outputs) > 0 && strings.HasSuffix(o.Outputs[len(o.Outputs)-1], fmt.Sprintf("%s\nexit=%d", timeoutKey, exitTimeout))
}

// Run runs the blocks in order, and stops at the first that fails. A failed
// check is an Outcome; an error means that the checks could not be run.
func Run(ctx context.Context, job Job) (Outcome, error) {
	var outcome Outcome
	if len(job.Blocks)+len(job.Trials) == 0 {
		return outcome, errors.New("verify: there are no checks to run")
	}
	if job.Log == nil {
		job.Log = io.Discard
	}
	job.Policy = job.Policy.With(sandbox.Write, job.Writable)
	bash, err := FindBash(ctx, job.Env)
	if err != nil {
		return outcome, err
	}
	for i, block := range job.Blocks {
		ran, err := job.runAndLog(ctx, bash, fmt.Sprintf("check %d of %d", i+1, len(job.Blocks)), block)
		if err != nil {
			return outcome, err
		}
		outcome.Commands = append(outcome.Commands, ran.Command)
		outcome.Outputs = append(outcome.Outputs, ran.Output)
		if !ran.Passed {
			outcome.Denial = ran.Denial
			return outcome, nil
		}
	}
	for _, block := range job.Trials {
		ran, err := job.runAndLog(ctx, bash, "a project check that gates nothing yet", block)
		if err != nil {
			return outcome, err
		}
		outcome.Trials = append(outcome.Trials, ran)
	}
	outcome.Passed = true
	return outcome, nil
}

func (job Job) runAndLog(ctx context.Context, bash, heading, block string) (Trial, error) {
	block = strings.TrimRight(block, "\n")
	if _, err := fmt.Fprintf(job.Log, "=== %s\n%s\n--- output\n", heading, block); err != nil {
		return Trial{}, fmt.Errorf("write the verify log: %w", err)
	}
	output, code, err := job.runBlock(ctx, bash, block)
	if err != nil {
		_, _ = fmt.Fprintf(job.Log, "%snot finished: %v\n", output, err)
		return Trial{}, err
	}
	output += fmt.Sprintf("exit=%d", code)
	if _, err := fmt.Fprintf(job.Log, "%s\n\n", output); err != nil {
		return Trial{}, fmt.Errorf("write the verify log: %w", err)
	}
	ran := Trial{Command: block, Output: text.Tail(output), Passed: code == 0}
	if ran.Passed {
		return ran, nil
	}
	if denial, found := job.Policy.Explain(output, job.Env); found {
		ran.Denial = &denial
	}
	return ran, nil
}

// runBlock returns one block's output, in whole lines, and its exit status.
func (job Job) runBlock(ctx context.Context, bash, block string) (string, int, error) {
	strict, err := script.Strict(block)
	if err != nil {
		return fmt.Sprintf("this block cannot run: %v\n", err), exitSyntax, nil
	}
	clip := &proc.Clip{Head: keptHeadBytes, Tail: keptTailBytes}
	err = job.Policy.Run(ctx, proc.Cmd{
		Argv: []string{bash, "-c", loader}, Dir: job.Dir, Env: job.Env,
		Stdin: strings.NewReader(strict), Stdout: clip, Stderr: clip,
		Group: proc.Tethered, EndDaemons: true, Timeout: job.Timeout, Hold: job.Hold,
	})
	output := secret.Mask(clip.String(), job.Env)
	if output != "" && !strings.HasSuffix(output, "\n") {
		output += "\n"
	}
	if exit, ok := errors.AsType[*proc.ExitError](err); ok {
		if exit.TimedOut {
			return fmt.Sprintf("%stimed out after %s %s\n", output, job.Timeout, timeoutKey), exitTimeout, nil
		}
		return output, exit.Code, nil
	}
	return output, 0, err
}
