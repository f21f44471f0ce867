package report

import (
	"bytes"
	"cmp"
	"encoding/json"
	"path"
	"strings"
)

// readGo skips each line that is no event, as go's own messages are not.
func (t *Tests) readGo(data []byte) {
	outputs := map[string][]byte{}
	for line := range bytes.Lines(data) {
		var event struct{ Action, Package, ImportPath, FailedBuild, Test, Output string }
		if line[0] != '{' || json.Unmarshal(line, &event) != nil {
			continue
		}
		name := t.nameOf(cmp.Or(event.Package, event.ImportPath), event.Test)
		switch event.Action {
		case "output", "build-output":
			if len(outputs[name]) < maxOutput {
				outputs[name] = append(outputs[name], event.Output...)
			}
		case "pass":
			delete(outputs, name)
			if event.Test != "" {
				t.Passed[name] = true
			}
		case "fail":
			t.fail(name, string(outputs[t.nameOf(event.FailedBuild)])+string(outputs[name]))
		}
		if t.isOverLimit() {
			break
		}
	}
}

// readCargo reads libtest's lines, since its JSON needs a nightly compiler. Only
// those between "running N tests" and the failures' own output count.
func (t *Tests) readCargo(output string) {
	var target string
	listing := false
	for line := range strings.Lines(output) {
		line = strings.TrimSpace(line)
		switch {
		case t.isOverLimit():
			return
		case strings.HasPrefix(line, "Running ") && strings.HasSuffix(line, ")"):
			target = cargoTarget(line)
		case strings.HasPrefix(line, "Doc-tests "):
			target = line
		case strings.HasPrefix(line, "running "):
			listing = true
		case line == "failures:" || line == "successes:" || strings.HasPrefix(line, "test result: "):
			listing = false
		case listing:
			t.readCargoTest(target, line)
		}
	}
}

// cargoTarget turns "Running tests/a.rs (target/debug/deps/a-1f2e)" into "a tests/a.rs".
func cargoTarget(line string) string {
	source, program, _ := strings.Cut(strings.TrimPrefix(line, "Running "), " (")
	crate, _, _ := strings.Cut(path.Base(program), "-")
	return crate + " " + strings.TrimPrefix(source, "unittests ")
}

func (t *Tests) readCargoTest(target, line string) {
	line, isTest := strings.CutPrefix(line, "test ")
	test, ending, _ := strings.Cut(line, " ... ")
	// The line of an example in a comment moves with every edit above it.
	test, _, _ = strings.Cut(strings.TrimSuffix(test, " - should panic"), " (line ")
	switch {
	case !isTest:
	case ending == "ok":
		t.pass(t.nameOf(target, test))
	case ending == "FAILED":
		t.fail(t.nameOf(target, test), "")
	}
}
