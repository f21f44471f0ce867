package cases

import (
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"apnea/internal/ladder/report"
)

func TestHowTestsAreRun(t *testing.T) {
	t.Parallel()
	type tree = map[string]string
	for _, c := range []struct {
		files      tree
		test       string
		setup, run string
		format     report.Format
	}{
		{tree{"go.mod": "", "Makefile": "test:"}, "a_test.go", "go mod download", `go test -json -count=1 -vet=off ./... >"$APNEA_REPORT"`, report.Go},
		{tree{"go.mod": "", "api/go.mod": ""}, "api/v1/a_test.go", "(\ncd ./api\ngo mod download\n", "cd ./api\ngo test", report.Go},
		{tree{"Cargo.toml": ""}, "src/lib.rs", "cargo fetch", "cargo test --no-fail-fast --color=never --tests", report.Cargo},
		{
			tree{"package.json": `{"scripts": {"test": "pnpm lint && pnpm build && pnpm run unit", "lint": "eslint", "build": "tsc", "unit": "vitest run --coverage"}}`, "pnpm-lock.yaml": ""},
			"a.test.ts", "pnpm install --frozen-lockfile", "\"\ntsc\nvitest run --run --reporter=default --reporter=json", report.Jest,
		},
		{
			tree{"yarn.lock": "", "packages/a/package.json": `{"scripts": {"test": "jest"}}`},
			"packages/a/a.test.js", "yarn install", ":$PWD/../../node_modules/.bin:$PATH\"\njest --ci --json", report.Jest,
		},
		{tree{"package.json": `{"scripts": {"test": "node --test test/"}}`, "package-lock.json": ""}, "test/a.js", "npm ci", "--test-reporter=junit", report.JUnit},
		{tree{"package.json": `{"scripts": {"test": "npm test"}}`}, "test/a.js", "npm install", "npm test", ""},
		{
			tree{"pyproject.toml": "[project]\n[project.optional-dependencies]\ntests = [\"mock\"]", "src/a/__init__.py": "", "requirements-dev.txt": ""},
			"tests/test_a.py", "pip install -q pytest -r requirements-dev.txt -e '.[tests]'", `PYTHONPATH="$PWD/src" python3 -m pytest`, report.JUnit,
		},
		{
			tree{"pyproject.toml": "[dependency-groups]\ntest = [\n  \"a[b]>=1\",\n  {include-group = \"c\"},\n]\nlint = [\"d\"]"},
			"test_a.py", "pip install -q pytest 'a[b]>=1'", "pytest", report.JUnit,
		},
		{tree{"pyproject.toml": "[project]", "uv.lock": ""}, "tests/test_a.py", "uv sync --inexact --locked", "pytest", report.JUnit},
		{tree{"tests/test_a.py": "import unittest", "a/test_b.py": ""}, "tests/test_a.py", "", "apnea-unittest --folders a tests", report.JUnit},
		{tree{}, "tests/$(a).sh", "", "bash './tests/$(a).sh'", ""},
		{tree{"Makefile": "test: all"}, "tests/a.c", "", "make test", ""},
	} {
		c.files[c.test] += ""
		p := project{names: slices.Sorted(maps.Keys(c.files)), texts: c.files, inBase: map[string]bool{}}
		for name := range c.files {
			p.inBase[name] = true
		}
		ways := waysToRun(p.findSuites([]string{c.test}, nil))
		require.NotEmpty(t, ways, c.run)
		require.Len(t, ways[0].checks, 1)
		assert.Contains(t, ways[0].setup, c.setup)
		assert.Contains(t, ways[0].checks[0].Run, c.run)
		assert.Equal(t, c.format, ways[0].checks[0].Report, c.run)
	}
}

func TestOnlyAPlainCallOfARunnerIsRewritten(t *testing.T) {
	t.Parallel()
	for _, command := range []string{"go test ./... | grep ok", "go vet ./...", "pytest # all", "make test", "echo pytest", "X=1"} {
		assert.Equal(t, Check{Name: command, Run: command}, checkOf(command))
	}
	assert.Equal(t, UnittestRunner+" discover", checkOf("python -m unittest discover").Run)
}
