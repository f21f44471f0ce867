package ladder

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/google/uuid"

	"apnea/internal/fault"
	"apnea/internal/ladder/rules"
)

// RungAddRequest puts a case on a ladder.
type RungAddRequest struct {
	Ref
	Case string `json:"case" arg:"CASE" help:"SLUG[@VERSION][:VARIANT]"`
	At   string `json:"at,omitempty" flag:"at" help:"the position, from 1 (default: the top)"`
	Runs string `json:"runs,omitempty" flag:"runs" help:"runs for each climber at this rung"`
}

// RungAdd adds a rung with a new id.
func (h Host) RungAdd(ctx context.Context, req RungAddRequest) (Saved, error) {
	return editLadder(ctx, h, req.Ref, "Added a rung to", func(c *ladderState) error {
		found, err := c.catalog.Find(ctx, rules.ParsePin(req.Case))
		if err != nil {
			return err
		}
		rung := rules.Rung{ID: uuid.NewString(), Pin: found.Pin}
		if err := applyFlag("runs", req.Runs, &rung.Runs, parseWholeOrDefault); err != nil {
			return err
		}
		return c.insertRung(rung, cmp.Or(req.At, strconv.Itoa(len(c.doc.Rungs)+1)))
	})
}

func (c *ladderState) insertRung(rung rules.Rung, position string) error {
	at, err := strconv.Atoi(position)
	if top := len(c.doc.Rungs) + 1; err != nil || at < 1 || at > top {
		return fault.New(fault.Usage, "%q is not a position from 1 to %d", position, top)
	}
	c.doc.Rungs = slices.Insert(c.doc.Rungs, at-1, rung)
	return nil
}

// RungRef names a rung.
type RungRef struct {
	Ref
	Rung string `json:"rung" arg:"RUNG" help:"the rung's position, id or case"`
}

func editRung(ctx context.Context, h Host, ref RungRef, pastVerb string, edit func(c *ladderState, i int) error) (Saved, error) {
	return editLadder(ctx, h, ref.Ref, pastVerb, func(c *ladderState) error {
		i, err := c.findRung(ref.Rung)
		if err != nil {
			return err
		}
		return edit(c, i)
	})
}

// RungRemove takes a rung off a ladder.
func (h Host) RungRemove(ctx context.Context, ref RungRef) (Saved, error) {
	return editRung(ctx, h, ref, "Removed a rung from", func(c *ladderState, i int) error {
		c.doc.Rungs = slices.Delete(c.doc.Rungs, i, i+1)
		return nil
	})
}

// RungMoveRequest gives a rung another position.
type RungMoveRequest struct {
	RungRef
	To string `json:"to" arg:"POSITION" help:"the new position, from 1"`
}

// RungMove gives a rung another position, and keeps its verdicts.
func (h Host) RungMove(ctx context.Context, req RungMoveRequest) (Saved, error) {
	return editRung(ctx, h, req.RungRef, "Moved a rung of", func(c *ladderState, i int) error {
		rung := c.doc.Rungs[i]
		c.doc.Rungs = slices.Delete(c.doc.Rungs, i, i+1)
		return c.insertRung(rung, req.To)
	})
}

// RungPinRequest points a rung at another version or variant of its case.
type RungPinRequest struct {
	RungRef
	To   string `json:"to" arg:"VERSION" help:"VERSION[:VARIANT], or SLUG@VERSION[:VARIANT] for another case"`
	Runs string `json:"runs,omitempty" flag:"runs" help:"runs for each climber at this rung, or default"`
}

// RungPin reopens a rung; pinning it back restores its verdicts.
func (h Host) RungPin(ctx context.Context, req RungPinRequest) (Saved, error) {
	return editRung(ctx, h, req.RungRef, "Pinned a rung of", func(c *ladderState, i int) error {
		rung := &c.doc.Rungs[i]
		pin := rules.ParsePin(req.To)
		if !strings.Contains(req.To, "@") {
			pin = rules.Pin{Slug: rung.Slug, Version: cmp.Or(pin.Slug, rung.Version), Variant: cmp.Or(pin.Variant, rung.Variant)}
		}
		found, err := c.catalog.Find(ctx, pin)
		if err != nil {
			return err
		}
		rung.Pin = found.Pin
		return applyFlag("runs", req.Runs, &rung.Runs, parseWholeOrDefault)
	})
}
