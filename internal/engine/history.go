package engine

import (
	"context"
	"iter"
	"path"
	"slices"
	"strings"
	"time"

	"apnea/internal/fault"
	"apnea/internal/state"
	"apnea/internal/store"
)

// History is a run and its past at one moment. Reading it takes no lock and
// writes nothing.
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
	// Output is the end of what the working agent has printed. Only Live sets it.
	Output string
}

// Peek returns the run, or nil. It starts no process and takes no lock.
func (e *Engine) Peek() (*state.Run, error) {
	saved, err := e.load()
	if saved == nil {
		return nil, err
	}
	return saved.Run, err
}

// History reads the run and its journal.
func (e *Engine) History() (History, error) {
	if err := e.locate(); err != nil {
		return History{}, err
	}
	r, events, err := e.store.History(e.stateFile)
	if err != nil {
		return History{}, err
	}
	if r == nil {
		return History{}, errNoRun()
	}
	h := History{Run: r, Events: events, Now: time.Now(), Read: e.readOrEmpty, Earlier: e.earlier, Abandoned: store.IsAbandoned(e.stateFile)}
	if cfg, err := e.config(); err == nil {
		h.Cap = cfg.Cap
	}
	pid, _ := e.store.Driver() // Unknown reads as none.
	h.Driven = pid != 0 && e.stateFile == store.StateFile
	return h, nil
}

// Live is History with the agent's output.
func (e *Engine) Live(ctx context.Context) (History, error) {
	h, err := e.History()
	if err == nil && h.Run.Working() && h.Run.Pending.Pane.ID != "" {
		pane := h.Run.Pending.Pane
		output, _ := e.backendOf(h.Run, pane).Tail(ctx, pane) // A pane that is gone has no output.
		// Agents name files by absolute paths, which would fill a narrow screen.
		h.Output = strings.ReplaceAll(output, e.root+"/", "")
	}
	return h, err
}

func (e *Engine) readOrEmpty(file string) string {
	content, _ := e.store.Text(file)
	return content
}

func (e *Engine) earlier(file string) []string {
	dir, err := e.store.Dir()
	if err != nil {
		return nil
	}
	entries, _ := dir.List(store.Name(path.Dir(file)))
	var files []string
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), path.Base(file)+".bak.") {
			files = append(files, path.Join(path.Dir(file), entry.Name()))
		}
	}
	return files
}

// followPoll is the look behind the file events. It also sees a state land just
// after its journal line.
const followPoll = 500 * time.Millisecond

// Events yields the run's history. To follow, it goes on with each batch of new
// events until the run is done or gone, or ctx is.
func (e *Engine) Events(ctx context.Context, follow bool) iter.Seq2[[]state.Event, error] {
	return func(yield func([]state.Event, error) bool) {
		h, err := e.History()
		if !yield(h.Events, err) || err != nil || !follow {
			return
		}
		watch := e.store.Watch(e.stateFile)
		defer watch.Close()
		for key, seen := h.Run.Key(), len(h.Events); h.Run.Step != state.Done && e.stateFile == store.StateFile; {
			select {
			case <-ctx.Done():
				return
			case <-watch.Changed:
			case <-time.After(followPoll):
			}
			if h, err = e.History(); fault.Is(err, state.NoRun) || err == nil && h.Run.Key() != key {
				h, err = e.followInto(key)
			}
			if !yield(h.Events[min(seen, len(h.Events)):], err) || err != nil {
				return
			}
			seen = max(seen, len(h.Events))
		}
	}
}

// followInto finds a run that has been archived or abandoned.
func (e *Engine) followInto(key string) (History, error) {
	files, err := e.store.Past()
	if err != nil {
		return History{}, err
	}
	for _, file := range slices.Backward(files) {
		if r, err := e.store.Peek(file); err == nil && r.Key() == key {
			e.stateFile = file
			return e.History()
		}
	}
	return History{}, errNoRun()
}
