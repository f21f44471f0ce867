package view

import (
	"io"
	"strings"
	"sync"
	"time"

	"github.com/charmbracelet/x/ansi"
)

// footerRows is the most that the frame takes. It also keeps to half the
// terminal, so that it still fits when a narrower window rewraps it.
const footerRows = 18

// erase starts in the second column, because from the top left corner tmux
// would save the screen to its scrollback.
const erase = "\r " + ansi.EraseScreenBelow + "\r"

// Footer keeps a live frame below ordinary output. It sets no terminal mode and
// reads no input, so a driver that is killed leaves the terminal usable.
type Footer struct {
	out   io.Writer
	paint Paint
	look  Look
	size  func() (width, height int)

	mu    sync.Mutex
	shown string
	// timer is nil while the frame is hidden.
	timer *time.Timer
}

// NewFooter draws nothing until the first line is printed.
func NewFooter(out io.Writer, p Paint, look Look, size func() (width, height int)) *Footer {
	return &Footer{out: out, paint: p, look: look, size: size}
}

// Println adds a line to the scrollback, above the frame.
func (f *Footer) Println(line string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	_, _ = io.WriteString(f.out, erase+line+"\n"+f.shown)
	if f.timer == nil {
		f.timer = time.AfterFunc(refresh/10, f.redraw)
	}
}

// Hide removes the frame until the next line, for a question or the summary.
func (f *Footer) Hide() {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.timer != nil {
		f.timer.Stop()
		f.timer, f.shown = nil, ""
		_, _ = io.WriteString(f.out, erase)
	}
}

// redraw leaves the cursor on the blank row above the frame. However a resize
// rewraps the frame, erasing from there removes all of it and nothing else.
func (f *Footer) redraw() {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.timer == nil {
		return
	}
	defer f.timer.Reset(refresh)
	story, err := f.look()
	width, height := f.size()
	if err != nil || height < 4 {
		f.shown = ""
		return
	}
	rows := f.paint.Frame(story, width-1, min(footerRows, height/2), false)
	if frame := "\n" + strings.Join(rows, "\n") + "\r" + ansi.CursorUp(len(rows)); frame != f.shown {
		f.shown = frame
		_, _ = io.WriteString(f.out, erase+frame)
	}
}
