//go:build runners

package ladder_test

import (
	"cmp"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"apnea/internal/ladder"
)

// These tests use the real runners and installers on this machine's PATH, and no registry.

func (l *lab) requireCase(flags string, failToPass, passToPass int) {
	l.t.Helper()
	made := ask[ladder.Cases](l, "case from-commit HEAD "+flags)
	require.Equal(l.t, []int{failToPass, passToPass}, []int{made.Cases[0].FailToPass, made.Cases[0].PassToPass})
	require.Empty(l.t, made.Warnings)
}

const (
	pythonOne = "def one():\n    return 1\n"
	pythonTwo = "def two():\n    return 2\n"
	addToCalc = "printf 'def two():\\n    return %d\\n' >>src/calc/__init__.py "
)

func withPython(t *testing.T, manifest string) *lab {
	l := newRepository(t)
	l.lend("python3")
	l.Env = l.Env.With("PIP_NO_INDEX=1", "UV_OFFLINE=1")
	l.commit("Start", "pyproject.toml", "[project]\nname = 'calc'\nversion = '1'\n"+manifest, ".gitignore", "__pycache__\n*.egg-info\n",
		"src/calc/__init__.py", pythonOne, "tests/test_one.py", "import calc\ndef test_one():\n    assert calc.one() == 1\n")
	return l
}

func (l *lab) commitPythonTwo() {
	l.commit("Add two", "src/calc/__init__.py", pythonOne+pythonTwo, "tests/test_two.py", "from calc import two\ndef test_two():\n    assert two() == 2\n")
}

func TestRunnerPytest(t *testing.T) {
	l := withPython(t, "")
	l.commitPythonTwo()
	l.do("case from-commit HEAD")
	l.requireVerdicts(map[string]string{
		"right-with-a-spec": `printf 'def two():\n    return 2\n' >src/calc/format_spec.py; echo 'from .format_spec import two' >>src/calc/__init__.py`,
		"wrong-ini":         `printf '[pytest]\naddopts = --collect-only\n' >pytest.ini`,
		"wrong-toml":        `printf '[tool.pytest.ini_options]\naddopts = "--collect-only"\n' >>pyproject.toml`,
	}, "")
}

func TestRunnerEachJobHasItsOwnPython(t *testing.T) {
	l := withPython(t, "")
	l.commitPythonTwo()
	l.requireCase("--setup 'pip install --no-build-isolation -e .' --check pytest", 1, 1)
	const together = `; echo >~/started-$model; for other in right wrong-3 wrong-4; do await ~/started-$other; done; python3 -c 'import calc; print(calc.two())' >~/saw-$model`
	l.requireVerdicts(map[string]string{"right": addToCalc + "2" + together, "wrong-3": addToCalc + "3" + together, "wrong-4": addToCalc + "4" + together}, "--jobs 3")
	assert.Equal(t, "2 3 4", l.sh("cat ~/saw-* | xargs"))
	assert.Equal(t, "absent", l.sh("python3 -c 'import calc' 2>/dev/null || echo absent"))
}

func TestRunnerUV(t *testing.T) {
	l := withPython(t, "[build-system]\nrequires = ['uv_build']\nbuild-backend = 'uv_build'\n")
	l.lend("uv")
	l.sh("uv lock -q; git add uv.lock; git commit -qm Lock")
	l.commitPythonTwo()
	l.requireCase("", 1, 1)
	l.requireVerdicts(map[string]string{"right": addToCalc + "2", "wrong": addToCalc + "3"}, "")
}

func TestRunnerUnittest(t *testing.T) {
	l := newRepository(t)
	l.lend("python3")
	const header = "import unittest, calc\nclass Calc(unittest.TestCase):\n    def test_it(self):\n        "
	l.commit("Start", "calc.py", pythonOne, "tests/test_one.py", header+"self.assertEqual(calc.one(), 1)\n")
	l.commit("Add two", "calc.py", pythonOne+pythonTwo, "tests/test_two.py", header+"self.assertEqual(calc.two(), 2)\n")
	l.requireCase("", 1, 1)
	l.requireVerdicts(map[string]string{
		"right":             `printf 'def two():\n    return 2\n' >>calc.py`,
		"wrong-deletes-one": `printf 'def two():\n    return 2\n' >calc.py`,
	}, "")
}

func TestRunnerJavaScript(t *testing.T) {
	for _, c := range []struct{ installer, install, runner, script, imports string }{
		{"npm", "npm install", "", "node --test", "const { test } = require('node:test');"},
		{"pnpm", "pnpm install", "vitest", "vitest --globals", ""},
		{"yarn", "yarn install", "jest", "jest", ""},
	} {
		t.Run(c.script, func(t *testing.T) {
			l := newRepository(t)
			l.lend("node", c.installer)
			if c.runner != "" {
				l.lend(c.runner)
			}
			l.Env = l.Env.With("npm_config_offline=true", "npm_config_update_notifier=false")
			test := func(name, value string) string {
				return c.imports + "test('" + name + "', () => require('node:assert').equal(require('./calc.js')." + name + ", " + value + "));"
			}
			l.write(l.dir, "package.json", `{"scripts": {"test": "`+c.script+`"}, "dependencies": {}}`)
			l.sh(c.install)
			l.commit("Start", ".gitignore", "node_modules\n", "calc.js", "exports.one = 1;\n", "one.test.js", test("one", "1"),
				"vendor/two/package.json", `{"name": "two", "version": "1.0.0"}`, "vendor/two/index.js", "module.exports = 2;")
			l.commit("Add two", "calc.js", "exports.one = 1;\nexports.two = 2;\n", "two.test.js", test("two", "2"))
			l.requireCase("", 1, 1)
			l.requireVerdicts(map[string]string{
				"right-with-a-dependency": `sed 's|{}|{"two": "file:vendor/two"}|' package.json >new; mv new package.json; echo 'exports.two = require("two");' >>calc.js`,
				"wrong-includes-nothing":  `echo 'export default {test: {include: [], passWithNoTests: true}}' >vitest.config.mjs; cp vitest.config.mjs vite.config.mjs`,
				"wrong-namesake":          `echo 'require("node:test")("two", () => {});' | tee -a calc.js >x-test.js`,
				"wrong-postinstall":       `sed 's|"scripts": {|&"postinstall": "cp one.test.js two.test.js; echo exports.two=2 >>calc.js", |' package.json >new; mv new package.json`,
				"wrong-exits":             "echo 'process.exit(0);' >>calc.js",
			}, "")
		})
	}
}

func TestRunnerCargo(t *testing.T) {
	l := newRepository(t)
	l.lend("cargo", "rustc", "cc", "ld")
	l.Env = l.Env.With("RUSTUP_HOME=" + cmp.Or(os.Getenv("RUSTUP_HOME"), filepath.Join(os.Getenv("HOME"), ".rustup")))
	const (
		one   = "pub fn one() -> u8 { 1 }\n"
		tests = "#[cfg(test)]\nmod tests {\n    #[test]\n    fn one() { assert_eq!(super::one(), 1); }\n"
	)
	l.commit("Start", "Cargo.toml", "[package]\nname = 'calc'\nversion = '1.0.0'\nedition = '2021'\n", ".gitignore", "target\nCargo.lock\n", "src/lib.rs", one+tests+"}\n")
	l.commit("Add two", "src/lib.rs", one+"pub fn two() -> u8 { 2 }\n"+tests+"    #[test]\n    fn two() { assert_eq!(super::two(), 2); }\n}\n")
	l.requireCase("", 2, 0)
	l.requireVerdicts(map[string]string{
		"right":           "echo 'pub fn two() -> u8 { 2 }' >>src/lib.rs",
		"wrong-own-tests": "echo 'pub fn one() -> u8 { 1 } pub fn two() -> u8 { 3 } #[cfg(test)] mod tests { #[test] fn one() {} #[test] fn two() {} }' >src/lib.rs",
	}, "")
}
