package crash_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"apnea/internal/state"
	"apnea/internal/testenv"
)

// oddRepository is a way to set up a repository, and a change to make in it.
type oddRepository struct {
	name, setUp, change string
	// check must print the same after either commit.
	check string
	// jj says that the set-up needs no git command.
	jj bool
}

func oddRepositories() []oddRepository {
	const more, commit = "mkdir a b; echo a > a/a; echo b > b/b; git add -A; git commit -qm more; ", "; git add -A; git commit -qm more"
	return []oddRepository{
		{name: "skip-worktree", setUp: "git update-index --skip-worktree README.md; echo local > README.md"},
		{name: "assume-unchanged", setUp: "git update-index --assume-unchanged README.md; echo local > README.md"},
		{name: "sparse checkout", setUp: more + "git sparse-checkout set a", change: "echo x >> a/a", check: "ls"},
		{
			name: "sparse index", setUp: more + "git sparse-checkout set --sparse-index a", change: "echo x >> a/a",
			check: "git ls-files --sparse",
		},
		{name: "force-added file", setUp: "echo '*.gen' > .gitignore; echo a > a.gen; git add -f a.gen" + commit, change: "echo x | tee a.gen > b.gen"},
		{name: "force-added by the coder", setUp: "echo '*.gen' > .gitignore" + commit, change: "echo a > a.gen; git add -f a.gen"},
		{name: "staged, then changed", change: "echo a > a; git add a; echo b > a; git mv README.md moved"},
		{name: "info/exclude", setUp: "mkdir -p .git/info; echo local > .git/info/exclude", change: "echo a > local"},
		{name: "split index", setUp: more + "git config core.splitIndex true; git update-index --split-index", change: "rm a/a"},
		{name: "index version 4", setUp: more + "git update-index --index-version 4", change: "rm a/a"},
		{name: "SHA-256", setUp: "rm -rf .git; git init -q --object-format=sha256" + commit, change: "rm README.md"},
		{
			name: "reftable, where git has it", change: "rm README.md",
			setUp: "rm -rf .git; git init -q --ref-format=reftable || git init -q" + commit,
		},
		{name: "packed refs", change: "git gc -q"},
		{name: "detached start", setUp: "git switch -q --detach"},
		{name: "linked worktree", setUp: "rm -rf .git README.md; git init -q $PWD.main; (cd $PWD.main; git commit -q --allow-empty -m init; git worktree add -q -b side $OLDPWD)"},
		{
			name: "filter", setUp: "git config filter.up.clean 'tr a-z A-Z'; echo '*.up filter=up' > .gitattributes" + commit,
			change: "echo quiet > a.up",
		},
		{name: "autocrlf", setUp: "git config core.autocrlf true", change: `printf 'a\r\n' > dos`},
		{
			name: "signing", check: "git cat-file commit HEAD | grep -c 'BEGIN SSH SIGNATURE'",
			setUp: "ssh-keygen -q -t ed25519 -N '' -f $PWD.key; git config gpg.format ssh; git config user.signingKey $PWD.key; git config commit.gpgSign yes",
		},
		{
			name: "hostile display settings",
			setUp: "git config color.ui always; git config diff.external false; git config status.showUntrackedFiles no; " +
				"git config log.showSignature true; git config diff.noprefix true; git config core.abbrev 4",
		},
		{name: "same size and second", setUp: "echo a > a" + commit, change: "echo b > a"},
		{name: "links and modes", jj: true, change: "ln -s /nowhere dangling; ln -s . loop; chmod +x README.md"},
		{name: "file becomes folder", jj: true, change: "rm README.md; mkdir README.md; echo a > README.md/a"},
		{name: "odd names", jj: true, change: `for n in ' a b ' '-n' '*' ':(top)x' 'ü日本' 'q"\' "$(printf 'new\nline\tx')"; do echo a > "./$n"; done`},
		{name: "ignored .apnea", jj: true, setUp: "echo .apnea > .gitignore"},
		{name: "tracked config", jj: true, setUp: "mkdir .apnea; echo {} > .apnea/config.json"},
		{name: "20 MB diff", jj: true, change: "for n in $(seq 25); do yes $n xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx | head -c 800000 > big$n; done"},
	}
}

// Each repository is made twice: apnea commits in one, and the user's own tool
// in the other.
func TestCaseAsTheUserWouldCommit(t *testing.T) {
	t.Parallel()
	for _, odd := range oddRepositories() {
		flavours := []testenv.Flavour{testenv.Git}
		if odd.jj {
			flavours = testenv.Flavours()
		}
		t.Run(odd.name, func(t *testing.T) {
			on(t, func(r *rig) {
				twin := *r
				twin.root = r.world.Repo(r, r.flavour)
				for _, each := range []*rig{r, &twin} {
					if each.sh(odd.setUp); odd.jj && odd.setUp != "" {
						each.sh(each.commitAll())
					}
				}
				twin.sh(odd.change + "\necho round 1 > phase1.txt\n" + r.commitAll())
				r.play("code", odd.change)
				r.ok("run", slug)

				look := r.pick("git rev-parse HEAD^{tree}; git rev-list --count HEAD; git ls-files -sv; git status --porcelain; git fsck --no-dangling",
					"git --git-dir=$(jj git root) rev-parse $(jj log --no-graph -r @- -T commit_id)^{tree}; jj diff --summary") + "\n" + odd.check
				require.Equal(r, twin.sh(look), r.sh(look))
				require.Contains(r, r.either("git log -1 "+branch, "jj show "+branch), state.Trailer)
			}, flavours...)
		})
	}
}

func TestCaseJJSettings(t *testing.T) {
	on(t, func(r *rig) {
		r.sh(`ssh-keygen -q -t ed25519 -N '' -f ~/key; cat >> ~/jj.toml <<END
[signing]
behavior = "own"
backend = "ssh"
key = "$HOME/key"
[ui]
color = "always"
log-word-wrap = true
diff-formatter = ["false"]
[template-aliases]
commit_id = '"no"'
description = '"no"'
empty = 'true'
[templates]
commit_trailers = 'format_signed_off_by_trailer(self)'
END`)
		r.ok("run", slug)
		r.sh("head -3 ~/jj.toml > ~/short; mv ~/short ~/jj.toml")
		r.holds(r.only())
		require.Contains(r, r.only().PGPSignature, "SSH SIGNATURE")
	}, jjFlavours()...)
}

func TestCaseJJMerge(t *testing.T) {
	on(t, func(r *rig) {
		r.sh("echo l > l; jj commit -m l; jj bookmark create l -r @-; jj new main; echo r > r; jj commit -m r; jj new l @-")
		r.ok("run", slug)
		r.holds(r.only(), "l", "r")
		require.Equal(r, 2, r.only().NumParents())
	}, jjFlavours()...)
}
