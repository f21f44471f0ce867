package cases

import (
	"context"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"apnea/internal/ladder/rules"
)

func TestGuessTests(t *testing.T) {
	t.Parallel()
	type tree = map[string]string
	for _, c := range []struct {
		root, tests tree
		want        string
	}{
		{tree{"go.mod": "", "Makefile": "test:"}, nil, "go test ./..."},
		{tree{"Cargo.toml": ""}, nil, "cargo test"},
		{tree{"package.json": `{"scripts": {"test": "vitest run"}}`}, nil, `PATH="$PWD/node_modules/.bin:$PATH"; vitest run`},
		{nil, tree{"tests/test_a.py": "import unittest", "tests/__init__.py": ""}, "python3 -m unittest tests/test_a.py"},
		{nil, tree{"test_a.py": "def test_a(): pass"}, "python3 -m pytest -q"},
		{nil, tree{"tests/$(a).sh": ""}, "bash './tests/$(a).sh'"},
		{tree{"Makefile": "test: all"}, tree{"tests/a.c": ""}, "make test"},
	} {
		var spec Spec
		spec.guessTests(c.root, c.tests)
		assert.Equal(t, []Check{{Name: "tests", Run: c.want}}, spec.Checks)
	}
}

func TestNewNames(t *testing.T) {
	t.Parallel()
	const patch = "+++ b/a.go\n-func Old() {}\n+func Old(n int) {}\n+func (s *Set) Add() {}\n+func helper() {}\n+++ b/b.py\n+class Bag:\n"
	assert.Equal(t, []string{"- `Add` in a.go", "- `Bag` in b.py"}, newNames(patch, map[string]string{"t": "Old(1); s.Add(); Bag()"}))
}

func TestTheCacheMissesNoEdit(t *testing.T) {
	t.Parallel()
	ctx := context.Background()
	shelf := Catalog{Dir: t.TempDir()}
	cache := Cache{}
	c, err := shelf.New(ctx, Recipe{Slug: "a", Prompt: "one"})
	require.NoError(t, err)
	require.Eventually(t, func() bool { _, added, _ := shelf.Digest(ctx, c.Pin, cache); return added }, time.Minute, 100*time.Millisecond)
	before, added, err := shelf.Digest(ctx, c.Pin, cache)
	require.NoError(t, err)
	require.False(t, added)

	prompt := filepath.Join(c.Dir, promptFile)
	info, err := os.Stat(prompt)
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(prompt, []byte("two\n"), 0o666))
	require.NoError(t, os.Chtimes(prompt, info.ModTime(), info.ModTime()))
	time.Sleep(Settling)
	after, _, err := shelf.Digest(ctx, c.Pin, cache)
	require.NoError(t, err)
	assert.NotEqual(t, before.Task, after.Task)
	assert.Equal(t, before.Grading, after.Grading)
}

func TestTheLatestVersionIsFoundByNumber(t *testing.T) {
	t.Parallel()
	ctx := context.Background()
	shelf := Catalog{Dir: t.TempDir()}
	for _, version := range []string{"v1.9.0", "v1.10.0", "v1.2.0"} {
		_, err := shelf.New(ctx, Recipe{Slug: "a", Version: version})
		require.NoError(t, err)
	}
	c, err := shelf.Find(ctx, rules.ParsePin("a"))
	require.NoError(t, err)
	assert.Equal(t, "a@v1.10.0", c.String())
}
