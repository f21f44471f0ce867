package panes

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	"apnea/internal/fault"
	"apnea/internal/harness"
	"apnea/internal/secret"
	"apnea/internal/state"
	"apnea/internal/text"
)

// place is a pane of tmux or Herdr, with what proves it ours.
type place struct {
	state.Pane
	Socket string `json:"socket,omitempty"`
	// Terminal is Herdr's id for what runs in the pane; a restart changes it.
	Terminal string `json:"terminal,omitempty"`
	// launcherLives is nil where there is no record to ask.
	launcherLives func() bool
}

func (p place) backend(h Host) visible {
	if ModeOf(p.Pane) == state.Tmux {
		return visible{h, tmux{h}}
	}
	return visible{h, herdr{h.Env}}
}

// paneScreen is a pane's screen, with what the multiplexer makes of it.
type paneScreen struct {
	text, cursor string
	busy, asks   bool
	// hasBox says that a known client's input box has the keyboard, and typed is what it holds.
	hasBox bool
	typed  string
	// foreign marks a preset's screen without that box, where keys could do anything.
	foreign bool
}

func (v paneScreen) withoutPadding() string { return harness.Screen{Text: v.text}.WithoutPadding() }

// errNotOurs is a pane that is closed, dead, or now another program's.
var errNotOurs = errors.New("the pane is gone, or belongs to another program")

// screenReader reads a pane's screen, and knows its agent's signs.
type screenReader func() (paneScreen, error)

// multiplexer is a program that shows panes. Each method that takes a place
// returns errNotOurs rather than touch a pane that is not provably ours.
type multiplexer interface {
	open(ctx context.Context, dir, label string) (place, error)
	// start makes argv the pane's only program.
	start(ctx context.Context, at place, argv []string) error
	readScreen(ctx context.Context, at place) (paneScreen, error)
	// submit types one line and Enter, and sees that it is taken.
	submit(ctx context.Context, at place, line string, look screenReader) error
	remove(ctx context.Context, at place) error
	attach(at place) string
}

// visible runs interactive agents in a multiplexer's panes.
type visible struct {
	Host
	mux multiplexer
}

func (v visible) Open(ctx context.Context, l Launch) (state.Pane, error) {
	if err := v.check(l); err != nil {
		return state.Pane{}, err
	}
	at, err := v.mux.open(ctx, l.Dir, newLabel(l.Role))
	if err != nil {
		return state.Pane{}, err
	}
	if err := v.file(at.Pane).create(l, &at); err != nil {
		return state.Pane{}, errors.Join(err, v.mux.remove(ctx, at))
	}
	return at.Pane, nil
}

func (v visible) Send(ctx context.Context, p state.Pane, prompt string) error {
	f := v.file(p)
	r, s, err := f.status()
	switch {
	case err != nil:
		return err
	case r.Place == nil, s.Activity == Exited, s.Activity == Gone:
		return gone(p)
	case s.Activity == Unstarted:
		err = v.handOver(ctx, f, prompt, func(argv []string) error { return v.mux.start(ctx, *r.Place, argv) })
	default:
		err = v.paste(ctx, f, r, prompt)
	}
	return explainUnsent(err, p, v.mux.attach(*r.Place))
}

// errAsking is a prompt that was held back from a dialog.
var errAsking = errors.New("the agent is asking a question")

// explainUnsent gives the user's side of a prompt that was not sent.
func explainUnsent(err error, p state.Pane, attach string) error {
	switch {
	case errors.Is(err, errNotOurs):
		return gone(p)
	case errors.Is(err, errAsking):
		refusal := fault.New(AgentDialog, "the agent in pane %s is asking something that only you may answer; go there with: %s", p.ID, attach)
		refusal.NeedsPerson = true
		return refusal
	}
	return err
}

func (v visible) readScreen(ctx context.Context, r record) (paneScreen, error) {
	seen, err := v.mux.readScreen(ctx, *r.Place)
	screen := harness.Screen{Harness: r.Launch.Command.Harness, Text: seen.text}
	seen.busy = seen.busy || screen.Busy()
	seen.asks = seen.asks || screen.Asks()
	seen.typed, seen.hasBox = screen.Input()
	seen.foreign = !seen.hasBox && r.Launch.Command.IsPreset()
	return seen, err
}

func (v visible) paste(ctx context.Context, f file, r record, prompt string) error {
	look := func() (paneScreen, error) { return v.readScreen(ctx, r) }
	before, err := look()
	if err != nil {
		return err
	}
	if before.asks || before.foreign {
		return errAsking
	}
	if err := v.mux.submit(ctx, *r.Place, oneLine(prompt), look); err != nil {
		return err
	}
	return f.add(record{Prompted: &prompted{At: time.Now(), Screen: before.text}})
}

// oneLine keeps a prompt from acting as keys: a line end would submit part of
// it, and an escape could end the paste.
func oneLine(prompt string) string {
	return strings.TrimSpace(strings.NewReplacer("\n", " ", "\t", " ").Replace(text.Plain(prompt)))
}

// pasteWhenReady gives an agent its first prompt once its screen has settled,
// however long the user takes over a dialog. The launcher does this, so that it
// happens even if the apnea that started it is killed.
func (v visible) pasteWhenReady(ctx context.Context, f file, r record, prompt string) {
	const quiet, quietIfBlank, neverQuiet = 750 * time.Millisecond, 3 * time.Second, 20 * time.Second
	var last paneScreen
	began, since := time.Now(), time.Now()
	for pause(ctx, 150*time.Millisecond) == nil {
		seen, err := v.readScreen(ctx, r)
		if seen != last {
			last = seen
			since = time.Now()
		}
		need := quiet
		if strings.TrimSpace(seen.text) == "" {
			need = quietIfBlank
		}
		if err != nil || seen.asks {
			began = time.Now()
		} else if time.Since(since) >= need || time.Since(began) >= neverQuiet {
			if err := v.paste(ctx, f, r, prompt); err != nil {
				// A second paste could double the task; a nudge will name it again.
				_ = f.add(record{Prompted: &prompted{At: time.Now(), Screen: seen.text}})
			}
			return
		}
	}
}

func (v visible) Tail(ctx context.Context, p state.Pane) (string, error) {
	f := v.file(p)
	r, err := f.read()
	if err != nil || r.Place == nil {
		return "", err
	}
	if seen, err := v.mux.readScreen(ctx, *r.Place); err == nil {
		return text.Tail(secret.Mask(seen.withoutPadding(), v.Env)), nil
	}
	return f.tail()
}

func (v visible) Close(ctx context.Context, p state.Pane) error {
	f := v.file(p)
	r, err := f.read()
	if err != nil || r.Place == nil {
		return err
	}
	seen, unseen := v.mux.readScreen(ctx, *r.Place)
	if unseen == nil {
		_ = f.dir.WriteNoSync(f.beside(readableSuffix), []byte(seen.withoutPadding())) // Only a keepsake.
	}
	// A server that cannot be reached has no pane that is provably ours.
	if err := f.stop(ctx); err != nil || unseen != nil {
		return cmp.Or(err, ctx.Err())
	}
	if err := v.mux.remove(ctx, *r.Place); !errors.Is(err, errNotOurs) {
		return err
	}
	return nil
}
