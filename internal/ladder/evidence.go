package ladder

import (
	"cmp"
	"context"
	"io"
	"os"
	"path/filepath"
	"slices"

	"apnea/internal/ladder/board"
	"apnea/internal/ladder/job"
	"apnea/internal/ladder/ledger"
	"apnea/internal/ladder/rules"
	"apnea/internal/proc"
)

// findSuspects returns the rungs that two or more climbers ran, that nobody passed,
// and on which some test failed every time.
func (c *ladderState) findSuspects() (suspects []board.Suspect) {
	for i, rung := range c.doc.Rungs {
		if slices.ContainsFunc(c.standings, func(s rules.Standing) bool { return s.Steps[i].Tally.Passing > 0 }) {
			continue
		}
		if tests := c.failedByAll(i); len(tests) > 0 {
			suspects = append(suspects, board.Suspect{Position: i + 1, Rung: rung, Tests: tests})
		}
	}
	return suspects
}

// failedByAll leaves out the runs that did not load, since they met no test.
func (c *ladderState) failedByAll(rung int) (tests []string) {
	climbers := map[rules.Climber]bool{}
	for _, s := range c.standings {
		for _, run := range s.Steps[rung].Runs {
			if !run.Loaded {
				continue
			}
			record, err := c.ledger.Record(run.ID)
			if err != nil {
				return nil
			}
			if len(climbers) == 0 {
				tests = record.FailedTests
			}
			climbers[s.Climber] = true
			tests = slices.DeleteFunc(slices.Clone(tests), func(name string) bool { return !slices.Contains(record.FailedTests, name) })
			if len(tests) == 0 {
				return nil
			}
		}
	}
	if len(climbers) < 2 {
		return nil
	}
	return tests
}

// runsToShow returns the ladder's latest runs, by rung and then by climber.
func (c *ladderState) runsToShow(ctx context.Context) (shown []board.Run) {
	var runs []*rules.Run
	prompts := map[rules.Pin]string{}
	for i, rung := range c.doc.Rungs {
		if _, seen := prompts[rung.Pin]; seen {
			continue
		}
		prompts[rung.Pin] = ""
		if loaded, err := c.catalog.Load(ctx, rung.Pin); err == nil { // The board warns of one that is missing.
			prompts[rung.Pin] = loaded.Prompt
		}
		for _, s := range c.standings {
			runs = append(runs, s.Steps[i].Runs...)
		}
	}
	latest := slices.SortedFunc(slices.Values(runs), func(a, b *rules.Run) int { return cmp.Compare(b.Finished, a.Finished) })
	latest = latest[:min(len(latest), board.MostRuns)]
	for _, run := range runs {
		if !slices.Contains(latest, run) {
			continue
		}
		dir := ledger.RunDir(c.place.Dir, run.ID)
		view := board.Run{
			Run: run, Judged: c.doc.Gate.Judge(run), Prompt: prompts[run.Pin],
			Patch: excerpt(dir, job.PatchFile), GradeLog: excerpt(dir, job.GradeLog), AgentLog: excerpt(dir, job.AgentLog),
		}
		view.Passed = view.Judged.Meets(c.doc.Gate.Floor)
		if record, err := c.ledger.Record(run.ID); err == nil {
			view.Findings = record.Findings
		}
		shown = append(shown, view)
	}
	return shown
}

// excerpt returns the start and the end of a run's file, or "" if it has none.
func excerpt(dir, name string) string {
	file, err := os.Open(filepath.Join(dir, name))
	if err != nil {
		return ""
	}
	defer file.Close()
	clip := &proc.Clip{Head: 16 << 10, Tail: 16 << 10}
	_, _ = io.Copy(clip, file) // What was read is shown.
	return clip.String()
}
