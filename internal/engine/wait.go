package engine

import (
	"context"
	"time"

	"apnea/internal/fault"
	"apnea/internal/state"
	"apnea/internal/store"
)

// DefaultPoll is the time between looks when no event prompts one.
const DefaultPoll = 2 * time.Second

// Waiter sleeps between looks at a turn, until its artifact changes, its agent
// ends, or a look is due anyway. It holds no lock.
type Waiter struct {
	// ArrivedWhole says that the artifact was last seen to appear by a rename.
	ArrivedWhole bool

	poll, nextLook time.Duration
	// attempt names the delivery that is being followed.
	attempt   string
	watch     *store.Watch
	agentOver <-chan struct{}
	stopAwait context.CancelFunc
}

// NewWaiter makes a waiter that looks at least once in each poll.
func NewWaiter(poll time.Duration) *Waiter {
	return &Waiter{poll: poll, watch: &store.Watch{}, stopAwait: func() {}}
}

// Close ends the waiter's watches.
func (w *Waiter) Close() {
	w.watch.Close()
	w.stopAwait()
}

// Follow subscribes to the events that could end the turn. last is the latest look
// at it, if there has been one.
func (w *Waiter) Follow(tx *Tx, last Sighting) {
	turn := tx.Run.Turn
	w.nextLook = w.poll
	if last.SettlesIn > 0 {
		w.nextLook = min(w.nextLook, last.SettlesIn)
	}
	if turn.Deadline != nil {
		w.nextLook = min(w.nextLook, max(0, time.Until(time.UnixMilli(*turn.Deadline))+time.Millisecond))
	}
	if w.attempt == turn.Task+turn.Artifact {
		return
	}
	w.Close()
	*w = Waiter{poll: w.poll, nextLook: w.nextLook, attempt: turn.Task + turn.Artifact, watch: &store.Watch{}, stopAwait: func() {}}
	// A headless agent's artifact is taken when it exits, so its file needs no watch.
	if turn.Mode != state.Headless {
		w.watch = tx.store.WatchArrival(turn)
		// The file may have come before the watch did.
		w.nextLook = 0
	}
	if turn.Pane.ID != "" {
		w.awaitAgent(tx, turn.Pane)
	}
}

func (w *Waiter) awaitAgent(tx *Tx, pane state.Pane) {
	ctx, stop := context.WithCancel(tx.ctx)
	over, backend := make(chan struct{}), tx.engine.agents(tx.Run, pane)
	w.agentOver = over
	w.stopAwait = stop
	go func() {
		if backend.Await(ctx, pane) == nil {
			close(over)
		}
	}()
}

// Sleep returns when the next look is due, or after atMost.
func (w *Waiter) Sleep(ctx context.Context, atMost time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case w.ArrivedWhole = <-w.watch.Changed:
	case <-w.agentOver:
		w.agentOver = nil
	case <-time.After(min(w.nextLook, atMost)):
	}
	return nil
}

// Wait accepts the turn's artifact as soon as it is ready, or gives up after
// budget. It holds the lock only for each look. An attempt that has ended is
// returned as its refusal.
func (e *Engine) Wait(ctx context.Context, budget, poll time.Duration) (Sighting, error) {
	until := time.Now().Add(budget)
	waiter := NewWaiter(poll)
	defer waiter.Close()
	for glance := false; ; glance = true {
		terms := Terms{Command: "wait", Patience: max(time.Until(until), time.Second), Glance: glance}
		seen, err := Apply(ctx, e, terms, func(tx *Tx) (Sighting, error) { return tx.lookOrCorrect(waiter) })
		switch {
		case fault.Is(err, fault.Busy):
			return e.stillBusy(err)
		case err == nil && seen.Ended != nil:
			return seen, seen.Ended.Refusal()
		case err != nil || !seen.Waiting() || !time.Now().Before(until):
			return seen, err
		}
		if err := waiter.Sleep(ctx, time.Until(until)); err != nil {
			return seen, err
		}
	}
}

// lookOrCorrect is Look, and keeps the turn going if its agent is to be told what
// is wrong with its artifact.
func (tx *Tx) lookOrCorrect(waiter *Waiter) (Sighting, error) {
	seen, err := tx.Look(waiter.ArrivedWhole)
	if err != nil || seen.Accepted != nil {
		return seen, err
	}
	if next := tx.Next(); seen.JustEnded && next.Correction {
		seen = Sighting{Run: seen.Run, Kind: seen.Kind, Artifact: seen.Artifact, Problem: seen.Ended.Message}
		_, err = tx.DispatchNext(next)
	}
	if err == nil && seen.Waiting() {
		waiter.Follow(tx, seen)
	}
	return seen, err
}

// stillBusy answers a wait whose budget went by while another command, such as the
// coder's verify, had the lock.
func (e *Engine) stillBusy(busy error) (Sighting, error) {
	r, err := e.Project.LoadRun()
	if err != nil || !r.Working() {
		return Sighting{}, busy
	}
	return Sighting{Run: r, Kind: r.Step.Kind(), Artifact: r.Turn.Artifact}, nil
}
