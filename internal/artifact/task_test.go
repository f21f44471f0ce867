package artifact_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"apnea/internal/artifact"
	"apnea/internal/state"
)

func TestTaskStandsAloneAndItsExampleIsAccepted(t *testing.T) {
	t.Parallel()
	for _, kind := range state.Kinds() {
		task := artifact.Task{
			Kind: kind, Root: "/repo", File: ".apnea/task.md", Brief: ".apnea/brief.md", Write: ".apnea/out.md",
			Goal: "The goal.", Notes: []string{"A note."}, Phase: 1, Round: 1,
		}
		for _, part := range []string{string(kind.Role()), "The goal.", "A note.", "/repo/.apnea/brief.md", "/repo/.apnea/out.md"} {
			assert.Contains(t, task.Text(), part, kind)
		}
		example := strings.Split(task.Text(), "````")[1]
		_, err := artifact.Parse(kind, strings.TrimPrefix(example, "markdown\n"))
		require.NoError(t, err, kind)

		_, err = artifact.Parse(kind, task.Text())
		require.Error(t, err, "an agent that echoes its task has written no artifact")
		assert.Contains(t, task.Prompt(), "/repo/.apnea/task.md")
		assert.NotContains(t, task.Prompt(), "The goal.")
		assert.Contains(t, strings.ToLower(artifact.Brief(kind.Role())), "# "+string(kind.Role()))
	}
}
