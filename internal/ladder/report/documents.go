package report

import (
	"bytes"
	"cmp"
	"encoding/json"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
)

func (t *Tests) readJest(data []byte) error {
	var document struct {
		TestResults []struct {
			Name, Status, Message string
			AssertionResults      []struct {
				Title, Status                   string
				AncestorTitles, FailureMessages []string
			}
		}
	}
	if err := json.Unmarshal(data, &document); err != nil {
		return fmt.Errorf("the report is not Jest's or Vitest's JSON: %w", err)
	}
	for _, file := range document.TestResults {
		if file.Status == "failed" && len(file.AssertionResults) == 0 {
			t.fail(t.nameOf(file.Name), file.Message)
		}
		for _, test := range file.AssertionResults {
			name := t.nameOf(slices.Concat([]string{file.Name}, test.AncestorTitles, []string{test.Title})...)
			switch test.Status {
			case "passed":
				t.pass(name)
			case "failed":
				t.fail(name, strings.Join(test.FailureMessages, "\n"))
			}
		}
	}
	return nil
}

// maxSuiteDepth bounds how deep test suites may lie in each other.
const maxSuiteDepth = 100

type junitCase struct {
	Name    string         `xml:"name,attr"`
	Class   string         `xml:"classname,attr"`
	Status  string         `xml:"status,attr"`
	Failure []junitProblem `xml:"failure"`
	Error   []junitProblem `xml:"error"`
	Skipped *struct{}      `xml:"skipped"`
}

type junitProblem struct {
	Message string `xml:"message,attr"`
	Text    string `xml:",chardata"`
}

func (t *Tests) readJUnit(data []byte) error {
	// Runners copy colour codes into their reports, which XML does not allow.
	decoder := xml.NewDecoder(bytes.NewReader(bytes.Map(spaceForControl, data)))
	decoder.Strict = false
	decoder.CharsetReader = func(_ string, input io.Reader) (io.Reader, error) { return input, nil }
	var suites []string
	for !t.isOverLimit() {
		token, err := decoder.Token()
		switch element := token.(type) {
		case xml.StartElement:
			if element.Name.Local == "testcase" {
				err = t.readJUnitCase(decoder, element, suites)
			} else {
				suites = append(suites, suiteName(element))
			}
		case xml.EndElement:
			suites = suites[:max(len(suites)-1, 0)]
		}
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return fmt.Errorf("the report is not JUnit XML: %w", err)
		case len(suites) > maxSuiteDepth:
			return fmt.Errorf("the report's elements lie more than %d deep", maxSuiteDepth)
		}
	}
	return nil
}

func spaceForControl(r rune) rune {
	if r < ' ' && r != '\n' {
		return ' '
	}
	return r
}

// suiteName returns "" for an element that is no suite, and for the one in which
// pytest and Mocha wrap all tests.
func suiteName(element xml.StartElement) string {
	for _, attribute := range element.Attr {
		if element.Name.Local == "testsuite" && attribute.Name.Local == "name" && attribute.Value != "pytest" && attribute.Value != "Mocha Tests" {
			return attribute.Value
		}
	}
	return ""
}

func (t *Tests) readJUnitCase(decoder *xml.Decoder, element xml.StartElement, suites []string) error {
	var test junitCase
	if err := decoder.DecodeElement(&test, &element); err != nil {
		return err
	}
	// Node gives every test the class "test", and many runners repeat the suite.
	if test.Class == "test" || slices.Contains(suites, test.Class) {
		test.Class = ""
	}
	name := t.nameOf(slices.Concat(suites, []string{test.Class, test.Name})...)
	switch problems := slices.Concat(test.Failure, test.Error); {
	case len(problems) > 0:
		t.fail(name, cmp.Or(strings.TrimSpace(problems[0].Text), problems[0].Message))
	case test.Skipped == nil && !slices.Contains([]string{"notrun", "skipped", "disabled"}, test.Status):
		t.pass(name)
	}
	return nil
}
