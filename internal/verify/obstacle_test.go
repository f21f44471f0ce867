package verify_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"apnea/internal/verify"
)

func TestObstaclesInAShell(t *testing.T) {
	t.Parallel()
	for _, bash := range bashesUnderTest(t) {
		for block, couldRun := range map[string]bool{
			"no-such-program --all":                      false,
			"sh -c no-such-program":                      false,
			"env no-such-program":                        false,
			"node_modules/.bin/jest":                     false,
			"sh -c .venv/bin/pytest":                     false,
			". .venv/bin/activate":                       false,
			"/no/such/program":                           false,
			"printf '#!/no/such\\n' >s; chmod +x s; ./s": false,
			"no-such-program 2>/dev/null":                false,
			"false":                                      true,
			"./not-written-yet.sh":                       true,
			"bash not-written-yet.sh":                    true,
			"grep -q word not-written.txt":               true,
			"echo 'user: not found'; false":              true,
		} {
			j, log := jobInBash(t, bash, block)
			outcome, err := verify.Run(t.Context(), j)
			require.NoError(t, err)
			require.False(t, outcome.Passed)
			assert.Equal(t, couldRun, verify.Obstacle(outcome.Outputs[0]) == "", log.String())
		}
	}
}

func TestObstaclesThatToolsReport(t *testing.T) {
	t.Parallel()
	for line, couldRun := range map[string]bool{
		"/usr/bin/python3: No module named pytest":                  false,
		"E   ModuleNotFoundError: No module named 'requests'":       false,
		"E   ModuleNotFoundError: No module named 'shop.discounts'": true,
		"Error: Cannot find module 'express'":                       false,
		"Error: Cannot find module './discounts'":                   true,
		"Error: Cannot find module '/repo/test.js'":                 true,
		"make: golangci-lint: No such file or directory":            false,
		"make: *** No rule to make target 'test'.  Stop.":           true,
		"error: no such command: `nextest`":                         false,
		"--- FAIL: TestTotal (0.00s)":                               true,
	} {
		assert.Equal(t, couldRun, verify.Obstacle("first\n"+line+"\nexit=1") == "", line)
	}
}
