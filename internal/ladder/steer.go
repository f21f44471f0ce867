package ladder

import (
	"context"
	"fmt"
	"slices"
	"strconv"

	"apnea/internal/fault"
	"apnea/internal/ladder/board"
	"apnea/internal/ladder/rules"
	"apnea/internal/reply"
	"apnea/internal/text"
)

// NoVerdict refuses to override a rung that the gate has not decided.
const NoVerdict fault.Code = "no_verdict"

// ClimberRef names a climber on a ladder.
type ClimberRef struct {
	Ref
	Climber string `json:"climber" arg:"CLIMBER" help:"as the board shows it, or a harness or model that only one climber has"`
}

// Steered is a climber's row of the board after a change.
type Steered struct {
	reply.Summary `json:"-"`
	Climber       board.Row `json:"climber"`
}

func steerClimber(ctx context.Context, h Host, ref ClimberRef, edit func(*ladderState, rules.Standing) error) (Steered, error) {
	return withLadderResult(ctx, h, ref.Ref, func(c *ladderState) (Steered, error) {
		s, err := c.findClimber(ref.Climber)
		if err == nil {
			err = edit(c, s)
		}
		if err == nil {
			err = c.saveProgress()
		}
		if err != nil {
			return Steered{}, err
		}
		rows := c.buildBoard().Climbers
		row := rows[slices.IndexFunc(rows, func(r board.Row) bool { return r.Label == s.String() })]
		_, next := c.explainIdle()
		message := fmt.Sprintf("%s has cleared %d of %s: %s", row.Label, row.Cleared, text.Count(len(row.Rungs), "rung"), row.State())
		return Steered{Summary: plainSummary(message, next, nil), Climber: row}, nil
	})
}

// Hold keeps a climber where it is, and cancels its queued jobs.
func (h Host) Hold(ctx context.Context, ref ClimberRef) (Steered, error) {
	return steerClimber(ctx, h, ref, func(_ *ladderState, s rules.Standing) error {
		s.Held = true
		return nil
	})
}

// Release lets a held or blocked climber go on.
func (h Host) Release(ctx context.Context, ref ClimberRef) (Steered, error) {
	return steerClimber(ctx, h, ref, func(_ *ladderState, s rules.Standing) error {
		s.Held = false
		s.Blocked = ""
		return nil
	})
}

// PriorityRequest orders climbers.
type PriorityRequest struct {
	ClimberRef
	Priority string `json:"priority" arg:"N" help:"higher goes first; every climber starts at 0"`
}

// Priority decides who is topped up first.
func (h Host) Priority(ctx context.Context, req PriorityRequest) (Steered, error) {
	priority, err := strconv.Atoi(req.Priority)
	if err != nil {
		return Steered{}, fault.New(fault.Usage, "%q is not a priority; give a whole number", req.Priority)
	}
	return steerClimber(ctx, h, req.ClimberRef, func(_ *ladderState, s rules.Standing) error {
		s.Priority = priority
		return nil
	})
}

// FocusRequest marks a climber.
type FocusRequest struct {
	ClimberRef
	Off bool `json:"off,omitempty" flag:"off" help:"take the focus away"`
}

// Focus puts a climber before others of its priority.
func (h Host) Focus(ctx context.Context, req FocusRequest) (Steered, error) {
	return steerClimber(ctx, h, req.ClimberRef, func(_ *ladderState, s rules.Standing) error {
		s.Focused = !req.Off
		return nil
	})
}

// OverrideRequest names a verdict.
type OverrideRequest struct {
	ClimberRef
	Rung string `json:"rung,omitempty" flag:"rung" help:"the rung's position, id or case (default: the climber's latest)"`
}

// Promote lets a climber past a rung, whatever the gate said.
func (h Host) Promote(ctx context.Context, req OverrideRequest) (Steered, error) {
	return overrideVerdict(ctx, h, req, rules.Advance)
}

// Wall stops a climber at a rung, whatever the gate said.
func (h Host) Wall(ctx context.Context, req OverrideRequest) (Steered, error) {
	return overrideVerdict(ctx, h, req, rules.Wall)
}

// Clear takes back a Promote or a Wall.
func (h Host) Clear(ctx context.Context, req OverrideRequest) (Steered, error) {
	return overrideVerdict(ctx, h, req, "")
}

func overrideVerdict(ctx context.Context, h Host, req OverrideRequest, outcome rules.Outcome) (Steered, error) {
	return steerClimber(ctx, h, req.ClimberRef, func(c *ladderState, s rules.Standing) (err error) {
		at := defaultRungToOverride(s, outcome)
		if req.Rung != "" {
			at, err = c.findRung(req.Rung)
			if err != nil {
				return err
			}
		}
		switch verdict := s.Steps[at].Verdict; {
		case outcome == "" && (verdict == nil || verdict.Override == ""):
			return fault.New(NoVerdict, "%s was not promoted or walled by hand at rung %d, so there is nothing to clear", s.Climber, at+1)
		case verdict == nil:
			return fault.New(NoVerdict, "the gate has not decided rung %d for %s, so there is no verdict to override; finish and rate its runs, or hold the climber",
				at+1, s.Climber).Try(c.commandLine("run", c.doc.ID), c.commandLine("hold", c.doc.ID, s.String()))
		default:
			verdict.Override = outcome
			return nil
		}
	})
}

// defaultRungToOverride returns the rung that is meant when none is named. A
// promotion means the rung where the climber stands, or the highest wall that it has
// gone past. A wall means its highest verdict, and a clearing its highest override.
func defaultRungToOverride(s rules.Standing, outcome rules.Outcome) int {
	reached := s.Reached()
	for i, step := range slices.Backward(reached) {
		if outcome == rules.Advance && (s.At == s.Cleared || step.Outcome() == rules.Wall) || step.Verdict != nil && (outcome == rules.Wall || step.Verdict.Override != "") {
			return i
		}
	}
	return len(reached) - 1
}

// Rejudged counts the verdicts that changed.
type Rejudged struct {
	reply.Summary `json:"-"`
	Changed       int `json:"changed"`
}

// Rejudge applies the present gate and ratings to the verdicts already given.
func (h Host) Rejudge(ctx context.Context, ref Ref) (Rejudged, error) {
	return withLadderResult(ctx, h, ref, func(c *ladderState) (result Rejudged, err error) {
		for _, s := range c.standings {
			result.Changed += s.Rejudge()
		}
		result.Summary = plainSummary("Changed "+text.Count(result.Changed, "verdict"), c.commandLine("board", c.doc.ID), nil)
		return result, c.saveProgress()
	})
}
