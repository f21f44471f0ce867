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

// ladderState is one ladder as it stands, while the store's lock is held.
type ladderState struct {
	*store
	ledger    *ledger.Ledger
	doc       *rules.Ladder
	progress  *rules.Progress
	evidence  rules.Evidence
	standings []rules.Standing
	warnings  []string
}

// withLadder locks the store, and calls do with the ladder that word names.
func (s *store) withLadder(ctx context.Context, word string, do func(*ladderState) error) error {
	return s.withLedger(ctx, func(l *ledger.Ledger) error {
		doc, err := l.Ladder(word)
		if err != nil {
			return err
		}
		c, err := s.loadLadder(l, doc)
		if err != nil {
			return err
		}
		return do(c)
	})
}

// withLadderResult is withLadder for an operation that finds its store and
// returns a result.
func withLadderResult[R any](ctx context.Context, h Host, ref Ref, do func(*ladderState) (R, error)) (result R, err error) {
	s, err := h.findStore(ctx, ref.Where)
	if err != nil {
		return result, err
	}
	err = s.withLadder(ctx, ref.ID, func(c *ladderState) (err error) {
		result, err = do(c)
		return err
	})
	return result, err
}

func (s *store) loadLadder(l *ledger.Ledger, doc *rules.Ladder) (*ladderState, error) {
	progress, err := l.Progress(doc.ID)
	if err != nil {
		return nil, err
	}
	c := &ladderState{store: s, ledger: l, doc: doc, progress: progress}
	return c, c.updateStandings()
}

// updateAllStandings updates every ladder that can be read. It is called before
// and after each change to the runs, which ladders share, so that a verdict never
// depends on when its ladder was last looked at.
func (s *store) updateAllStandings(l *ledger.Ledger) (ladders []*ladderState) {
	docs, _ := l.Ladders()
	for _, doc := range docs {
		if c, err := s.loadLadder(l, doc); err == nil {
			ladders = append(ladders, c)
		}
	}
	return ladders
}

// updateStandings works out the standings, stores new verdicts, and cancels the
// queued jobs that nobody needs any more.
func (c *ladderState) updateStandings() error {
	groups, err := c.ledger.Groups(c.doc.Groups)
	if err != nil {
		return err
	}
	climbers, warnings := c.doc.Climbers(groups)
	c.warnings = warnings
	if len(climbers) > rules.MaxClimbers {
		return fault.New(rules.BadLadder, "ladder %q has %d climbers, and the limit is %d; take some out of its groups", c.doc.Name, len(climbers), rules.MaxClimbers)
	}
	// Cancelling jobs changes the standings, so repeat until none is cancelled.
	for {
		c.evidence = c.ledger.Evidence()
		standings, decided := c.doc.Climb(climbers, c.progress, c.evidence)
		c.standings = standings
		if decided {
			if err := c.ledger.SaveProgress(c.doc.ID, c.progress); err != nil {
				return err
			}
		}
		if c.cancelSurplus() == 0 {
			return nil
		}
	}
}

// runsWanted says how many more runs each cell needs.
func (c *ladderState) runsWanted() map[rules.Cell]int {
	wanted := map[rules.Cell]int{}
	for _, step := range rules.Frontier(c.standings, c.doc.Axis) {
		wanted[step.Cell] = step.Tally.Pending
	}
	return wanted
}

// cancelSurplus drops the waiting jobs beyond what the cells need, and counts them.
func (c *ladderState) cancelSurplus() int {
	wanted := c.runsWanted()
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

// relevantJobs lists the ladder's own jobs and, unless it is paused, those of other
// ladders that its climbers wait for.
func (c *ladderState) relevantJobs() []*ledger.Job {
	wanted := c.runsWanted()
	return slices.DeleteFunc(slices.Clone(c.ledger.Jobs), func(job *ledger.Job) bool {
		return job.Ladder != c.doc.ID && (c.doc.Paused || wanted[job.Cell] == 0)
	})
}

// saveProgress stores a change to the progress, and updates the standings.
func (c *ladderState) saveProgress() error {
	if err := c.ledger.SaveProgress(c.doc.ID, c.progress); err != nil {
		return err
	}
	return c.updateStandings()
}

const defaultBuffer = 10

func (c *ladderState) bufferTarget() (int, error) {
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

// buildBoard lays out the standings. It leaves Idle empty, and warns only about
// groups; showBoard adds the rest.
func (c *ladderState) buildBoard() board.Board {
	b := board.New(c.doc, c.standings)
	b.Cost += c.progress.LostCost
	b.Warnings = c.warnings
	return b
}

// NoClimber and NoRung refuse a word that does not name exactly one climber or rung.
const (
	NoClimber fault.Code = "no_climber"
	NoRung    fault.Code = "no_rung"
)

// findClimber finds a climber by its whole label, or by a part that only it has.
func (c *ladderState) findClimber(word string) (rules.Standing, error) {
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

// findRung finds a rung by its id, its position from 1, or its case.
func (c *ladderState) findRung(word string) (int, error) {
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
