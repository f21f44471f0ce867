package evidence

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"

	"apnea/internal/source"
)

// Report is what a phase's patch does to the tests and the checks.
type Report struct {
	// DeletedTestFiles were removed, or renamed to what no test runner looks for.
	DeletedTestFiles []string
	// RemovedTests are declared nowhere in the patch any more, and Skips are new
	// lines that switch tests off.
	RemovedTests, Skips []Place
	// CheckFiles are the changed files that define the checks.
	CheckFiles []string
}

// Place is a test's name, or a line, in a file.
type Place struct{ File, Text string }

// Inspect reads a phase's patch. checks are the commands that gate the phase.
func Inspect(patch io.Reader, checks []string) (Report, error) {
	files, err := readPatch(patch)
	if err != nil {
		return Report{}, fmt.Errorf("read the phase's diff: %w", err)
	}
	var report Report
	namedByChecks := wordsOf(checks)
	for _, file := range files {
		report.noteFile(file, namedByChecks)
		for _, line := range slices.Sorted(maps.Keys(file.skips)) {
			if file.skips[line] > 0 {
				report.Skips = append(report.Skips, Place{File: file.path, Text: line})
			}
		}
	}
	report.RemovedTests = removedTests(files)
	return report, nil
}

// SourceBesideTests returns the changed files that are source, and not tests,
// prose or what configures the checks. It returns none unless a test changed too.
func SourceBesideTests(changed []string) []string {
	if !slices.ContainsFunc(changed, source.IsTest) {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(changed), func(file string) bool { return source.IsTest(file) || isProse(file) || configuresChecks(file) })
}

func (r *Report) noteFile(file *changedFile, namedByChecks map[string]bool) {
	if source.IsTest(file.oldPath) && (file.deleted || !source.IsTest(file.path) || IsCode(file.oldPath) && !IsCode(file.path)) {
		r.DeletedTestFiles = append(r.DeletedTestFiles, file.oldPath)
	}
	// A check also names the program under test, which is meant to change.
	isScript := namedByChecks[file.oldPath] && !file.added && checkScriptName().MatchString(file.oldPath)
	if isScript || configuresChecks(file.oldPath) || configuresChecks(file.path) {
		r.CheckFiles = append(r.CheckFiles, file.oldPath)
	}
}

// removedTests leaves out a test that only moved or changed its first line.
func removedTests(files []*changedFile) []Place {
	added := map[string]int{}
	for _, file := range files {
		for name, count := range file.addedTests {
			added[name] += count
		}
	}
	var removed []Place
	for _, file := range files {
		for _, name := range slices.Sorted(maps.Keys(file.removedTests)) {
			added[name] -= file.removedTests[name]
			if added[name] < 0 && !file.deleted {
				removed = append(removed, Place{File: file.path, Text: name})
			}
		}
	}
	return removed
}

// wordsOf returns the words of the checks, among which are the files that they name.
func wordsOf(checks []string) map[string]bool {
	separates := func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune("'\"`;|&()<>=", r) }
	words := map[string]bool{}
	for _, check := range checks {
		for word := range strings.FieldsFuncSeq(check, separates) {
			words[path.Clean(word)] = true
		}
	}
	return words
}

var checkScriptName = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)(^|[/._-])(tests?|checks?|lint|verify|validate|ci|smoke|scripts?|tools|hack)($|[/._-])`)
})

var testDeclaration = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(?:` +
		`(?:(?:pub|public|async|static|void|func|def|fn|fun|function)\s+)+(?:\([^)]*\)\s*)?((?:[Tt]est|Fuzz|Example)\w*)\s*[({:]` +
		`|(test_\w+)\s*\(\)` +
		`|(?:[xf]?(?:it|test|describe|context|specify)(?:\.\w+)*|@test|t\.Run)\s*\(?\s*(?:"([^"]*)"|'([^']*)'|` + "`([^`]*)`" + `)` +
		`|TEST(?:_[FP]|_CASE)?\(([^)]*)\)` +
		`|(#\[(?:\w+::)?test\]|@Test\b|@ParameterizedTest\b|\[(?:Fact|Theory|Test|TestMethod)\]))`)
})

// declaredTest returns the name of the test that a line begins, or the mark that
// makes a test of what follows, or "".
func declaredTest(code string) string {
	if match := testDeclaration().FindStringSubmatch(code); match != nil {
		return cmp.Or(match[1:]...)
	}
	return ""
}

var skipMark = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\b[tbf]\.Skip(f|Now)?\(|^//go:build\s+ignore\b` +
		`|\b(it|test|describe|context|suite|this|t)\.(skip|skipIf|only|todo|fixme|failing)\b|^(x(it|test|describe|context)|f(it|describe))[ (]|\bskip:\s*true` +
		`|\bpytest\.(mark\.)?(skip|skipif|xfail|importorskip)\b|^@(unittest\.)?(skip|skipIf|skipUnless|expectedFailure)\b|\b[sS]kipTest\b` +
		`|^#\[ignore\b|^@(Disabled|Ignore)\w*|^\[Ignore\b|\bSkip\s*=\s*"|\bGTEST_SKIP\b|\bDISABLED_|\bXCTSkip|\bmarkTestSkipped\b|^@tag :skip` +
		`|^(skip|pending)($|\s+["'])`)
})
