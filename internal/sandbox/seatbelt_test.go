package sandbox

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestTheSeatbeltProfileDeniesAfterItAllows(t *testing.T) {
	t.Parallel()
	const tree = `/work/") (allow default`
	arguments := seatbeltArguments(rules{{Path: tree, Access: Write}, {Path: tree + "/a/.git", Access: Read}}, []int{1})
	profile := arguments[len(arguments)-1]
	assert.Equal(t, []string{"-D", "P0=" + tree, "-D", "P1=" + tree + "/a/.git", "-D", "P2=" + tree + "/a", "-D", "P3=" + tree, "-p"}, arguments[:len(arguments)-1])
	assert.NotContains(t, profile, "/work")
	assert.Equal(t, strings.Count(profile, "("), strings.Count(profile, ")"))
	assert.Regexp(t, `(?s)^\(version 1\)\n\(allow default\)\n\(deny file-write\*\).*deny network-outbound.*`+
		`allow file-read\* file-write\* \(subpath \(param "P0"\).*deny file-write\* \(subpath \(param "P1"\).*deny file-write-unlink \(literal \(param "P2"\)`, profile)
}
