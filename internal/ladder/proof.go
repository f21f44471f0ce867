package ladder

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"apnea/internal/disk"
	"apnea/internal/ladder/cases"
	"apnea/internal/ladder/job"
	"apnea/internal/ladder/rules"
	"apnea/internal/source"
	"apnea/internal/text"
)

const (
	solutionRuns = 3
	baseRuns     = 2
	// proseRuns is how often each is run where the solution changes only
	// documentation. There, a test that passes by chance is the likelier story.
	proseRuns = 12
)

// proof is what grading a case's base and solution has shown.
type proof struct {
	// Flaw says why the case is not sound, or is "".
	Flaw     string       `json:"flaw,omitempty"`
	Base     rules.Rating `json:"base_rating,omitempty"`
	Solution rules.Rating `json:"solution_rating,omitempty"`
	// Patch identifies the solution that was graded.
	Patch string `json:"patch,omitempty"`

	// cannotRun marks a flaw that other commands, or another machine, may not have.
	cannotRun bool
	log       string
}

// trials are the gradings of one proof so far.
type trials struct {
	c *cases.Case
	// records says that the tests are being found out, and not checked against tests.json.
	records         bool
	solutions, base []job.Result
}

// prove grades the solution and the bare base in turns, each in a fresh copy as a
// run would be, and stops at the first flaw. With record, it finds out which tests
// a run must pass, and saves them in a case that is sound.
func (s *store) prove(ctx context.Context, c *cases.Case, record bool) (p proof, err error) {
	patch, size := c.Solution()
	t := &trials{c: c, records: record && size > 0 && c.IsByTest()}
	wantSolutions, wantBase := plannedRuns(patch, size)
	graded := *c
	if t.records {
		graded.Required = nil
	}
	var solutionTime time.Duration
	for p.Flaw == "" && len(t.solutions)+len(t.base) < wantSolutions+wantBase {
		s.reportProgress(fmt.Sprintf("checking %s: grading %d of %d", c.Pin, len(t.solutions)+len(t.base)+1, wantSolutions+wantBase))
		var result job.Result
		var log string
		if began := time.Now(); len(t.solutions) < wantSolutions && len(t.solutions) <= len(t.base) {
			graded.Timeout = c.Timeout
			result, log, err = s.gradeForProof(ctx, &graded, patch, t.records)
			solutionTime = max(solutionTime, time.Since(began))
			t.solutions = append(t.solutions, result)
			p.log += fmt.Sprintf("########## the solution, run %d\n%s", len(t.solutions), log)
		} else {
			if size > 0 {
				// The fault that a commit mends may be a loop that never ends.
				graded.Timeout = min(c.Timeout, time.Minute+5*solutionTime)
			}
			result, log, err = s.gradeForProof(ctx, &graded, "", t.records)
			t.base = append(t.base, result)
			p.log += fmt.Sprintf("########## the base, run %d\n%s", len(t.base), log)
		}
		if err != nil {
			return p, err
		}
		t.judge(result, &p)
	}
	if p.Flaw == "" && t.records {
		err = c.RecordTests(ctx, t.testLists())
	}
	return p, err
}

func plannedRuns(patch string, size int64) (solutions, base int) {
	if size == 0 {
		return 0, baseRuns
	}
	content, _ := disk.ReadFile(patch) // One that is too large to read is no prose.
	changesProse := false
	for line := range strings.Lines(string(content)) {
		if !strings.HasPrefix(line, "diff --git ") {
			continue
		}
		changesProse = source.IsProse(strings.TrimRight(line, "\"\r\n"))
		if !changesProse {
			break
		}
	}
	if changesProse {
		return proseRuns, proseRuns
	}
	return solutionRuns, baseRuns
}

func (s *store) gradeForProof(ctx context.Context, c *cases.Case, patch string, listsTests bool) (result job.Result, log string, err error) {
	order := s.newOrder(ctx, job.Grade)
	order.ListsTests = listsTests
	err = s.withTempDir(func(dir string) (err error) {
		result, err = s.runJob(ctx, order.WithCase(ctx, c, patch), dir)
		log = job.Log(dir, job.GradeLog) + result.Setback
		return err
	})
	return result, log, err
}

// judge brings the proof up to date after one more grading.
func (t *trials) judge(latest job.Result, p *proof) {
	if latest.Setback != "" {
		p.Flaw = latest.Setback
		p.cannotRun = true
		return
	}
	lists := t.testLists()
	if len(t.solutions) > 0 {
		p.Flaw = t.objectToSolution(lists)
		if p.Flaw != "" {
			p.Flaw += strings.Join(append([]string{""}, latest.Denied...), "; ")
			p.cannotRun = len(t.solutions) == 1
			return
		}
		p.Solution = rules.Flawless
	}
	if len(t.base) == 0 || len(t.c.Checks) == 0 && t.base[0].Loaded {
		return
	}
	p.Base = t.rateBase(lists)
	switch {
	case p.Base != rules.Flawless:
	case len(t.base) > 1 || len(t.solutions) > 1:
		p.Flaw = "what fails on its base does so only by chance"
	default:
		p.Flaw = "its base passes every check, so a climber that does nothing would too"
		if t.records {
			p.Flaw = "its base passes every test that its solution passes, so a climber that does nothing would too"
		}
	}
}

func (t *trials) objectToSolution(lists map[string]cases.TestList) string {
	latest := t.solutions[len(t.solutions)-1]
	latest.Failed = slices.DeleteFunc(slices.Clone(latest.Failed), func(name string) bool {
		_, isByTest := lists[name]
		return isByTest
	})
	if !latest.Loaded || len(latest.Failed) > 0 {
		if len(t.solutions) > 1 {
			return fmt.Sprintf("its solution passes only by chance: run %d is %s", len(t.solutions), describeResult(latest))
		}
		return "its solution is " + describeResult(latest)
	}
	for _, name := range slices.Sorted(maps.Keys(lists)) {
		if len(latest.Passed[name]) == 0 {
			return fmt.Sprintf("with its solution, no test of the check %q is seen to pass", text.Line(name, 100))
		}
	}
	return ""
}

// rateBase counts against the base only what failed every time.
func (t *trials) rateBase(lists map[string]cases.TestList) rules.Rating {
	if !slices.ContainsFunc(t.base, func(r job.Result) bool { return r.Loaded }) {
		return rules.Broken
	}
	rating := rules.Flawless
	for _, check := range t.c.Checks {
		fails := !slices.ContainsFunc(t.base, func(r job.Result) bool { return r.Loaded && !slices.Contains(r.Failed, check.Name) })
		if list, isByTest := lists[check.Name]; isByTest {
			fails = len(list.FailToPass) > 0
		}
		if fails {
			rating = rating.Capped(check.Cap)
		}
	}
	return rating
}

// testLists sorts the tests that passed with the solution. One that did not end the
// same way each time, before or after, is dropped.
func (t *trials) testLists() map[string]cases.TestList {
	lists := map[string]cases.TestList{}
	for _, check := range t.c.Checks {
		if !t.records || check.Report == "" {
			continue
		}
		list := cases.TestList{Dropped: slices.Clone(t.c.Tests[check.Name].Dropped)}
		before := countPasses(t.base, check.Name)
		after := countPasses(t.solutions, check.Name)
		for _, name := range list.Dropped {
			delete(after, name)
		}
		for name, passes := range after {
			switch {
			case passes == len(t.solutions) && before[name] == 0:
				list.FailToPass = append(list.FailToPass, name)
			case passes == len(t.solutions) && before[name] == len(t.base):
				list.PassToPass = append(list.PassToPass, name)
			default:
				list.Dropped = append(list.Dropped, name)
			}
		}
		lists[check.Name] = list
	}
	return lists
}

func countPasses(results []job.Result, check string) map[string]int {
	counts := map[string]int{}
	for _, result := range results {
		for _, name := range result.Passed[check] {
			counts[name]++
		}
	}
	return counts
}

// worthReporting returns the proof that says more of two that have a flaw.
func worthReporting(earlier, later proof) proof {
	later.log = earlier.log + later.log
	if later.cannotRun {
		later.Flaw = cmp.Or(earlier.Flaw, later.Flaw)
	} else if earlier.Flaw != "" {
		later.Flaw += " (that is with simpler commands, since the usual ones did not work)"
	}
	return later
}
