package config_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"apnea/internal/config"
	"apnea/internal/proc"
	"apnea/internal/state"
)

func TestAProjectsChecksTakeThePlaceOfTheGlobalOnes(t *testing.T) {
	t.Parallel()
	global := filepath.Join(t.TempDir(), "config.json")
	require.NoError(t, os.WriteFile(global, []byte(`{"checks": ["mine"]}`), 0o666))
	env := proc.Env{"APNEA_CONFIG=" + global}
	for project, want := range map[string][]state.ProjectCheck{
		`{}`:                          state.ChecksFrom(state.FromGlobal, []string{"mine"}),
		`{"checks": [" a\r\nb\r\n"]}`: state.ChecksFrom(state.FromProject, []string{"a\nb"}),
	} {
		cfg, err := config.Load(env, "project.json", []byte(project))
		require.NoError(t, err)
		assert.Equal(t, want, cfg.ProjectChecks())
	}
	for checks, why := range map[string]string{
		`"make test"`:               "list",
		`[""]`:                      "no command",
		`["if true"]`:               "does not parse",
		`["true \u001b[2K; false"]`: "control character",
		`["` + strings.Repeat("x", 20_000) + `"]`:  "limit of 16 KiB",
		`[` + strings.Repeat(`"true",`, 101) + `]`: "limit of 100",
	} {
		_, err := config.Load(env, "project.json", []byte(`{"checks": `+checks+`}`))
		require.ErrorContains(t, err, why)
		require.ErrorContains(t, err, "project.json: `checks`")
	}
}
