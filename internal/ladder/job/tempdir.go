package job

import (
	"bufio"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"apnea/internal/ladder/files"
	"apnea/internal/proc"
	"apnea/internal/sandbox"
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
	dir, err := MakeTempDir(w.Env)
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
		sandbox.Forget(w.Env, w.workspaceOf(resolved))
	}
	return errors.Join(err, RemoveTempDir(dir))
}

// MakeTempDir makes a folder inside one that all of this user's jobs share, so that
// one rule of a sandbox hides the others, also those that are yet to start. The names
// are of one length, which the cache of setups needs.
func MakeTempDir(env proc.Env) (string, error) {
	shared := filepath.Join(cmp.Or(env.Get("TMPDIR"), os.TempDir()), fmt.Sprint("apnea-jobs-", os.Getuid()))
	for {
		if err := os.Mkdir(shared, 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
			return "", err
		}
		var stat unix.Stat_t
		err := unix.Lstat(shared, &stat)
		if err == nil && (stat.Mode&unix.S_IFMT != unix.S_IFDIR || int(stat.Uid) != os.Getuid()) {
			return "", fmt.Errorf("%s is not a folder of yours; remove it, or set TMPDIR to another folder", shared)
		}
		dir := filepath.Join(shared, strings.ToLower(rand.Text()[:12]))
		if err == nil {
			err = os.Mkdir(dir, 0o700)
		}
		// The last job to end removes the shared folder, perhaps at this very moment.
		if !errors.Is(err, fs.ErrNotExist) {
			return dir, err
		}
	}
}

// RemoveTempDir also removes the shared folder, unless another job is in it.
func RemoveTempDir(dir string) error {
	defer os.Remove(filepath.Dir(dir))
	return files.Destroy(dir)
}
