package artifact_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"apnea/internal/artifact"
	"apnea/internal/script"
	"apnea/internal/state"
)

func fence(info, code string) string { return "\n```" + info + "\n" + code + "\n```\n" }

func TestWhichFencesAreChecks(t *testing.T) {
	t.Parallel()
	a, b, never := fence("sh", "a"), fence("", "b"), fence("sh", "never")
	for name, body := range map[string]string{
		"marks win":          "## Verify commands" + never + fence("sh verify", "a") + "## 検証" + fence("Verify", "b"),
		"lookalike marks":    fence("sh no-verify", "never") + fence(`sh title="verify.sh"`, "never") + "# Verify" + a + b,
		"heading":            never + "## Verify commands" + a + "Then:" + b + "## Rollback" + never,
		"any level and case": "###### 4. Exact VERIFICATION COMMANDS (root)" + a + "# Notes" + never + "### Verification:" + b,
		"underlined":         "Verify\n------" + a + b + "\nDeploy\n------" + never,
		"bold":               "Text\n**Verify commands:**" + a + "**Deploy:** later" + never + "- __Verification__" + b + "###### Next" + never,
		"other languages":    "## Verify" + fence("go", "never") + fence("text", "never") + fence("Bash", "a") + fence("shell", "b"),
		"subsections":        "## Verify commands\n### Unit" + a + "### Rollback" + never + "#### Step 1" + never + "### Lint" + b,
		"bold rollback":      "## Verify" + a + b + "**Rollback**" + never,
		"prose rollback":     "## Verify" + a + "To roll back:" + never + "Expected output:" + fence("", "never") + b,
		"near misses":        "## Verify the design" + never + "## Manual verification" + never + "## Verify" + a + b,
		"title":              "# Phase 2: add a verify command\n## Steps" + never + "## Verify" + a + b,
		"quoted example":     "````md\n## Verify" + fence("sh verify", "never") + "````\n## Verify" + a + "~~~sh\nb\n~~~",
		"in a list":          "## Verify\n1. One\n   ```sh\n   a\n   ```\n2. Two\n\n   ```\n   b\n   ```",
		"after a tag":        "<details>" + fence("sh verify", "a") + "</details>" + fence("bash verify", "b"),
	} {
		assert.Equal(t, []string{"a", "b"}, parse(t, state.KindPackage, done("", body)).Checks, name)
	}
}

func TestCommentInAFenceIsNoHeading(t *testing.T) {
	t.Parallel()
	const block = "# Rollback\ncat <<-EOF\n\tx\n\tEOF"
	assert.Equal(t, []string{block, "b"}, parse(t, state.KindPackage, done("", "## Verify"+fence("sh", block)+fence("sh", "b"))).Checks)
}

func TestListsNestToALimit(t *testing.T) {
	t.Parallel()
	for depth, want := range map[int]string{100: "1=deep|2=after", 101: "2=after", 2_000_000: "2=after"} {
		assert.Equal(t, want, phasesOf(t, "", strings.Repeat("- ", depth)+"# Phase 1: deep\n\n# Phase 2: after"), depth)
		next := strings.Repeat("- ", depth) + "deep\n1. # Phase 1: next"
		assert.Equal(t, "1=next", phasesOf(t, "", next), "a list after one of depth %d", depth)
	}
}

// FuzzChecks holds that whatever is accepted can be run.
func FuzzChecks(f *testing.F) {
	f.Add("## Verify" + fence("sh", "a | b") + "**Rollback**" + fence("", "c"))
	f.Add("- x\n  ~~~ verify\n  a\n  ~~~\nVerification\n===")
	f.Fuzz(func(t *testing.T, body string) {
		d, err := artifact.Parse(state.KindPackage, done("", body))
		require.Equal(t, err == nil, len(d.Checks) > 0)
		for _, check := range d.Checks {
			require.NoError(t, script.Check(check))
		}
	})
}

func BenchmarkParsePackage(b *testing.B) {
	for name, unit := range map[string]string{"prose": "## Step\n\n- do *this*\n" + fence("go", "x"), "nested": "- ", "quotes": ">"} {
		for size, bytes := range map[string]int{"40kB": 40_000, "400kB": 400_000} {
			doc := done("", checks+"\n"+strings.Repeat(unit, bytes/len(unit))+"x")
			b.Run(name+"/"+size, func(b *testing.B) {
				for b.Loop() {
					_, err := artifact.Parse(state.KindPackage, doc)
					require.NoError(b, err)
				}
			})
		}
	}
}
