package vcs_test

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"apnea/internal/fault"
	"apnea/internal/testenv"
	"apnea/internal/vcs"
)

func (f *fixture) script(path, body string) {
	f.Helper()
	if !filepath.IsAbs(path) {
		path = filepath.Join(f.root, path)
	}
	require.NoError(f, os.MkdirAll(filepath.Dir(path), 0o777))
	// A shell writes it: a file that this process has open for writing cannot be run.
	f.sh("cat > '" + path + "' <<'END'\n#!/bin/sh\n" + body + "\nEND\nchmod +x '" + path + "'")
}

func TestHooksGetWhatGitCommitGivesThem(t *testing.T) {
	each(t, func(f *fixture) {
		const record = `{ echo "${0##*/} $*"; env | grep ^GIT_ | grep -v 'INDEX_FILE\|DATE' | sort; test -n "$GIT_AUTHOR_DATE" && echo dated
git diff --cached --name-only | wc -l; test $# = 0 || cat .git/COMMIT_EDITMSG; } >> ~/seen`
		for _, name := range []string{vcs.PreCommit, vcs.CommitMsg, vcs.PostCommit} {
			f.script(".git/hooks/"+name, record)
		}
		f.script(".git/hooks/"+vcs.PrepareCommitMsg, record+"\n"+`printf '\n\n\n# kept  \nSigned-off-by: me\n\n' >> "$1"`)
		f.sh("echo a > a; git add a; git commit -qm '-feat: it'; mv ~/seen ~/by-git; echo b > b")
		intent := f.prepare()
		require.Contains(f, intent.Message, f.sh("git log -1 --format=%B")+"\n")
		f.complete(intent)
		require.NoError(f, f.AfterCommit(f.Context(), vcs.Proposal{Hooks: true}))
		require.Equal(f, f.sh("cat ~/by-git"), f.sh("cat ~/seen"))
	}, testenv.Git)
}

func TestWorktreeBorrowsIgnoredHooks(t *testing.T) {
	each(t, func(f *fixture) {
		f.script(".husky/_/pre-commit", "pwd; exit 1")
		f.sh("echo '*' > .husky/_/.gitignore; git config core.hooksPath .husky/_")
		dir := f.world.Root + "/tree"
		require.NoError(f, f.AddWorktree(f.Context(), dir, "apnea/one"))
		f.open(dir)
		f.sh("echo a > a")
		snap, err := f.Snapshot(f.Context(), "")
		require.NoError(f, err)
		_, err = f.Prepare(f.Context(), vcs.Proposal{Snapshot: snap, Hooks: true, Message: "m"})
		require.Equal(f, &vcs.HookError{Hook: vcs.PreCommit, Output: dir + "\n"}, err)
	}, testenv.Git)
}

func TestWorktreeHasTheSubmodules(t *testing.T) {
	each(t, func(f *fixture) {
		main, root, dir := f.Repo, f.root, f.world.Root+"/tree"
		f.sh(`git config --global protocol.file.allow always
for name in inner outer; do git init -q ~/$name; echo $name > ~/$name/file; done
(cd ~/inner; git add file; git commit -qm inner)
(cd ~/outer; git submodule -q add ~/inner in; git add file; git commit -qm outer)
git submodule -q add ~/outer 'lib/a b'; git submodule -q update --init --recursive; git commit -qm submodule; rm -rf ~/inner ~/outer`)
		for range 2 {
			require.NoError(f, main.AddWorktree(f.Context(), dir, "apnea/one"))
		}
		f.open(dir)
		require.Equal(f, "outer\ninner", f.sh("cat lib/*/file lib/*/in/file"))
		unsaved, err := f.Unsaved(f.Context())
		require.NoError(f, err)
		require.Empty(f, unsaved)
		f.sh("git -C 'lib/a b' commit -q --allow-empty -m mine")
		unsaved, err = f.Unsaved(f.Context())
		require.NoError(f, err)
		require.Contains(f, unsaved, "commit "+f.sh("git -C 'lib/a b' rev-parse --short=12 HEAD")+" of lib/a b")
		require.NoError(f, main.RemoveWorktree(f.Context(), dir))
		f.open(root)
		require.NotContains(f, f.sh("git submodule foreach --recursive git worktree list"), dir)
		require.Empty(f, f.sh("git status --porcelain"))
	}, testenv.Git, testenv.Colocated)
}

func TestEditsBehindIndexFlagsAreUnsaved(t *testing.T) {
	each(t, func(f *fixture) {
		f.sh(`for name in a b same sparse; do echo $name > $name; done; git add .; git commit -qm files
git update-index --assume-unchanged a same; git update-index --skip-worktree b sparse; echo x > a; echo y > b; rm sparse`)
		unsaved, err := f.Unsaved(f.Context())
		require.NoError(f, err)
		require.Equal(f, []string{"a", "b"}, unsaved)
	}, testenv.Git)
}

func TestInterruptedRemovalIsFinished(t *testing.T) {
	each(t, func(f *fixture) {
		parent := f.world.Root + "/trees"
		require.NoError(f, f.AddWorktree(f.Context(), parent+"/one", "apnea/one"))
		f.sh("cd " + parent + "; mv one .removing-one; cd .removing-one; rm -rf .git .jj; mkdir -p cache/module; echo x > cache/module/x; chmod -R a-w cache")
		require.Equal(f, []string{parent + "/one"}, vcs.HalfRemoved(parent))
		require.NoError(f, f.RemoveWorktree(f.Context(), parent+"/one"))
		require.Empty(f, f.sh("ls -A "+parent))
		require.NotContains(f, f.either("git worktree list", "jj workspace list"), "one")
	})
}

func TestSignerThatWaitsIsBounded(t *testing.T) {
	each(t, func(f *fixture) {
		f.sh("echo a > a")
		intent := f.prepare()
		signer := f.world.Bin + "/signer"
		f.script(signer, "exec sleep 600")
		f.either("git config commit.gpgSign true; git config gpg.program "+signer,
			`printf '[signing]\nbehavior = "own"\nbackend = "gpg"\nbackends.gpg.program = "signer"\n' >> ~/jj.toml`)
		f.LimitSigning(300 * time.Millisecond)
		_, err := f.Complete(f.Context(), intent, branch, nil)
		require.True(f, fault.Is(err, vcs.SignerTimeout), err)
		f.either("git config commit.gpgSign false", "sed '/signing/,$d' ~/jj.toml > ~/new; mv ~/new ~/jj.toml")
		require.Equal(f, f.complete(intent).Commit, f.tip())
	})
}

func TestKeptOutFilesReachNoCommit(t *testing.T) {
	each(t, func(f *fixture) {
		f.sh(`printf '*.yaml\ncache/\n' > .gitignore; mkdir -p cache conf ~/.config/git; echo '*.swp' > ~/.config/git/ignore`)
		f.complete(f.prepare())
		f.sh(`echo private > 'conf/a [b].yaml'; echo x > cache/x`)
		ignored, err := f.Ignored(f.Context(), f.snapshot().Tree)
		require.NoError(f, err)
		require.Equal(f, []string{"cache/", "conf/a [b].yaml"}, ignored)
		f.KeepOut(ignored, f.world.Root+"/private")
		changed := func() []string { snap := f.snapshot(); return f.changed(snap.HeadTree, snap.Tree) }

		f.sh("echo other > .gitignore; echo x > new.yaml; echo x > new.swp")
		require.Equal(f, []string{".gitignore", "new.yaml"}, changed())
		git := "git --git-dir=" + f.either("echo .git", "jj git root --ignore-working-copy")
		f.sh("! " + git + " cat-file -e $(git hash-object conf/*)")
		exposed, err := f.NoLongerIgnored(f.Context(), ignored)
		require.NoError(f, err)
		require.Equal(f, ignored, exposed)

		base := f.head()
		f.either("git add -A; git commit -qm careless", "jj commit -m careless")
		_, err = f.DropOwnFiles(f.Context(), branch, base, f.head())
		require.NoError(f, err)
		f.sh(`echo '!*.yaml' > .gitignore`)
		require.Equal(f, []string{".gitignore"}, changed())
		landed := f.complete(f.prepare())
		require.Equal(f, ".gitignore\nREADME.md\nnew.yaml", f.sh(git+" log --format= --name-only "+landed.Commit+" | sort -u"))
		f.sh("test -f cache/x; grep -q private conf/*")
	})
}

func TestHunksHoldTheAddedLines(t *testing.T) {
	each(t, func(f *fixture) {
		f.sh(`seq 9 > list; echo '*.pem binary' > .gitattributes`)
		f.complete(f.prepare())
		f.sh(`seq 9 | sed 's/8/++ b/' > list; printf key > 'a "b".pem'`)
		snap := f.snapshot()
		var hunks []vcs.Hunk
		require.NoError(f, f.EachHunk(f.Context(), snap.HeadTree, snap.Tree, func(h vcs.Hunk) { hunks = append(hunks, h) }))
		require.Equal(f, []vcs.Hunk{
			{Path: `a "b".pem`, FirstLine: 1, Text: "key\n", Added: []bool{true}},
			{Path: "list", FirstLine: 5, Text: "5\n6\n7\n++ b\n9\n", Added: []bool{false, false, false, true, false}, Removed: "8\n"},
		}, hunks)
	})
}
