package state_test

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"apnea/internal/fault"
	"apnea/internal/state"
	"apnea/internal/testenv"
)

func fixture(t testing.TB, name string) []byte {
	data, err := os.ReadFile(testenv.Project("testdata", "state", name+".json"))
	require.NoError(t, err)
	return data
}

func fixtures(t testing.TB, prefix string) []string {
	files, err := filepath.Glob(testenv.Project("testdata", "state", prefix+"*.json"))
	require.NoError(t, err)
	require.NotEmpty(t, files)
	for i, file := range files {
		files[i] = strings.TrimSuffix(filepath.Base(file), ".json")
	}
	return files
}

func keys(t testing.TB, data []byte) map[string]json.RawMessage {
	var fields map[string]json.RawMessage
	require.NoError(t, json.Unmarshal(data, &fields))
	return fields
}

// resaved checks that a run's saved form fits the schema and reads back the same.
func resaved(t require.TestingT, r *state.Run) []byte {
	data, err := r.Encode()
	require.NoError(t, err)
	require.NoError(t, testenv.Validate("state", data), "%s", data)
	again, err := state.Decode(data)
	require.NoError(t, err, "%s", data)
	require.Equal(t, r.Wire(), again.Wire())
	return data
}

func TestStoredShapesOpenWithNothingLost(t *testing.T) {
	t.Parallel()
	for _, name := range fixtures(t, "ok-") {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r, err := state.Decode(fixture(t, name))
			require.NoError(t, err)
			after := keys(t, bytes.ReplaceAll(resaved(t, r), []byte(",\n      \"profile_fingerprint\": null"), nil))
			for key, value := range keys(t, fixture(t, name)) {
				switch key {
				case "version":
					assert.JSONEq(t, "2", string(after[key]))
				case "pending_floating_exit", "phase_package_rework":
					assert.NotContains(t, after, key)
				default:
					assert.JSONEq(t, string(value), string(after[key]), key)
				}
			}
			assert.Equal(t, strings.Contains(name, "v2"), after["run_id"] != nil)
			assert.Equal(t, strings.Contains(name, "v2"), after["acquired_panes"] != nil)
		})
	}
}

func TestMigration(t *testing.T) {
	t.Parallel()
	open := func(name string, edits ...string) *state.Run {
		r, err := state.Decode([]byte(strings.NewReplacer(edits...).Replace(string(fixture(t, name)))))
		require.NoError(t, err)
		return r
	}
	assert.Equal(t, state.KindPackage, open("ok-v1-package-rework").Rework)
	assert.Equal(t, state.Interactive, open("ok-v1-coder-in-pane").Turn.Delivery)
	assert.Empty(t, open("ok-v1-coder-in-pane", `"pending_pane_id": "w2:p7"`, `"pending_pane_id": null`).Turn.Delivery)
	assert.Nil(t, open("ok-v1-coder-in-pane").RolePanes[state.Coder].Fingerprint)
	assert.Equal(t, ".apnea/artifacts/plan.md", open("ok-v1-required-keys-only").Slot(state.KindPlan))
	assert.Equal(t, 3, open("ok-v1-committing", `"plan_review"`, `"phase-01/plan_review"`).Round(state.KindPlan))
	assert.Equal(t, 2, open("ok-v1-committing", `"phase_index": 2`, `"phase_index": 2.0`).Phase.Number)
	_, comparable := open("ok-v1-committing", `"reviewer_tree_fingerprint": null`, `"reviewer_tree_fingerprint": " M a.go"`).Reviewed()
	assert.False(t, comparable)
}

func TestRefusalsNameTheKey(t *testing.T) {
	t.Parallel()
	const git, jj, v1 = "ok-v2-git-commit-pending", "ok-v2-jj-commit-pending", "ok-v1-committing"
	for _, c := range []struct{ fixture, old, new, key string }{
		{"refuse-v1-floating-dispatch", "", "", "pending_floating_exit"},
		{"refuse-v1-with-pending-commit", "", "", "pending_commit"},
		{"refuse-v2-commit-for-another-phase", "", "", "pending_commit.phase_index"},
		{"refuse-v2-path-escapes", "", "", "current_code_review"},
		{"refuse-v2-without-pending-commit", "", "", "pending_commit"},
		{v1, `"version": 1`, `"version": 3`, "version"},
		{v1, `"version": 1`, `"version": "1"`, "version"},
		{v1, `"goal"`, `"Goal"`, "Goal"},
		{v1, `"slug"`, `"Slug"`, "slug"},
		{v1, `"retry-uploads"`, `""`, "slug"},
		{v1, `"committing"`, `"Committing"`, "step"},
		{v1, `"phase_index": 2`, `"phase_index": 0`, "phase_index"},
		{v1, `"phase_index": 2`, `"phase_index": 1.5`, "phase_index"},
		{v1, `"phase_index": 2`, `"phase_index": 9007199254740992`, "phase_index"},
		{v1, `"plan_review": 3`, `"plan_review": null`, "rounds.plan_review"},
		{v1, `"allow_dirty": true`, `"allow_dirty": null`, "allow_dirty"},
		{v1, `"label"`, `"name"`, "role_panes.coder.label"},
		{v1, `.apnea/artifacts/phase-02/round-1`, `/etc`, "current_phase_package"},
		{v1, `.apnea/artifacts/phase-02/round-1`, `.apnea//x`, "current_phase_package"},
		{v1, `.apnea/artifacts/phase-02/round-1`, `.apnea/a\\b`, "current_phase_package"},
		{git, `"run_id": "7`, `"run_id": "../7`, "run_id"},
		{git, `"committing"`, `"coding"`, "pending_commit"},
		{git, `"vcs": "git"`, `"vcs": "jj"`, "pending_commit.backend"},
		{git, `"id": "c`, `"id": "-`, "pending_commit.id"},
		{git, `Transaction: c`, `Transaction: d`, "pending_commit.message"},
		{git, `refs/heads/apnea/`, `refs/tags/`, "pending_commit.branch"},
		{git, `refs/heads/apnea/`, `refs/heads/../`, "pending_commit.branch"},
		{git, `"4d4d`, `"--4d`, "pending_commit.parent_commit"},
		{git, `"5e5e`, `"5e`, "pending_commit.tree_id"},
		{git, `"backend"`, `"change_id": "k", "backend"`, "pending_commit.change_id"},
		{jj, `"wlrs`, `"all()`, "pending_commit.change_id"},
		{jj, `"6f6f`, `"6f`, "pending_commit.content_fingerprint"},
	} {
		_, err := state.Decode(bytes.Replace(fixture(t, c.fixture), []byte(c.old), []byte(c.new), 1))
		require.True(t, fault.Is(err, state.InvalidState), "%+v: %v", c, err)
		assert.Equal(t, c.key, fault.From(err).Key, "%+v", c)
		assert.ErrorContains(t, err, c.key)
	}
}

// Whatever is read fits the schema, and is saved in a form that does.
func FuzzDecode(f *testing.F) {
	for _, name := range fixtures(f, "") {
		f.Add(fixture(f, name))
	}
	f.Add([]byte("null"))
	f.Fuzz(func(t *testing.T, data []byte) {
		r, err := state.Decode(data)
		if err != nil {
			require.True(t, fault.Is(err, state.InvalidState), err)
			return
		}
		require.NoError(t, testenv.Validate("state", data))
		resaved(t, r)
		require.Equal(t, r.Step == state.Done, r.Next(policy()).Verb == state.DoNothing)
	})
}
