package cases

import (
	"encoding/json"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"apnea/internal/text"
)

// guessTests sets how a project builds and runs its tests, from the files at
// its root and the tests of a commit, each by name. It may find no way.
func (s *Spec) guessTests(root, tests map[string]string) {
	has := func(name string) bool {
		_, found := root[name]
		return found
	}
	var run string
	script := npmScript(root["package.json"])
	python := testsWithExtension(tests, ".py")
	shell := testsWithExtension(tests, ".sh")
	switch {
	case has("go.mod"):
		s.Load = "go build ./..."
		run = "go test ./..."
	case has("Cargo.toml"):
		s.Load = "cargo build"
		run = "cargo test"
	case script != "":
		// The script is copied, since a climber could change package.json.
		run = `PATH="$PWD/node_modules/.bin:$PATH"; ` + script
		if has("package-lock.json") {
			s.Setup = "npm ci"
		}
	case len(python) > 0 && strings.Contains(tests[python[0]], "unittest") && !strings.Contains(tests[python[0]], "pytest"):
		run = "python3 -m unittest " + text.Command(python...)
	case len(python) > 0:
		run = "python3 -m pytest -q"
	case len(shell) > 0:
		for i, name := range shell {
			shell[i] = text.Command("bash", "./"+name)
		}
		run = strings.Join(shell, "\n")
	case strings.Contains("\n"+root["Makefile"], "\ntest:"):
		run = makeTest
	default:
		return
	}
	s.Checks = []Check{{Name: "tests", Run: run}}
}

const makeTest = "make test"

func testsWithExtension(tests map[string]string, extension string) (names []string) {
	for name := range tests {
		if path.Ext(name) == extension && path.Base(name) != "conftest.py" && path.Base(name) != "__init__.py" {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

func npmScript(manifest string) string {
	var m struct{ Scripts struct{ Test string } }
	if json.Unmarshal([]byte(manifest), &m) != nil || strings.Contains(m.Scripts.Test, "no test specified") {
		return ""
	}
	return m.Scripts.Test
}

var declarationPattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^([+-])\s*(?:(?:export|default|pub|async)\s+)*(?:func|def|class|type|fn|function|struct|enum|interface)\s+(?:\([^)]*\)\s*)?(\w+)`)
})

// newNames lists what a patch declares and the tests use, each with its file.
// No climber could guess these, and tests that miss them do not even start.
func newNames(patch string, tests map[string]string) (names []string) {
	used := map[string]bool{}
	for _, test := range tests {
		for word := range strings.FieldsFuncSeq(test, func(r rune) bool { return r != '_' && !isAlphanumeric(r) }) {
			used[word] = true
		}
	}
	file := ""
	for line := range strings.Lines(patch) {
		if name, found := strings.CutPrefix(line, "+++ b/"); found {
			file = strings.TrimSpace(name)
		} else if m := declarationPattern().FindStringSubmatch(line); m != nil && used[m[2]] {
			// A name whose first mention is a removed line is not new.
			used[m[2]] = false
			if m[1] == "+" {
				names = append(names, "- `"+m[2]+"` in "+file)
			}
		}
	}
	return names
}

func isAlphanumeric(r rune) bool {
	return 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9'
}
