package ladder

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"
	"strconv"
	"strings"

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
	Reach
}

// Reach says how far climbers go. The ladder keeps the choice.
type Reach struct {
	AllRungs   bool `json:"all_rungs,omitempty" flag:"all-rungs" help:"run every rung, also those above a wall"`
	StopAtWall bool `json:"stop_at_wall,omitempty" flag:"stop-at-wall" help:"take --all-rungs back"`
}

func (r Reach) applyReach(p *rules.Progress) *rules.Progress {
	p.AllRungs = r.AllRungs || p.AllRungs && !r.StopAtWall
	return p
}

// setReach changes the standings and, with save, the stored progress.
func (c *ladderState) setReach(reach Reach, save bool) error {
	if reach == (Reach{}) {
		return nil
	}
	reach.applyReach(c.progress)
	if save {
		return c.saveProgress()
	}
	climbers := make([]rules.Climber, len(c.standings))
	for i, s := range c.standings {
		climbers[i] = s.Climber
	}
	c.standings, _ = c.doc.Climb(climbers, c.progress, c.evidence)
	return nil
}

// applyFlag parses a flag into its field, and does nothing if it was not given.
func applyFlag[T any](flag, word string, to *T, parse func(string) (T, error)) error {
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

func parseWhole(word string) (int, error) {
	n, err := strconv.ParseUint(word, 10, 31)
	if errors.Is(err, strconv.ErrSyntax) {
		return 0, errors.New("it must be a whole number from 0 up")
	}
	return int(n), nil
}

func parseWholeOrDefault(word string) (*int, error) {
	if word == "default" {
		return nil, nil
	}
	n, err := parseWhole(word)
	return &n, err
}

func parseOnOff(word string) (bool, error) {
	if !slices.Contains([]string{"on", "true", "off", "false"}, word) {
		return false, errors.New("it must be on or off")
	}
	return word == "on" || word == "true", nil
}

func parseCount(word string) (rules.Threshold, error) {
	n, err := parseWhole(word)
	return rules.Count(n), err
}

func parseFraction(word string) (rules.Threshold, error) {
	share, err := strconv.ParseFloat(word, 64)
	if err != nil || math.IsNaN(share) || math.IsInf(share, 0) {
		return rules.Threshold{}, errors.New("it must be a number such as 0.5")
	}
	return rules.Fraction(share), nil
}

func parseClimbers(words []string) ([]rules.Climber, error) {
	climbers := make([]rules.Climber, len(words))
	for i, word := range words {
		climber, err := rules.ParseClimber(word)
		if err != nil {
			return nil, err
		}
		climbers[i] = climber
	}
	return climbers, nil
}

func appendMissing[T comparable](list, more []T) []T {
	for _, item := range more {
		if !slices.Contains(list, item) {
			list = append(list, item)
		}
	}
	return list
}

func (s Settings) applyTo(doc *rules.Ladder) error {
	if s.Count != "" && s.Fraction != "" {
		return fault.New(fault.Usage, "a gate has a --count or a --fraction; give one of them")
	}
	climbers, err := parseClimbers(s.Climbers)
	doc.Combos = appendMissing(doc.Combos, climbers)
	doc.Groups = appendMissing(doc.Groups, s.Groups)
	return cmp.Or(err,
		applyFlag("runs", s.Runs, &doc.RunsPerCell, parseWhole),
		applyFlag("floor", s.Floor, &doc.Gate.Floor, rules.ParseRating),
		applyFlag("count", s.Count, &doc.Gate.Threshold, parseCount),
		applyFlag("fraction", s.Fraction, &doc.Gate.Threshold, parseFraction),
		applyFlag("early-stop", s.EarlyStop, &doc.Gate.EarlyStop, parseOnOff),
		applyFlag("unloaded-is-broken", s.Unloaded, &doc.Gate.UnloadedCountsAsBroken, parseOnOff),
		applyFlag("axis", s.Axis, &doc.Axis, rules.ParseAxis),
		applyFlag("buffer", s.Buffer, &doc.Buffer, parseWholeOrDefault),
		applyFlag("auto-top-up", s.AutoTopUp, &doc.AutoTopUp, parseOnOff),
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

// Edit changes a ladder's settings and climbers. Verdicts already given stay.
func (h Host) Edit(ctx context.Context, req EditRequest) (Saved, error) {
	return editLadder(ctx, h, req.Ref, "Edited", func(c *ladderState) error {
		for _, word := range req.DropClimbers {
			s, err := c.findClimber(word)
			if err != nil {
				return err
			}
			same := func(combo rules.Climber) bool { return combo.Routed() == s.Climber }
			if !slices.ContainsFunc(c.doc.Combos, same) {
				return fault.New(NoClimber, "%s comes from a group; change the group, or hold the climber", s.Climber).
					Try(c.commandLine("hold", c.doc.ID, s.String()))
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
		if err := req.applyTo(c.doc); err != nil {
			return err
		}
		return c.ledger.SaveProgress(c.doc.ID, req.applyReach(c.progress))
	})
}
