package ladder

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"

	"apnea/internal/fault"
	"apnea/internal/ladder/cases"
	"apnea/internal/ladder/job"
	"apnea/internal/ladder/ledger"
	"apnea/internal/ladder/rules"
	"apnea/internal/reply"
	"apnea/internal/text"
)

// RegradeRequest names the runs to grade again.
type RegradeRequest struct {
	Where
	ID string `json:"id" arg:"ID" help:"a ladder, for every run of its cases; or one run"`
}

// Regraded counts runs.
type Regraded struct {
	reply.Summary `json:"-"`
	Regraded      int `json:"regraded"`
	Changed       int `json:"changed"`
}

// Regrade grades stored patches against their cases as they are now. It starts
// no agent, and changes no person's rating and no verdict.
func (h Host) Regrade(ctx context.Context, req RegradeRequest) (result Regraded, err error) {
	s, err := h.findStore(ctx, req.Where)
	if err != nil {
		return result, err
	}
	var records []*ledger.Record
	var next string
	err = s.withLedger(ctx, func(l *ledger.Ledger) (err error) {
		s.updateAllStandings(l)
		doc, err := l.Ladder(req.ID)
		if err != nil {
			record, notRun := l.FindRun(req.ID)
			if notRun != nil {
				return err
			}
			records = append(records, record)
			return nil
		}
		next = s.commandLine("board", doc.ID)
		for _, run := range l.Runs {
			if slices.ContainsFunc(doc.Rungs, func(r rules.Rung) bool { return r.Pin == run.Pin }) {
				record, err := l.Record(run.ID)
				if err != nil {
					return err
				}
				records = append(records, record)
			}
		}
		return nil
	})
	if err != nil {
		return result, err
	}
	known, err := s.loadRegradableCases(ctx, records)
	for i := 0; err == nil && i < len(records); i++ {
		err = s.withTempDir(func(dir string) error { return s.regradeRun(ctx, records[i], known[records[i].Pin], dir, &result) })
	}
	result.Summary = plainSummary(fmt.Sprintf("Regraded %s, of which %d changed; verdicts stay until `rejudge`", text.Count(result.Regraded, "run"), result.Changed), next, nil)
	return result, err
}

type caseWithDigest struct {
	*cases.Case
	digest rules.Digest
}

// loadRegradableCases refuses a run whose climber was given another task than the
// case has now.
func (s *store) loadRegradableCases(ctx context.Context, records []*ledger.Record) (map[rules.Pin]caseWithDigest, error) {
	known := map[rules.Pin]caseWithDigest{}
	for _, record := range records {
		c, found := known[record.Pin]
		if !found {
			loaded, err := s.catalog.Load(ctx, record.Pin)
			if err != nil {
				return nil, err
			}
			// New or changed hidden tests count only once they are recorded.
			if _, size := loaded.Solution(); size > 0 && !loaded.HasCurrentTests() {
				if _, err := s.proveAndSave(ctx, loaded, true); err != nil {
					return nil, err
				}
			}
			digest, err := loaded.Digest(ctx)
			if err != nil {
				return nil, err
			}
			c = caseWithDigest{Case: loaded, digest: digest}
			known[record.Pin] = c
		}
		if record.Case.Task != c.digest.Task {
			return nil, fault.New(CaseChanged, "the prompt, settings or starting files of case %s were edited after run %s, which no regrading can mend; "+
				"undo the edit, or move it to a new version", record.Pin, record.ID)
		}
	}
	return known, nil
}

func (s *store) regradeRun(ctx context.Context, old *ledger.Record, c caseWithDigest, dir string, total *Regraded) (err error) {
	result := job.Result{Findings: old.Findings}
	if !old.TimedOut {
		result, err = s.runJob(ctx, s.newOrder(ctx, job.Grade).WithCase(ctx, c.Case, filepath.Join(ledger.RunDir(s.place.Dir, old.ID), job.PatchFile)), dir)
	}
	if err != nil {
		return err
	}
	if result.Setback != "" {
		return fault.New(cases.BadCase, "run %s cannot be graded: %s", old.ID, result.Setback)
	}
	return s.withLedger(ctx, func(l *ledger.Ledger) error {
		// A person may have rated the run meanwhile.
		record, err := l.FindRun(old.ID)
		if err != nil {
			return err
		}
		total.Regraded++
		if record.Loaded != result.Loaded || record.Auto != result.Rating {
			total.Changed++
		}
		record.Case = c.digest
		record.Loaded = result.Loaded
		record.Auto = result.Rating
		record.Findings = result.Findings
		s.reportProgress(fmt.Sprintf("%s %s: %s", record.ID, record.Cell, describeResult(result)))
		return cmp.Or(l.SaveLog(record.ID, job.GradeLog, job.Log(dir, job.GradeLog)), l.SaveRecord(record))
	})
}
