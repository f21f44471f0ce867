package query

import (
	"context"
	"iter"
	"slices"
	"strings"
	"time"

	"apnea/internal/fault"
	"apnea/internal/panes"
	"apnea/internal/project"
	"apnea/internal/state"
	"apnea/internal/store"
)

// History is a run and its past at one moment.
type History struct {
	Run    *state.Run
	Events []state.Event
	Now    time.Time
	// Read returns one of the run's files as text, or "" if it cannot.
	Read func(file string) string
	// Earlier lists the versions of a file that were set aside, oldest first.
	Earlier func(file string) []string
	// Cap is the round cap, or 0 if the configuration cannot be read.
	Cap int
	// Driven says that `apnea run` is at work, and Abandoned that nothing will be.
	Driven, Abandoned bool
	// Output is the end of what the working agent has printed. Only ReadLive sets it.
	Output string
}

// ReadHistory reads the run and its journal.
func ReadHistory(p *project.Project) (History, error) { return historyOf(p, p.StateFile) }

func historyOf(p *project.Project, stateFile string) (History, error) {
	r, events, err := p.Store.History(stateFile)
	if err != nil {
		return History{}, err
	}
	if r == nil {
		return History{}, project.ErrNoRun()
	}
	h := History{
		Run: r, Events: events, Now: time.Now(), Earlier: p.Store.EarlierVersions,
		Driven: p.Driver() != 0, Abandoned: r.Step != state.Done && p.IsPast() || store.IsAbandoned(stateFile),
		Read: func(file string) string {
			content, _ := p.Store.ReadText(file)
			return content
		},
	}
	if cfg, err := p.Config(); err == nil {
		h.Cap = cfg.Cap
	}
	return h, nil
}

// ReadLive is ReadHistory with the agent's output.
func ReadLive(ctx context.Context, p *project.Project) (History, error) {
	h, err := ReadHistory(p)
	if err == nil && h.Run.HasAgent() {
		pane := h.Run.Turn.Pane
		output, _ := panes.Of(pane, p.Panes(h.Run)).Tail(ctx, pane) // A pane that is gone has no output.
		// Agents name files by absolute paths, which would fill a narrow screen.
		h.Output = strings.NewReplacer(p.Store.RealPath(state.Folder), state.Folder, p.Root+"/", "").Replace(output)
	}
	return h, err
}

// followPoll is the look behind the file events. It also sees a state land just
// after its journal line.
const followPoll = 500 * time.Millisecond

// Events yields the run's history. To follow, it goes on with each batch of new
// events until the run is done or gone, or ctx is.
func Events(ctx context.Context, p *project.Project, follow bool) iter.Seq2[[]state.Event, error] {
	return func(yield func([]state.Event, error) bool) {
		h, err := ReadHistory(p)
		if !yield(h.Events, err) || err != nil || !follow {
			return
		}
		watch := p.Store.WatchState()
		defer watch.Close()
		key, seen := h.Run.Key(), len(h.Events)
		for h.Run.Step != state.Done && !h.Abandoned {
			select {
			case <-ctx.Done():
				return
			case <-watch.Changed:
			case <-time.After(followPoll):
			}
			h, err = historyByKey(p, key)
			if !yield(h.Events[min(seen, len(h.Events)):], err) || err != nil {
				return
			}
			seen = max(seen, len(h.Events))
		}
	}
}

// historyByKey also finds a run that has been archived or abandoned meanwhile.
func historyByKey(p *project.Project, key string) (History, error) {
	h, err := ReadHistory(p)
	if err == nil && h.Run.Key() == key || err != nil && !fault.Is(err, state.NoRun) {
		return h, err
	}
	for _, file := range slices.Backward(p.Store.Past()) {
		if r, err := p.Store.Peek(file); err == nil && r.Key() == key {
			return historyOf(p, file)
		}
	}
	return History{}, project.ErrNoRun()
}
