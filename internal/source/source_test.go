package source

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestIsTest(t *testing.T) {
	t.Parallel()
	for name := range strings.FieldsSeq(`a/b_test.go testdata/x.txt tests/a.rs pkg/test_a.py conftest.py src/a.test.tsx a.spec.js
		spec/a_spec.rb src/FooTest.java test.sh web/__tests__/a.js run-tests.sh a.bats src/tests.rs`) {
		assert.True(t, IsTest(name), name)
	}
	for name := range strings.FieldsSeq(`latest.go contest.py testenv/env.go spec/design.md attest/a.go test.txt src/Contest.java spec.go
		format_spec.py src/format_spec.rs open_spec.go test_helper.go api-spec.ts`) {
		assert.False(t, IsTest(name), name)
	}
}

const rustFile = `//! A crate.
#![cfg_attr(test, allow(dead_code))]
#[cfg(test)]
#[macro_use]
extern crate helpers;
const OPEN: char = '{';
fn first<'a>(s: &'a str) -> &'a str { r#"#[cfg(test)] }"# } /* } /* #[test] */ */
/// The tests.
#[cfg(test)]
mod tests { #[test] fn a() { assert_eq!("}", '\''); } }
#[cfg(not(test))]
fn last() {}
#[cfg(test)]
use std::{fmt, io};
#[test]
fn bare() {}
`

func TestSplitRust(t *testing.T) {
	t.Parallel()
	code, tests := SplitRust(rustFile)
	assert.Equal(t, "\n/// The tests.\n#[cfg(test)]\nmod tests { #[test] fn a() { assert_eq!(\"}\", '\\''); } }\n"+
		"\n#[cfg(test)]\nuse std::{fmt, io};\n\n#[test]\nfn bare() {}\n", tests)
	for _, kept := range []string{"//! A crate.", "extern crate helpers;", "const OPEN", "fn first", "#[cfg(not(test))]\nfn last() {}"} {
		assert.Contains(t, code, kept)
	}
}

func FuzzSource(f *testing.F) {
	f.Add(rustFile)
	f.Add("class A:\n    def f(self,\n      a):\n        self.b = 'text'\n")
	f.Fuzz(func(t *testing.T, file string) {
		code, tests := SplitRust(file)
		require.Len(t, strings.ReplaceAll(code+tests, "\n", ""), len(strings.ReplaceAll(file, "\n", "")))
		for _, name := range []string{"a.rs", "a.py", "a.go", "package.json"} {
			unchanged := []Change{{name, file, file}}
			require.Empty(t, Contract(unchanged, []Change{{name, "", file}}))
			Contract([]Change{{name, "", file}}, []Change{{name, "", file}})
		}
	})
}

func TestContract(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		code         Change
		test         string
		want, secret []string
	}{
		{
			Change{"a.go", "package a\n\nfunc Old() {}\ntype Set struct {\n\tsize int\n}\n", "package a\n\nimport (\n\t\"errors\"\n)\n" +
				"func Old(\n\tn int,\n) error {\n\tlocal := 1\n\treturn errors.New(\"set is full\")\n}\ntype Set struct {\n\tsize int\n\tLimit int\n}\n" +
				"const (\n\tStrict = iota\n)\ntype Full struct{}\nfunc (Full) Error() string { return hint }\nfunc (s *Set) Add(v int) {}\nfunc helper() {}\n"},
			`import "errors"; local := Old(1); Set{Limit: Strict}.Add(1); errors.As(Full{}); want := "set is full" // helper`,
			[]string{"func Old(n int) error\n", "type Set struct\n        Limit int", "Strict", "func (Full) Error() string\n", "func (s *Set) Add(v int)", `"set is full"`},
			[]string{"helper", "local", "hint", `"errors"`, "size"},
		},
		{
			Change{"bag.py", "", "class Bag(Base):\n    \"\"\"def doc(): pass\"\"\"\n    def __init__(self, size: int = 3):\n        self.items = secret()\n" +
				"    @property\n    def full(self) -> bool:\n        return True\nclass _Inner:\n    def __init__(self): pass\nLIMIT = compute()\n"},
			"b = Bag(size=1); b.items; b.full; LIMIT; doc; super().__init__()",
			[]string{"class Bag(Base)\n        def __init__(self, size: int = 3)\n        self.items\n        @property def full(self) -> bool", "LIMIT"},
			[]string{"secret", "compute", "_Inner", "doc"},
		},
		{
			Change{"a.ts", "export interface Options {\n  old: string;\n}\n", "export interface Options {\n  old: string;\n  strict?: boolean;\n}\n" +
				"export const parse = (text: string, o: Options) => {\n  return { rest: secret(text), n: o.depth };\n};\nexport { join } from \"./join\";\n"},
			`parse("a", { strict: true, depth: 1 }).rest; join()`,
			[]string{"strict?: boolean", "export const parse = (text: string, o: Options) => ...", `export { join } from "./join"`, "`depth`, `rest`"},
			[]string{"secret"},
		},
		{
			Change{"lib.rs", "", "#[derive(Debug, PartialEq)]\npub enum Fault {\n    TooLong(usize),\n}\npub fn cut<T>(a: T) -> u8\nwhere\n    T: Copy,\n{\n    secret()\n}\n"},
			"assert_eq!(cut(1), Fault::TooLong(1));",
			[]string{"#[derive(Debug, PartialEq)] pub enum Fault\n        TooLong(usize)", "pub fn cut<T>(a: T) -> u8 where T: Copy"},
			[]string{"secret"},
		},
		{
			Change{"m.js", "", "exports.sub=(a,b)=>secret(a)\nexports.mul=function(a){return secret(a)}\nexports.max=secret\n"},
			"sub(); mul(); max",
			[]string{"exports.sub=(a,b)=> ...", "exports.mul=function(a)", "exports.max"},
			[]string{"secret"},
		},
		{
			Change{"go.mod", "module a\n", "module a\nrequire example.com/assert v1.2.0\nrequire example.com/secret v1.0.0\n"},
			`import "example.com/assert"`,
			[]string{"require example.com/assert v1.2.0"},
			[]string{"secret"},
		},
	} {
		contract := Contract([]Change{c.code}, []Change{{Name: c.code.Name, After: c.test}})
		for _, want := range c.want {
			assert.Contains(t, contract, want)
		}
		for _, secret := range c.secret {
			assert.NotContains(t, contract, secret)
		}
	}
}
