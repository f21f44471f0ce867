package ladder

import (
	"cmp"
	"context"
	"fmt"

	"apnea/internal/ladder/cases"
	"apnea/internal/ladder/report"
	"apnea/internal/ladder/rules"
	"apnea/internal/reply"
	"apnea/internal/text"
)

// CaseFlags describe a new case.
type CaseFlags struct {
	Version string   `json:"version,omitempty" flag:"version" help:"the case's version (default v1)"`
	Prompt  string   `json:"prompt,omitempty" flag:"prompt" help:"the goal that a climber is given"`
	Setup   string   `json:"setup,omitempty" flag:"setup" help:"a command that prepares a fresh copy"`
	Load    string   `json:"load,omitempty" flag:"load" help:"a command that must succeed before the checks, such as a build"`
	Checks  []string `json:"checks,omitempty" flag:"check" help:"a command that a right result passes"`
	Report  string   `json:"report,omitempty" flag:"report" help:"go, cargo, jest or junit: what the checks write to $APNEA_REPORT"`
}

func (f CaseFlags) toRecipe(slug string) cases.Recipe {
	return cases.Recipe{Slug: slug, Version: f.Version, Prompt: f.Prompt, Setup: f.Setup, Load: f.Load, Checks: f.Checks, Report: report.Format(f.Report)}
}

// CaseInfo is one variant of a case.
type CaseInfo struct {
	rules.Pin
	Dir string `json:"dir"`
	// Base and Solution are their ratings, where the case was checked.
	Base     rules.Rating `json:"base_rating,omitempty"`
	Solution rules.Rating `json:"solution_rating,omitempty"`
	// FailToPass, PassToPass and Dropped count the tests of tests.json.
	FailToPass int `json:"fail_to_pass,omitempty"`
	PassToPass int `json:"pass_to_pass,omitempty"`
	Dropped    int `json:"dropped,omitempty"`
}

func (s *store) describeCase(c *cases.Case, p proof) CaseInfo {
	info := CaseInfo{Pin: c.Pin, Dir: s.place.Visible(c.Dir), Base: p.Base, Solution: p.Solution}
	for _, check := range c.Checks {
		info.FailToPass += len(c.Tests[check.Name].FailToPass)
		info.PassToPass += len(c.Tests[check.Name].PassToPass)
		info.Dropped += len(c.Tests[check.Name].Dropped)
	}
	return info
}

func (info CaseInfo) testsText() string {
	if info.FailToPass+info.PassToPass == 0 {
		return "-"
	}
	words := fmt.Sprintf("%d to fix, %d to keep", info.FailToPass, info.PassToPass)
	if info.Dropped > 0 {
		words += fmt.Sprintf(", %d dropped", info.Dropped)
	}
	return words
}

// Cases is the result of every operation on cases.
type Cases struct {
	reply.Summary `json:"-"`
	// Pin is that of the first case that was made.
	*rules.Pin
	Cases    []CaseInfo `json:"cases"`
	Skipped  []Skipped  `json:"skipped,omitempty"`
	Warnings []string   `json:"warnings,omitempty"`
}

func (c *Cases) setSummary(verb, next string) {
	rows := [][]string{{"CASE", "BASE", "SOLUTION", "TESTS", "FOLDER"}}
	for _, info := range c.Cases {
		rows = append(rows, []string{info.String(), string(cmp.Or(info.Base, "-")), string(cmp.Or(info.Solution, "-")), info.testsText(), info.Dir})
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
	result := Cases{Pin: &c.Pin, Cases: []CaseInfo{s.describeCase(c, proof{})}}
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
				result.Cases = append(result.Cases, s.describeCase(c, proof{}))
			}
		}
	}
	result.setSummary("Found", "")
	return result, nil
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
			p, err := s.proveAndSave(ctx, loaded, true)
			if err != nil {
				return result, err
			}
			info := s.describeCase(loaded, p)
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
