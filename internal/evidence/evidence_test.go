package evidence_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"apnea/internal/evidence"
	"apnea/internal/testenv"
)

// inspect reports on the patch that git writes for a change.
func inspect(t *testing.T, before, change string, checks ...string) evidence.Report {
	t.Helper()
	w := testenv.New(t)
	patch := w.Sh(t, w.Repo(t, testenv.Git), before+"\ngit add -A; git commit -qm before\n"+change+"\ngit add -A; git diff --cached -M")
	report, err := evidence.Inspect(strings.NewReader(patch), checks)
	require.NoError(t, err)
	return report
}

func TestDeletedAndSkippedTests(t *testing.T) {
	t.Parallel()
	report := inspect(t, `
printf 'func TestKept(t *T) {}\nfunc TestGone(t *T) {}\nfunc TestMoved(t *T) {}\nt.Skip("old")\n' >a_test.go
printf 'def test_a():\n  pass\ndef test_b():\n  pass\n' >test_a.py
printf 'it("adds", f)\nit("goes", f)\n' >'é b.test.js'
printf '#[test]\nfn one() {}\n#[test]\nfn two() {}\n' >lib.rs
echo one >test_whole.sh; seq 9 >test_renamed.sh; mkdir test; seq 20 40 >test/lite.js`, `
printf 'func TestKept(u *T) {}\n  t.Skip("old")\n  t.Skip("new")\n' >a_test.go
echo 'func TestMoved(t *T) { /* here */ }' >b_test.go
printf '@pytest.mark.skip\ndef test_a():\n  pass\n# def test_b():\n' >test_a.py
printf 'it.skip("adds", f)\n' >'é b.test.js'
printf '#[test]\nfn one() {}\n' >lib.rs
echo 'items.skip(1); t.Skip()' >main.go
rm test_whole.sh; mv test_renamed.sh renamed.off; mv test/lite.js test/lite.js.bak`)
	assert.Equal(t, []string{"test_renamed.sh", "test/lite.js", "test_whole.sh"}, report.DeletedTestFiles)
	assert.Equal(t, []evidence.Place{{"a_test.go", "TestGone"}, {"lib.rs", "#[test]"}, {"test_a.py", "test_b"}, {"é b.test.js", "goes"}}, report.RemovedTests)
	assert.Equal(t, []evidence.Place{{"a_test.go", `t.Skip("new")`}, {"test_a.py", "@pytest.mark.skip"}, {"é b.test.js", `it.skip("adds", f)`}}, report.Skips)
}

func TestSourceBesideTests(t *testing.T) {
	t.Parallel()
	assert.Equal(t, []string{"a.go", "a.tmpl"}, evidence.SourceBesideTests([]string{"Makefile", "README.md", "a.go", "a.tmpl", "a_test.go"}))
	assert.Empty(t, evidence.SourceBesideTests([]string{"a.go"}))
}

func TestFilesThatDefineTheChecks(t *testing.T) {
	t.Parallel()
	const files = "Makefile README.md ci/run greet.sh web/package.json"
	report := inspect(t, "mkdir ci web; touch "+files, "for f in "+files+" check_new.sh; do echo diff --git a/x b/x >$f; done",
		`test "$(./greet.sh)" = hi && ./ci/run`, "sh check_new.sh")
	assert.Equal(t, evidence.Report{
		CheckFiles: []string{"Makefile", "ci/run", "web/package.json"},
	}, report)
}

func TestWhichIgnoredFoldersMayHoldSource(t *testing.T) {
	t.Parallel()
	for _, folder := range []string{".", "lib", "src/lib", "src/build", "internal/cache", "web/src/data"} {
		assert.True(t, evidence.MayHoldSource(folder), folder)
	}
	for _, folder := range []string{"node_modules/x/lib", "src/node_modules", "build/lib", "web/dist", ".next", "src/__pycache__", "src/generated", "target"} {
		assert.False(t, evidence.MayHoldSource(folder), folder)
	}
}

func FuzzInspect(f *testing.F) {
	f.Add("diff --git a/a_test.go b/a_test.go\nrename to \"\\303\"\n@@\n-func TestA(\n+t.Skip(\n\n")
	f.Fuzz(func(t *testing.T, patch string) {
		report, err := evidence.Inspect(strings.NewReader(patch), []string{patch})
		require.NoError(t, err)
		require.LessOrEqual(t, len(report.RemovedTests)+len(report.Skips), 2*strings.Count(patch, "\n"))
	})
}
