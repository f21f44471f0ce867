package engine

import (
	"bytes"
	"encoding/json"
	"slices"
	"time"

	"apnea/internal/proc"
	"apnea/internal/project"
	"apnea/internal/secret"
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

func (tx *Tx) hookFor(event state.Event) []string {
	if tx.config == nil || tx.engine.Muted {
		return nil
	}
	return tx.config.Hooks[string(event.Type)]
}

// HooksDue reports whether something has happened that one of the user's hooks is
// to hear of. Hooks run once the lock is released, so a caller that would go on to
// a further step ends the Tx first.
func (tx *Tx) HooksDue() bool {
	return slices.ContainsFunc(slices.Concat(tx.events, tx.unsaved), func(event state.Event) bool { return tx.hookFor(event) != nil })
}

// runUserHooks runs the hooks for what was saved. Nothing records that a hook is
// due, so none can run twice.
func (tx *Tx) runUserHooks() {
	for _, event := range tx.events {
		tx.runUserHook(event)
		if event.Type == state.EventAccepted && event.Step == state.Done {
			event.Type = eventDone
			tx.runUserHook(event)
		}
	}
}

func (tx *Tx) runUserHook(event state.Event) {
	argv := tx.hookFor(event)
	if argv == nil {
		return
	}
	r, p := tx.Run, tx.project
	input, err := json.Marshal(hookInput{
		Event: event, RunID: r.ID, Slug: r.Slug, Goal: r.Goal, Root: p.Root, Branch: project.Branch(r),
		Phases: r.Plan.Count, Commits: r.Commits(), Total: r.Spent,
	})
	output := &proc.Clip{Tail: 2 << 10}
	if err == nil {
		err = proc.Run(tx.ctx, proc.Cmd{
			Argv: argv, Dir: p.Root, Env: p.Env.With("APNEA_EVENT=" + string(event.Type)),
			Stdin: bytes.NewReader(append(input, '\n')), Stdout: output, Stderr: output,
			Group: proc.Tethered, Timeout: hookDeadline,
		})
	}
	if err == nil || tx.ctx.Err() != nil {
		return
	}
	cause := text.Line(text.Join(": ", err.Error(), text.Tail(secret.Mask(output.String(), tx.project.Env))), 400)
	tx.engine.alert("the " + string(event.Type) + " hook failed: " + cause)
	// The failure is reported either way, so a journal that cannot take it is no loss.
	_ = p.Store.Remark(r, r.Remark(eventHookFailed, string(event.Type), cause))
}
