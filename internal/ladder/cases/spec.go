// Package cases reads, makes and identifies the test cases that rungs point to.
package cases

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
	"time"

	"apnea/internal/fault"
	"apnea/internal/jsonc"
	"apnea/internal/ladder/report"
	"apnea/internal/ladder/rules"
	"apnea/internal/script"
)

// Refusals.
const (
	NoCase  fault.Code = "no_case"
	BadCase fault.Code = "bad_case"
)

// Workflow is how a climber works on a case.
type Workflow string

// The workflows.
const (
	// Code is one coder turn.
	Code Workflow = "code"
	// Full is the whole loop, with the climber in each role.
	Full Workflow = "full"
)

const (
	defaultTimeout = 45 * time.Minute
	maxTimeout     = 7 * 24 * time.Hour
)

// Spec is case.json.
type Spec struct {
	Base string `json:"base,omitempty"`
	// Commit records where the case came from, and has no other effect.
	Commit    string   `json:"commit,omitempty"`
	Setup     string   `json:"setup,omitempty"`
	Workflow  Workflow `json:"workflow,omitempty"`
	TimeoutMS float64  `json:"timeout_ms,omitempty"`
	Grading
	Variants map[string]Variant `json:"variants"`
}

// Variant adds to a case's prompt and checks.
type Variant struct {
	Prompt string  `json:"prompt,omitempty"`
	Checks []Check `json:"checks,omitempty"`
}

// Task is what a climber is given, besides the starting files.
type Task struct {
	Prompt   string        `json:"prompt"`
	Setup    string        `json:"setup,omitempty"`
	Workflow Workflow      `json:"workflow"`
	Timeout  time.Duration `json:"timeout_ns"`
}

// Grading is how a result is rated, besides the hidden files.
type Grading struct {
	Load   string  `json:"load,omitempty"`
	Checks []Check `json:"checks"`
	// Remove lists files that are deleted when the hidden ones are put in.
	Remove []string `json:"remove,omitempty"`
	// KeepTests lets a climber's changes to test files stand.
	KeepTests bool `json:"keep_tests,omitempty"`
	// Required has, by check, the tests of tests.json that a run must pass.
	Required map[string][]string `json:"required,omitempty"`
}

// IsByTest reports whether a check is graded by its report.
func (g Grading) IsByTest() bool {
	return slices.ContainsFunc(g.Checks, func(check Check) bool { return check.Report != "" })
}

// Check is a script, and the best rating that a run can have if it fails.
type Check struct {
	Name string       `json:"name"`
	Run  string       `json:"run"`
	Cap  rules.Rating `json:"cap"`
	// Report is the format in which it tells of each test. With none, its exit
	// status decides.
	Report report.Format `json:"report,omitempty"`
	// ReportFiles is a pattern of the reports' paths, for a runner that cannot be
	// told where to write.
	ReportFiles string `json:"report_files,omitempty"`
}

// parseSpec reads case.json. It refuses an unknown key, because a misspelled one
// would silently change how runs are graded.
func parseSpec(data []byte) (Spec, error) {
	root, err := rules.ReadDocument(data)
	if err != nil {
		return Spec{}, err
	}
	var s Spec
	for _, member := range root.Members("base", "commit", "setup", "workflow", "timeout_ms", "load", "checks", "remove", "keep_tests", "variants") {
		switch member.Name {
		case "base":
			s.Base = member.Text()
		case "commit":
			s.Commit = member.Text()
		case "setup":
			s.Setup = member.Text()
		case "workflow":
			s.Workflow = Workflow(member.Text())
		case "timeout_ms":
			s.TimeoutMS = member.Number()
		case "load":
			s.Load = member.Text()
		case "checks":
			s.Checks = readChecks(member)
		case "remove":
			s.Remove = member.Strings()
		case "keep_tests":
			s.KeepTests = member.Bool()
		case "variants":
			s.Variants = readVariants(member)
		}
	}
	if mistake := root.Mistake(); mistake != nil {
		return Spec{}, mistake
	}
	err = s.normalize()
	return s, err
}

func readVariants(object jsonc.Value) map[string]Variant {
	variants := map[string]Variant{}
	for _, entry := range object.Members() {
		var variant Variant
		for _, member := range entry.Members("prompt", "checks") {
			if member.Name == "prompt" {
				variant.Prompt = member.Text()
			} else {
				variant.Checks = readChecks(member)
			}
		}
		variants[entry.Name] = variant
	}
	return variants
}

func readChecks(list jsonc.Value) []Check {
	var checks []Check
	for _, element := range list.List() {
		var check Check
		for _, member := range element.Members("name", "run", "cap", "report", "report_files") {
			switch member.Name {
			case "name":
				check.Name = member.Text()
			case "run":
				check.Run = member.Text()
			case "cap":
				check.Cap = rules.Rating(member.Text())
			case "report":
				check.Report = report.Format(member.Text())
			case "report_files":
				check.ReportFiles = member.Text()
			}
		}
		checks = append(checks, check)
	}
	return checks
}

func (s *Spec) normalize() error {
	s.Workflow = cmp.Or(Workflow(strings.ToLower(strings.TrimSpace(string(s.Workflow)))), Code)
	if s.Workflow != Code && s.Workflow != Full {
		return fmt.Errorf("workflow is %q, and must be code or full", s.Workflow)
	}
	if s.TimeoutMS != 0 && (s.TimeoutMS < 1 || s.TimeoutMS > float64(maxTimeout.Milliseconds())) {
		return fmt.Errorf("timeout_ms must be 1 to %d", maxTimeout.Milliseconds())
	}
	for _, name := range s.Remove {
		if !fs.ValidPath(name) || name == "." {
			return fmt.Errorf("remove has %q, which is not a path within the workspace", name)
		}
	}
	if len(s.Variants) == 0 {
		s.Variants = map[string]Variant{rules.BaseVariant: {}}
	}
	err := cmp.Or(checkScript("setup", s.Setup), checkScript("load", s.Load), normalizeChecks(s.Checks))
	for _, variant := range s.Variants {
		err = cmp.Or(err, normalizeChecks(variant.Checks))
	}
	return cmp.Or(err, s.checkNames())
}

// checkNames refuses two commands with reports under one name, by which tests.json
// knows them.
func (s *Spec) checkNames() error {
	checks := slices.Clone(s.Checks)
	for _, variant := range s.Variants {
		checks = append(checks, variant.Checks...)
	}
	commands := map[string]string{}
	for _, check := range checks {
		if check.Report == "" {
			continue
		}
		if run, taken := commands[check.Name]; taken && run != check.Run {
			return fmt.Errorf("two checks with a report are named %q; give each its own name", check.Name)
		}
		commands[check.Name] = check.Run
	}
	return nil
}

func (c *Check) normalizeReport() (err error) {
	if c.Report == "" && c.ReportFiles == "" {
		return nil
	}
	c.Report, err = report.ParseFormat(string(cmp.Or(c.Report, report.JUnit)))
	_, badPattern := path.Match(c.ReportFiles, "")
	switch {
	case err != nil:
		return err
	case c.ReportFiles == "" && !strings.Contains(c.Run, report.Variable) && !strings.Contains(c.Run, UnittestRunner):
		return fmt.Errorf(`it must write its report to "$%s", or name the files in report_files`, report.Variable)
	case c.ReportFiles != "" && (badPattern != nil || !fs.ValidPath(path.Clean(c.ReportFiles))):
		return fmt.Errorf("report_files is %q, which is not a pattern of paths within the workspace", c.ReportFiles)
	}
	return nil
}

func normalizeChecks(checks []Check) error {
	for i := range checks {
		check := &checks[i]
		if strings.TrimSpace(check.Run) == "" {
			return errors.New(`a check has no "run", so it could never fail`)
		}
		check.Name = cmp.Or(check.Name, check.Run)
		if err := checkScript(fmt.Sprintf("check %q", check.Name), check.Run); err != nil {
			return err
		}
		limit, err := rules.ParseRating(string(cmp.Or(check.Cap, rules.Broken)))
		if err != nil {
			return fmt.Errorf("the cap of check %q: %w", check.Name, err)
		}
		check.Cap = limit
		if err := check.normalizeReport(); err != nil {
			return fmt.Errorf("check %q: %w", check.Name, err)
		}
	}
	return nil
}

func checkScript(what, source string) error {
	if err := script.Check(source); source != "" && err != nil {
		return fmt.Errorf("%s cannot run: %w", what, err)
	}
	return nil
}
