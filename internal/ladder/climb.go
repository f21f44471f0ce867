package ladder

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"apnea/internal/fault"
	"apnea/internal/ladder/board"
	"apnea/internal/ladder/ledger"
	"apnea/internal/ladder/rules"
	"apnea/internal/text"
)

// climb is one ladder as it stands, while the store's lock is held.
type climb struct {
	*store
	ledger    *ledger.Ledger
	doc       *rules.Ladder
	progress  *rules.Progress
	evidence  rules.Evidence
	standings []rules.Standing
	warnings  []string
}

// on calls do with the ladder that word names.
func (s *store) on(ctx context.Context, word string, do func(*climb) error) error {
	return s.locked(ctx, func(l *ledger.Ledger) error {
		doc, err := l.Ladder(word)
		if err != nil {
			return err
		}
		c, err := s.climb(l, doc)
		if err != nil {
			return err
		}
		return do(c)
	})
}

// answer is on for an operation.
func answer[R any](ctx context.Context, h Host, ref Ref, do func(*climb) (R, error)) (result R, err error) {
	s, err := h.findStore(ctx, ref.Where)
	if err != nil {
		return result, err
	}
	err = s.on(ctx, ref.ID, func(c *climb) (err error) {
		result, err = do(c)
		return err
	})
	return result, err
}

func (s *store) climb(l *ledger.Ledger, doc *rules.Ladder) (*climb, error) {
	progress, err := l.Progress(doc.ID)
	if err != nil {
		return nil, err
	}
	c := &climb{store: s, ledger: l, doc: doc, progress: progress}
	return c, c.settle()
}

// settleAll settles every ladder that can be read. It goes before and after
// each change to what ladders share, so that a verdict never depends on when
// its ladder was last looked at.
func (s *store) settleAll(l *ledger.Ledger) (climbs []*climb) {
	docs, _ := l.Ladders()
	for _, doc := range docs {
		if c, err := s.climb(l, doc); err == nil {
			climbs = append(climbs, c)
		}
	}
	return climbs
}

// settle works out the standings, stores new verdicts, and cancels the queued
// jobs that nobody needs any more.
func (c *climb) settle() error {
	groups, err := c.ledger.Groups(c.doc.Groups)
	if err != nil {
		return err
	}
	var climbers []rules.Climber
	if climbers, c.warnings = c.doc.Climbers(groups); len(climbers) > rules.MaxClimbers {
		return fault.New(rules.BadLadder, "ladder %q has %d climbers, and the limit is %d; take some out of its groups", c.doc.Name, len(climbers), rules.MaxClimbers)
	}
	for again := true; again; again = c.cancelSurplus() > 0 {
		var decided bool
		c.evidence = c.ledger.Evidence()
		if c.standings, decided = c.doc.Climb(climbers, c.progress, c.evidence); decided {
			if err := c.ledger.SaveProgress(c.doc.ID, c.progress); err != nil {
				return err
			}
		}
	}
	return nil
}

// wanted says how many more runs each cell needs.
func (c *climb) wanted() map[rules.Cell]int {
	wanted := map[rules.Cell]int{}
	for _, step := range rules.Frontier(c.standings, c.doc.Axis) {
		wanted[step.Cell] = step.Tally.Pending
	}
	return wanted
}

func (c *climb) cancelSurplus() int {
	wanted := c.wanted()
	for _, job := range c.ledger.Jobs {
		if job.Worker != nil {
			wanted[job.Cell]--
		}
	}
	return c.ledger.Drop(func(job *ledger.Job) bool {
		if job.Worker != nil || job.Ladder != c.doc.ID {
			return false
		}
		wanted[job.Cell]--
		return wanted[job.Cell] < 0
	})
}

// jobs lists the ladder's own jobs and, unless it is paused, those of other
// ladders that its climbers wait for.
func (c *climb) jobs() []*ledger.Job {
	wanted := c.wanted()
	return slices.DeleteFunc(slices.Clone(c.ledger.Jobs), func(job *ledger.Job) bool {
		return job.Ladder != c.doc.ID && (c.doc.Paused || wanted[job.Cell] == 0)
	})
}

// saveProgress stores a change to the progress, and settles.
func (c *climb) saveProgress() error {
	if err := c.ledger.SaveProgress(c.doc.ID, c.progress); err != nil {
		return err
	}
	return c.settle()
}

const defaultBuffer = 10

func (c *climb) buffer() (int, error) {
	if c.doc.Buffer != nil {
		return *c.doc.Buffer, nil
	}
	cfg, err := c.config()
	if err != nil {
		return 0, err
	}
	if global := cfg.Ladder.BufferTarget; global != nil {
		return min(*global, rules.MaxBuffer), nil
	}
	return defaultBuffer, nil
}

// board has no Idle, and only the warnings about groups.
func (c *climb) board() board.Board {
	b := board.New(c.doc, c.standings)
	b.Cost, b.Warnings = b.Cost+c.progress.LostCost, c.warnings
	return b
}

// NoClimber and NoRung refuse a word that names none, or several.
const (
	NoClimber fault.Code = "no_climber"
	NoRung    fault.Code = "no_rung"
)

// climber finds a climber by its whole label, or by a part that only it has.
func (c *climb) climber(word string) (rules.Standing, error) {
	var labels []string
	var found []rules.Standing
	for _, s := range c.standings {
		if s.String() == word {
			return s, nil
		}
		if slices.Contains([]string{s.Harness, s.Model, s.Harness + ":" + s.Model, s.Harness + "/" + s.Model}, word) {
			found = append(found, s)
		}
		labels = append(labels, s.String())
	}
	if len(found) != 1 {
		return rules.Standing{}, fault.New(NoClimber, "%q names %s of this ladder; use one of %s", word, text.Count(len(found), "climber"), text.List(labels)).
			With(fault.Details{Allowed: labels})
	}
	return found[0], nil
}

// rung finds a rung by its id, its position from 1, or its case.
func (c *climb) rung(word string) (int, error) {
	if i := slices.IndexFunc(c.doc.Rungs, func(r rules.Rung) bool { return r.ID == word }); i >= 0 {
		return i, nil
	}
	var found []int
	for i, rung := range c.doc.Rungs {
		if word == fmt.Sprint(i+1) || word == rung.Slug || word == rung.String() || len(word) >= 4 && strings.HasPrefix(rung.ID, word) {
			found = append(found, i)
		}
	}
	if len(found) != 1 {
		return 0, fault.New(NoRung, "%q names %s of this ladder; use a rung's id, or its position from 1 to %d", word, text.Count(len(found), "rung"), len(c.doc.Rungs))
	}
	return found[0], nil
}
