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

// YardCommand is the hidden command under `apnea ladder` that calls Keep.
const YardCommand = "yard"

// yard is a job's temporary folder. Another process owns it, so that a worker
// that is killed leaves behind no files, and no agent that goes on spending.
type yard struct {
	dir    string
	keeper *proc.Process
	line   *os.File
}

func (w Worker) openYard() (*yard, error) {
	stdin, line, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	answer, stdout, err := os.Pipe()
	if err != nil {
		return nil, errors.Join(err, stdin.Close(), line.Close())
	}
	defer answer.Close()
	keeper, err := proc.Start(proc.Cmd{
		Argv: []string{w.Self, "ladder", YardCommand}, Dir: "/", Env: w.Env, Stdin: stdin, Stdout: stdout, Stderr: stdout, Group: proc.Detached,
	})
	if err := cmp.Or(err, stdin.Close(), stdout.Close()); err != nil {
		return nil, errors.Join(err, line.Close())
	}
	said, _ := bufio.NewReader(answer).ReadString('\n')
	y := &yard{dir: strings.TrimSuffix(said, "\n"), keeper: keeper, line: line}
	if !filepath.IsAbs(y.dir) {
		y.close()
		return nil, fmt.Errorf("make a temporary folder: %s", y.dir)
	}
	return y, nil
}

func (y *yard) close() {
	_ = y.line.Close()
	_ = y.keeper.Wait(context.Background())
}

// Keep makes a temporary folder and prints its path. When in ends, it stops the
// agents that still work there, and removes the folder.
func (w Worker) Keep(ctx context.Context, in io.Reader, out io.Writer) error {
	dir, err := os.MkdirTemp(w.Env.Get("TMPDIR"), "apnea-job-")
	if err != nil {
		return err
	}
	real, err := filepath.EvalSymlinks(dir)
	if err == nil {
		real, err = filepath.Abs(real)
	}
	if err == nil {
		_, err = fmt.Fprintln(out, real)
	}
	if err == nil {
		_, _ = io.Copy(io.Discard, in)
		w.stopAgents(context.WithoutCancel(ctx), filepath.Join(real, workspace))
	}
	return errors.Join(err, files.Destroy(dir))
}
