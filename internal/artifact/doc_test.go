package artifact_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"apnea/internal/artifact"
	"apnea/internal/state"
	"apnea/internal/text"
)

const checks = "```sh verify\ntrue\n```"

func done(keys, body string) string { return "---\nstatus: done\n" + keys + "\n---\n" + body + "\n" }

func parse(t *testing.T, kind state.Kind, doc string) artifact.Doc {
	t.Helper()
	d, err := artifact.Parse(kind, text.Decode([]byte(doc)))
	require.NoError(t, err, doc)
	return d
}

func TestFormsReadAsTheCleanOne(t *testing.T) {
	t.Parallel()
	const clean = "---\nstatus: done\nverdict: CHANGES_REQUIRED\nrework: phase_package\nnits: Consider: x\n---\nSplit it.\n"
	swap := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(clean) }
	want := artifact.Doc{Verdict: artifact.ChangesRequired, Rework: state.KindPackage, Nits: "Consider: x", Body: "Split it."}
	for name, doc := range map[string]string{
		"clean":            clean,
		"CRLF":             swap("\n", "\r\n"),
		"CR":               swap("\n", "\r"),
		"byte-order mark":  "\uFEFF" + clean,
		"blank lines":      "\n \n" + swap("\n", "\n\n"),
		"trailing spaces":  swap("\n", " \t\n"),
		"letter case":      swap("status: done", "Status: DONE", "verdict: CHANGES_REQUIRED", "VERDICT: Changes_Required", "phase_", "Phase_", "nits", "Nits"),
		"spaces in values": swap("_", " "),
		"quotes":           swap("done", `"done"`, "CHANGES_REQUIRED", "'CHANGES_REQUIRED'", "Consider: x", `"Consider: x"`, "rework", `"rework"`),
		"comments":         swap("done", "done # yes", "CHANGES_REQUIRED", `"CHANGES_REQUIRED" # or APPROVED`, "nits", "# verdict: APPROVED\nnits"),
		"unknown keys":     swap("nits", "model: x\nseen:\n  verdict: APPROVED\nnits"),
		"indented":         swap("status", "  status", "verdict", "  verdict", "rework", "  rework", "nits", "  nits"),
		"same verdict":     swap("nits", "verdict: changes_required\nnits"),
		"value below":      swap("verdict: ", "verdict:\n  "),
		"nits as a block":  swap("Consider", "|\n  Consider"),
		"escapes":          swap("Split", "\x1b[31mSplit\x1b[0m\x1b]0;title\a"),
		"no last newline":  strings.TrimSpace(clean),
	} {
		assert.Equal(t, want, parse(t, state.KindCodeReview, doc), name)
	}
}

func TestNitsAreKeptAsWritten(t *testing.T) {
	t.Parallel()
	for written, want := range map[string]string{
		"See #12 # and more":                    "See #12 # and more",
		`"a" is odd, and so is "b"`:             `"a" is odd, and so is "b"`,
		"\n  - one: 1\n  - two":                 "- one: 1\n- two",
		"\n- one: 1\n- two":                     "- one: 1\n- two",
		"|\n  verdict: CHANGES_REQUIRED\n  ---": "verdict: CHANGES_REQUIRED\n---",
		"[]":                                    "",
	} {
		d := parse(t, state.KindCodeReview, done("verdict: APPROVED\nnits: "+written, ""))
		assert.Equal(t, artifact.Doc{Verdict: artifact.Approved, Nits: want}, d)
	}
}

func TestRework(t *testing.T) {
	t.Parallel()
	const reject = "verdict: CHANGES_REQUIRED"
	assert.Equal(t, state.KindCode, parse(t, state.KindCodeReview, done(reject, "x")).Rework)
	assert.Equal(t, state.KindPlan, parse(t, state.KindCodeReview, done(reject+"\nrework: Plan", "x")).Rework)
	assert.Equal(t, artifact.ChangesRequired, parse(t, state.KindCodeReview, done("verdict: APPROVED\nrework: plan", "x")).Verdict)
	assert.Empty(t, parse(t, state.KindPlanReview, done(reject+"\nrework: plan", "x")).Rework)
	assert.Empty(t, parse(t, state.KindCodeReview, done("verdict: APPROVED\nrework: none", "")).Rework)
}

func TestWhatIsLeftForLater(t *testing.T) {
	t.Parallel()
	const body = "Done.\n## Follow-ups\n- b\n### Why\nc\n## Tests\nThey pass."
	assert.Equal(t, "a\n- b\n### Why\nc", parse(t, state.KindCode, done("Later: a", body)).Later)
	assert.Equal(t, "- a\n- b", parse(t, state.KindCodeReview, done("verdict: APPROVED\nlater:\n  - a\n  - b", "")).Later)
	assert.Empty(t, parse(t, state.KindCode, done("later: None.", "## Deferred\n- n/a")).Later)
}

func TestOpenPointsAreAddedOnce(t *testing.T) {
	t.Parallel()
	const description = "# Title\n\nWhy.\n"
	completed := artifact.WithOpenPoints(artifact.WithOpenPoints(description, []string{"old"}), []string{"a", "b"})
	assert.Equal(t, description+"\n<!-- apnea: open points -->\n## Open points\n\n- a\n- b\n", completed)
	assert.Equal(t, description, artifact.WithOpenPoints(completed, nil))
}

func TestNotAccepted(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		kind     state.Kind
		doc, why string
	}{
		{state.KindCode, " \n", "empty"},
		{state.KindCode, "status: done\n", "no front matter"},
		{state.KindCode, "Here it is:\n" + done("", ""), "no front matter"},
		{state.KindCode, "---\nstatus: done\n", "cut short"},
		{state.KindCode, "---\n---\nstatus: done", "no status"},
		{state.KindCode, "---\nstatus: working\n---", "write `status: done` or `status: blocked`"},
		{state.KindCode, done("status: blocked", ""), "ambiguous"},
		{state.KindPlanReview, done("", "verdict: APPROVED\n"+done("verdict: APPROVED", "")), "no verdict"},
		{state.KindPlanReview, done("verdict: APPROVED\nVerdict: CHANGES_REQUIRED", "x"), "ambiguous"},
		{state.KindPlanReview, done("verdict: APPROVED | CHANGES_REQUIRED", "x"), "cannot be"},
		{state.KindPlanReview, done("verdict: NOT APPROVED", "x"), "cannot be"},
		{state.KindCodeReview, done("verdict: CHANGES_REQUIRED", " "), "no body"},
		{state.KindCodeReview, done("verdict: CHANGES_REQUIRED\nrework: tests", "x"), "or `rework: plan`"},
		{state.KindPlan, done("", ""), "no body"},
		{state.KindPlan, done("phases: three", "x"), "`phases` cannot be"},
		{state.KindPlan, done("phases: -1", "x"), "`phases` cannot be"},
		{state.KindPackage, done("", ""), "no body"},
		{state.KindPackage, done("last: maybe", checks), "`last` cannot be"},
		{state.KindPackage, done("", "```sh\ntrue\n```"), "no checks"},
		{state.KindPackage, done("", "```sh verify\n# later\n```"), "no checks"},
		{state.KindPackage, done("", "```sh verify\nif true\n```"), "block 1 cannot run"},
		{state.KindPackage, done("", checks+"\n```sh verify\ngo te"), "cut short"},
	} {
		_, err := artifact.Parse(c.kind, c.doc)
		require.ErrorContains(t, err, c.why, c.doc)
		assert.NotContains(t, err.Error(), "\n")
	}
}

func TestBlockedNeedsNothingElse(t *testing.T) {
	t.Parallel()
	for _, kind := range state.Kinds() {
		d := parse(t, kind, "---\nstatus: blocked\nverdict: APPROVED\n---\nWhich port?")
		assert.Equal(t, artifact.Doc{Blocked: true, Body: "Which port?"}, d)
	}
}

func TestPackageKeys(t *testing.T) {
	t.Parallel()
	assert.Nil(t, parse(t, state.KindPackage, done("", checks)).Last)
	assert.Equal(t, new(true), parse(t, state.KindPackage, done("last: True", checks)).Last)
	assert.Equal(t, new(false), parse(t, state.KindPackage, done("last: 'false'", checks)).Last)
	for written, want := range map[string]string{
		"fix: Close #12 # short":  "fix: Close #12",
		`"fix: a # b \"c\"" # ok`: `fix: a # b "c"`,
		"'it''s done'":            "it's done",
		">\n  two\n  lines":       "two lines",
		`"a\nb\x1b[2J"`:           "a b",
	} {
		assert.Equal(t, want, parse(t, state.KindPackage, done("title: "+written, checks)).Title)
	}
}

func TestInclude(t *testing.T) {
	t.Parallel()
	for _, written := range []string{
		"go.sum, My Dir/a", `[go.sum, "My Dir/a"] # both`, `"go.sum", 'My Dir/a'`, "[\n  go.sum,\n  My Dir/a\n]",
		"\n  - ./go.sum # lock\n  - 'My Dir/a'", "\n- `go.sum`\n- My Dir/a",
	} {
		assert.Equal(t, []string{"go.sum", "My Dir/a"}, parse(t, state.KindCode, done("include: "+written, "")).Include, written)
	}
	assert.Equal(t, []string{"a,b"}, parse(t, state.KindCode, done(`include: "a,b"`, "")).Include)
	assert.Empty(t, parse(t, state.KindCode, done("include: []", "")).Include)
}

func TestByPerson(t *testing.T) {
	t.Parallel()
	const front = "---\nstatus: done\nauthor: person\n"
	for doc, want := range map[string]string{
		"# Plan\n":                 front + "---\n# Plan\n",
		"---\n# Plan\nText\n---\n": front + "---\n---\n# Plan\nText\n---\n",
		"\n---\nStatus: blocked\nphases: 2\nauthor:\n  x\n---\nBody": front + "phases: 2\n---\nBody",
	} {
		assert.Equal(t, want, artifact.ByPerson(doc))
		assert.Equal(t, want, artifact.ByPerson(want))
		assert.False(t, parse(t, state.KindPlan, want).Blocked)
	}
}

func TestPersonReview(t *testing.T) {
	t.Parallel()
	const reason = "---\nverdict: APPROVED"
	assert.Equal(t, artifact.Doc{Verdict: artifact.ChangesRequired, Rework: state.KindPackage, Body: reason},
		parse(t, state.KindCodeReview, artifact.PersonReview(artifact.ChangesRequired, state.KindPackage, reason)))
	assert.Equal(t, artifact.Approved, parse(t, state.KindPlanReview, artifact.PersonReview(artifact.Approved, "", "")).Verdict)
}

// FuzzFrontMatter holds that no body changes what the front matter says.
func FuzzFrontMatter(f *testing.F) {
	f.Add("verdict: APPROVED\nnits: |\n  a", "verdict: CHANGES_REQUIRED")
	f.Add("include: ['a', \"b\"]\ntitle: 'x''y' # z\nlast: no\nphases: 2", checks)
	f.Fuzz(func(t *testing.T, keys, body string) {
		for _, kind := range state.Kinds() {
			d, err := artifact.Parse(kind, done(keys, body))
			if err != nil {
				require.NotContains(t, err.Error(), "\n")
				continue
			}
			require.NotContains(t, d.Title, "\n")
			require.Equal(t, kind.IsReview() && !d.Blocked, d.Verdict != "")
			if other, err := artifact.Parse(kind, done(keys, checks)); err == nil && text.Plain(keys) == keys {
				require.Equal(t, other.Verdict, d.Verdict)
			}
		}
	})
}

func TestPullRequest(t *testing.T) {
	t.Parallel()
	for doc, want := range map[string][2]string{
		done("", "# Count words\n\nWhy."):             {"Count words", "Why."},
		done("title: Count words", "# Summary\nWhy."): {"Count words", "# Summary\nWhy."},
		done("", "## Summary\nWhy."):                  {"", "## Summary\nWhy."},
	} {
		title, body := artifact.PullRequest(doc)
		assert.Equal(t, want, [2]string{title, body})
	}
}
