package panes

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path"
	"slices"
	"strings"
	"syscall"
	"time"

	"apnea/internal/disk"
	"apnea/internal/fault"
	"apnea/internal/harness"
	"apnea/internal/state"
)

const recordVersion = 1

// record is what is known about a pane. On disk it is lines of JSON, each of
// which adds to those before, in a file that is also the launcher's lock. It is
// never synced: after a power cut no agent is alive, and a lost line says so.
type record struct {
	Version int     `json:"version,omitempty"`
	Launch  *Launch `json:"launch,omitempty"`
	Place   *place  `json:"place,omitempty"`
	// Prompt is a headless agent's input.
	Prompt string `json:"prompt,omitempty"`
	// Pid is the launcher's, and means something only while the lock is held.
	Pid      int       `json:"pid,omitempty"`
	Prompted *prompted `json:"prompted,omitempty"`
	// Conversation is written as soon as there is one, since Exit may never be.
	Conversation string `json:"conversation,omitempty"`
	Exit         *exit  `json:"exit,omitempty"`
}

// prompted is the last prompt that an interactive agent got, with its screen
// just before.
type prompted struct {
	At     time.Time `json:"at"`
	Screen string    `json:"screen"`
}

type exit struct {
	Code    int            `json:"code"`
	Stopped bool           `json:"stopped,omitempty"`
	At      time.Time      `json:"at"`
	Report  harness.Report `json:"report"`
}

// file is where a record is kept. The pane's other files are named after it.
type file struct {
	dir  *disk.Dir
	name string
}

const recordSuffix = ".jsonl"

func newLabel(role state.Role) string { return fmt.Sprintf("apnea:%s:%s", role, newNonce()) }
func newNonce() string                { return fmt.Sprintf("%012x", rand.Uint64()>>16) }
func nonce(label string) string       { return label[strings.LastIndex(label, ":")+1:] }

// file finds a pane by its label, since tmux and Herdr use their ids again.
func (h Host) file(p state.Pane) file {
	key := p.Label
	if ModeOf(p) == state.Headless {
		key = p.ID
	}
	return file{h.Dir, path.Join(h.Folder, path.Base("/"+nonce(key))+recordSuffix)}
}

func (f file) beside(suffix string) string { return strings.TrimSuffix(f.name, recordSuffix) + suffix }

func (f file) create(l Launch, at *place) error {
	if rules := l.Command.Rules; rules.Text != "" {
		name := f.beside(rules.Suffix)
		if err := f.dir.WriteNoSync(name, []byte(rules.Text)); err != nil {
			return fmt.Errorf("write the agent's permissions: %w", err)
		}
		l.Command.Argv = slices.Concat(l.Command.Argv, []string{rules.Flag, f.dir.Path(name)})
		l.Command.Rules = harness.Rules{}
	}
	if folder := l.Command.Folder; folder != "" {
		if err := os.MkdirAll(folder, 0o700); err != nil {
			return fmt.Errorf("make the folder for the agent's conversations: %w", err)
		}
	}
	return f.add(record{Version: recordVersion, Launch: &l, Place: at})
}

// add starts on a new line, so that a line cut short spoils no other.
func (f file) add(r record) error {
	line, err := json.Marshal(r)
	if err != nil {
		return err
	}
	out, err := f.dir.OpenIn(f.name, os.O_WRONLY|os.O_APPEND)
	if err == nil {
		_, err = out.Write(append([]byte{'\n'}, line...))
		err = cmp.Or(err, out.Close())
	}
	if err != nil {
		return fmt.Errorf("write the pane's record: %w", err)
	}
	return nil
}

func (f file) read() (record, error) {
	var r record
	data, err := f.dir.Read(f.name)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return r, fmt.Errorf("read the pane's record: %w", err)
	}
	for line := range bytes.Lines(data) {
		_ = json.Unmarshal(line, &r) // A line that was cut short never happened.
	}
	if r.Version > recordVersion {
		return r, fault.New(fault.BadFile, "%s was written by a newer apnea; upgrade", f.dir.Path(f.name))
	}
	if r.Place != nil {
		r.Place.launcherLives = func() bool {
			held, _ := f.dir.Held(f.name) // What cannot be tested proves nothing.
			return held
		}
	}
	return r, nil
}

// status says what the lock and the record prove. The lock comes first: once it
// is free, the record is complete.
func (f file) status() (record, Status, error) {
	held, err := f.dir.Held(f.name)
	if err != nil {
		return record{}, Status{}, fmt.Errorf("test the launcher's lock: %w", err)
	}
	r, err := f.read()
	switch {
	case err != nil:
		return r, Status{}, err
	case held:
		return r, Status{Activity: Working}, nil
	case r.Exit != nil:
		return r, Status{Activity: Exited, Code: r.Exit.Code, Stopped: r.Exit.Stopped, Report: r.Exit.Report}, nil
	case r.Launch != nil && r.Pid == 0:
		return r, Status{Activity: Unstarted}, nil
	default:
		return r, Status{Activity: Gone, Report: harness.Report{Conversation: r.Conversation}}, nil
	}
}

// claim takes the lock of a pane whose agent has never been started.
func (f file) claim(ctx context.Context) (*disk.Lock, record, error) {
	// A probe holds the lock for an instant, and a launcher for good.
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	lock, err := f.dir.Lock(ctx, f.name)
	if err != nil {
		return nil, record{}, fmt.Errorf("take the launcher's lock: %w", err)
	}
	r, err := f.read()
	if err == nil && (r.Launch == nil || r.Pid != 0) {
		err = fault.New(PaneGone, "this pane's agent has been started before; deliver the task again")
	}
	if err != nil {
		lock.Release()
		return nil, r, err
	}
	return lock, r, nil
}

// stop ends a live launcher, and with it the agent's group, and waits for that.
func (f file) stop(ctx context.Context) error {
	const step, glance = 5 * time.Second, 10 * time.Millisecond
	signal := syscall.SIGTERM
	for began := time.Now(); time.Since(began) < 3*step; {
		r, s, err := f.status()
		if err != nil || s.Activity.Over() {
			return err
		}
		// A launcher that is just starting has not yet said who it is.
		wait := glance
		if r.Pid > 1 {
			_ = syscall.Kill(r.Pid, signal)
			signal, wait = syscall.SIGKILL, step
		}
		limited, cancel := context.WithTimeout(ctx, wait)
		err = f.dir.AwaitFree(limited, f.name)
		cancel()
		if !errors.Is(err, context.DeadlineExceeded) || ctx.Err() != nil {
			return err
		}
	}
	return fault.New(PaneFailed, "the agent that holds %s does not end; end it yourself, then try again", f.dir.Path(f.name))
}
