package ladder

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"apnea/internal/fault"
	"apnea/internal/ladder/cases"
	"apnea/internal/ladder/job"
	"apnea/internal/ladder/rules"
	"apnea/internal/reply"
	"apnea/internal/text"
)

// Unproven refuses a case whose base passes, or whose solution does not.
const Unproven fault.Code = "case_unproven"

// CaseFlags describe a new case.
type CaseFlags struct {
	Version string   `json:"version,omitempty" flag:"version" help:"the case's version (default v1)"`
	Prompt  string   `json:"prompt,omitempty" flag:"prompt" help:"the goal that a climber is given"`
	Setup   string   `json:"setup,omitempty" flag:"setup" help:"a command that prepares a fresh copy"`
	Load    string   `json:"load,omitempty" flag:"load" help:"a command that must succeed before the checks, such as a build"`
	Checks  []string `json:"checks,omitempty" flag:"check" help:"a command that a right result passes"`
}

func (f CaseFlags) toRecipe(slug string) cases.Recipe {
	return cases.Recipe{Slug: slug, Version: f.Version, Prompt: f.Prompt, Setup: f.Setup, Load: f.Load, Checks: f.Checks}
}

// CaseInfo is one variant of a case.
type CaseInfo struct {
	rules.Pin
	Dir string `json:"dir"`
	// Base and Solution are their ratings, where the case was checked.
	Base     rules.Rating `json:"base_rating,omitempty"`
	Solution rules.Rating `json:"solution_rating,omitempty"`
}

func (s *store) describeCase(c *cases.Case) CaseInfo {
	return CaseInfo{Pin: c.Pin, Dir: s.place.Visible(c.Dir)}
}

// Cases is the result of every operation on cases.
type Cases struct {
	reply.Summary `json:"-"`
	// Pin is that of the first case that was made.
	*rules.Pin
	Cases    []CaseInfo `json:"cases"`
	Warnings []string   `json:"warnings,omitempty"`
}

func (c *Cases) setSummary(verb, next string) {
	rows := [][]string{{"CASE", "BASE", "SOLUTION", "FOLDER"}}
	for _, info := range c.Cases {
		rows = append(rows, []string{info.String(), string(cmp.Or(info.Base, "-")), string(cmp.Or(info.Solution, "-")), info.Dir})
	}
	c.Cases = append([]CaseInfo{}, c.Cases...)
	c.Summary = plainSummary(verb+" "+text.Count(len(c.Cases), "case"), next, c.Warnings, tableLines(rows)...)
}

// CaseNewRequest asks for an empty case.
type CaseNewRequest struct {
	Where
	Slug string `json:"slug" arg:"SLUG" help:"the case's name"`
	CaseFlags
}

// CaseNew makes the folder of a case for the user to fill in.
func (h Host) CaseNew(ctx context.Context, req CaseNewRequest) (Cases, error) {
	s, err := h.findOrCreateStore(ctx, req.Where)
	if err != nil {
		return Cases{}, err
	}
	c, err := s.catalog.New(ctx, req.toRecipe(req.Slug))
	if err != nil {
		return Cases{}, err
	}
	result := Cases{Pin: &c.Pin, Cases: []CaseInfo{s.describeCase(c)}}
	result.setSummary("Made", s.commandLine("case", "check", c.String()))
	result.Lines = append(result.Lines, "Put the goal in prompt.md, the starting files in workspace/, the tests in hidden/ and the checks in case.json.")
	return result, nil
}

// CaseList returns every variant of every version.
func (h Host) CaseList(ctx context.Context, where Where) (result Cases, err error) {
	s, err := h.findStore(ctx, where)
	if err != nil {
		return result, err
	}
	for _, slug := range s.catalog.Slugs() {
		for _, version := range s.catalog.Versions(slug) {
			c, err := s.catalog.Load(ctx, rules.Pin{Slug: slug, Version: version})
			if err != nil {
				result.Warnings = append(result.Warnings, err.Error())
				continue
			}
			for _, variant := range c.Variants {
				c.Variant = variant
				result.Cases = append(result.Cases, s.describeCase(c))
			}
		}
	}
	result.setSummary("Found", "")
	return result, nil
}

// FromCommitRequest asks for cases from the user's history.
type FromCommitRequest struct {
	Where
	Revs []string `json:"revs" arg:"REV" help:"commits, or ranges such as HEAD~10..HEAD"`
	Slug string   `json:"slug,omitempty" flag:"slug" help:"the case's name (default: from the commit's subject)"`
	CaseFlags
	Hide    []string `json:"hide,omitempty" flag:"hide" help:"a folder or pattern of further files that are tests"`
	NoCheck bool     `json:"no_check,omitempty" flag:"no-check" help:"do not prove that the base fails and the solution passes"`
}

// CaseFromCommit makes and proves a case of each commit. Of several commits, it
// skips those that give no sound case.
func (h Host) CaseFromCommit(ctx context.Context, req FromCommitRequest) (result Cases, err error) {
	s, err := h.findStore(ctx, req.Where)
	if err != nil {
		return result, err
	}
	var commits []string
	for _, rev := range req.Revs {
		found, err := s.catalog.History.Commits(ctx, rev)
		if err != nil {
			return result, err
		}
		commits = appendMissing(commits, found)
	}
	if len(commits) == 0 || len(commits) > 1 && req.Slug+req.Prompt != "" {
		return result, fault.New(fault.Usage, "name at least one commit, and with --slug or --prompt exactly one")
	}
	if err := s.place.Create(); err != nil {
		return result, err
	}
	for _, commit := range commits {
		err := s.addCaseFromCommit(ctx, commit, req, len(commits) > 1, &result)
		if len(commits) > 1 && (fault.Is(err, cases.BadCommit) || fault.Is(err, Unproven)) {
			result.Warnings = append(result.Warnings, fmt.Sprintf("skipped %.12s: %v", commit, err))
		} else if err != nil {
			return result, err
		}
	}
	if len(result.Cases) == 0 {
		return result, fault.New(cases.BadCommit, "none of the %d commits gives a case; name others, or see --check and --hide", len(commits)).
			With(fault.Details{Evidence: text.Head(strings.Join(result.Warnings, "\n"))})
	}
	result.Pin = &result.Cases[0].Pin
	result.setSummary("Made", s.commandLine("create", "NAME", "--climber", "HARNESS:MODEL"))
	result.Lines = append(result.Lines, "Each prompt.md is a commit's message: see that it asks for all that the hidden tests expect.")
	return result, nil
}

func (s *store) addCaseFromCommit(ctx context.Context, commit string, req FromCommitRequest, several bool, result *Cases) error {
	recipe := req.toRecipe(req.Slug)
	recipe.Hide = req.Hide
	c, fresh, err := s.catalog.FromCommit(ctx, commit, recipe)
	if err != nil {
		return err
	}
	if !fresh {
		result.Warnings = append(result.Warnings, fmt.Sprintf("%s was made from this commit before, and is left as it is", c.Pin))
	}
	info := s.describeCase(c)
	if !req.NoCheck {
		info, err = s.proveCase(ctx, c)
	}
	switch {
	case err != nil && fresh && several:
		return cmp.Or(c.Discard(), err)
	case fault.Is(err, Unproven):
		result.Warnings = append(result.Warnings, fmt.Sprintf("%v; mend its case.json, and see the output with `%s`", err, s.commandLine("case", "check", c.String())))
	case err != nil:
		return err
	}
	result.Cases = append(result.Cases, info)
	return nil
}

// CaseCheckRequest names cases to prove.
type CaseCheckRequest struct {
	Where
	Cases []string `json:"cases,omitempty" arg:"CASE" help:"SLUG[@VERSION][:VARIANT] (default: every case)"`
}

// CaseCheck proves, for each variant, that the base fails and the solution passes.
func (h Host) CaseCheck(ctx context.Context, req CaseCheckRequest) (result Cases, err error) {
	s, err := h.findStore(ctx, req.Where)
	if err != nil {
		return result, err
	}
	chosen, err := s.loadCases(ctx, req.Cases)
	if err != nil {
		return result, err
	}
	for i, c := range chosen {
		variants := c.Variants
		if len(req.Cases) > 0 && rules.ParsePin(req.Cases[i]).Variant != "" {
			variants = []string{c.Variant}
		}
		for _, variant := range variants {
			loaded, err := s.catalog.Load(ctx, rules.Pin{Slug: c.Slug, Version: c.Version, Variant: variant})
			if err != nil {
				return result, err
			}
			info, err := s.proveCase(ctx, loaded)
			if err != nil {
				return result, err
			}
			result.Cases = append(result.Cases, info)
			result.Warnings = append(result.Warnings, caseWarnings(loaded, info)...)
		}
	}
	result.setSummary("Checked", "")
	return result, nil
}

func caseWarnings(c *cases.Case, info CaseInfo) (warnings []string) {
	if _, size := c.Solution(); len(c.Checks) == 0 {
		warnings = append(warnings, fmt.Sprintf("%s has no checks, so a person must rate its runs", c.Pin))
	} else if size == 0 {
		warnings = append(warnings, fmt.Sprintf("%s has no solution.patch, so nothing shows that it can be passed", c.Pin))
	}
	if info.Base.Meets(rules.Passable) {
		warnings = append(warnings, fmt.Sprintf("doing nothing at %s rates %s, which clears the default floor", c.Pin, info.Base))
	}
	return warnings
}

// proveCase grades the bare base and the solution, as a run would be graded.
func (s *store) proveCase(ctx context.Context, c *cases.Case) (info CaseInfo, err error) {
	info = s.describeCase(c)
	s.reportProgress("checking " + c.String())
	info.Base, err = s.gradeForProof(ctx, c, "", objectToBase)
	if solution, size := c.Solution(); err == nil && size > 0 {
		info.Solution, err = s.gradeForProof(ctx, c, solution, objectToSolution)
	}
	return info, err
}

// gradeForProof rates a patch, and refuses the case if objection finds a reason to.
func (s *store) gradeForProof(ctx context.Context, c *cases.Case, patch string, objection func(job.Result) string) (rating rules.Rating, err error) {
	err = s.withTempDir(func(dir string) error {
		result, err := s.runUnpaidJob(ctx, job.ToGrade(ctx, c, patch), dir)
		if err != nil {
			return err
		}
		rating = result.Rating
		if !result.Loaded {
			rating = rules.Broken
		}
		if why := cmp.Or(result.Setback, objection(result)); why != "" {
			return fault.New(Unproven, "case %s is not sound: %s", c.Pin, why).
				With(fault.Details{File: s.place.Visible(c.Dir), Evidence: text.Tail(job.Log(dir, job.GradeLog))})
		}
		return nil
	})
	return rating, err
}

func objectToBase(result job.Result) string {
	if result.Rating == rules.Flawless {
		return "its base passes every check, so a climber that does nothing would too"
	}
	return ""
}

func objectToSolution(result job.Result) string {
	if !result.Loaded || len(result.Failed) > 0 {
		return "its solution is " + describeResult(result)
	}
	return ""
}
