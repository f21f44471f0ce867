package artifact_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"apnea/internal/artifact"
	"apnea/internal/script"
	"apnea/internal/state"
)

// phasesOf writes a plan's phases as "NUMBER=TITLE", with bars between them.
func phasesOf(t *testing.T, keys, body string) string {
	t.Helper()
	var phases []string
	for _, phase := range parse(t, state.KindPlan, done(keys, body)).Plan.Phases {
		phases = append(phases, phase.Number+"="+phase.Title)
	}
	return strings.Join(phases, "|")
}

func TestFormsOfPhaseHeadings(t *testing.T) {
	t.Parallel()
	for body, want := range map[string]string{
		"Just do it.": "",
		"## Step 1: a\n## Step 2: b\n**Phase 2: rollout** is not ours.\n## Step 3: c":               "1=a|2=b|3=c",
		"**Phase 2 of the rollout** is not ours.":                                                   "",
		"## Phase 1: a\n## Final phase: docs":                                                       "1=a|final=docs",
		"## Phase 1: a\n## Out of scope\n### Phase 2: x\n<!--\n## Phase 3: old\n-->\n## Phase 4: b": "1=a|4=b",
		"## Phase 1: Count 3 words\n## 2. **Phase 2 — Sort**":                                       "1=Count 3 words|2=Sort",
		"## Phase 3.1 a\n## Phase 3.2: b\n## Phase 3.3\n## Phase 3.4. d\n## Phase 3.5) e":           "3.1=a|3.2=b|3.3=|3.4=d|3.5=e",
		"# Phase 3: all\n## Phase 3.1: a\n## Phase 3.2: b":                                          "3.1=a|3.2=b",
		"## Phase 1: a\n## Phase 2: group\n### Phase 2.1: b\n### Phase 2.2: c":                      "1=a|2.1=b|2.2=c",
		"## Phase 0: a\n## Phase 1: b\n## Phase 2: c":                                               "0=a|1=b|2=c",
		"## Phase 1: a\ntext\n##\u00a0Phase 2: b\n## Phase\u00a03\u202f:\u00a0c\n##Phase 4: d":      "1=a|2=b|3=c|4=d",
		"\u200b## Phase 1: a\r\n\r\nPHASE 2 - b\r\n---\r\n":                                         "1=a|2=b",
		"## Phase 1: a\n### Phase 1 risks\n## **phase 2** b\n```\n## Phase 3\n```\nPhase 4":         "1=a|2=b",
		"## Phases\n## Phase 2027 outlook\n## Phase in slowly\n## Phase a rollout\n## Phase 1":      "1=",
		"## Phase 1 of 2: a\n### Phase 2/2: b":                                                      "1=a|2=b",
		"## Phase 2a: a\n## Phase 2b: b":                                                            "2a=a|2b=b",
		"## Phase I: a\n## Phase II: b\n## Phase Three: c":                                          "I=a|II=b|Three=c",
		"## ✅ Phase 1: a\n## [x] Phase 2: `b_c`":                                                    "1=a|2=`b_c`",
		"## Phase 1: a\n## Phase 2: b\n## Phase 2: c":                                               "1=a|2=b|2=c",
		"## Work\n### Phase 1: a\n### Phase 2: b\n## Risks\n### Phase 1: it is slow":                "1=a|2=b",
		"**Phase 1: a**\ntext\n\n**Phase 2: b**":                                                    "1=a|2=b",
		"**Phase 7: x**\n## Phase 1: a":                                                             "1=a",
		"# Plan\n### Task 1: a\n**Step 1: x**\n### Task 2: b":                                       "1=a|2=b",
		"## Step 1: a\n### Task 1: x\n### Task 2: y\n## Step 2: b":                                  "1=a|2=b",
		"## Task 1: a\n### Task 1.1: x\n### Task 1.2: y\n## Task 2: b":                              "1=a|2=b",
		"## Phase 1: a\n### Step 1: x\n### Step 2: y":                                               "1=a",
		"# Phase 2: billing\n## Task 1: a\n## Task 2: b":                                            "1=a|2=b",
		"## API\n### Step 1: a\n## UI\n### Step 1: b":                                               "1=a|1=b",
		"# Plan\n## 1. Overview\n## 2. a\n### 1. x\n### 2. y\n## 3) b\n## 4 c\n## 5. Risks":         "2=a|3=b|4=c",
		"## 1. Context\n## 2. Implementation\n### 2.1 a\n### 2.2 b":                                 "2.1=a|2.2=b",
		"## 3 ways to do it\n## 2027 outlook\n## 2027-01-04":                                        "",
	} {
		assert.Equal(t, want, phasesOf(t, "", body), body)
	}
}

func TestDeclaredCountChoosesAReading(t *testing.T) {
	t.Parallel()
	const nested = "## Phase 1: a\n### Phase 1.1: x\n### Phase 1.2: y\n## Phase 2: b"
	assert.Equal(t, "1=a|2=b", phasesOf(t, `phases: "2" # about`, nested))
	assert.Equal(t, "1.1=x|1.2=y|2=b", phasesOf(t, "phases: 3", nested))
	assert.Equal(t, "3=a", phasesOf(t, "phases: 3", "## Phase 3: a\n### Step 1: x\n### Step 2: y\n### Step 3: z"))
	assert.Empty(t, phasesOf(t, "phases: 1", "## Step 1: x\n## Step 2: y"), "the steps of a plan of one phase")

	_, err := artifact.Parse(state.KindPlan, done("phases: 1", "## Phase 1: a\n## Phase 2: b"))
	require.ErrorContains(t, err, "says `phases: 1` and has headings for 2 phases")
}

func TestPlanSections(t *testing.T) {
	t.Parallel()
	first := "## Phase 1: a\n\nDo a.\n### Checks" + fence("sh verify", "one") + fence("sh", "never") + fence("sh verify", "two")
	second := "## Phase 2: b" + fence("sh verify", "true") + fence("sh verify", "test <the file>")
	again := "### Phase 1" + fence("sh verify", "three")
	body := "# Count **words**\n" + fence("sh verify-all", "make test") + first + second + "## Testing\n" + again + fence("bash\u00a0Verify_All", "make lint")
	plan := parse(t, state.KindPlan, done("", body)).Plan
	assert.Equal(t, "Count words", plan.Title)
	assert.Equal(t, []string{"make test", "make lint"}, plan.ProjectChecks)
	require.Len(t, plan.Phases, 2)
	assert.Equal(t, []string{"one", "two", "three"}, plan.Phases[0].Checks)
	assert.True(t, strings.HasPrefix(plan.Phases[0].Text, first+"\n"+again), plan.Phases[0].Text)
	assert.Equal(t, artifact.PlanPhase{Number: "2", Title: "b", Text: strings.TrimSpace(second)}, plan.Phases[1])
}

func TestIndependentCommandsAreSeparateProjectChecks(t *testing.T) {
	t.Parallel()
	for block, want := range map[string][]string{
		"# All of CI\nnpm run lint # style\nCI=1 npm test >log": {"npm run lint", "CI=1 npm test >log"},
		"cd web\nnpm test":        nil,
		"x=1\nnpm test":           nil,
		"server &\nnpm test":      nil,
		"cat <<E\na\nE\nnpm test": nil,
	} {
		if want == nil {
			want = []string{block}
		}
		assert.Equal(t, want, parse(t, state.KindPlan, done("", fence("sh verify-all", block))).Plan.ProjectChecks)
	}
}

func TestPlanTitle(t *testing.T) {
	t.Parallel()
	for body, want := range map[string]string{
		"Count words\n===\n## Task 1: a":          "Count words",
		"# Phase 2: billing\n## Task 1: a":        "Phase 2: billing",
		"## Overview\n## Phase 1: a":              "a",
		"## Phase 1: a\n## Phase 2: b\n## Others": "",
		"Just do it.": "",
	} {
		assert.Equal(t, want, parse(t, state.KindPlan, done("", body)).Plan.Title, body)
	}
	assert.Equal(t, "Mine", parse(t, state.KindPlan, done("title: Mine", "# Other")).Plan.Title)
}

func TestPlanRefusals(t *testing.T) {
	t.Parallel()
	var many strings.Builder
	for i := range 1000 {
		fmt.Fprintf(&many, "## Phase 1: work %d\n", i)
	}
	for body, why := range map[string]string{
		many.String(): "limit of 999 phases",
		strings.Repeat(fence("sh verify-all", "true"), 101): "limit of 100 verify-all commands",
		fence("sh verify-all", "if true"):                   "verify-all block 1 cannot run",
		"```sh verify-all\nmake te":                         "never closed",
	} {
		_, err := artifact.Parse(state.KindPlan, done("", body))
		require.ErrorContains(t, err, why)
	}
}

// FuzzPlan holds that a plan's phases are pieces of its text, with titles of one
// line and checks that can run.
func FuzzPlan(f *testing.F) {
	f.Add("# T\n## Phase 1: a"+fence("sh verify", "a")+"### Phase 1.1\n##\u00a0Phase 2"+fence("sh verify-all", "b"), 0)
	f.Add("- **Phase 1**\n\n1. # Task 2 - x\n\n2) y\n---\n## Step one", 2)
	f.Fuzz(func(t *testing.T, body string, declared int) {
		keys := ""
		if declared != 0 {
			keys = fmt.Sprint("phases: ", declared)
		}
		d, err := artifact.Parse(state.KindPlan, done(keys, body))
		if err != nil {
			return
		}
		length := 0
		blocks := d.Plan.ProjectChecks
		for _, phase := range d.Plan.Phases {
			require.NotEmpty(t, phase.Number)
			require.NotContains(t, phase.Title, "\n")
			firstLine, _, _ := strings.Cut(phase.Text, "\n")
			require.Contains(t, d.Body, firstLine)
			length += len(phase.Text)
			blocks = append(blocks, phase.Checks...)
		}
		require.LessOrEqual(t, length, 2*len(d.Body))
		require.True(t, declared == 0 || declared >= len(d.Plan.Phases))
		for _, block := range blocks {
			require.NoError(t, script.Check(block))
		}
	})
}

func BenchmarkParsePlan(b *testing.B) {
	for size, bytes := range map[string]int{"40kB": 40_000, "400kB": 400_000} {
		const unit = "## Phase 1\n### Step 1: do it\n**Phase 1**\n"
		doc := done("", strings.Repeat(unit, bytes/len(unit)))
		b.Run(size, func(b *testing.B) {
			for b.Loop() {
				_, err := artifact.Parse(state.KindPlan, doc)
				require.NoError(b, err)
			}
		})
	}
}
