// Package report reads what test runners write about each test.
package report

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
)

// Format is the shape of a runner's output.
type Format string

// The formats.
const (
	// Go is the output of `go test -json`.
	Go Format = "go"
	// Cargo is both output streams of `cargo test`.
	Cargo Format = "cargo"
	// Jest is the JSON of Jest and of Vitest.
	Jest Format = "jest"
	// JUnit is the XML of pytest, `node --test`, Mocha and most other runners.
	JUnit Format = "junit"
)

// Variable names the file to which a check writes its report.
const Variable = "APNEA_REPORT"

// ParseFormat reads a format in any letter case.
func ParseFormat(word string) (Format, error) {
	format := Format(strings.ToLower(strings.TrimSpace(word)))
	if !slices.Contains([]Format{Go, Cargo, Jest, JUnit}, format) {
		return "", fmt.Errorf("%q is not a report's format; use go, cargo, jest or junit", word)
	}
	return format, nil
}

// The limits of one check's reports.
const (
	MaxBytes = 64 << 20
	MaxTests = 100_000
	// maxName and maxOutput are where a test's name and its output are cut.
	maxName   = 500
	maxOutput = 4000
)

// Tests is how a check's tests ended. A skipped test is in neither map.
type Tests struct {
	// Passed has the tests that were seen to pass. Where a runner allows several
	// of one name, the second to pass is "NAME #2".
	Passed map[string]bool
	// Failed has the output of each test, file or package that failed.
	Failed map[string]string

	root       string
	passCounts map[string]int
}

// New returns an empty result. root is the folder that the tests ran in, which is
// taken out of their names because it differs from run to run.
func New(root string) *Tests {
	return &Tests{Passed: map[string]bool{}, Failed: map[string]string{}, root: root, passCounts: map[string]int{}}
}

// Read adds one report.
func (t *Tests) Read(format Format, data []byte) (err error) {
	if len(data) > MaxBytes {
		return fmt.Errorf("the report is over the limit of %d MiB", MaxBytes>>20)
	}
	data = bytes.TrimPrefix(data, []byte("\ufeff"))
	switch format {
	case Go:
		t.readGo(data)
	case Cargo:
		t.readCargo(string(data))
	case Jest:
		err = t.readJest(data)
	case JUnit:
		err = t.readJUnit(data)
	}
	if t.isOverLimit() {
		return fmt.Errorf("the report has more than the limit of %d tests", MaxTests)
	}
	t.preferFailures()
	return err
}

func (t *Tests) isOverLimit() bool { return len(t.Passed)+len(t.Failed) > MaxTests }

// nameOf joins the parts of a test's name that are not empty.
func (t *Tests) nameOf(parts ...string) string {
	var name strings.Builder
	for _, part := range parts {
		if part == "" || name.Len() > maxName {
			continue
		}
		if name.Len() > 0 {
			name.WriteString(" > ")
		}
		name.WriteString(strings.ReplaceAll(cut(part, 8*maxName), t.root+"/", ""))
	}
	return strings.ToValidUTF8(cut(name.String(), maxName), "?")
}

func (t *Tests) pass(name string) {
	t.passCounts[name]++
	if count := t.passCounts[name]; count > 1 {
		name = numbered(name, count)
	}
	t.Passed[name] = true
}

func (t *Tests) fail(name, output string) { t.Failed[name] = cut(output, maxOutput) }

// preferFailures takes back every pass under a name that also failed. Such a pass may
// be a stand-in for the real test, or only printed.
func (t *Tests) preferFailures() {
	for name := range t.Failed {
		delete(t.Passed, name)
		for count := 2; count <= t.passCounts[name]; count++ {
			delete(t.Passed, numbered(name, count))
		}
	}
}

func numbered(name string, count int) string { return fmt.Sprintf("%s #%d", name, count) }

func cut(s string, length int) string { return s[:min(len(s), length)] }
