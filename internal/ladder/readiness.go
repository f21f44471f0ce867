package ladder

import (
	"cmp"
	"context"
	"slices"

	"apnea/internal/fault"
	"apnea/internal/ladder/job"
	"apnea/internal/ladder/rules"
)

// CaseChanged refuses to mix runs of a case from before and after an edit.
const CaseChanged fault.Code = "case_changed"

// auditCases returns the digest of each rung's case, and a refusal for each one
// that is missing, broken, or no longer what its runs were made with.
func (c *ladderState) auditCases(ctx context.Context) (digests map[rules.Pin]rules.Digest, problems []error) {
	digests = map[rules.Pin]rules.Digest{}
	cache := c.ledger.Digests()
	cacheGrew := false
	seen := map[rules.Pin]bool{}
	for _, rung := range c.doc.Rungs {
		if seen[rung.Pin] {
			continue
		}
		seen[rung.Pin] = true
		digest, added, err := c.catalog.Digest(ctx, rung.Pin, cache)
		cacheGrew = cacheGrew || added
		if err != nil {
			problems = append(problems, err)
		} else {
			digests[rung.Pin] = digest
		}
	}
	if cacheGrew {
		_ = c.ledger.SaveDigests(cache) // Without it, the next command is only slower.
	}
	stale := c.staleDigests(digests)
	for _, rung := range c.doc.Rungs {
		if old, found := stale[rung.Pin]; found {
			problems = append(problems, c.refuseEditedCase(rung, old.Task == digests[rung.Pin].Task))
			delete(stale, rung.Pin)
		}
	}
	return digests, problems
}

// staleDigests returns, for each case that was edited, a digest that it used to
// have. It prefers one with another task, since regrading cannot mend that.
func (c *ladderState) staleDigests(digests map[rules.Pin]rules.Digest) map[rules.Pin]rules.Digest {
	stale := map[rules.Pin]rules.Digest{}
	for cell, runs := range c.evidence.Runs {
		now, known := digests[cell.Pin]
		for _, run := range runs {
			if known && run.Case != now && (run.Case.Task != now.Task || stale[cell.Pin] == rules.Digest{}) {
				stale[cell.Pin] = run.Case
			}
		}
	}
	for _, job := range c.ledger.Jobs {
		if now, known := digests[job.Pin]; known && job.Worker != nil && job.Case != now {
			stale[job.Pin] = job.Case
		}
	}
	return stale
}

func (c *ladderState) refuseEditedCase(rung rules.Rung, regradable bool) error {
	if regradable {
		return fault.New(CaseChanged, "the checks or hidden files of case %s were edited after it was run; regrade its runs, or undo the edit", rung.Pin).
			Try(c.commandLine("regrade", c.doc.ID))
	}
	return fault.New(CaseChanged, "the prompt, settings or starting files of case %s were edited after it was run, and old and new runs do not compare; "+
		"undo the edit, or move it to a new version and pin that with `%s`", rung.Pin, c.commandLine("rung", "pin", c.doc.ID, rung.ID, "VERSION"))
}

// unknownClimbers lists a climber for each harness that the local configuration
// cannot start, and returns the refusal of the first.
func (c *ladderState) unknownClimbers() (climbers []rules.Climber, first error) {
	cfg, err := c.config()
	if err != nil {
		return nil, err
	}
	for _, s := range c.standings {
		if s.Status == rules.Held || s.Status.IsOver() ||
			slices.ContainsFunc(climbers, func(known rules.Climber) bool { return known.Harness == s.Harness }) {
			continue
		}
		if _, err := job.Profile(cfg, s.Climber); err != nil {
			climbers = append(climbers, s.Climber)
			first = cmp.Or(first, err)
		}
	}
	if len(cfg.Ladder.Executor) > 0 {
		// The worker has a configuration of its own, and only it can tell.
		first = nil
	}
	return climbers, first
}

// checkReady refuses a ladder on which a job would fail for want of a case or harness.
func (c *ladderState) checkReady(ctx context.Context) (map[rules.Pin]rules.Digest, error) {
	digests, problems := c.auditCases(ctx)
	if len(problems) > 0 {
		return nil, problems[0]
	}
	_, err := c.unknownClimbers()
	return digests, err
}

// collectWarnings lists all that is wrong with the ladder, and refuses nothing.
func (c *ladderState) collectWarnings(ctx context.Context) []string {
	warnings := slices.Clone(c.warnings)
	digests, problems := c.auditCases(ctx)
	warnings = append(warnings, c.flawWarnings(digests)...)
	if _, err := c.unknownClimbers(); err != nil {
		problems = append(problems, err)
	}
	for _, problem := range problems {
		warnings = append(warnings, problem.Error())
	}
	return warnings
}
