// Package verify runs a phase's checks.
package verify

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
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
}

// Outcome describes the blocks that ran. Outputs holds a short tail of each,
// ending in exit=N.
type Outcome struct {
	Passed            bool
	Commands, Outputs []string
	// Denial is set if the block that failed names something that the sandbox keeps back.
	Denial *sandbox.Denial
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
)

// Run runs the blocks in order, and stops at the first that fails. A failed
// check is an Outcome; an error means that the checks could not be run.
func Run(ctx context.Context, job Job) (Outcome, error) {
	var outcome Outcome
	if len(job.Blocks) == 0 {
		return outcome, errors.New("verify: there are no checks to run")
	}
	if job.Log == nil {
		job.Log = io.Discard
	}
	bash, err := FindBash(ctx, job.Env)
	if err != nil {
		return outcome, err
	}
	for i, block := range job.Blocks {
		block = strings.TrimRight(block, "\n")
		if _, err := fmt.Fprintf(job.Log, "=== check %d of %d\n%s\n--- output\n", i+1, len(job.Blocks), block); err != nil {
			return outcome, fmt.Errorf("write the verify log: %w", err)
		}
		output, code, err := job.runBlock(ctx, bash, block)
		if err != nil {
			_, _ = fmt.Fprintf(job.Log, "%snot finished: %v\n", output, err)
			return outcome, err
		}
		output += fmt.Sprintf("exit=%d", code)
		outcome.Commands = append(outcome.Commands, block)
		outcome.Outputs = append(outcome.Outputs, text.Tail(output))
		if _, err := fmt.Fprintf(job.Log, "%s\n\n", output); err != nil {
			return outcome, fmt.Errorf("write the verify log: %w", err)
		}
		if code != 0 {
			if denial, found := job.Policy.Explain(output, job.Env); found {
				outcome.Denial = &denial
			}
			return outcome, nil
		}
	}
	outcome.Passed = true
	return outcome, nil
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
			return fmt.Sprintf("%stimed out after %s (timeouts_ms.verify)\n", output, job.Timeout), exitTimeout, nil
		}
		return output, exit.Code, nil
	}
	return output, 0, err
}
