package ladder

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"

	"apnea/internal/ladder/job"
	"apnea/internal/ladder/ledger"
	"apnea/internal/ladder/rules"
	"apnea/internal/reply"
	"apnea/internal/text"
)

// QueueRequest asks what waits.
type QueueRequest struct {
	Ref
	All bool `json:"all,omitempty" flag:"all" help:"list every run of the ladder, rated or not"`
}

// Queued is the runs that wait for a rating, and the jobs that wait for a worker.
type Queued struct {
	reply.Summary `json:"-"`
	Runs          []ListedRun `json:"runs"`
	Jobs          []ListedJob `json:"jobs"`
}

// ListedRun is a run and the place of its files.
type ListedRun struct {
	*rules.Run
	// Judged is the rating that the ladder's gate goes by.
	Judged rules.Rating `json:"rating,omitempty"`
	Dir    string       `json:"dir"`
	Patch  string       `json:"patch"`
}

// ListedJob is a job, in the order of launch.
type ListedJob struct {
	ID string `json:"id"`
	rules.Cell
	Started bool `json:"started"`
}

// Queue lists the runs that wait for a rating, oldest first, and the jobs to come.
func (h Host) Queue(ctx context.Context, req QueueRequest) (Queued, error) {
	return withLadderResult(ctx, h, req.Ref, func(c *ladderState) (Queued, error) {
		result := Queued{Runs: []ListedRun{}, Jobs: []ListedJob{}}
		rows := [][]string{{"RUN", "RATING", "CLIMBER", "CASE", "PATCH"}}
		for _, run := range c.listRuns(req.All) {
			dir := c.place.Visible(ledger.RunDir(c.place.Dir, run.ID))
			listed := ListedRun{Run: run, Judged: c.doc.Gate.Judge(run), Dir: dir, Patch: filepath.Join(dir, job.PatchFile)}
			if req.All || listed.Judged == "" {
				result.Runs = append(result.Runs, listed)
				rows = append(rows, []string{run.ID, cmp.Or(string(listed.Judged), "-"), run.Climber.String(), run.Pin.String(), listed.Patch})
			}
		}
		for _, j := range c.relevantJobs() {
			result.Jobs = append(result.Jobs, ListedJob{ID: j.ID, Cell: j.Cell, Started: j.Worker != nil})
		}
		message := fmt.Sprintf("%s to rate, %s to come", text.Count(len(result.Runs), "run"), text.Count(len(result.Jobs), "job"))
		_, next := c.explainIdle()
		if req.All {
			message = text.Count(len(result.Runs), "run")
		} else if len(result.Runs) > 0 {
			next = c.commandLine("rate", result.Runs[0].ID, "RATING")
		}
		result.Summary = plainSummary(message, next, nil, tableLines(rows)...)
		return result, nil
	})
}

// listRuns lists the runs on the rungs that the climbers have reached, or on all.
func (c *ladderState) listRuns(all bool) []*rules.Run {
	cells := map[rules.Cell]bool{}
	for _, s := range c.standings {
		for i, step := range s.Steps {
			cells[step.Cell] = cells[step.Cell] || all || i <= s.Cleared
		}
	}
	runs := slices.DeleteFunc(slices.Clone(c.ledger.Runs), func(run *rules.Run) bool { return !cells[run.Cell] })
	slices.SortFunc(runs, func(a, b *rules.Run) int { return cmp.Or(cmp.Compare(a.Finished, b.Finished), cmp.Compare(a.ID, b.ID)) })
	return runs
}

// RateRequest is a person's rating.
type RateRequest struct {
	Where
	Run    string `json:"run" arg:"RUN" help:"the run's id, or its start"`
	Rating string `json:"rating" arg:"RATING" help:"flawless, great, passable, scuffed or broken; auto takes a rating back"`
	Note   string `json:"note,omitempty" flag:"note" help:"why, for the run's record"`
}

// Rated is a run after its rating.
type Rated struct {
	reply.Summary `json:"-"`
	*rules.Run
	// Queued counts the jobs that automatic top-ups added.
	Queued   int      `json:"queued"`
	Warnings []string `json:"warnings,omitempty"`
}

// Rate stores a rating, and tops up the run's ladders that ask for it.
func (h Host) Rate(ctx context.Context, req RateRequest) (result Rated, err error) {
	var rating rules.Rating
	if req.Rating != "auto" {
		rating, err = rules.ParseRating(req.Rating)
		if err != nil {
			return result, err
		}
	}
	s, err := h.findStore(ctx, req.Where)
	if err != nil {
		return result, err
	}
	err = s.withLedger(ctx, func(l *ledger.Ledger) error {
		record, err := l.FindRun(req.Run)
		if err != nil {
			return err
		}
		s.updateAllStandings(l)
		record.Human = rating
		record.Note = req.Note
		if err := l.SaveRecord(record); err != nil {
			return err
		}
		result.Run = &record.Run
		var next string
		for _, c := range s.updateAllStandings(l) {
			if slices.Contains(c.listRuns(true), result.Run) {
				result.topUpAfterRating(ctx, c)
				_, next = c.explainIdle()
			}
		}
		message := fmt.Sprintf("Run %s of %s is %s", record.ID, record.Cell, cmp.Or(record.Rating(), "unrated"))
		if result.Queued > 0 {
			message += "; queued " + text.Count(result.Queued, "job")
		}
		result.Summary = plainSummary(message, next, result.Warnings)
		return nil
	})
	return result, err
}

// topUpAfterRating tops up one ladder that has the rated run. A failure is only
// a warning, since the rating is stored already.
func (r *Rated) topUpAfterRating(ctx context.Context, c *ladderState) {
	if !r.Loaded && c.doc.Gate.UnloadedCountsAsBroken {
		r.Warnings = append(r.Warnings, fmt.Sprintf("the run did not load, so ladder %q counts it as broken whatever its rating", c.doc.Name))
	}
	if !c.doc.AutoTopUp || c.doc.Paused {
		return
	}
	// An earlier ladder may have just queued jobs that count for this one.
	err := c.updateStandings()
	if err == nil {
		_, err = c.checkReady(ctx)
	}
	if err == nil {
		var n int
		_, n, err = c.topUp()
		r.Queued += n
	}
	if err != nil {
		r.Warnings = append(r.Warnings, fmt.Sprintf("ladder %q was not topped up: %v", c.doc.Name, err))
	}
}
