package engine

import (
	"bytes"
	"context"
	"encoding/json"
	"time"

	"apnea/internal/proc"
	"apnea/internal/state"
	"apnea/internal/text"
)

const (
	hookDeadline = 10 * time.Second
	// eventDone is told only to hooks: the journal has it as the last acceptance.
	eventDone       state.EventType = "done"
	eventHookFailed state.EventType = "hook_failed"
)

// hookInput is what a hook reads on stdin.
type hookInput struct {
	state.Event
	RunID   string         `json:"run_id,omitempty"`
	Slug    string         `json:"slug"`
	Goal    string         `json:"goal"`
	Root    string         `json:"root"`
	Branch  string         `json:"branch"`
	Phases  *int           `json:"phases,omitempty"`
	Commits []state.Commit `json:"commits"`
	Total   state.Usage    `json:"total"`
}

// announce runs the hooks for an operation's events, once its lock is released.
// Nothing records that a hook is due, so none can run twice.
func (e *Engine) announce(ctx context.Context, r *state.Run, events []state.Event) {
	if e.cfg == nil {
		return
	}
	for _, event := range events {
		e.hook(ctx, r, event)
		if event.Type == state.EventAccepted && event.Step == state.Done {
			event.Type = eventDone
			e.hook(ctx, r, event)
		}
	}
}

func (e *Engine) hook(ctx context.Context, r *state.Run, event state.Event) {
	argv := e.cfg.Hooks[string(event.Type)]
	if argv == nil {
		return
	}
	input, err := json.Marshal(hookInput{
		Event: event, RunID: r.ID, Slug: r.Slug, Goal: r.Goal, Root: e.root, Branch: Branch(r),
		Phases: r.PhaseCount, Commits: append([]state.Commit{}, r.Facts.Commits...), Total: r.Facts.Spent,
	})
	output := &proc.Clip{Tail: 2 << 10}
	if err == nil {
		err = proc.Run(ctx, proc.Cmd{
			Argv: argv, Dir: e.root, Env: e.host.Env.With("APNEA_EVENT=" + string(event.Type)),
			Stdin: bytes.NewReader(append(input, '\n')), Stdout: output, Stderr: output,
			Group: proc.Tethered, Timeout: hookDeadline,
		})
	}
	if err == nil || ctx.Err() != nil {
		return
	}
	cause := text.Line(text.Join(": ", err.Error(), text.Tail(output.String())), 400)
	why := "the " + string(event.Type) + " hook failed: " + cause
	if e.host.OnNotice != nil {
		e.notice("%s", why)
	} else {
		e.hookFailures = append(e.hookFailures, why)
	}
	// The failure is reported either way, so a journal that cannot take it is no loss.
	_ = e.store.Remark(r, r.Tell(eventHookFailed, string(event.Type), cause))
}

// HookFailures lists the failures that no OnNotice has heard of.
func (e *Engine) HookFailures() []string { return e.hookFailures }
