package backup_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"apnea/internal/backup"
	"apnea/internal/state"
	"apnea/internal/testenv"
	"apnea/internal/vcs"
)

// afterWork sets a repository up, lets a script loose on it, and returns a shell in it
// and what the user is told. Each step has a keeper of its own, as after a kill.
func afterWork(t *testing.T, setUp, work string, dirty ...string) (sh func(string) string, told string) {
	t.Parallel()
	world := testenv.New(t)
	root := world.Repo(t, testenv.Git)
	sh = func(script string) string { return world.Sh(t, root, script) }
	keeper := func() *backup.Keeper {
		k, err := backup.Open(root, world.Root+"/copies", vcs.Open(root, state.Git, world.Env))
		require.NoError(t, err)
		return k
	}
	sh("mkdir .git/info; echo '*.local' > .git/info/exclude; " + setUp)
	head := sh("git rev-parse HEAD")
	require.NoError(t, keeper().Start(t.Context(), head, nil))
	require.NoError(t, keeper().Begin(t.Context(), backup.Work{Who: "the coder", Committed: head}, dirty))
	sh(work)
	var lines []string
	for range 2 {
		_, err := keeper().End(t.Context(), backup.Listener{Tell: func(n backup.Notice) { lines = append(lines, n.Text) }})
		require.NoError(t, err)
	}
	return sh, strings.Join(lines, "\n")
}

func TestIgnoredFilePastTheLimitIsOnlyNamed(t *testing.T) {
	sh, told := afterWork(t, "dd if=/dev/null of=large.local bs=1048576 seek=33; echo x > small.local", "git clean -qxfd")
	require.Regexp(t, `^put back .*: small.local\ndeleted .*: large.local$`, told)
	require.Equal(t, "small.local", sh("ls *.local"))
}

func TestCopiesArePrivateAndOutsideGit(t *testing.T) {
	sh, _ := afterWork(t, "echo secret > a.local", ":")
	require.Equal(t, "drwx------", sh("ls -ld ../copies | cut -c1-10"))
	sh("! git cat-file -e $(git hash-object a.local)")
}

func TestEditBehindAnIndexFlagIsPutBack(t *testing.T) {
	sh, _ := afterWork(t, "git update-index --assume-unchanged README.md; echo mine > README.md", "git show :README.md > README.md")
	require.Equal(t, "mine", sh("cat README.md"))
}

func TestWhatTheUserCommitsMeanwhileStands(t *testing.T) {
	sh, told := afterWork(t, "echo one > README.md; git add README.md", "echo two > README.md; git commit -qam mine", "README.md")
	require.NotContains(t, told, "put back")
	require.Equal(t, "two", sh("git status --porcelain; cat README.md"))
}

func TestNothingIsPutBackThroughALink(t *testing.T) {
	sh, told := afterWork(t, "mkdir conf ~/outside; echo mine > conf/a.local", "rm -r conf; ln -s ~/outside conf")
	require.Empty(t, sh("ls ~/outside"))
	require.Contains(t, told, "conf/a.local; if that was not you")
	sh(strings.Split(told, "`")[1])
	require.Equal(t, "mine", sh("cat conf/a.local; ls ~/outside"))
}
