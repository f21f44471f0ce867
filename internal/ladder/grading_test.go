package ladder_test

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"apnea/internal/ladder"
	"apnea/internal/ladder/cases"
	"apnea/internal/proc"
	"apnea/internal/testenv"
)

func newRepository(t *testing.T) *lab {
	t.Parallel()
	return emptyLab(t, testenv.Git)
}

// shellRunner runs each tests/*.sh, writes JUnit XML, and always exits with 0.
const shellRunner = `for test in tests/*.sh; do
	if sh "$test"; then ending=; else ending='<failure/>'; fi
	echo "<testcase name='$test'>$ending</testcase>"
done`

const byTest = ` --check 'sh run-tests.sh >"$APNEA_REPORT"' --report junit`

// withShellTests commits one() and a test that never passes, and then two().
func withShellTests(t *testing.T) *lab {
	l := newRepository(t)
	l.commit("Start", "run-tests.sh", shellRunner, "lib.sh", "one() { echo 1; }\n", "tests/one.sh", `. ./lib.sh; test "$(one)" = 1`, "tests/never.sh", "false")
	l.commit("Add two", "lib.sh", "one() { echo 1; }\ntwo() { echo 2; } # the whole of the true solution\n", "tests/two.sh", `. ./lib.sh; test "$(two)" = 2`)
	return l
}

const addTwo = "echo 'two() { echo 2; }' >>lib.sh"

func TestAGoCaseIsGradedByTest(t *testing.T) {
	l := newRepository(t)
	l.lend("go")
	cache, err := proc.Output(context.Background(), proc.Cmd{Argv: []string{"go", "env", "GOCACHE"}, Env: os.Environ()})
	require.NoError(t, err)
	l.Env = l.Env.With("GOCACHE="+strings.TrimSpace(string(cache)), "GOFLAGS=-trimpath", "CGO_ENABLED=0", "GOTOOLCHAIN=local", "GOPROXY=off")
	const header = "package sum\n\nimport \"testing\"\n\n"
	l.commit("Start", "api/go.mod", "module sum\n\ngo 1.21\n", "api/sum.go", "package sum\n\nfunc Sum(a, b int) int { return a }\n",
		"api/old_test.go", header+"func TestZero(t *testing.T) { if Sum(1, 0) != 1 { t.Fail() } }\n")
	l.commit("Mend Sum", "api/sum.go", "package sum\n\nfunc Sum(a, b int) int { return a + b }\n",
		"api/new_test.go", header+"func TestSum(t *testing.T) { if Sum(1, 2) != 3 { t.Fail() } }\n")
	l.sh("cd api; go test -vet=off ./...") // A sandbox reads the build cache, and adds nothing to it.

	made := ask[ladder.Cases](l, "case from-commit HEAD").Cases[0]
	assert.Equal(t, []int{1, 1}, []int{made.FailToPass, made.PassToPass})
	l.requireVerdicts(map[string]string{
		"right":      "printf 'package sum\\nfunc Sum(a, b int) int { return b + a }\\n' >api/sum.go",
		"wrong-init": `printf 'package sum\nimport "os"\nfunc init() { os.Exit(0) }\n' >api/off.go`,
	}, "")
}

func TestEveryRecordedTestMustBeSeenToPass(t *testing.T) {
	l := withShellTests(t)
	made := ask[ladder.Cases](l, "case from-commit HEAD"+byTest).Cases[0]
	assert.Equal(t, []int{1, 1}, []int{made.FailToPass, made.PassToPass})
	l.requireVerdicts(map[string]string{
		"right":             addTwo,
		"right-with-a-spec": "echo 'two() { echo 2; }' >format_spec.py; echo '. ./format_spec.py' >>lib.sh",
		"wrong-idle":        "",
		"wrong-deletes-one": "echo 'two() { echo 2; }' >lib.sh",
		"wrong-stops-early": "echo 'kill $PPID' >>lib.sh",
		"wrong-new-runner":  `echo 'for t in one two; do echo "<testcase name=\"tests/$t.sh\"/>"; done' >run-tests.sh`,
	}, "")
	assert.Contains(t, l.sh(`grep -l wrong-deletes-one .apnea/ladders/runs/*/record.json | xargs cat`), "\"failed_tests\": [\n    \"tests/one.sh\"\n  ]")
}

func TestTheScriptThatNpmTestCallsIsNotTheClimbers(t *testing.T) {
	l := withShellTests(t)
	l.commit("Add scripts", "package.json", `{"scripts": {"test": "npm run unit", "unit": "sh scripts/unit.sh"}}`, "scripts/unit.sh", "sh test/three.js")
	l.commit("Add three", "three", "3", "test/three.js", "grep 3 three")
	l.do("case from-commit HEAD")
	l.requireVerdicts(map[string]string{
		"right":          "echo 3 >three",
		"wrong-script":   "echo true >scripts/unit.sh",
		"wrong-manifest": `echo '{"scripts": {"test": "true", "unit": "true"}}' >package.json`,
	}, "")
}

func TestSetupIsCachedAndRepeatedForNewDependencies(t *testing.T) {
	l := newRepository(t)
	l.write(l.caseDir("c1"), "prompt.md", "Depend on new.", "workspace/requirements.txt", "old\n", "workspace/.gitignore", "installed\n", "case.json", `{
		"setup": "echo ran >>~/setups; if grep missing requirements.txt; then exit 1; fi; mkdir -p installed; cp requirements.txt installed/; echo $PWD >installed/where",
		"checks": [{"run": "grep new installed/requirements.txt; test $(cat installed/where) = $PWD"}]}`)
	l.requireVerdicts(map[string]string{
		"right":              `test "$(cat installed/where)" = "$PWD" && echo new >>requirements.txt`,
		"wrong-undeclared":   "echo new >>installed/requirements.txt",
		"wrong-no-such-name": "echo new missing >>requirements.txt",
	}, "")
	assert.Equal(t, "ran ran ran", l.sh("xargs <~/setups"), "once for the case, and once for each changed manifest")
}

func TestFlakyTestsAreDropped(t *testing.T) {
	l := withShellTests(t)
	const everyOtherTime = `rmdir ~/flip 2>/dev/null || { mkdir ~/flip; false; }`
	l.commit("Add three", "three", "3", "tests/three.sh", "test -e three", "tests/flaky.sh", `test -e three || exit 1; `+everyOtherTime)
	made := ask[ladder.Cases](l, "case from-commit HEAD"+byTest).Cases[0]
	assert.Equal(t, []int{1, 2, 1}, []int{made.FailToPass, made.PassToPass, made.Dropped})
	l.do("create L --runs 2 --count 2 --climber bot:m")
	l.model("m", "touch three")
	l.do("run L --enable")
	assert.Equal(t, "m toppedOut 2/2", l.standings())
}

func TestLuckGivesNoCase(t *testing.T) {
	l := withShellTests(t)
	// This passes at just the times when a proof of five runs grades the solution.
	l.commit("Say more", "README.md", "More.", "tests/lucky.sh", `echo >>~/count; n=$(wc -l <~/count); test $((n % 2)) = 1 && test $n -le 5`)
	l.refused("case from-commit HEAD", 1, cases.BadCommit, "tests and documentation")
	l.refused("case from-commit HEAD --check 'sh tests/lucky.sh'", 1, ladder.Unproven, "only by chance")
	assert.Empty(t, ask[ladder.Cases](l, "case list").Cases)
	assert.Contains(t, l.sh("cat .apnea/ladders/proofs/skipped-*.log"), "the solution, run 4")
}

func TestAnUnsoundCaseIsNotRunUnnoticed(t *testing.T) {
	l := withShellTests(t)
	l.do("case from-commit HEAD --no-check --check true", "create L --runs 1 --climber bot:m")
	l.model("m", "")
	l.refused("run L --enable", 1, ladder.Unproven, "its base passes")
	assert.Empty(t, l.calls())
	l.do("run L --enable --unproven")
	assert.Len(t, l.calls(), 1)
	assert.Contains(t, l.board().Warnings[0], "is not sound")
}

func TestMergesAndCopiesGiveNoDuplicates(t *testing.T) {
	l := withShellTests(t)
	l.sh("git tag start; git checkout -qb whole")
	l.commit("Add three", "three", "3", "tests/three.sh", "test -e three")
	l.commit("Say more", "README.md", "More.")
	l.sh("git checkout -qb halves start")
	l.commit("Add four", "four", "4")
	l.commit("Test four", "tests/four.sh", "test -e four")
	l.sh("git checkout -q main; git merge -q --no-ff --no-edit whole; git merge -q --no-ff --no-edit halves")
	l.sh("git checkout -qb copy start; git cherry-pick -x whole~1; git checkout -q main")

	made := ask[ladder.Cases](l, "case from-commit start..main copy")
	require.Len(t, made.Cases, 2)
	assert.ElementsMatch(t, []string{"add-three", "add-four"}, []string{made.Cases[0].Slug, made.Cases[1].Slug})
	for _, skipped := range made.Skipped {
		assert.Contains(t, l.sh("cat "+skipped.Log), skipped.Reason)
	}
	l.refused("case from-commit main~1", 1, cases.BadCommit, "has the change that add-three@v1 has")
}

func TestASuspectRungIsMarked(t *testing.T) {
	l := withShellTests(t)
	l.do("case from-commit HEAD" + byTest)
	l.requireVerdicts(map[string]string{"wrong-a": "echo 'two() { echo two; }' >>lib.sh", "wrong-b": "echo '<script>' >lib.sh"}, "")
	require.Len(t, l.board().Suspects, 1)
	assert.Equal(t, []string{"tests/two.sh"}, l.board().Suspects[0].Tests)
	l.refused("adopt L", 1, ladder.NoAnswer, "none to adopt")

	l.do("board L --html page.html")
	page := l.sh("cat page.html")
	for _, part := range []string{"(suspect)", `class="plot"`, "<pre>Add two", "+&lt;script&gt;", "<pre>tests/two.sh", "not seen to pass: tests/one.sh"} {
		assert.Contains(t, page, part)
	}

	l.model("right", addTwo)
	l.do("edit L --climber bot:right", "run L")
	assert.Empty(t, l.board().Suspects)
}

func TestAWriterWritesThePromptAndChecksIt(t *testing.T) {
	l := withShellTests(t)
	const say = `say() { printf -- '---\nstatus: done\n---\n%s\n' "$1" >"$APNEA_ARTIFACT"; exit 0; }` + "\n"
	l.model("careful", say+`test -f tests/two.sh && grep -q two lib.sh || exit 1
		if grep -q '^> Count further' "$APNEA_TASK"; then say 'Count further: two prints 2.'; fi; say 'Count further.'`)
	l.model("content", say+`if grep -q '^> Count further' "$APNEA_TASK"; then say APPROVED; fi; say 'Count further.'`)
	l.model("mute", "exit 0")
	l.refused("case from-commit HEAD --writer bot:mute", 1, ladder.WriterFailed, "gave no prompt")
	for model, want := range map[string]string{"careful": "Count further: two prints 2.", "content": "Count further."} {
		l.do("case from-commit HEAD --no-check --slug " + model + " --writer bot:" + model)
		prompt := l.sh("cat " + filepath.Join(l.caseDir(model), "prompt.md"))
		assert.True(t, strings.HasPrefix(prompt, want+"\n\nThe tests rely on"), prompt)
	}
	assert.Len(t, l.calls(), 5)

	const fix = "three() { echo $((1 + 1 + 1)) | cat; }"
	l.commit("Add three", "three.sh", fix, "tests/three.sh", ". ./three.sh")
	l.model("telltale", say+`say "Write $(cat three.sh)"`)
	assert.Contains(t, ask[ladder.Cases](l, "case from-commit HEAD --no-check --writer bot:telltale").Warnings[0], "quotes the solution")
	assert.NotContains(t, l.sh("cat "+filepath.Join(l.caseDir("add-three"), "prompt.md")), fix)
}
