package verify_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"apnea/internal/proc"
	"apnea/internal/verify"
)

// bashesUnderTest is the machine's bash, and the one that APNEA_TEST_OLD_BASH
// names, which is meant to be 3.2.
func bashesUnderTest(t *testing.T) map[string]string {
	t.Helper()
	machines, err := proc.Env(os.Environ()).Find("", "bash")
	require.NoError(t, err)
	bashes := map[string]string{"machine": machines}
	if old := os.Getenv("APNEA_TEST_OLD_BASH"); old != "" {
		bashes["old"] = old
	}
	return bashes
}

// jobInBash is a job that has only this bash on PATH.
func jobInBash(t *testing.T, bash string, blocks ...string) (verify.Job, *strings.Builder) {
	t.Helper()
	j, log := job(t, blocks...)
	onPath, err := j.Env.Find("", "bash")
	require.NoError(t, err)
	require.NoError(t, os.Remove(onPath))
	require.NoError(t, os.Symlink(bash, onPath))
	return j, log
}

// runTable runs each block in each bash, and expects the same result of all.
func runTable(t *testing.T, passes map[string]bool) {
	t.Helper()
	for name, bash := range bashesUnderTest(t) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			j, log := jobInBash(t, bash)
			home := j.Dir
			for block, want := range passes {
				log.Reset()
				j.Blocks = []string{block}
				folder, err := os.MkdirTemp(home, "")
				require.NoError(t, err)
				j.Dir = folder
				outcome, err := verify.Run(t.Context(), j)
				require.NoError(t, err)
				assert.Equal(t, want, outcome.Passed, log.String())
				assert.NotContains(t, log.String(), "__apnea")
				assert.NotContains(t, log.String(), "unexpected", "the rewritten block does not parse")
			}
		})
	}
}

func TestEveryStatementCounts(t *testing.T) {
	t.Parallel()
	runTable(t, map[string]bool{
		"true":                               true,
		"false\ntrue":                        false,
		"false; true":                        false,
		"false | cat":                        false,
		"true | false | cat":                 false,
		"true | cat | false":                 false,
		"! true\ntrue":                       false,
		"! true":                             false,
		"! false\ntrue":                      true,
		"false && true\ntrue":                false,
		"false || true":                      true,
		"(false)\ntrue":                      false,
		"[[ a = b ]]\ntrue":                  false,
		"no-such-program\ntrue":              false,
		"true # comment":                     true,
		"true \\":                            true,
		"yes | head -1":                      true,
		"yes | cat | head -1":                true,
		"yes \\\n| head -1":                  true,
		"yes |\n head -1 && true":            true,
		"time yes | head -1":                 true,
		"! yes | grep -q y":                  false,
		"! yes | cat | grep -q y":            false,
		"! echo n | grep -q y":               true,
		"! echo n | cat | grep y":            true,
		"test $(yes|head -1) = y":            true,
		"x=$(yes | head -1)":                 true,
		"x=`yes | head -1`":                  true,
		"x=$(false | cat)":                   false,
		"(yes | head -1)":                    true,
		">out echo a | cat":                  true,
		"sh -c 'kill -PIPE $$'":              false,
		"exit 3":                             false,
		"cat\necho stdin is shut":            true,
		"set +e\nfalse\ntrue":                false,
		"false\nstatus=$?":                   false,
		"trap 'echo bye' EXIT\n! true\ntrue": false,
		"set -euo pipefail\nyes | head -1":   true,
		"set -o pipefail\n! yes | grep -q y": false,
		"set -o pipefail\n! false | cat":     true,
		"set +e\nfalse\nstatus=$?\nset -e\ntest $status = 1":            true,
		"while :; do echo y; done | head -1":                            true,
		"{ false; echo a; } | cat":                                      false,
		"! { echo warning; exit 1; } | grep -q warning":                 false,
		"! { echo warning; exit 1; } | cat | grep -q warning":           false,
		"if { echo bad; exit 1; } | grep bad; then exit 1; fi":          false,
		"for x in a b; do test $x = b; done":                            false,
		"f() {\n  false\n  true\n}\nf":                                  false,
		"f() {\n  yes \"$1\" | head -1\n}\ntest \"$(f é)\" = é":         true,
		"mkdir d\ncd d\nx='a\nb'\ntest \"${PWD##*/}$x\" = 'da\nb'":      true,
		"cat >f <<EOF\n! a | b\n$(yes | head -1)\nEOF\ngrep -x y f":     true,
		"cat <<'EOF' | grep -x 'a | b'; true\na | b\nEOF\ntrue":         true,
		"! cat <<EOF; true\nx\nEOF":                                     false,
		"case a in a) yes | head -1;; esac\nlist=(1 2)\n((list[1]==2))": true,
		"sleep 600 &\njobs -p | grep .":                                 true,
		"if then":                                                       false,
	})
}

// The failing blocks here pass under plain `set -e` on bash 3.2.
func TestCompoundCommandsCountAtAnyDepth(t *testing.T) {
	t.Parallel()
	runTable(t, map[string]bool{
		"for f in /missing /etc; do [[ -e $f ]]; done":                            false,
		"for f in / /etc; do [[ -e $f ]]; done":                                   true,
		"if true; then [[ a = b ]]; true; fi":                                     false,
		"if true; then (( 0 )); true; fi":                                         false,
		"f() { [[ a = b ]]; true; }; f":                                           false,
		"f() { ((1 > 2)); true; }; f":                                             false,
		"f() { true && [[ a = b ]]; true; }; f":                                   false,
		"f() { (exit 3); true; }; f":                                              false,
		"f() ( [[ a = b ]]; true ); f":                                            false,
		"( [[ a = b ]]; true )":                                                   false,
		"( (( 0 )); true )":                                                       false,
		"{ [[ a = b ]]; true; } | cat":                                            false,
		"case a in a) [[ a = b ]]; true;; esac":                                   false,
		"x=$(set -e; [[ a = b ]]; true)":                                          false,
		"f() { echo a | while read -r x; do false; done; true; }; f":              false,
		"f() { false | { cat; }; true; }; f":                                      false,
		"f() { while read -r x; do :; done <missing; true; }; f":                  false,
		"f() { { true; } >no/such/file; true; }; f":                               false,
		"f() { [[ a = b ]] || true; ! [[ a = b ]]; [[ a = b ]] && false; :; }; f": true,
		"f() { for x in a; do [[ $x = b ]] && echo; done >out; true; }; f":        true,
		"f() { [[ a = b ]]; true; }; if f; then true; else false; fi":             true,
		"if(true)then [[ a ]]&&((1))&&(true)|(cat)>out;fi":                        true,
		"n=0; while ((n < 2)); do ((++n)); done; until [[ $n ]]; do :; done":      true,
		"set +e\nf() { (exit 3); s=$?; }; f; test $s = 3":                         true,
		"f() { set +e; (exit 3) | (cat); s=${PIPESTATUS[0]}; }; f; [ $s = 3 ]":    true,
		"while read -r x; do [[ $x = a ]]; done <<E\na\nE\ntrue":                  true,
		"(cat <<E)\na\nE\necho a | (cat; cat <<E\nb\nE\n)":                        true,
		"[[ abc =~ ^a(b)c$ ]]; test ${BASH_REMATCH[1]} = b":                       true,
		"x=`[[ a ]] && (echo y)`; test $x = y":                                    true,
		"echo a | while read -r x; do echo $x; done | (cat) | grep a":             true,
		"time (true); (true) & wait":                                              true,
	})
}

func TestExitTrapHidesNoFailure(t *testing.T) {
	t.Parallel()
	runTable(t, map[string]bool{
		"trap true EXIT\n: ${x:?}":                                       false,
		"trap true EXIT\nset -u\necho $x":                                false,
		"trap true EXIT\necho ${x!!}":                                    false,
		"trap true EXIT\neval 'true; [[ a'  2>/dev/null":                 false,
		"trap true EXIT\necho fi >bad\n. ./bad 2>/dev/null":              false,
		"trap true EXIT\necho $((1 / 0))\ntrue":                          false,
		"trap -- 'true # bye' 0 INT\n: ${x:?}":                           false,
		"f() { trap \"rm -f $1\" exit; }; f gone\n: ${x:?}":              false,
		"trap 's=$?; true; exit $s' EXIT\n: ${x:?}":                      false,
		"trap 'true; exit' EXIT\nfalse":                                  false,
		"( trap true EXIT; : ${x:?} )":                                   false,
		"echo ${x:?} | cat":                                              false,
		"set -u\necho $x | cat":                                          false,
		"trap true EXIT\ntrue":                                           true,
		"trap true EXIT\nexit 0\nfalse":                                  true,
		"trap true EXIT\nexec true":                                      true,
		"trap false EXIT\ntrap - EXIT":                                   true,
		"trap true EXIT\necho 'exit 0' >good\n. ./good":                  true,
		"( trap 'touch bye' EXIT; true )\ntest -e bye":                   true,
		"(\n trap true EXIT # bye\n)\n(trap true EXIT;)":                 true,
		"x=$(set -e; trap 'echo bye' EXIT)\ntest $x = bye":               true,
		"trap true EXIT; echo a >f; test $(<f) = $(cat f)":               true,
		"(trap 'echo $? >s' EXIT; exit 3) || true\ngrep -x 3 s":          true,
		"set -u\ntrap true EXIT\n{ echo a; exit 0; } | cat":              true,
		"bye() { true; }\ntrap bye EXIT\nx=$(\n  cat <<E\na\nE\n)\ntrue": true,
	})
}

func TestSyntaxThatABashLacksFailsDespiteATrap(t *testing.T) {
	t.Parallel()
	for _, bash := range bashesUnderTest(t) {
		j, log := jobInBash(t, bash, "trap true EXIT\nyes |& head -1")
		outcome, err := verify.Run(t.Context(), j)
		require.NoError(t, err)
		assert.Equal(t, verify.IsModernBash(verify.BashVersion(t.Context(), j.Env, bash)), outcome.Passed, log.String())
	}
}

func TestANewerBashLaterOnPathIsPreferred(t *testing.T) {
	t.Parallel()
	j, log := job(t, "bash -c 'test $BASH_VERSINFO'")
	machines, err := j.Env.Find("", "bash")
	require.NoError(t, err)
	stub := func(version string) string {
		path := filepath.Join(t.TempDir(), "bash")
		require.NoError(t, os.WriteFile(path, []byte("#!/bin/sh\ncase $2 in echo*) echo "+version+";; *) exit 9;; esac\n"), 0o777))
		return path
	}
	old := stub("3.2")
	newer := stub("5.1")
	for _, c := range []struct{ first, second, want string }{{old, newer, newer}, {newer, machines, newer}, {old, stub("3.1"), old}} {
		found, err := verify.FindBash(t.Context(), proc.Env{"PATH=" + filepath.Dir(c.first) + ":" + filepath.Dir(c.second)})
		require.NoError(t, err)
		assert.Equal(t, c.want, found)
	}

	j.Env = j.Env.With("PATH=" + filepath.Dir(old) + ":" + j.Env.Get("PATH"))
	outcome, err := verify.Run(t.Context(), j)
	require.NoError(t, err)
	assert.Equal(t, verify.IsModernBash(verify.BashVersion(t.Context(), j.Env, machines)), outcome.Passed, log.String())
}
