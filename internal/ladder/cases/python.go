package cases

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"apnea/internal/ladder/report"
	"apnea/internal/source"
	"apnea/internal/text"
)

// pythonTests lists a module's test files, as seen from its folder.
func (p project) pythonTests(folder string) (tests []string) {
	for _, name := range p.names {
		base := path.Base(name)
		isTest := strings.HasSuffix(base, ".py") && (strings.HasPrefix(base, "test") || strings.HasSuffix(base, "_test.py"))
		if rest, inside := relativeTo(folder, name); inside && isTest && source.IsTest(rest) && !source.IsTestData(rest) {
			tests = append(tests, rest)
		}
	}
	return tests
}

func (p project) pythonSuite(folder string) suite {
	var settings, changedTests string
	for name, content := range p.texts {
		if path.Dir(name) == folder && describesBuild(name) {
			settings += name + "\n" + content + "\n"
		} else if source.IsTest(name) && source.LanguageOf(name) == source.Python {
			changedTests += content
		}
	}
	var folders []string
	for _, test := range p.pythonTests(folder) {
		folders = append(folders, path.Dir(test))
	}
	slices.Sort(folders)
	folders = slices.Compact(folders)

	pytest := "python3 -m pytest -q"
	if strings.Contains(settings, "--doctest") {
		// The examples in docstrings are the climber's to write, so only tests are named.
		pytest += " " + text.Command(folders...)
	}
	checks := []Check{checkOf(pytest), {Run: text.Command(append([]string{UnittestRunner, "--folders"}, folders...)...), Report: report.JUnit}}
	tools := []string{"pytest"}
	switch {
	case !strings.Contains(changedTests, "unittest"):
		checks = checks[:1]
	case !strings.Contains(settings+changedTests, "pytest"):
		checks = checks[1:]
		tools = nil
	}
	if strings.Contains(settings, "--cov") {
		tools = append(tools, "pytest-cov")
	}
	if p.hasSourceLayout(folder) {
		for i := range checks {
			checks[i].Run = `PYTHONPATH="$PWD/src" ` + checks[i].Run
		}
	}
	return suite{setups: p.pythonSetups(folder, tools), checks: checks}
}

func (p project) hasSourceLayout(folder string) bool {
	return slices.ContainsFunc(p.names, func(name string) bool {
		return strings.HasPrefix(name, path.Join(folder, "src")+"/") && strings.HasSuffix(name, ".py")
	})
}

// pythonSetups installs into the job's own environment: with uv if the project uses
// it, then with pip, and last not at all, which does for a project that needs
// nothing but what the machine has.
func (p project) pythonSetups(folder string, tools []string) (setups []string) {
	manifest := p.texts[path.Join(folder, "pyproject.toml")]
	declared := manifest + "\n" + p.texts[path.Join(folder, "setup.py")] + "\n" + p.texts[path.Join(folder, "setup.cfg")]
	if _, locked := p.nearestWith(folder, "uv.lock"); locked {
		sync := "uv sync --inexact"
		if extra := testExtra(tomlTable(manifest, "project.optional-dependencies")); extra != "" {
			sync += " --extra " + extra
		}
		if group := testExtra(tomlTable(manifest, "dependency-groups")); group != "" {
			sync += " --group " + group
		}
		script := `export UV_PROJECT_ENVIRONMENT="$VIRTUAL_ENV"` + "\n" + sync + " --locked || " + sync
		for _, tool := range tools {
			script += "\npython3 -c 'import " + strings.ReplaceAll(tool, "-", "_") + "' 2>/dev/null || uv pip install " + tool
		}
		setups = append(setups, inFolder(folder, script))
	}
	wanted := slices.Concat(tools, p.requirementFiles(folder), testGroup(manifest))
	if p.has(folder, "setup.py") || strings.Contains(manifest, "[project]") || strings.Contains(manifest, "[build-system]") {
		target := "."
		if extra := testExtra(declared); extra != "" {
			target = ".[" + extra + "]"
		}
		wanted = append(wanted, "-e", target)
	}
	if len(wanted) > 0 {
		setups = append(setups, inFolder(folder, "python3 -m pip install -q "+text.Command(wanted...)))
	}
	return append(setups, "")
}

// requirementFiles returns pip's options for the files that list what the code
// and its tests need.
func (p project) requirementFiles(folder string) (options []string) {
	pattern := regexp.MustCompile(`^(tests?/|requirements/)?((dev|tests?|testing)[-_])?(requirements[-_]?)?(dev|tests?|testing|base)?\.txt$`)
	for _, name := range p.names {
		if rest, inside := relativeTo(folder, name); inside && p.inBase[name] && source.IsManifest(name) && pattern.MatchString(rest) {
			options = append(options, "-r", rest)
		}
	}
	return options
}

// testExtra finds the name under which a manifest lists what the tests need.
func testExtra(manifest string) string {
	for _, name := range []string{"test", "tests", "testing", "dev"} {
		if regexp.MustCompile(`(?m)(^\s*|["'])` + name + `["']?\s*[=:]\s*(\[|$)`).MatchString(manifest) {
			return name
		}
	}
	return ""
}

// tomlTable returns the lines under a heading.
func tomlTable(manifest, heading string) string {
	_, table, _ := strings.Cut("\n"+manifest, "\n["+heading+"]")
	table, _, _ = strings.Cut(table, "\n[")
	return table
}

// testGroup lists the packages of the tests' dependency group, which only the
// newest pip can read by itself.
func testGroup(manifest string) (packages []string) {
	groups := tomlTable(manifest, "dependency-groups")
	list := regexp.MustCompile(`(?m)^` + testExtra(groups) + `\s*=\s*\[((?:"[^"]*"|[^\]"])*)`).FindStringSubmatch(groups)
	if list == nil {
		return nil
	}
	for _, entry := range regexp.MustCompile(`\{[^}]*\}|#.*|"([^"]+)"`).FindAllStringSubmatch(list[1], -1) {
		if entry[1] != "" {
			packages = append(packages, entry[1])
		}
	}
	return packages
}
