package job

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"apnea/internal/ladder/files"
	"apnea/internal/proc"
)

// TempDirCommand is the hidden command under `apnea ladder` that calls OwnTempDir.
const TempDirCommand = "own-temp-dir"

// jobTempDir is a job's temporary folder. Another process owns it, so that a worker
// that is killed leaves behind no files, and no agent that goes on spending.
type jobTempDir struct {
	dir   string
	owner *proc.Process
	// lifeline is the owner's standard input. It closes when the worker ends.
	lifeline *os.File
}

func (w Worker) openTempDir() (*jobTempDir, error) {
	stdin, lifeline, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	answer, stdout, err := os.Pipe()
	if err != nil {
		return nil, errors.Join(err, stdin.Close(), lifeline.Close())
	}
	defer answer.Close()
	owner, err := proc.Start(proc.Cmd{
		Argv: []string{w.Self, "ladder", TempDirCommand}, Dir: "/", Env: w.Env, Stdin: stdin, Stdout: stdout, Stderr: stdout, Group: proc.Cleaner,
	})
	if err := cmp.Or(err, stdin.Close(), stdout.Close()); err != nil {
		return nil, errors.Join(err, lifeline.Close())
	}
	firstLine, _ := bufio.NewReader(answer).ReadString('\n')
	t := &jobTempDir{dir: strings.TrimSuffix(firstLine, "\n"), owner: owner, lifeline: lifeline}
	if !filepath.IsAbs(t.dir) {
		t.close()
		return nil, fmt.Errorf("make a temporary folder: %s", t.dir)
	}
	return t, nil
}

func (t *jobTempDir) close() {
	_ = t.lifeline.Close()
	_ = t.owner.Wait(context.Background())
}

// OwnTempDir makes a temporary folder and prints its path. When in ends, it
// stops the agents that still work there, and removes the folder.
func (w Worker) OwnTempDir(ctx context.Context, in io.Reader, out io.Writer) error {
	dir, err := os.MkdirTemp(w.Env.Get("TMPDIR"), "apnea-job-")
	if err != nil {
		return err
	}
	resolved, err := filepath.EvalSymlinks(dir)
	if err == nil {
		resolved, err = filepath.Abs(resolved)
	}
	if err == nil {
		_, err = fmt.Fprintln(out, resolved)
	}
	if err == nil {
		_, _ = io.Copy(io.Discard, in)
		w.stopAgents(context.WithoutCancel(ctx), filepath.Join(resolved, workFolder))
	}
	return errors.Join(err, files.Destroy(dir))
}
