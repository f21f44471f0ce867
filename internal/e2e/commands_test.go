package e2e

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"apnea/internal/testenv"
)

type command = func(ts *testscript.TestScript, neg bool, args []string)

// commands are what scripts have beyond testscript's own:
//
//	apnea ARG...             runs apnea, which must exit 0; then state.json must fit its schema
//	exits N ARG...           the same for another exit status
//	json PATH=VALUE...       checks the last reply, such as data.step=coding; PATH~REGEXP matches, PATH>NAME sets a variable
//	state PATH=VALUE...      the same for .apnea/state.json
//	turn KIND [FLAG...]      dispatches to the scripted agent, and waits with --json
//	subjects SUBJECT...      checks the run's commits since main, oldest first
//	committed PATH [REGEXP]  checks a file in the newest commit
//	await PATH               waits for a file
//	paste N                  runs the Nth command that the last refusal offered
func commands() map[string]command {
	return map[string]command{
		"apnea": func(ts *testscript.TestScript, _ bool, args []string) { apnea(ts, 0, args...) },
		"exits": func(ts *testscript.TestScript, _ bool, args []string) {
			want, err := strconv.Atoi(args[0])
			ts.Check(err)
			apnea(ts, want, args[1:]...)
		},
		"json":  func(ts *testscript.TestScript, _ bool, args []string) { checkJSON(ts, ts.Getenv("REPLY"), args) },
		"state": func(ts *testscript.TestScript, _ bool, args []string) { checkJSON(ts, stateFile(ts), args) },
		"turn": func(ts *testscript.TestScript, _ bool, args []string) {
			apnea(ts, 0, append([]string{"dispatch", "--mode", "headless"}, args...)...)
			apnea(ts, 0, "wait", "--json")
		},
		"subjects": subjects, "committed": committed, "await": await, "paste": paste,
	}
}

func replyFile(ts *testscript.TestScript) string { return filepath.Join(ts.Getenv("WORK"), "reply") }

func stateFile(ts *testscript.TestScript) string { return ts.MkAbs(".apnea/state.json") }

func apnea(ts *testscript.TestScript, want int, args ...string) {
	got := 0
	if err := ts.Exec("apnea", args...); err != nil {
		exit, ok := errors.AsType[*exec.ExitError](err)
		if !ok {
			ts.Fatalf("%v", err)
		}
		got = exit.ExitCode()
	}
	if got != want {
		ts.Fatalf("apnea %s exited with %d, not %d", strings.Join(args, " "), got, want)
	}
	stream := "stderr"
	if want == 0 || want == 3 {
		stream = "stdout"
	}
	ts.Check(os.WriteFile(replyFile(ts), []byte(ts.ReadFile(stream)), 0o666))
	ts.Setenv("REPLY", replyFile(ts))
	if want == 1 || want == 4 {
		ts.Setenv("REFUSAL", ts.ReadFile(stream))
	}
	if data, err := os.ReadFile(stateFile(ts)); err == nil && strings.HasPrefix(string(data), "{\n  \"version\": 2,\n  \"run_id\"") {
		ts.Check(testenv.Validate("state", data))
	}
}

func checkJSON(ts *testscript.TestScript, file string, checks []string) {
	for _, check := range checks {
		at := strings.IndexAny(check, "=~>")
		got, want := lookUp(ts, ts.ReadFile(file), check[:at]), check[at+1:]
		switch {
		case check[at] == '>':
			ts.Setenv(want, got)
		case check[at] == '=' && got != want, check[at] == '~' && !regexp.MustCompile(want).MatchString(got):
			ts.Fatalf("%s is %s, but %s is wanted", check[:at], got, check[at:])
		}
	}
}

// lookUp returns a string's text, other values as compact JSON, and "absent".
func lookUp(ts *testscript.TestScript, document, path string) string {
	value := json.RawMessage(document)
	for key := range strings.SplitSeq(path, ".") {
		var object map[string]json.RawMessage
		var list []json.RawMessage
		if i, err := strconv.Atoi(key); err == nil && json.Unmarshal(value, &list) == nil && i < len(list) {
			value = list[i]
			continue
		}
		ts.Check(json.Unmarshal(value, &object))
		if value = object[key]; value == nil {
			return "absent"
		}
	}
	var text string
	if value[0] == '"' && json.Unmarshal(value, &text) == nil {
		return text
	}
	compact, err := json.Marshal(value)
	ts.Check(err)
	return string(compact)
}

func isJJ(ts *testscript.TestScript) bool {
	_, err := os.Stat(ts.MkAbs(".jj"))
	return err == nil
}

func subjects(ts *testscript.TestScript, _ bool, want []string) {
	if isJJ(ts) {
		ts.Check(ts.Exec("jj", "log", "--no-graph", "--reversed", "-r", `main..bookmarks(glob:"apnea/*")`, "-T", `description.first_line() ++ "\n"`))
	} else {
		ts.Check(ts.Exec("git", "log", "--reverse", "--format=%s", "main..HEAD"))
	}
	if got := strings.TrimSpace(ts.ReadFile("stdout")); got != strings.Join(want, "\n") {
		ts.Fatalf("the commits are %q, not %q", got, want)
	}
}

func committed(ts *testscript.TestScript, neg bool, args []string) {
	argv := []string{"git", "show", "HEAD:" + args[0]}
	if isJJ(ts) {
		argv = []string{"jj", "file", "show", "-r", "@-", fmt.Sprintf("root-file:%q", args[0])}
	}
	found := ts.Exec(argv[0], argv[1:]...) == nil && (len(args) == 1 || regexp.MustCompile(args[1]).MatchString(ts.ReadFile("stdout")))
	if found == neg {
		ts.Fatalf("committed %v is %t", args, found)
	}
}

func await(ts *testscript.TestScript, _ bool, args []string) {
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(5 * time.Millisecond) {
		if _, err := os.Stat(ts.MkAbs(args[0])); err == nil {
			return
		}
	}
	ts.Fatalf("%s did not appear", args[0])
}

func paste(ts *testscript.TestScript, _ bool, args []string) {
	line := lookUp(ts, ts.Getenv("REFUSAL"), "data.ways."+args[0])
	ts.Logf("%s", line)
	ts.Check(ts.Exec("sh", "-c", line))
}
