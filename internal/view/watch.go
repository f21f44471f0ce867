package view

import (
	"context"
	"errors"
	"io"
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"

	"apnea/internal/text"
)

// Refresh is how often a live view looks again. Its clocks move even when no
// file does, so it polls.
const Refresh = 250 * time.Millisecond

// Look returns the run as it is now.
type Look func() (Story, error)

type sight struct {
	story Story
	err   error
}

type watcher struct {
	Paint
	look          Look
	sight         sight
	width, height int
}

// Watch fills a terminal with the run until a key or ctx ends it.
func Watch(ctx context.Context, in io.Reader, out io.Writer, env []string, p Paint, look Look) error {
	w := watcher{Paint: p, look: look}
	w.sight = w.see()
	_, err := tea.NewProgram(w, tea.WithContext(ctx), tea.WithInput(in), tea.WithOutput(out),
		tea.WithEnvironment(env), tea.WithoutSignalHandler(), tea.WithFPS(20)).Run()
	if ctx.Err() != nil && errors.Is(err, tea.ErrProgramKilled) {
		return nil
	}
	return err
}

func (w watcher) see() sight {
	story, err := w.look()
	return sight{story, err}
}

func (w watcher) Init() tea.Cmd {
	return tea.Tick(Refresh, func(time.Time) tea.Msg { return w.see() })
}

func (w watcher) Update(msg tea.Msg) (tea.Model, tea.Cmd) {
	switch msg := msg.(type) {
	case sight:
		w.sight = msg
		return w, w.Init()
	case tea.WindowSizeMsg:
		w.width, w.height = msg.Width, msg.Height
	case tea.KeyPressMsg:
		switch msg.String() {
		case "q", "esc", "ctrl+c":
			return w, tea.Quit
		case "ctrl+z":
			return w, tea.Suspend
		}
	}
	return w, nil
}

func (w watcher) View() tea.View {
	rows := make([]string, max(w.height-1, 0))
	if w.sight.err != nil {
		copy(rows, wrap(text.Head(w.sight.err.Error()), w.width))
	} else {
		copy(rows, w.Frame(w.sight.story, w.width, len(rows), true))
	}
	v := tea.NewView(strings.Join(append(rows, w.dim("q closes this view; the run goes on")), "\n"))
	v.AltScreen = true
	return v
}
