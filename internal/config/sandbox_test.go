package config_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"apnea/internal/config"
	"apnea/internal/fault"
	"apnea/internal/sandbox"
)

func TestAProjectMayOnlyTightenTheSandbox(t *testing.T) {
	t.Parallel()
	const global = `{"sandbox": {"mode": "require", "write": ["~/a"], "read": ["b"], "hide": ["/c"], "env": ["D"], "hosts": ["*.e.test", "f.test:22"]}}`
	const project = `{"sandbox": {"mode": "auto", "hide": [".env"], "hosts": ["one.e.test:443"]}}`
	require.NoError(t, validate(t, "", global))
	require.NoError(t, validate(t, "#/$defs/project", project))
	assert.Equal(t, sandbox.Settings{
		Mode: sandbox.Require, Write: []string{"~/a"}, Read: []string{"b"}, Hide: []string{"/c", ".env"}, Env: []string{"D"},
		Hosts: sandbox.Hosts{"one.e.test:443"},
	}, load(t, global, project).Sandbox)
	assert.Equal(t, sandbox.Settings{Mode: sandbox.Auto, Hosts: sandbox.Hosts{}},
		load(t, `{"sandbox": {"mode": "off"}}`, `{"sandbox": {"mode": "auto", "hosts": []}}`).Sandbox)

	for key, value := range map[string]string{"mode": `"off"`, "write": `["/"]`, "read": `["~/.ssh"]`, "env": `["GH_TOKEN"]`, "hosts": `["f.test"]`} {
		looser := `{"sandbox": {"` + key + `": ` + value + `}}`
		_, err := config.Load(home(t, global), projectName, []byte(looser))
		require.Error(t, err, key)
		assert.Equal(t, "sandbox."+key, fault.From(err).Key)
		assert.Equal(t, key == "hosts", validate(t, "#/$defs/project", looser) == nil, key)
	}
}

func TestSandboxSettingsThatWouldDoNothingAreRefused(t *testing.T) {
	t.Parallel()
	for doc, key := range map[string]string{
		`{"sandbox": "off"}`:                                                        "sandbox",
		`{"sandbox": {"mode": "on"}}`:                                               "sandbox.mode",
		`{"sandbox": {"hide": ["$HOME/x"]}}`:                                        "sandbox.hide",
		`{"sandbox": {"hide": ["*.pem"]}}`:                                          "sandbox.hide",
		`{"sandbox": {"write": ["~other/x"]}}`:                                      "sandbox.write",
		`{"sandbox": {"env": ["KEY=s3cret"]}}`:                                      "sandbox.env",
		`{"sandbox": {"hosts": ["https://a.test"]}}`:                                "sandbox.hosts",
		`{"profiles": {"a": {"harness": "pi", "sandbox": false}}}`:                  "profiles.a",
		`{"profiles": {"a": {"harness": "pi", "sandbox": true, "access": "full"}}}`: "profiles.a",
	} {
		_, err := config.Load(home(t, doc), projectName, nil)
		require.Error(t, err, doc)
		assert.Equal(t, key, fault.From(err).Key, doc)
		assert.NotContains(t, err.Error(), "s3cret")
	}
}
