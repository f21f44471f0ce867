package scratch_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"apnea/internal/scratch"
	"apnea/internal/testenv"
)

func TestGitReadsWhatInitMade(t *testing.T) {
	t.Parallel()
	w := testenv.New(t)
	dir := t.TempDir()
	w.Sh(t, dir, `rm "$HOME/.gitconfig"; mkdir a empty; echo 1 > a/b; echo 2 > a.txt; echo 3 > a-; echo '*.log' > .gitignore
		echo 4 > kept.log; echo 'exit 0' > run; chmod +x run; ln -s a/b link; mkfifo pipe`)
	require.NoError(t, scratch.Init(dir, "Start"))

	require.Empty(t, w.Sh(t, dir, "git fsck --strict --no-dangling 2>&1; git status --porcelain; git remote"))
	require.Equal(t, "HEAD -> main Start", w.Sh(t, dir, "git log --all --format='%D %s'"))
	require.Equal(t, "100644 .gitignore\n100644 a-\n100644 a.txt\n100644 a/b\n100644 kept.log\n120000 link\n100755 run",
		w.Sh(t, dir, "git ls-tree -r HEAD | awk '{print $1, $4}'"))
	require.Equal(t, "apnea", w.Sh(t, dir, "echo 5 > a/b; git commit -qam next; git log -1 --format=%an"))
	require.ErrorContains(t, scratch.Init(dir, "Again"), "already")
}

func TestInitTakesAnEmptyFolder(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	require.NoError(t, scratch.Init(dir, "Start"))
	require.Equal(t, "1", testenv.New(t).Sh(t, dir, "git status --porcelain; git rev-list --count main"))
}
