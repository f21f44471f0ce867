package panes

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"apnea/internal/disk"
	"apnea/internal/harness"
	"apnea/internal/proc"
	"apnea/internal/sandbox"
	"apnea/internal/secret"
)

// LauncherArg is the first argument of apnea's hidden launcher.
const LauncherArg = "__launch"

var errNotForUsers = errors.New("only apnea itself starts this command")

// launcher is the command of a headless launcher. For a pane, the record's name
// and a socket follow.
func (h Host) launcher() []string {
	dir, _ := filepath.Abs(h.Dir.Name()) // It fails only with no working directory.
	return []string{h.Self, LauncherArg, dir}
}

// Launcher runs an agent, holds its pane's lock while any of its processes
// lives, and records how it ended. It takes the arguments after LauncherArg, and
// returns an exit status.
func Launcher(ctx context.Context, args []string, env proc.Env) int {
	ctx, cancel := signal.NotifyContext(ctx, syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP)
	defer cancel()
	if err := launch(ctx, args, env); err != nil {
		fmt.Fprintln(os.Stderr, "apnea launcher:", err)
		return 1
	}
	return 0
}

func launch(ctx context.Context, args []string, env proc.Env) error {
	if len(args) != 1 && len(args) != 3 {
		return errNotForUsers
	}
	dir, err := disk.Open(args[0])
	if err != nil {
		return err
	}
	if len(args) == 1 {
		return serve(ctx, dir, env)
	}
	return launchInPane(ctx, file{dir, args[1]}, args[2], env)
}

func launchHeadless(ctx context.Context, f file, lock *disk.Lock, env proc.Env) error {
	defer lock.Release()
	r, err := f.read()
	if err != nil {
		return err
	}
	if r.Launch == nil || r.Pid != 0 {
		return errors.New("there is no agent to start")
	}
	if err := f.add(record{Pid: os.Getpid()}); err != nil {
		return err
	}
	readable := newLog(f, readableSuffix, r.Launch.Command.Env(env))
	raw := newLog(f, rawSuffix, r.Launch.Command.Env(env))
	defer readable.close()
	defer raw.close()
	c := r.Launch.Command
	reader := harness.NewReader(c.Harness, readable)
	// Without that line, a kill only costs a fresh start.
	reader.OnConversation(func(id string) { _ = f.add(record{Conversation: id}) })
	stdout := reader.Stream()
	stderr := stdout
	if c.Harness != "" {
		stdout, stderr = io.MultiWriter(raw, stdout), io.MultiWriter(raw, reader.Stream())
	}
	process := proc.Cmd{
		Argv: c.Argv, Dir: r.Launch.Dir, Env: c.Env(env), Group: proc.Tethered, EndDaemons: true, Hold: []*os.File{lock.File},
		Stdin: strings.NewReader(c.First(r.Prompt)), Stdout: stdout, Stderr: stderr,
	}
	end := runAgent(ctx, process.Env, func() error {
		if c.ACP != nil {
			return converse(ctx, c, process, c.First(r.Prompt), raw, reader.Listener())
		}
		return runUnlessStalled(ctx, c, process, reader)
	}, reader.Finish)
	return f.add(record{Exit: &end})
}

// runConfined runs an agent in its sandbox, if it has one.
func runConfined(ctx context.Context, agent harness.Command, c proc.Cmd) error {
	if !agent.VerifiesOutside {
		return agent.Policy.Run(ctx, c)
	}
	desk, err := openDesk(ctx, c.Dir, c.Env)
	if err != nil {
		return err
	}
	defer desk.close()
	c.Env = c.Env.With(deskVariable + "=" + desk.folder)
	return agent.Policy.With(sandbox.Write, desk.folder).Run(ctx, c)
}

// runUnlessStalled ends a client that has begun to wait for its service, since apnea
// can turn to a fallback, and its own wait is shown and outlasts a restart.
func runUnlessStalled(ctx context.Context, agent harness.Command, c proc.Cmd, reader *harness.Reader) error {
	patience, giveUp := context.WithCancel(ctx)
	defer giveUp()
	reader.OnStall(giveUp)
	err := runConfined(patience, agent, c)
	if errors.Is(err, context.Canceled) && ctx.Err() == nil {
		return &proc.ExitError{Program: agent.Harness, Code: 128 + int(syscall.SIGTERM)}
	}
	return err
}

func runAgent(ctx context.Context, env proc.Env, run func() error, report func(time.Time) harness.Report) exit {
	began := time.Now()
	err := run()
	end := exit{At: time.Now(), Stopped: err != nil && ctx.Err() != nil}
	end.Report = report(end.At)
	end.Report.LastWords = secret.Mask(end.Report.LastWords, env)
	for i, denied := range end.Report.Denied {
		end.Report.Denied[i] = secret.Mask(denied, env)
	}
	end.Report.Usage.Millis = end.At.Sub(began).Milliseconds()
	if failed, ok := errors.AsType[*proc.ExitError](err); ok {
		end.Code = failed.Code
	} else if end.Stopped {
		end.Code = 128 + int(syscall.SIGTERM)
	} else if err != nil {
		end.Code, end.Report.Class, end.Report.LastWords = 127, harness.Missing, err.Error()
	}
	return end
}
