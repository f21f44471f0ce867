package ladder

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/google/uuid"

	"apnea/internal/fault"
	"apnea/internal/ladder/rules"
)

// Settings are a ladder's fields as flags. One that is empty changes nothing.
type Settings struct {
	Climbers  []string `json:"climbers,omitempty" flag:"climber" help:"add a climber, as HARNESS[:MODEL][@PROVIDER]"`
	Groups    []string `json:"groups,omitempty" flag:"group" help:"add a group of climbers"`
	Runs      string   `json:"runs,omitempty" flag:"runs" help:"runs for each climber at each rung"`
	Floor     string   `json:"floor,omitempty" flag:"floor" help:"the worst rating that passes"`
	Count     string   `json:"count,omitempty" flag:"count" help:"how many runs must pass"`
	Fraction  string   `json:"fraction,omitempty" flag:"fraction" help:"what share of the runs must pass, from 0 to 1"`
	EarlyStop string   `json:"early_stop,omitempty" flag:"early-stop" help:"on or off: decide a rung as soon as its outcome is certain"`
	Unloaded  string   `json:"unloaded_is_broken,omitempty" flag:"unloaded-is-broken" help:"on or off: count a run that does not load as broken"`
	Axis      string   `json:"axis,omitempty" flag:"axis" help:"rung or combination: which comes first in the queue"`
	Buffer    string   `json:"buffer,omitempty" flag:"buffer" help:"the most jobs and unrated runs at a time, or default"`
	AutoTopUp string   `json:"auto_top_up,omitempty" flag:"auto-top-up" help:"on or off: top up after each rating"`
}

// set parses a flag that was given.
func set[T any](flag, word string, to *T, parse func(string) (T, error)) error {
	if word == "" {
		return nil
	}
	value, err := parse(strings.ToLower(word))
	if err != nil {
		return fault.New(fault.Usage, "--%s %s: %v", flag, word, err)
	}
	*to = value
	return nil
}

func whole(word string) (int, error) {
	n, err := strconv.ParseUint(word, 10, 31)
	if errors.Is(err, strconv.ErrSyntax) {
		return 0, errors.New("it must be a whole number from 0 up")
	}
	return int(n), nil
}

func optional(word string) (*int, error) {
	if word == "default" {
		return nil, nil
	}
	n, err := whole(word)
	return &n, err
}

func onOff(word string) (bool, error) {
	if !slices.Contains([]string{"on", "true", "off", "false"}, word) {
		return false, errors.New("it must be on or off")
	}
	return word == "on" || word == "true", nil
}

func count(word string) (rules.Threshold, error) {
	n, err := whole(word)
	return rules.Count(n), err
}

func fraction(word string) (rules.Threshold, error) {
	share, err := strconv.ParseFloat(word, 64)
	if err != nil || math.IsNaN(share) || math.IsInf(share, 0) {
		return rules.Threshold{}, errors.New("it must be a number such as 0.5")
	}
	return rules.Fraction(share), nil
}

func parseClimbers(words []string) ([]rules.Climber, error) {
	climbers := make([]rules.Climber, len(words))
	for i, word := range words {
		var err error
		if climbers[i], err = rules.ParseClimber(word); err != nil {
			return nil, err
		}
	}
	return climbers, nil
}

func union[T comparable](list, more []T) []T {
	for _, item := range more {
		if !slices.Contains(list, item) {
			list = append(list, item)
		}
	}
	return list
}

func (s Settings) apply(doc *rules.Ladder) error {
	if s.Count != "" && s.Fraction != "" {
		return fault.New(fault.Usage, "a gate has a --count or a --fraction; give one of them")
	}
	climbers, err := parseClimbers(s.Climbers)
	doc.Combos, doc.Groups = union(doc.Combos, climbers), union(doc.Groups, s.Groups)
	return cmp.Or(err,
		set("runs", s.Runs, &doc.RunsPerCell, whole),
		set("floor", s.Floor, &doc.Gate.Floor, rules.ParseRating),
		set("count", s.Count, &doc.Gate.Threshold, count),
		set("fraction", s.Fraction, &doc.Gate.Threshold, fraction),
		set("early-stop", s.EarlyStop, &doc.Gate.EarlyStop, onOff),
		set("unloaded-is-broken", s.Unloaded, &doc.Gate.UnloadedCountsAsBroken, onOff),
		set("axis", s.Axis, &doc.Axis, rules.ParseAxis),
		set("buffer", s.Buffer, &doc.Buffer, optional),
		set("auto-top-up", s.AutoTopUp, &doc.AutoTopUp, onOff),
	)
}

// EditRequest changes a ladder's settings.
type EditRequest struct {
	Ref
	Name string `json:"name,omitempty" flag:"name" help:"a new name"`
	Settings
	DropClimbers []string `json:"drop_climbers,omitempty" flag:"drop-climber" help:"take a climber off the ladder"`
	DropGroups   []string `json:"drop_groups,omitempty" flag:"drop-group" help:"take a group off the ladder"`
}

// Edit changes no verdict that has been given.
func (h Host) Edit(ctx context.Context, req EditRequest) (Saved, error) {
	return change(ctx, h, req.Ref, "Edited", func(c *climb) error {
		for _, word := range req.DropClimbers {
			s, err := c.climber(word)
			if err != nil {
				return err
			}
			same := func(combo rules.Climber) bool { return combo.Routed() == s.Climber }
			if !slices.ContainsFunc(c.doc.Combos, same) {
				return fault.New(NoClimber, "%s comes from a group; change the group, or hold the climber", s.Climber).
					Try(c.command("hold", c.doc.ID, s.String()))
			}
			c.doc.Combos = slices.DeleteFunc(c.doc.Combos, same)
		}
		for _, id := range req.DropGroups {
			if !slices.Contains(c.doc.Groups, id) {
				return fault.New(NoGroup, "this ladder has no group %q", id).With(fault.Details{Allowed: c.doc.Groups})
			}
			c.doc.Groups = slices.DeleteFunc(c.doc.Groups, func(other string) bool { return other == id })
		}
		c.doc.Name = cmp.Or(req.Name, c.doc.Name)
		return req.apply(c.doc)
	})
}

// RungAddRequest puts a case on a ladder.
type RungAddRequest struct {
	Ref
	Case string `json:"case" arg:"CASE" help:"SLUG[@VERSION][:VARIANT]"`
	At   string `json:"at,omitempty" flag:"at" help:"the position, from 1 (default: the top)"`
	Runs string `json:"runs,omitempty" flag:"runs" help:"runs for each climber at this rung"`
}

// RungAdd adds a rung with a new id.
func (h Host) RungAdd(ctx context.Context, req RungAddRequest) (Saved, error) {
	return change(ctx, h, req.Ref, "Added a rung to", func(c *climb) error {
		found, err := c.catalog.Find(ctx, rules.ParsePin(req.Case))
		if err != nil {
			return err
		}
		rung := rules.Rung{ID: uuid.NewString(), Pin: found.Pin}
		if err := set("runs", req.Runs, &rung.Runs, optional); err != nil {
			return err
		}
		return c.insert(rung, cmp.Or(req.At, strconv.Itoa(len(c.doc.Rungs)+1)))
	})
}

func (c *climb) insert(rung rules.Rung, position string) error {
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

func changeRung(ctx context.Context, h Host, ref RungRef, did string, edit func(c *climb, i int) error) (Saved, error) {
	return change(ctx, h, ref.Ref, did, func(c *climb) error {
		i, err := c.rung(ref.Rung)
		if err != nil {
			return err
		}
		return edit(c, i)
	})
}

// RungRemove takes a rung off a ladder.
func (h Host) RungRemove(ctx context.Context, ref RungRef) (Saved, error) {
	return changeRung(ctx, h, ref, "Removed a rung from", func(c *climb, i int) error {
		c.doc.Rungs = slices.Delete(c.doc.Rungs, i, i+1)
		return nil
	})
}

// RungMoveRequest gives a rung another position.
type RungMoveRequest struct {
	RungRef
	To string `json:"to" arg:"POSITION" help:"the new position, from 1"`
}

// RungMove keeps the rung's verdicts.
func (h Host) RungMove(ctx context.Context, req RungMoveRequest) (Saved, error) {
	return changeRung(ctx, h, req.RungRef, "Moved a rung of", func(c *climb, i int) error {
		rung := c.doc.Rungs[i]
		c.doc.Rungs = slices.Delete(c.doc.Rungs, i, i+1)
		return c.insert(rung, req.To)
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
	return changeRung(ctx, h, req.RungRef, "Pinned a rung of", func(c *climb, i int) error {
		rung, pin := &c.doc.Rungs[i], rules.ParsePin(req.To)
		if !strings.Contains(req.To, "@") {
			pin = rules.Pin{Slug: rung.Slug, Version: cmp.Or(pin.Slug, rung.Version), Variant: cmp.Or(pin.Variant, rung.Variant)}
		}
		found, err := c.catalog.Find(ctx, pin)
		if err != nil {
			return err
		}
		rung.Pin = found.Pin
		return set("runs", req.Runs, &rung.Runs, optional)
	})
}
