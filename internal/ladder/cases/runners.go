package cases

import (
	"path"
	"slices"
	"strings"

	"apnea/internal/ladder/report"
)

// UnittestRunner is `python3 -m unittest` with a JUnit report. A job has it on its PATH.
const UnittestRunner = "apnea-unittest"

const reportFile = `"$` + report.Variable + `"`

// withReport rewrites a plain call of a known test runner so that it runs every
// test and writes a report. Any other command is returned as it is, with no format.
func withReport(command string) (string, report.Format) {
	words := strings.Fields(command)
	start := slices.IndexFunc(words, func(word string) bool { return !isLauncher(word) })
	if start < 0 || strings.ContainsAny(command, "\n;&|<>#") || strings.Contains(command, report.Variable) {
		return command, ""
	}
	call, format := reportingCall(words[start:])
	if format == "" {
		return command, ""
	}
	return strings.Join(slices.Concat(words[:start], call), " "), format
}

// isLauncher reports whether a word only prepares for the program that follows it.
func isLauncher(word string) bool {
	return strings.Contains(word, "=") ||
		slices.Contains([]string{"env", "cross-env", "npx", "pnpm", "yarn", "exec", "uv", "poetry", "run", "c8", "nyc"}, word)
}

func reportingCall(words []string) ([]string, report.Format) {
	program := path.Base(words[0])
	rest := strings.Join(words[1:], " ") + " "
	isPython := strings.HasPrefix(program, "python")
	switch {
	case program == "go" && strings.HasPrefix(rest, "test "):
		return slices.Concat(words[:2], []string{"-json", "-count=1"}, without(words[2:], "-failfast"), []string{">" + reportFile}), report.Go
	case program == "cargo" && strings.HasPrefix(rest, "test "):
		options := without(words[2:], "-q", "--quiet", "--no-fail-fast", "--color=")
		return slices.Concat(words[:2], []string{"--no-fail-fast", "--color=never"}, options, []string{"2>&1 | tee " + reportFile}), report.Cargo
	case program == "pytest", isPython && strings.HasPrefix(rest, "-m pytest "):
		return slices.Concat(words, []string{"--continue-on-collection-errors", "--maxfail=0", "--junitxml=" + reportFile}), report.JUnit
	case isPython && program == words[0] && strings.HasPrefix(rest, "-m unittest "):
		return append([]string{UnittestRunner}, words[3:]...), report.JUnit
	}
	return reportingNodeCall(without(words, "--coverage", "--watch", "--watchAll", "--bail", "--run", "--ci", "--test-reporter=", "--test-reporter-destination="))
}

func reportingNodeCall(words []string) ([]string, report.Format) {
	if len(words) == 0 {
		return nil, ""
	}
	calls := func(runner string) bool {
		return path.Base(words[0]) == runner || words[0] == "node" && slices.ContainsFunc(words, func(word string) bool {
			return strings.TrimSuffix(path.Base(word), ".js") == runner
		})
	}
	switch flag := slices.Index(words, "--test"); {
	case calls("vitest"):
		return append(words, "--run", "--reporter=default", "--reporter=json", "--outputFile.json="+reportFile), report.Jest
	case calls("jest"), calls("react-scripts") && slices.Contains(words, "test"):
		return append(words, "--ci", "--json", "--outputFile="+reportFile), report.Jest
	case calls("mocha"):
		return append(words, "--reporter=xunit", "--reporter-option", "output="+reportFile), report.JUnit
	case flag > 0 && (calls("node") || calls("tsx")):
		return slices.Insert(words, flag+1, "--test-reporter=spec", "--test-reporter-destination=stdout",
			"--test-reporter=junit", "--test-reporter-destination="+reportFile), report.JUnit
	}
	return nil, ""
}

// without drops options. One that ends in "=" stands for any value.
func without(words []string, options ...string) []string {
	return slices.DeleteFunc(slices.Clone(words), func(word string) bool {
		name, _, hasValue := strings.Cut(word, "=")
		return slices.Contains(options, word) || hasValue && slices.Contains(options, name+"=")
	})
}
