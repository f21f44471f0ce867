package sandbox

import (
	"path/filepath"
	"strings"
	"testing"

	"apnea/internal/testenv"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestConformOnlyTheTreeIsWritable(t *testing.T) {
	eachBackend(t, func(r *rig) {
		r.outside("echo mine > ~/notes; mkdir ../sibling")
		for _, p := range []*Policy{r.agent("coder"), r.checks(), r.sandbox().ForHooks()} {
			r.passes(p, "mkdir -p src; echo a > new; sed -i.bak s/a/b/ new; mv new src/; rm new.bak; cat ~/notes > /dev/null")
			assert.Equal(r, "b", r.outside("cat src/new; rm -r src"))
			r.fails(p, "echo x >> ~/notes", "echo x > ~/new", "rm ~/notes", "mkdir ../sibling/new", "echo x > ../stray",
				"ln -sf ~/notes soft; echo x > soft", "ln ~/notes hard; echo x > hard", `echo x > "${PATH%%:*}/git"`)
		}
		assert.Equal(r, "mine", r.outside("cat ~/notes; ls ../sibling"))
	})
}

func TestConformTheTempFolderIsPrivate(t *testing.T) {
	eachBackend(t, func(r *rig) {
		r.passes(r.checks(), `echo x > "$TMPDIR/mine"; cat "$(mktemp)"`)
		r.fails(r.checks(), `cat "$TMPDIR/mine"`)
		withNone := r.command(`echo x > "${TMPDIR:?}/mine"`)
		withNone.Env = r.Env.Without("TMPDIR")
		require.NoError(r, r.checks().Run(r.Context(), withNone))
		assert.Empty(r, r.outside(`find "$TMPDIR" ~/.local/state/apnea/sandbox/scratch -mindepth 1`))
	})
}

func TestConformAReviewerChangesNothingThatLasts(t *testing.T) {
	eachBackend(t, func(r *rig) {
		r.settings.Write = []string{"build"}
		_, err := r.try(r.agent("reviewer"), "echo changed > README.md; mkdir -p build; echo x > build/out; grep changed README.md")
		assert.Equal(r, r.backend == Namespaces, err == nil, "%v", err)
		r.passes(r.agent("reviewer"), "grep hello README.md; cd .apnea/outbox/reviewer; echo fine > draft; mv draft review.md")
		r.fails(r.agent("reviewer"), "echo x > .apnea/outbox/coder/result.md", "echo x > .apnea/config.json", "echo x > .git/config")
		assert.Equal(r, "fine", r.outside("git status --porcelain; cat .apnea/outbox/reviewer/review.md"))
	})
}

func TestConformTheRepositoryCanBeReadAndNotChanged(t *testing.T) {
	eachBackend(t, func(r *rig) {
		coder := r.agent("coder")
		assert.Regexp(r, `(?s)M README.md.*\+more.*init`, r.passes(coder, "echo more >> README.md; git status --short; git diff; git log"))
		r.needs(r.backend.GuardsRepository(), "guard a folder in the tree")
		r.fails(coder, "git add README.md", "git stash", "git commit -am x", "git config core.pager x", "git branch b", "mkdir .git/hooks",
			"mv .git moved", "mv .apnea moved", "echo x > .apnea/state.json", "rm .apnea/state.json", "echo x > .apnea/config.json",
			`echo x > "$STORE/state.json"`, "echo x > .apnea/outbox/reviewer/review.md")
		assert.Equal(r, "hello\nmore\nstate", r.outside("cat README.md .apnea/state.json; git stash list"))
	})
}

func TestConformALinkedWorktreeGuardsItsRepository(t *testing.T) {
	eachBackend(t, func(r *rig) {
		r.outside("git worktree add -q ../linked")
		r.work.Tree = filepath.Join(r.Root, "linked")
		assert.Equal(r, "M README.md", r.passes(r.checks(), "echo more >> README.md; git status --short"))
		r.fails(r.checks(), "git add README.md", "git stash", `echo x > "$STORE/state.json"`, "echo x > '../a, b:c/README.md'")
	})
}

func TestConformACheckMayCleanTheTree(t *testing.T) {
	eachBackend(t, func(r *rig) {
		r.needs(r.backend != Seatbelt, "let apnea's folder be deleted")
		r.passes(r.checks(), "echo x > junk; git clean -qxfd; test ! -e junk")
		if r.backend == Namespaces {
			assert.Equal(r, "{}\ncoder\nreviewer", r.outside("cat .apnea/config.json; ls -A .apnea/outbox"))
		}
	})
}

func TestConformJJStatusWorksAndLeavesNoTrace(t *testing.T) {
	t.Parallel()
	for _, flavour := range []testenv.Flavour{testenv.JJ, testenv.Colocated} {
		t.Run(string(flavour), func(t *testing.T) {
			eachBackendIn(t, flavour, func(r *rig) {
				r.needs(r.backend != Seatbelt, "copy jj's files")
				const operations = "jj op log --ignore-working-copy --no-graph -T id"
				before := r.outside(operations)
				status := r.passes(r.agent("coder"), "echo more >> README.md; echo x > new; jj status; jj diff; jj log")
				assert.Regexp(r, `(?s)M README.md.*A new`, status)
				assert.NotRegexp(r, `(?i)warning|error`, status)
				r.needs(r.backend == Namespaces, "copy jj's files")
				assert.Contains(r, r.passes(r.agent("reviewer"), "jj status"), "A new")
				r.fails(r.agent("coder"), `echo x > "$STORE/state.json"`, "jj new @-", "jj --color never abandon")
				r.passes(r.agent("coder"), `cd "$TMPDIR"; jj git init --quiet other; cd other; jj new --quiet`)
				if flavour == testenv.Colocated {
					r.fails(r.agent("coder"), "git stash", "git commit -am x", "git config core.pager x")
				}
				assert.Equal(r, before, r.outside(operations))
				assert.Equal(r, "hello\nmore", r.outside("cat README.md"))
			})
		})
	}
}

func TestConformHooksMayStageAndStash(t *testing.T) {
	eachBackend(t, func(r *rig) {
		r.outside("mkdir .git/hooks; echo subject > .git/COMMIT_EDITMSG; echo more >> README.md")
		hooks := r.sandbox().ForHooks(filepath.Join(r.work.Git, "index"), filepath.Join(r.work.Git, "COMMIT_EDITMSG"))
		r.passes(hooks, "git stash -q; git stash pop -q; git stash -q; echo x > new; git add new; sed -i.bak s/subject/better/ .git/COMMIT_EDITMSG")
		assert.Equal(r, "A  new\nbetter", r.outside("git status --short; cat .git/COMMIT_EDITMSG; git fsck --no-dangling"))
		assert.Contains(r, r.outside("git stash show -p"), "+more")

		r.needs(r.backend.GuardsRepository(), "guard a folder in the tree")
		const state = "git for-each-ref; cat .git/config .git/HEAD; ls .git/hooks .git/apnea; test ! -e .git/commondir"
		before := r.outside(state)
		r.fails(hooks, "git config core.pager x", "git tag v0", "echo x > .git/hooks/pre-push", `echo x > "$STORE/new"`)
		_, _ = r.try(hooks, "set +e; git commit -qm x; git branch other; git tag v1; git checkout -q other; echo /elsewhere > .git/commondir")
		assert.Equal(r, before, r.outside(state))
	})
}

func TestConformSecretsAreHidden(t *testing.T) {
	eachBackend(t, func(r *rig) {
		secrets := strings.Fields(".ssh/id .aws/credentials .netrc .config/gh/hosts.yml .mozilla/logins .theirs/auth dotfiles/kube/config private/key")
		r.outside(`cd; for file in ` + strings.Join(secrets, " ") + ` .mine/auth; do mkdir -p "$(dirname $file)"; echo dummy > $file; done
			ln -s dotfiles/kube .kube; echo open > .config/other`)
		r.settings.Hide = []string{"~/private"}
		r.Env = r.Env.With("GITHUB_TOKEN=dummy", "GH_TOKEN=dummy", "MY_KEY=dummy", "THEIR_KEY=dummy", "ORDINARY=open")
		for _, p := range []*Policy{r.agent("coder"), r.agent("reviewer"), r.checks()} {
			assert.NotContains(r, r.passes(p, "cd; cat "+strings.Join(secrets, " ")+" .kube/config || true"), "dummy")
			assert.Equal(r, "open\nopen", r.passes(p, "cat ~/.config/other; echo $ORDINARY$GITHUB_TOKEN$GH_TOKEN$THEIR_KEY"))
		}
		assert.Equal(r, "dummy\ndummy", r.passes(r.agent("coder"), "cat ~/.mine/auth; echo $MY_KEY"))
		assert.NotContains(r, r.passes(r.checks(), "cat ~/.mine/auth || echo $MY_KEY"), "dummy")

		r.settings.Read = []string{"~/.aws"}
		r.settings.Env = []string{"GH_TOKEN"}
		assert.Equal(r, "dummy\ndummy", r.passes(r.checks(), "cat ~/.aws/credentials; echo $GH_TOKEN$GITHUB_TOKEN"))
		r.fails(r.checks(), "echo x > ~/.aws/credentials")
	})
}

func TestConformGuardsWinOverAWritableAncestor(t *testing.T) {
	eachBackend(t, func(r *rig) {
		r.outside("cd; mkdir -p .ssh data/deep/kept open; echo dummy > .ssh/id; echo kept > data/deep/kept/file")
		r.settings.Write = []string{"~"}
		r.settings.Read = []string{"~/data/deep/kept"}
		r.passes(r.checks(), "echo x > ~/open/file; grep kept ~/data/deep/kept/file")
		r.fails(r.checks(), "grep dummy ~/.ssh/id", "echo x > ~/.ssh/authorized_keys", "echo x > ~/data/deep/kept/file", "mv ~/data ~/open/")
		assert.Equal(r, "x\nkept", r.outside("cat ~/open/file ~/data/deep/kept/file"))
	})
}

func TestConformAClientWritesItsFolderButNotItsSettings(t *testing.T) {
	eachBackend(t, func(r *rig) {
		r.outside("mkdir ~/.mine; echo old > ~/.mine/auth; echo {} > ~/dotfile; ln -s ~/dotfile ~/.mine/linked.json")
		r.passes(r.agent("reviewer"), "cd ~/.mine; echo refreshed > new; mv new auth")
		assert.Equal(r, "refreshed", r.outside("cat ~/.mine/auth"))
		r.needs(r.backend != Landlock, "guard a file in a writable folder")
		r.fails(r.agent("coder"), "echo x > ~/.mine/settings.json", "rm ~/.mine/settings.json", "echo x > ~/.mine/linked.json", "rm ~/.mine/linked.json")
	})
}

func TestConformCachesAreWarmAndLastForTheRun(t *testing.T) {
	eachBackend(t, func(r *rig) {
		r.outside("mkdir -p ~/.cache/tool ~/.npm; echo warm > ~/.cache/tool/old")
		r.passes(r.agent("coder"), "grep warm ~/.cache/tool/old; echo poison > ~/.cache/tool/old; echo fetched > ~/.npm/package")
		r.passes(r.checks(), "grep fetched ~/.npm/package")
		r.passes(r.agent("reviewer"), "grep fetched ~/.npm/package; echo x > ~/.npm/reviewed")

		r.needs(r.backend == Namespaces, "copy a cache")
		r.fails(r.checks(), "cat ~/.npm/reviewed")
		assert.Equal(r, "warm", r.outside("cat ~/.cache/tool/old; ls ~/.npm"))
		Forget(r.Env, r.work)
		r.passes(r.checks(), "grep warm ~/.cache/tool/old; test ! -e ~/.npm/package")
	})
}

func TestConformChecksFindWhatALiveCoderFetched(t *testing.T) {
	eachBackend(t, func(r *rig) {
		r.outside("mkfifo fetched checked")
		done := make(chan error)
		go func() {
			_, err := r.try(r.agent("coder"), "echo new > ~/.cache/package; echo > fetched; read _ < checked")
			done <- err
		}()
		r.outside("read _ < fetched")
		r.passes(r.checks(), "trap 'echo > checked' EXIT; grep new ~/.cache/package; echo built > ~/.cache/object")
		assert.NoError(r, <-done)
	})
}

func TestConformADenialGivesTheLineThatMendsIt(t *testing.T) {
	eachBackend(t, func(r *rig) {
		r.outside("mkdir ~/.aws ~/data ~/'my files'; echo dummy > ~/.aws/config")
		r.Env = r.Env.With("GITHUB_TOKEN=dummy")
		for script, want := range map[string]string{
			"echo x > ~/data/file":         `"sandbox": {"write": ["~/data"]}`,
			"echo x > ~/'my files'/file":   `"sandbox": {"write": ["~/my files"]}`,
			"mkdir -p ~/.tool/state":       `"sandbox": {"write": ["~/.tool"]}`,
			"cat ~/.aws/config":            `"sandbox": {"read": ["~/.aws/config"]}`,
			`: "${GITHUB_TOKEN:?not set}"`: `"sandbox": {"env": ["GITHUB_TOKEN"]}`,
		} {
			r.settings = Settings{}
			denial, found := r.checks().Explain(r.fails(r.checks(), script), r.Env)
			assert.True(r, found, script)
			assert.Equal(r, want, denial.Setting(), script)
			lists := map[string]*[]string{"write": &r.settings.Write, "read": &r.settings.Read, "env": &r.settings.Env}
			if list := lists[denial.Key]; list != nil {
				*list = []string{denial.Value}
				r.passes(r.checks(), script)
			}
		}
		r.settings = Settings{}
		if r.backend == Namespaces {
			denial, _ := r.checks().Explain("fatal: cannot write .git/index: Read-only file system", r.Env)
			assert.Equal(r, Denial{Value: r.work.Git + "/index", Line: denial.Line}, denial)
		}
		r.outside("mkdir ~/.ssh")
		r.Env = r.Env.With("DOCKER_HOST=unix://" + r.Home + "/docker.sock")
		for output, want := range map[string]string{
			"git@example.test: Permission denied (publickey).":                                "~/.ssh",
			"Could not find a valid Docker environment. Please see logs":                      "~/docker.sock",
			"Cannot connect to the Docker daemon at unix://" + r.Home + "/docker.sock. Is it": "~/docker.sock",
		} {
			denial, _ := r.checks().Explain(output, r.Env)
			assert.Equal(r, want, denial.Value, output)
		}
		for _, script := range []string{
			"cat ~/.aws/absent", "cat ~/absent", "cat absent", "echo x > README.md/x", "echo see ~/.aws/config; false",
			"git config a.b c || true; false", "echo /apnea-test: Read-only file system; false", `echo "npm warn $HOME/data: EROFS"; false`,
		} {
			denial, found := r.checks().Explain(r.fails(r.checks(), script), r.Env)
			assert.False(r, found, "%s: %v", script, denial)
		}
	})
}
