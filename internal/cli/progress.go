package cli

import (
	"context"
	"fmt"
	"os"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"
	"golang.org/x/term"

	"apnea/internal/narrate"
	"apnea/internal/ops"
	"apnea/internal/reply"
	"apnea/internal/state"
	"apnea/internal/text"
	"apnea/internal/view"
)

func (a *app) canDraw(f *os.File) bool { return isTerminal(f) && a.Env.Get("TERM") != "dumb" }

func (a *app) paintFor(f *os.File) view.Paint {
	return view.Paint{Colour: a.paint(f, bold, "") != ""}
}

// showProgress has a driver report on standard error as it goes: in plain
// lines, and on a terminal with a live frame below them. The caller ends the
// display before it prints the reply.
func (a *app) showProgress(host *ops.Host) (end func()) {
	if a.json {
		return func() {}
	}
	say := func(line string) { fmt.Fprintln(a.Stderr, line) }
	describe := narrate.Event
	end = func() {}
	// The frame has a session of its own, since the driver's is not for sharing.
	// It finds the run by its id, in whichever worktree that is.
	var watched atomic.Pointer[ops.Host]
	reader := *host
	watched.Store(&reader)
	if a.canDraw(a.Stderr) {
		paint := a.paintFor(a.Stderr)
		footer := view.NewFooter(a.Stderr, paint, lookAt(&watched), a.terminalSize)
		say = footer.Println
		end = footer.Hide
		describe = func(e state.Event) string { return paint.Event(e, time.TimeOnly) }
	}
	host.OnNotice = func(line string) { say(a.paint(a.Stderr, faint, text.Plain(line))) }
	host.OnEvent = func(r *state.Run, e state.Event) {
		aimed := reader
		aimed.Run = r.ID
		watched.Store(&aimed)
		if !narrate.Routine(e) && e.Type != state.EventStopped {
			say(describe(e))
		}
	}
	return end
}

func lookAt(watched *atomic.Pointer[ops.Host]) view.Look {
	s := ops.NewSession(*watched.Load())
	return func() (view.Story, error) {
		if host := watched.Load(); host.Run != s.Target() {
			s.Close()
			s = ops.NewSession(*host)
		}
		return readLive(context.Background(), s)
	}
}

// terminalSize is zero for a job in the background, which must not draw over
// what the user is doing.
func (a *app) terminalSize() (width, height int) {
	fd := int(a.Stderr.Fd())
	if front, err := unix.IoctlGetInt(fd, unix.TIOCGPGRP); err == nil && front != unix.Getpgrp() {
		return 0, 0
	}
	width, height, _ = term.GetSize(fd)
	return width, height
}

// warn reports what went wrong beside the operation, except where standard error holds a JSON reply.
func (a *app) warn(lines []string) {
	if a.json && a.exit != reply.ExitDone && a.exit != reply.ExitWaiting {
		return
	}
	for _, line := range lines {
		fmt.Fprintln(a.Stderr, a.paint(a.Stderr, yellow, "warning:"), line)
	}
}
