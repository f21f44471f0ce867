package panes

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"apnea/internal/fault"
	"apnea/internal/harness"
	"apnea/internal/proc"
)

// handover is what a launcher in a pane needs from the process that starts it.
// A pane has its server's environment, and the user's may hold secrets, so this
// goes through a private socket and never to disk.
type handover struct {
	Env    [][]byte
	Prompt string
}

// handOver has start run a launcher, and returns when it has taken the pane.
// The launcher locks before it calls, so one that a killed apnea left behind is
// either seen as alive, or starts nothing.
func (h Host) handOver(ctx context.Context, f file, prompt string, start func(argv []string) error) error {
	dir, err := os.MkdirTemp(shortTempFolder(h.Env), "apnea")
	if err != nil {
		return fmt.Errorf("make the launcher's socket: %w", err)
	}
	defer os.RemoveAll(dir)
	socket := filepath.Join(dir, "s")
	listener, err := net.Listen("unix", socket)
	if err != nil {
		return fmt.Errorf("make the launcher's socket: %w", err)
	}
	defer listener.Close()
	if err := start(append(h.launcher(), f.name, socket)); err != nil {
		return err
	}
	limited, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	context.AfterFunc(limited, func() { _ = listener.Close() })
	if conn, err := listener.Accept(); err == nil {
		defer conn.Close()
		context.AfterFunc(limited, func() { _ = conn.Close() })
		message := handover{Prompt: prompt}
		for _, pair := range h.Env {
			message.Env = append(message.Env, []byte(pair))
		}
		// The record, not the socket, says whether it worked.
		_ = json.NewEncoder(conn).Encode(message)
		_, _ = io.Copy(io.Discard, conn)
	}
	if r, err := f.read(); err != nil || r.Pid != 0 {
		return err
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return fault.New(PaneFailed, "the new pane did not start apnea's launcher; see whether its shell is asking something, or use --mode headless")
}

// shortTempFolder leaves room for a socket, whose path has about 100 bytes.
func shortTempFolder(env proc.Env) string {
	const longest = 70
	if folder := env.Get("TMPDIR"); filepath.IsAbs(folder) && len(folder) <= longest {
		return folder
	}
	return "/tmp"
}

// takeOver is the launcher's side of handOver.
func takeOver(f file, socket string, own proc.Env) (proc.Env, string, error) {
	conn, err := net.Dial("unix", socket)
	if err != nil {
		return nil, "", fmt.Errorf("reach the apnea that opened this pane: %w", err)
	}
	defer conn.Close()
	var message handover
	if err := json.NewDecoder(conn).Decode(&message); err != nil {
		return nil, "", fmt.Errorf("take the agent's environment: %w", err)
	}
	env := slices.DeleteFunc(slices.Clone(own), func(pair string) bool { return !describesTerminal(pair) })
	for _, pair := range message.Env {
		if !describesTerminal(string(pair)) {
			env = append(env, string(pair))
		}
	}
	return env, message.Prompt, f.add(record{Pid: os.Getpid()})
}

// describesTerminal picks the variables that are the pane's to set.
func describesTerminal(pair string) bool {
	name, _, _ := strings.Cut(pair, "=")
	return strings.HasPrefix(name, "HERDR_") || slices.Contains([]string{
		"TERM", "TERM_PROGRAM", "TERM_PROGRAM_VERSION", "COLORTERM", "COLUMNS", "LINES", "TMUX", "TMUX_PANE",
	}, name)
}

// launchInPane stays after its agent has ended. The pane then keeps its text,
// and a prompt that comes too late reaches neither a shell nor a dead pane.
func launchInPane(ctx context.Context, f file, socket string, own proc.Env) error {
	lock, r, err := f.claim(ctx)
	if err != nil {
		return err
	}
	if r.Place == nil {
		return errors.New("this agent has no pane")
	}
	env, prompt, err := takeOver(f, socket, own)
	if err != nil {
		return err
	}
	c := r.Launch.Command
	argv, agentEnv := c.Argv, c.Env(env)
	if r.Place.Terminal != "" && c.Harness != "" {
		agentEnv = agentEnv.With("HERDR_AGENT=" + c.Harness)
	}
	alive, ended := context.WithCancel(ctx)
	defer ended()
	if c.PromptArgs == nil {
		go r.Place.backend(Host{Dir: f.dir, Env: env}).pasteWhenReady(alive, f, r, c.First(prompt))
	} else {
		argv = slices.Concat(argv, c.PromptArgs, []string{c.First(prompt)})
		if err := f.add(record{Prompted: &prompted{At: time.Now()}}); err != nil {
			return err
		}
	}
	process := proc.Cmd{
		Argv: argv, Dir: r.Launch.Dir, Env: agentEnv, Group: proc.Foreground, EndDaemons: true, Hold: []*os.File{lock.File},
		Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr,
	}
	run := func() error { return runConfined(ctx, c, process) }
	end := runAgent(ctx, agentEnv, run, func(time.Time) harness.Report { return harness.Report{} })
	ended()
	err = f.add(record{Exit: &end})
	lock.Release()
	<-ctx.Done()
	return err
}
