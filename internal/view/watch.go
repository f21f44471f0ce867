package view

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/charmbracelet/x/ansi"
	"golang.org/x/term"

	"apnea/internal/text"
)

// refresh is how often a live view looks again. Its clocks move even when no
// file does, so it polls.
const refresh = 250 * time.Millisecond

// Look returns the run as it is now.
type Look func() (Story, error)

const (
	// Without wrapping, a row that the terminal measures wider than we do is cut.
	enterScreen  = ansi.SetModeAltScreenSaveCursor + ansi.HideCursor + ansi.ResetModeAutoWrap
	leaveScreen  = ansi.SetModeAutoWrap + ansi.ShowCursor + ansi.ResetModeAltScreenSaveCursor
	ctrlC, ctrlZ = "\x03", "\x1a"
)

// Watch fills a terminal with the run until a key or ctx ends it. A screen that
// only redraws needs no terminal framework, and one would slow the start of
// every command, the prompt's included.
func Watch(ctx context.Context, in, out *os.File, p Paint, look Look) error {
	return p.watch(ctx, in, out, func(width, height int) ([]string, error) {
		story, err := look()
		if err != nil {
			return nil, err
		}
		return p.Frame(story, width, height, true), nil
	})
}

// WatchLines is Watch for plain lines, such as the queue's table.
func WatchLines(ctx context.Context, in, out *os.File, p Paint, read func() ([]string, error)) error {
	return p.watch(ctx, in, out, func(width, height int) ([]string, error) {
		lines, err := read()
		if len(lines) > height && height > 0 {
			lines = append(lines[:height-1], fmt.Sprintf("and %d more lines", len(lines)-height+1))
		}
		for i, line := range lines {
			lines[i] = ansi.Truncate(text.Plain(line), width, "…")
		}
		return lines, err
	})
}

// drawing returns the rows of a screen of the given size.
type drawing func(width, height int) ([]string, error)

func (p Paint) watch(ctx context.Context, in, out *os.File, look drawing) error {
	keys := make(chan string)
	go readKeys(in, keys)
	for {
		mode, err := term.MakeRaw(int(in.Fd()))
		if err != nil {
			return fmt.Errorf("take over the terminal: %w", err)
		}
		fmt.Fprint(out, enterScreen)
		suspend := p.follow(ctx, out, keys, look)
		fmt.Fprint(out, leaveScreen)
		_ = term.Restore(int(in.Fd()), mode) // It fails only if the terminal is gone.
		if !suspend {
			return nil
		}
		stop(ctx)
	}
}

func readKeys(in *os.File, keys chan<- string) {
	defer close(keys)
	for buffer := make([]byte, 64); ; {
		n, err := in.Read(buffer)
		if err != nil {
			return
		}
		keys <- string(buffer[:n])
	}
}

// stop does what Ctrl-Z would outside raw mode. With no job control the signal
// is dropped, and no CONT will come.
func stop(ctx context.Context) {
	continued := make(chan os.Signal, 1)
	signal.Notify(continued, syscall.SIGCONT)
	defer signal.Stop(continued)
	_ = syscall.Kill(0, syscall.SIGTSTP)
	select {
	case <-continued:
	case <-ctx.Done():
	case <-time.After(refresh):
	}
}

// follow redraws until it is asked to leave, or to suspend.
func (p Paint) follow(ctx context.Context, out *os.File, keys <-chan string, look drawing) (suspend bool) {
	resized := make(chan os.Signal, 1)
	signal.Notify(resized, syscall.SIGWINCH)
	defer signal.Stop(resized)
	for shown := ""; ; {
		width, height, _ := term.GetSize(int(out.Fd()))
		if screen := p.screen(look, cmp.Or(width, 80), cmp.Or(height, 24)); screen != shown {
			shown = screen
			fmt.Fprint(out, screen)
		}
		select {
		case <-ctx.Done():
			return false
		case key, open := <-keys:
			if !open || key == "\x1b" || strings.ContainsAny(key, "q"+ctrlC+ctrlZ) {
				return key == ctrlZ
			}
		case <-resized:
			shown = ""
		case <-time.After(refresh):
		}
	}
}

func (p Paint) screen(look drawing, width, height int) string {
	rows := make([]string, height-1)
	if drawn, err := look(width, len(rows)); err != nil {
		copy(rows, wrap(text.Head(err.Error()), width))
	} else {
		copy(rows, drawn)
	}
	rows = append(rows, p.dim(text.Line("q closes this view; the run goes on", width)))
	return ansi.SetModeSynchronizedOutput + ansi.CursorHomePosition + ansi.EraseEntireLine +
		strings.Join(rows, "\r\n"+ansi.EraseEntireLine) + ansi.ResetModeSynchronizedOutput
}
