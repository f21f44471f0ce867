// Package source knows the habits of programming languages: which files are tests
// or name dependencies, where Rust keeps its tests, and what a file declares.
package source

import (
	"path"
	"regexp"
	"sync"
)

func lazyPattern(expression string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expression) })
}

var (
	testFolderPattern = lazyPattern(`(^|/)(?i:tests?|testdata|e2e|__tests__|__snapshots__|__mocks__|__fixtures__)/`)
	dataFolderPattern = lazyPattern(`(^|/)(?i:testdata|data|fixtures?|__fixtures__|__snapshots__)/`)
	// Each language has only the names that its own runners look for, since
	// format_spec.py and test_helper.go are ordinary source.
	testFilePattern = lazyPattern(`^(.*_test\.go` +
		`|(test_.*|.*_tests?|tests?|conftest)\.py` +
		`|(.*[._-]test|.*\.(tests|spec|test-d)|test-.*|tests?)\.[cm]?[jt]sx?` +
		`|(.*_)?tests?\.rs` +
		`|.*[._-]spec\.(rb|lua|sh|bash)` +
		`|(test[_-].*|.*[._-]tests?|.*[a-z0-9]Tests?|tests?)\.(rb|java|kt|scala|cs|c|cc|cpp|swift|php|exs|lua|dart|zig|sh|bash)` +
		`|.*\.bats)$`)
	runnerSettingsPattern = lazyPattern(`^(\.?pytest\.(ini|toml)|conftest\.py|(vitest|jest)\.(config|workspace|setup)\.\w+|\.mocharc\.\w+)$`)
	manifestPattern       = lazyPattern(`^(go\.(mod|sum|work)|Cargo\.(toml|lock)` +
		`|package(-lock)?\.json|npm-shrinkwrap\.json|pnpm-(lock|workspace)\.yaml|yarn\.lock|bun\.lockb?` +
		`|pyproject\.toml|setup\.(py|cfg)|(uv|poetry|pdm)\.lock|Pipfile(\.lock)?|.*requirements.*\.(txt|in)` +
		`|Gemfile(\.lock)?|.*\.gemspec|composer\.(json|lock)|pom\.xml|build\.gradle(\.kts)?|mix\.(exs|lock)|pubspec\.(yaml|lock)|.*\.csproj)$`)
	prosePattern = lazyPattern(`(?i)(\.(md|markdown|rst|adoc)|^(readme|license|copying|notice|authors|contributors|changelog|changes|history|news)(\.txt)?)$`)
)

// IsTest reports whether a path is a test, or a test's data.
func IsTest(name string) bool {
	return IsInTestFolder(name) || testFilePattern().MatchString(path.Base(name))
}

// IsInTestFolder reports whether a path lies in a folder that is meant for tests.
func IsInTestFolder(name string) bool { return testFolderPattern().MatchString(name) }

// IsTestData reports whether a test's file is only read by other tests, whatever
// language it is in.
func IsTestData(name string) bool { return dataFolderPattern().MatchString(name) }

// IsRunnerSettings reports whether a file does nothing but steer a test runner.
func IsRunnerSettings(name string) bool { return runnerSettingsPattern().MatchString(path.Base(name)) }

// IsManifest reports whether a file says what a project depends on.
func IsManifest(name string) bool {
	return manifestPattern().MatchString(path.Base(name)) || path.Base(path.Dir(name)) == "requirements"
}

// IsProse reports whether a file is documentation.
func IsProse(name string) bool { return prosePattern().MatchString(path.Base(name)) }

// Language is a family of source files that one kind of runner tests.
type Language string

// The languages. Other stands for the rest of those that look like C.
const (
	Go         Language = "go"
	Rust       Language = "rust"
	Python     Language = "python"
	JavaScript Language = "javascript"
	Shell      Language = "shell"
	Other      Language = "other"
)

// LanguageOf returns "" for a file that is no source.
func LanguageOf(name string) Language {
	switch path.Ext(name) {
	case ".go":
		return Go
	case ".rs":
		return Rust
	case ".py":
		return Python
	case ".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts":
		return JavaScript
	case ".sh", ".bash":
		return Shell
	case ".java", ".kt", ".scala", ".cs", ".c", ".h", ".cc", ".cpp", ".hpp", ".swift", ".php", ".rb", ".dart", ".zig", ".lua", ".ex":
		return Other
	}
	return ""
}
