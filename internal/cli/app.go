// Package cli binds the operations to commands, and prints their replies.
package cli

import (
	"cmp"
	"context"
	"errors"
	"os"
	"os/signal"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"apnea/internal/disk"
	"apnea/internal/fault"
	"apnea/internal/ops"
	"apnea/internal/proc"
	"apnea/internal/project"
	"apnea/internal/reply"
)

// version is set by the linker in a release.
var version string

// Process is what a command has from the process that it runs in.
type Process struct {
	Stdin, Stdout, Stderr *os.File
	Env                   proc.Env
}

// app is one invocation.
type app struct {
	Process
	// The flags that every command takes.
	json     bool
	dir, run string
	// exit is the status of the last reply.
	exit int
}

// Main runs a command line, and returns the exit status.
func Main(args []string, p Process) int {
	if answerPrompt(args, p) {
		return reply.ExitDone
	}
	a := &app{Process: p}
	root := a.root()
	root.SetArgs(args)
	// Commands print their own failures, so what comes back is cobra's.
	if cmd, err := root.ExecuteC(); err != nil {
		a.json = a.json || slices.Contains(args, "--json")
		problem := strings.NewReplacer("\n\nDid you mean this?\n\t", "; you may mean ", "\n\t", " or ").Replace(strings.TrimSpace(err.Error()))
		a.fail(fault.New(fault.Usage, "%s; see `%s --help`", problem, cmd.CommandPath()), reply.Guide{})
	}
	return a.exit
}

func versionName() string {
	if info, ok := debug.ReadBuildInfo(); ok && version == "" && info.Main.Version != "(devel)" {
		return cmp.Or(info.Main.Version, "devel")
	}
	return cmp.Or(version, "devel")
}

// interruptible returns a context that ends at Ctrl-C, TERM or HUP. A reader
// that goes away does not end a command: its writes just fail.
func interruptible(cmd *cobra.Command) (context.Context, context.CancelFunc) {
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	signals := []os.Signal{syscall.SIGINT, syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) { // As under nohup.
		signals = append(signals, syscall.SIGHUP)
	}
	return signal.NotifyContext(cmd.Context(), signals...)
}

// host describes this process to the ops.
func (a *app) host() (ops.Host, error) {
	dir, err := filepath.Abs(a.dir)
	if err == nil {
		dir, err = disk.TruePath(dir)
	}
	if cause, ok := errors.AsType[*os.PathError](err); ok {
		return ops.Host{}, fault.New(fault.Usage, "cannot work in %s: %v", cause.Path, cause.Err)
	}
	if err != nil {
		return ops.Host{}, err
	}
	self, err := os.Executable()
	return ops.Host{Host: project.Host{Dir: dir, Run: a.run, Env: a.Env, Self: self}, Terminal: isTerminal(a.Stdin) && isTerminal(a.Stderr)}, err
}

func isTerminal(f *os.File) bool { return term.IsTerminal(int(f.Fd())) }

// withSession runs a command's body on a new session, and prints its result or
// its refusal. A nil result prints nothing.
func (a *app) withSession(ctx context.Context, adjust func(*ops.Host), body func(context.Context, *ops.Session) (reply.Result, error)) {
	host, err := a.host()
	if err != nil {
		a.fail(fault.From(err), reply.Guide{})
		return
	}
	if adjust != nil {
		adjust(&host)
	}
	s := ops.NewSession(host)
	defer s.Close()
	if result, err := body(ctx, s); err != nil {
		refusal, guide := s.Refuse(err)
		refusal.Warnings = s.Alerts()
		a.fail(refusal, guide)
	} else if result != nil {
		a.succeed(result)
	}
	a.warn(s.Alerts())
}
