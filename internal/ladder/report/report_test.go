package report

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// captured is what real runners wrote for a project in /project with a test that
// passes, one that fails, one that is skipped, and a file that does not load.
var captured = []struct {
	file           string
	format         Format
	passed, failed []string
}{
	{"go.jsonl", Go, []string{"sum > TestAdds", "sum > TestAdds/small_numbers"}, []string{"sum", "sum > TestCarries", "sum/broken"}},
	{
		"cargo.txt", Cargo,
		[]string{"Doc-tests sum > src/lib.rs - add", "outside tests/outside.rs > adds", "sum src/lib.rs > tests::adds", "sum src/lib.rs > tests::panics"},
		[]string{"sum src/lib.rs > tests::carries"},
	},
	{"jest.json", Jest, []string{"sum.test.js > sum > adds"}, []string{"broken.test.js", "sum.test.js > sum > carries"}},
	{"vitest.json", Jest, []string{"sum.test.js > sum > adds"}, []string{"broken.test.js", "sum.test.js > sum > carries"}},
	{"pytest.xml", JUnit, []string{"test_sum.Sum > test_adds"}, []string{"test_broken", "test_sum.Sum > test_carries"}},
	{"node.xml", JUnit, []string{"alone #1", "quit.test.js", "sum > adds"}, []string{"sum > carries"}},
}

func readCaptured(t testing.TB, file string) string {
	data, err := os.ReadFile("testdata/" + file)
	require.NoError(t, err)
	return string(data)
}

func TestReportsOfRealRunners(t *testing.T) {
	t.Parallel()
	for _, c := range captured {
		clean := readCaptured(t, c.file)
		for _, data := range []string{clean, "\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n")} {
			tests := New("/project")
			require.NoError(t, tests.Read(c.format, []byte(data)), c.file)
			assert.Equal(t, c.passed, slices.Sorted(maps.Keys(tests.Passed)), c.file)
			assert.Equal(t, c.failed, slices.Sorted(maps.Keys(tests.Failed)), c.file)
		}
	}
}

func TestAPackageThatDoesNotBuildHasTheCompilersWords(t *testing.T) {
	t.Parallel()
	tests := New("/project")
	require.NoError(t, tests.Read(Go, []byte(readCaptured(t, "go.jsonl"))))
	assert.Contains(t, tests.Failed["sum/broken"], "undefined: missing")
}

func TestTestsOfOneNameAreCounted(t *testing.T) {
	t.Parallel()
	tests := New("/project")
	require.NoError(t, tests.Read(JUnit, []byte(`<testcase name="a"/><testcase name="a"/>`)))
	assert.Equal(t, map[string]bool{"a": true, "a #2": true}, tests.Passed)
}

func TestAPrintedPassDoesNotHideAFailure(t *testing.T) {
	t.Parallel()
	for format, data := range map[Format]string{
		Go:    `{"Action":"fail","Package":"p","Test":"T"}` + "\n" + `{"Action":"pass","Package":"p","Test":"T"}`,
		JUnit: `<testcase name="a"/><testcase name="a"><failure/></testcase><testcase name="a"/>`,
		Cargo: "running 1 test\ntest a ... ok\ntest a ... FAILED\n",
	} {
		tests := New("/project")
		require.NoError(t, tests.Read(format, []byte(data)))
		assert.Empty(t, tests.Passed, format)
	}
}

func TestLimits(t *testing.T) {
	t.Parallel()
	var many strings.Builder
	many.WriteString("running many\n")
	for i := range MaxTests + 1 {
		fmt.Fprintf(&many, "test %d ... ok\n", i)
	}
	require.ErrorContains(t, New("/p").Read(Cargo, []byte(many.String())), "limit of 100000 tests")
	require.ErrorContains(t, New("/p").Read(Go, make([]byte, MaxBytes+1)), "limit of 64 MiB")
	require.ErrorContains(t, New("/p").Read(JUnit, []byte(strings.Repeat("<testsuite>", 1000))), "100 deep")
	require.ErrorContains(t, New("/p").Read(Jest, []byte("<html>")), "not Jest's")
}

func FuzzRead(f *testing.F) {
	for _, c := range captured {
		f.Add([]byte(readCaptured(f, c.file)))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		for _, format := range []Format{Go, Cargo, Jest, JUnit} {
			tests := New("/project")
			_ = tests.Read(format, data)
			for name := range tests.Passed {
				// A name must come back from tests.json as it went in.
				require.Equal(t, strings.ToValidUTF8(name, ""), name)
				require.LessOrEqual(t, len(name), maxName+len(" #100000"))
			}
		}
	})
}
