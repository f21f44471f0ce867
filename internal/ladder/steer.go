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

func steer(ctx context.Context, h Host, ref ClimberRef, edit func(*climb, rules.Standing) error) (Steered, error) {
	return answer(ctx, h, ref.Ref, func(c *climb) (Steered, error) {
		s, err := c.climber(ref.Climber)
		if err == nil {
			err = edit(c, s)
		}
		if err == nil {
			err = c.saveProgress()
		}
		if err != nil {
			return Steered{}, err
		}
		rows := c.board().Climbers
		row := rows[slices.IndexFunc(rows, func(r board.Row) bool { return r.Label == s.String() })]
		_, next := c.idle()
		message := fmt.Sprintf("%s has cleared %d of %s: %s", row.Label, row.Cleared, text.Count(len(row.Rungs), "rung"), row.State())
		return Steered{summary(message, next, nil), row}, nil
	})
}

// Hold keeps a climber where it is, and cancels its queued jobs.
func (h Host) Hold(ctx context.Context, ref ClimberRef) (Steered, error) {
	return steer(ctx, h, ref, func(_ *climb, s rules.Standing) error {
		s.Held = true
		return nil
	})
}

// Release lets a held or blocked climber go on.
func (h Host) Release(ctx context.Context, ref ClimberRef) (Steered, error) {
	return steer(ctx, h, ref, func(_ *climb, s rules.Standing) error {
		s.Held, s.Blocked = false, ""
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
	return steer(ctx, h, req.ClimberRef, func(_ *climb, s rules.Standing) error {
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
	return steer(ctx, h, req.ClimberRef, func(_ *climb, s rules.Standing) error {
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
	return override(ctx, h, req, rules.Advance)
}

// Wall stops a climber at a rung, whatever the gate said.
func (h Host) Wall(ctx context.Context, req OverrideRequest) (Steered, error) {
	return override(ctx, h, req, rules.Wall)
}

// Clear takes back a Promote or a Wall.
func (h Host) Clear(ctx context.Context, req OverrideRequest) (Steered, error) {
	return override(ctx, h, req, "")
}

func override(ctx context.Context, h Host, req OverrideRequest, outcome rules.Outcome) (Steered, error) {
	return steer(ctx, h, req.ClimberRef, func(c *climb, s rules.Standing) (err error) {
		at := latest(s, outcome)
		if req.Rung != "" {
			if at, err = c.rung(req.Rung); err != nil {
				return err
			}
		}
		switch verdict := s.Steps[at].Verdict; {
		case outcome == "" && (verdict == nil || verdict.Override == ""):
			return fault.New(NoVerdict, "%s was not promoted or walled by hand at rung %d, so there is nothing to clear", s.Climber, at+1)
		case verdict == nil:
			return fault.New(NoVerdict, "the gate has not decided rung %d for %s, so there is no verdict to override; finish and rate its runs, or hold the climber",
				at+1, s.Climber).Try(c.command("run", c.doc.ID), c.command("hold", c.doc.ID, s.String()))
		default:
			verdict.Override = outcome
			return nil
		}
	})
}

// latest is the rung that an override means when it names none: where the
// climber stands for a promotion, else its highest verdict or override.
func latest(s rules.Standing, outcome rules.Outcome) int {
	reached := s.Reached()
	for i, step := range slices.Backward(reached) {
		if outcome == rules.Advance || step.Verdict != nil && (outcome == rules.Wall || step.Verdict.Override != "") {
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
	return answer(ctx, h, ref, func(c *climb) (result Rejudged, err error) {
		for _, s := range c.standings {
			result.Changed += s.Rejudge()
		}
		result.Summary = summary("Changed "+text.Count(result.Changed, "verdict"), c.command("board", c.doc.ID), nil)
		return result, c.saveProgress()
	})
}
