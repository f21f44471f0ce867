package cases

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"apnea/internal/source"
	"apnea/internal/text"
)

// project is a commit, as far as that shows how its tests are run.
type project struct {
	// names lists the commit's files in order, and inBase marks those of its parent.
	names  []string
	inBase map[string]bool
	// texts has the content of the changed files, and of those that describe a build.
	texts map[string]string
}

func (p project) has(folder, name string) bool {
	_, found := slices.BinarySearch(p.names, path.Join(folder, name))
	return found
}

// nearest returns the closest folder, from this one upwards, that accept accepts.
func nearest(folder string, accept func(folder string) bool) (string, bool) {
	for !accept(folder) {
		if folder == "." {
			return folder, false
		}
		folder = path.Dir(folder)
	}
	return folder, true
}

func (p project) nearestWith(folder string, names ...string) (string, bool) {
	return nearest(folder, func(folder string) bool {
		return slices.ContainsFunc(names, func(name string) bool { return p.has(folder, name) })
	})
}

// suite is the tests of one module.
type suite struct {
	// setups and checks each hold the usual way first, and then what to try where
	// that cannot run.
	setups []string
	checks []Check
	// scripts lists files that a check runs. A climber that could rewrite those
	// would decide its own grade.
	scripts []string
}

// findSuites returns a suite for each module with changed tests. Where only tests'
// data changed, the changed code shows the module.
func (p project) findSuites(tests, code []string) []suite {
	if suites := p.suitesOf(slices.DeleteFunc(slices.Clone(tests), source.IsTestData)); suites != nil {
		return suites
	}
	if suites := p.suitesOf(code); suites != nil {
		return suites
	}
	var scripts []string
	for _, name := range tests {
		if source.LanguageOf(name) == source.Shell {
			scripts = append(scripts, text.Command("bash", "./"+name))
		}
	}
	switch {
	case scripts != nil:
		return []suite{{setups: []string{""}, checks: []Check{{Name: "tests", Run: strings.Join(scripts, "\n")}}}}
	case strings.Contains("\n"+p.texts["Makefile"], "\ntest:"):
		return []suite{{setups: []string{""}, checks: []Check{{Name: "tests", Run: "make test"}}, scripts: []string{"Makefile"}}}
	}
	// A test script may run tests in any language.
	return p.suitesOf([]string{"index.js"})
}

func (p project) suitesOf(names []string) (suites []suite) {
	seen := map[string]bool{}
	for _, name := range names {
		language := source.LanguageOf(name)
		folder, found := p.moduleOf(path.Dir(name), language)
		title := string(language) + " tests"
		if folder != "." {
			title += " in " + folder
		}
		if !found || seen[title] {
			continue
		}
		seen[title] = true
		s := p.suiteIn(folder, language)
		for i, check := range s.checks {
			s.checks[i] = Check{Name: title, Run: inFolder(folder, check.Run), Report: check.Report}
		}
		suites = append(suites, s)
	}
	return suites
}

func (p project) moduleOf(folder string, language source.Language) (string, bool) {
	switch language {
	case source.Go:
		return p.nearestWith(folder, "go.mod")
	case source.Rust:
		return p.nearestWith(folder, "Cargo.toml")
	case source.Python:
		module, _ := p.nearestWith(folder, "pyproject.toml", "setup.py", "setup.cfg", "pytest.ini", "tox.ini", "requirements.txt")
		return module, len(p.pythonTests(module)) > 0
	case source.JavaScript:
		return nearest(folder, func(folder string) bool { return p.nodeTestScript(folder) != nil })
	default:
		return "", false
	}
}

func (p project) suiteIn(folder string, language source.Language) suite {
	switch language {
	case source.Go:
		// Compiling in the setup has the result cached. vet's findings differ between
		// versions of Go, and are not what a case asks about.
		const setup = "go mod download\ngo list -e -export -deps -test ./... >/dev/null || true"
		return suite{setups: p.download(folder, "go.mod", setup), checks: []Check{checkOf("go test -vet=off ./...")}}
	case source.Rust:
		// --tests leaves out the examples in comments, which are the climber's to write.
		return suite{setups: p.download(folder, "Cargo.toml", "cargo fetch"), checks: []Check{checkOf("cargo test --tests")}}
	case source.Python:
		return p.pythonSuite(folder)
	default:
		return p.nodeSuite(folder)
	}
}

// download is the setup of a module whose tools fetch what they need by themselves.
// It keeps a failure of the network from counting against a climber.
func (p project) download(folder, manifest, command string) []string {
	if !p.inBase[path.Join(folder, manifest)] {
		return []string{""}
	}
	return []string{inFolder(folder, command)}
}

// checkOf makes a check that is graded by test if its runner is a known one.
func checkOf(command string) Check {
	run, format := withReport(command)
	return Check{Name: command, Run: run, Report: format}
}

func inFolder(folder, script string) string {
	if folder == "." || script == "" {
		return script
	}
	return "(\n" + text.Command("cd", "./"+folder) + "\n" + script + "\n)"
}

// commands is one way to set a project up and to test it.
type commands struct {
	setup  string
	checks []Check
}

// waysToRun combines the suites' first choices, then their second ones, and so on.
func waysToRun(suites []suite) (ways []commands) {
	var mostSetups, mostChecks int
	for _, s := range suites {
		mostSetups = max(mostSetups, len(s.setups))
		mostChecks = max(mostChecks, len(s.checks))
	}
	for checkChoice := range mostChecks {
		for setupChoice := range mostSetups {
			var way commands
			var setups []string
			for _, s := range suites {
				way.checks = append(way.checks, s.checks[min(checkChoice, len(s.checks)-1)])
				if setup := s.setups[min(setupChoice, len(s.setups)-1)]; !slices.Contains(setups, setup) {
					setups = append(setups, setup)
				}
			}
			way.setup = text.Join("\n", setups...)
			ways = append(ways, way)
		}
	}
	return ways
}

// relativeTo returns a path as seen from a folder above it.
func relativeTo(folder, name string) (string, bool) {
	if folder == "." {
		return name, true
	}
	rest, inside := strings.CutPrefix(name, folder+"/")
	return cmp.Or(rest, "."), inside
}
