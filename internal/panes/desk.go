package panes

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"apnea/internal/disk"
	"apnea/internal/proc"
)

// deskVariable tells an agent where its desk is.
const deskVariable = "APNEA_VERIFY_DESK"

// servingVariable marks the command that a desk runs.
const servingVariable = "APNEA_DESK_SERVING"

// RunByDesk reports whether a process with this environment was started by a desk, and
// so has the variables that the agent began with.
func RunByDesk(env proc.Env) bool {
	return env.Get(servingVariable) != "" && env.Get(deskVariable) == ""
}

// The desk's two named pipes. Pipes, unlike sockets, also work from inside the
// sandbox of Codex.
const requestPipe, answerPipe = "requests", "answers"

// desk is where a coder asks its launcher for `apnea verify`. That
// command has to write apnea's files, and to run the checks in a sandbox of their
// own, where the coder's login is not. A request can choose nothing but --json.
type desk struct {
	folder            string
	requests, answers *os.File
	cancel            context.CancelFunc
	// idle holds a token while no command runs.
	idle chan struct{}
	// hadJJ says whether the tree had a .jj when the agent began.
	hadJJ bool
}

type deskRequest struct {
	ID   string
	JSON bool
}

type deskAnswer struct {
	ID             string
	Stdout, Stderr []byte
	Status         int
}

// openDesk serves requests with the agent's own folder and environment.
func openDesk(ctx context.Context, dir string, env proc.Env) (*desk, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	folder, err := os.MkdirTemp(shortTempFolder(env), "apnea")
	if err != nil {
		return nil, fmt.Errorf("make the folder for verify requests: %w", err)
	}
	d := &desk{folder: folder, idle: make(chan struct{}, 1), hadJJ: hasJJ(dir)}
	d.idle <- struct{}{}
	ctx, d.cancel = context.WithCancel(ctx)
	err = cmp.Or(syscall.Mkfifo(filepath.Join(folder, requestPipe), 0o600), syscall.Mkfifo(filepath.Join(folder, answerPipe), 0o600))
	if err == nil {
		d.requests, d.answers, err = openPipes(folder)
	}
	if err != nil {
		d.close()
		return nil, fmt.Errorf("make the pipes for verify requests: %w", err)
	}
	go d.serve(ctx, proc.Cmd{Argv: []string{self, "verify"}, Dir: dir, Env: env.With(servingVariable + "=1"), Group: proc.Tethered})
	return d, nil
}

// openPipes opens each for reading and writing, so that neither side waits for
// the other, or sees an end when the other closes.
func openPipes(folder string) (requests, answers *os.File, err error) {
	requests, err = os.OpenFile(filepath.Join(folder, requestPipe), os.O_RDWR, 0)
	if err != nil {
		return nil, nil, err
	}
	answers, err = os.OpenFile(filepath.Join(folder, answerPipe), os.O_RDWR, 0)
	if err != nil {
		return nil, nil, errors.Join(err, requests.Close())
	}
	return requests, answers, nil
}

func (d *desk) serve(ctx context.Context, verify proc.Cmd) {
	for lines := bufio.NewScanner(d.requests); lines.Scan(); {
		var request deskRequest
		if json.Unmarshal(lines.Bytes(), &request) != nil {
			continue
		}
		select {
		case <-ctx.Done():
			return
		case <-d.idle:
		}
		wanted, finished := d.whileAwaited(ctx)
		answer := d.answer(wanted, verify, request)
		finished()
		d.idle <- struct{}{}
		// The first line end closes an answer that nobody read to its end.
		line, _ := json.Marshal(answer) // It holds nothing that cannot be encoded.
		_, _ = fmt.Fprintf(d.answers, "\n%s\n", line)
	}
}

// whileAwaited returns a context that ends if the caller gives up, as a client's
// shell tool does after a while. The caller locks the folder for as long as it waits.
func (d *desk) whileAwaited(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)
	go func() {
		defer cancel()
		if folder, err := disk.Open(d.folder); err == nil {
			defer folder.Close()
			_ = folder.AwaitFree(ctx, ".")
		}
	}()
	return ctx, cancel
}

func hasJJ(dir string) bool {
	_, err := os.Lstat(filepath.Join(dir, ".jj"))
	return err == nil
}

func (d *desk) answer(ctx context.Context, verify proc.Cmd, request deskRequest) deskAnswer {
	// apnea would take such a folder for the repository, and obey what it holds.
	if hasJJ(verify.Dir) && !d.hadJJ {
		return deskAnswer{ID: request.ID, Status: 1, Stderr: []byte("apnea: a .jj folder has appeared during this turn; remove it, and try again\n")}
	}
	if request.JSON {
		verify.Argv = slices.Concat(verify.Argv, []string{"--json"})
	}
	stderr := &proc.Clip{Head: 64 << 10, Tail: 256 << 10}
	verify.Stderr = stderr
	answer := deskAnswer{ID: request.ID}
	var err error
	answer.Stdout, err = proc.Output(ctx, verify)
	if failed, ok := errors.AsType[*proc.ExitError](err); ok {
		answer.Status = failed.Code
	} else if err != nil {
		answer.Status = 1
		fmt.Fprintln(stderr, "apnea:", err)
	}
	answer.Stderr = []byte(stderr.String())
	return answer
}

// close ends a command that is still running, and waits for that.
func (d *desk) close() {
	d.cancel()
	<-d.idle
	_ = d.requests.Close()
	_ = d.answers.Close()
	_ = os.RemoveAll(d.folder)
}

// VerifyOutside has the launcher run `apnea verify`, if these are its arguments
// and this process belongs to an agent with a desk. It returns the exit status.
func VerifyOutside(args []string, env proc.Env, stdout, stderr io.Writer) (status int, asked bool) {
	folder := env.Get(deskVariable)
	words := slices.DeleteFunc(slices.Clone(args), func(word string) bool { return word == "--json" })
	if folder == "" || !slices.Equal(words, []string{"verify"}) {
		return 0, false
	}
	answer, err := askDesk(folder, deskRequest{ID: newNonce(), JSON: len(words) < len(args)})
	if err != nil {
		fmt.Fprintln(stderr, "apnea: could not ask for the checks to be run:", err)
		return 1, true
	}
	_, _ = stderr.Write(answer.Stderr)
	_, _ = stdout.Write(answer.Stdout)
	return answer.Status, true
}

func askDesk(folder string, request deskRequest) (deskAnswer, error) {
	// Two callers at once would take each other's answers.
	turn, err := os.Open(folder)
	if err != nil {
		return deskAnswer{}, err
	}
	defer turn.Close()
	if err := syscall.Flock(int(turn.Fd()), syscall.LOCK_EX); err != nil {
		return deskAnswer{}, err
	}
	requests, answers, err := openPipes(folder)
	if err != nil {
		return deskAnswer{}, err
	}
	defer requests.Close()
	defer answers.Close()
	if err := json.NewEncoder(requests).Encode(request); err != nil {
		return deskAnswer{}, err
	}
	for lines := bufio.NewReader(answers); ; {
		line, err := lines.ReadBytes('\n')
		if err != nil {
			return deskAnswer{}, err
		}
		// Other lines are for a caller that gave up waiting.
		var answer deskAnswer
		if json.Unmarshal(line, &answer) == nil && answer.ID == request.ID {
			return answer, nil
		}
	}
}
