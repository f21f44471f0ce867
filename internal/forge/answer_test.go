package forge

import (
	"testing"

	"github.com/stretchr/testify/require"

	"apnea/internal/state"
)

func TestAnAnswerNamesTheCommitOrTheReason(t *testing.T) {
	phases := []state.PastPhase{
		{Commit: state.Commit{Phase: 3, ID: "aaa", Subject: "One"}}, {Commit: state.Commit{Phase: 4, ID: "bbb", Subject: "Two"}}, {Commit: state.Commit{Phase: 5}},
	}
	const both = "\n\n- aaa One\n- bbb Two"
	for plan, want := range map[string]string{
		"C1: phase 4":                          "Addressed in:\n\n- bbb Two",
		"* **c1** — Fixed in Phase 3.\r\n":     "Addressed in:\n\n- aaa One",
		"C1: phases 3 and 4\nC12: declined: x": "Addressed in:" + both,
		"`C1`: declined: It is\nmeant.\n\nPS":  "No change: It is meant.",
		"| C1 | Declined — see phase 3":        "No change: see phase 3",
		"C1: phase 5":                          "No change: the work on this led to no commit, or its commit was taken back.",
		"C1: see the new test":                 "see the new test\n\nTaken up in:" + both,
		"C10: phase 3":                         "Taken up in:" + both,
	} {
		require.Equal(t, want, answerText(state.PlannedAnswer(plan, "C1"), &state.Run{}, phases), plan)
	}
}

func TestDefinesCI(t *testing.T) {
	for _, file := range []string{".github/workflows/a.yml", "tools/x/action.yaml", ".gitlab-ci.yml", "a/b.gitlab-ci.yml", ".gitlab/x.yaml", "Jenkinsfile.prod", ".ci/run"} {
		require.True(t, definesCI(file), file)
	}
	for _, file := range []string{".github/CODEOWNERS", "docs/action.md", "cil/a.go", ".gitlab/issue_templates/bug.md"} {
		require.False(t, definesCI(file), file)
	}
}
