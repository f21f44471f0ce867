package crash_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"apnea/internal/fault"
	"apnea/internal/state"
	"apnea/internal/testenv"
)

// told returns what the run's history says about files that apnea has guarded.
func (r *rig) told() string {
	_, events := r.history()
	var lines []string
	for _, e := range events {
		if e.Type == state.EventGuarded {
			lines = append(lines, e.Text)
		}
	}
	return strings.Join(lines, "\n")
}

// restoreCommands picks the commands out of what apnea has told.
func restoreCommands(told string) (commands []string) {
	for _, match := range regexp.MustCompile("`(.*)` restores").FindAllStringSubmatch(told, -1) {
		commands = append(commands, match[1])
	}
	return commands
}

func (r *rig) turnsOf(kind state.Kind) int {
	return strings.Count(r.read(r.home("turns")), " "+string(kind)+"-") / 2
}

// discardAll is a script that throws away every uncommitted change.
func (r *rig) discardAll() string { return r.pick("git stash -qu", "jj restore --quiet") }

func TestCaseHookSetsEditsAside(t *testing.T) {
	// The pre-commit framework puts them back on INT, and a cruder hook does not.
	for name, onInterrupt := range map[string]string{"tidy": `git apply ~/patch; echo > ~/tidied; exit 1`, "crude": "exit 1"} {
		for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGKILL} {
			t.Run(name+" "+signal.String(), func(t *testing.T) {
				on(t, func(r *rig) {
					if name == "crude" {
						r.withoutSandbox()
					}
					r.sh("echo mine >> README.md")
					r.script(".git/hooks/pre-commit", `test -e ~/hanging && exit
git diff > ~/patch; git checkout -q -- .
trap 'echo restoring; `+onInterrupt+`' INT
echo $$ > ~/hanging; while :; do sleep 0.1; done`)
					driver := r.launch(r.world.Env, nil, "run", slug, "--allow-dirty")
					r.await(r.home("hanging"))
					require.NoError(r, syscall.Kill(driver.Pid(), signal))
					driver.answer()
					if name == "tidy" {
						r.await(r.home("tidied"))
					} else if signal == syscall.SIGKILL {
						r.ok("resume")
					}
					require.Equal(r, "hello\nmine\n", r.read("README.md"))
					r.ok("run")
					require.Equal(r, "hello\n", r.files(r.only())["README.md"])
					require.Equal(r, "hello\nmine\n", r.read("README.md"))
				}, testenv.Git)
			})
		}
	}
}

func TestCaseAgentDiscardsTheUsersWork(t *testing.T) {
	on(t, func(r *rig) {
		r.phases(2)
		r.sh("echo gone > gone; printf '.env\\ncache/\\n' > .gitignore; " + r.commitAll())
		r.sh("echo staged >> README.md; " + r.pick("git add README.md", ":") + "; echo unstaged >> README.md; rm gone")
		r.sh("mkdir -p new cache; echo mine > new/mine; chmod 700 new/mine; ln -s new/mine link; echo K=1 > .env; echo x > cache/x")
		const listing = "cat README.md new/mine .env; readlink link; test -x new/mine; test ! -e gone; "
		before := r.sh(listing + r.pick("git show :README.md", ":"))
		for _, kind := range []string{"plan", "code", "code_review"} {
			r.play(kind, r.discardAll()+"; rm -rf .env cache")
		}
		r.ok("run", slug, "--allow-dirty")
		require.Equal(r, before, r.sh(listing+r.pick("git show :README.md", ":")))
		r.holds(r.made()[1], "phase2.txt", "gone", ".gitignore")
		for _, name := range []string{"README.md", "new/mine", ".env", "gone", "cache/", "phase1.txt"} {
			require.Equal(r, 1, strings.Count(r.told(), name), "%s in: %s", name, r.told())
		}
		require.Equal(r, 2, r.turnsOf(state.KindCodeReview))
		require.Empty(r, r.sh("grep -rl K=1 "+r.pick(".git", ".jj $(ls -d .git)")+" || true"), "the copies end with the run")
	})
}

func TestCaseUsersOwnChangesStand(t *testing.T) {
	on(t, func(r *rig) {
		r.sh("echo .env > .gitignore; " + r.commitAll() + "; echo old > edited; echo old > deleted")
		r.refused(state.Paused, "run", slug, "--allow-dirty", "--pause-at", "plan")
		r.sh("echo new > edited; rm deleted; echo later > .env; echo late > todo")
		r.play("code", "rm edited todo; : > .gitignore")
		r.ok("run")
		require.Equal(r, "new\nlater\nlate", r.sh("cat edited .env todo; test ! -e deleted"))
		require.NotContains(r, r.files(r.only()), ".env")
		require.Equal(r, 1, r.turnsOf(state.KindCode))
	})
}

func TestCaseCoderReplacesTheUsersEdit(t *testing.T) {
	on(t, func(r *rig) {
		r.sh("echo mine >> README.md")
		r.play("code", r.discardAll()+"; echo coder >> README.md")
		ways := r.refused(state.DirtyOverlap, "run", slug, "--allow-dirty").Data.Ways
		r.sh(ways[len(ways)-2])
		require.Equal(r, "hello\nmine\n", r.read("README.md"))
		require.Equal(r, "hello\n", r.files(r.only())["README.md"])
	})
}

func TestCaseCoderCommitsTheUsersEdit(t *testing.T) {
	on(t, func(r *rig) {
		r.sh("echo mine >> README.md")
		r.play("code", `work="$work; `+r.commitAll()+`"`)
		r.sh(r.refused(state.DirtyOverlap, "run", slug, "--allow-dirty").Next)
		require.Len(r, r.log(), 2)
		require.Empty(r, r.either("git diff --cached --name-only", ":"))
		require.Equal(r, "hello\n", r.files(r.only())["README.md"])
		require.Equal(r, "hello\nmine\n", r.read("README.md"))
	})
}

func TestCaseOverwrittenFilesCanBeRestored(t *testing.T) {
	on(t, func(r *rig) {
		r.sh("echo .env > .gitignore; " + r.commitAll() + "; echo real > .env; echo adopted > draft")
		r.play("code", "echo example > .env; rm draft")
		summary := r.sh("apnea run " + slug + " --adopt-dirty")
		r.holds(r.only(), ".gitignore")
		r.sh(strings.Join(restoreCommands(summary), "; "))
		require.Equal(r, "real\nadopted", r.sh("cat .env draft"))
	})
}

func TestCaseVerifyWhileTheCoderWrites(t *testing.T) {
	for _, mode := range []string{"headless", "manual"} {
		t.Run(mode, func(t *testing.T) {
			on(t, func(r *rig) {
				r.sh("mkfifo ~/checking ~/written ~/verified")
				r.checks("echo same > coverage.out; if mkdir ~/once; then echo > ~/checking; read _ < ~/written; fi")
				const write = "read _ < ~/checking; echo code > source; echo > ~/written"
				r.play("code", `work="$work; echo > ~/working; `+write+`; read _ < ~/verified"`)
				r.start()
				r.reach(state.Coding)
				r.ok("dispatch", "code", "--mode", mode)
				if mode == "manual" {
					r.sh("echo code > phase1.txt; echo > ~/working")
				}
				r.await(r.home("working"))
				verify := r.launch(r.world.Env, nil, "verify")
				if mode == "manual" {
					r.sh(write)
					r.write(r.run().Turn.Artifact, "---\nstatus: done\n---\nDone.\n")
				}
				require.True(r, verify.answer().OK)
				if mode == "headless" {
					r.sh("rm coverage.out; echo > ~/verified")
				}
				r.ok("run", "--mode", "headless")
				r.holds(r.only(), "source")
			})
		})
	}
}

func TestCaseCheckDeletesTheCodersFiles(t *testing.T) {
	for name, coder := range map[string]string{"after the turn": ":", "in the turn": "apnea verify"} {
		t.Run(name, func(t *testing.T) {
			on(t, func(r *rig) {
				r.play("code", `work="$work; mkdir lib; echo code > lib/new; echo more >> README.md; `+coder+`"`)
				r.checks("rm -r lib; echo hello > README.md")
				r.ok("run", slug)
				require.Equal(r, files{"README.md": "hello\nmore\n", "lib/new": "code\n", "phase1.txt": "round 1\n"}, r.files(r.only()))
				require.Contains(r, r.told(), "README.md, lib/new")
				require.Equal(r, 1, r.turnsOf(state.KindCodeReview))
			})
		})
	}
}

// finishedWorktree runs a goal in a worktree, and returns that.
func (r *rig) finishedWorktree() string {
	r.ok("run", slug, "--worktree")
	return r.sh("ls -d ~/.local/share/apnea/worktrees/*/" + slug)
}

func TestCasePruneKeepsHiddenEdits(t *testing.T) {
	on(t, func(r *rig) {
		tree := r.finishedWorktree()
		for _, flag := range []string{"assume-unchanged", "skip-worktree"} {
			r.sh("cd " + tree + "; git update-index --" + flag + " README.md; echo mine > README.md")
			require.Contains(r, r.ok("runs", "prune").raw, "README.md")
			r.sh("cd " + tree + "; grep mine README.md; git update-index --no-" + flag + " README.md; git checkout -q README.md")
		}
		r.ok("runs", "prune")
		require.NoDirExists(r, tree)
	}, testenv.Git)
}

func TestCasePruneIsFinishedByTheNextCall(t *testing.T) {
	on(t, func(r *rig) {
		r.sh("printf '.env\\ncache/\\n' > .gitignore; " + r.commitAll())
		tree := r.finishedWorktree()
		r.sh("cd " + tree + "; echo K=1 > .env; mkdir -p cache/module; echo x > cache/module/x; chmod -R a-w cache")
		require.Equal(r, killed, r.wrapped("before", r.pick("remove", "forget"), "runs", "prune").status)
		require.Contains(r, r.ok("runs", "prune").raw, tree)
		left, err := os.ReadDir(filepath.Dir(tree))
		require.NoError(r, err)
		for _, entry := range left {
			require.False(r, entry.IsDir(), entry.Name())
		}
		require.NotContains(r, r.either("git worktree list", "jj workspace list"), slug)
		require.Equal(r, "K=1", r.sh("find . -name .env -exec cat {} +"))
	})
}

func TestCaseDaemonsEndWithTheirTurn(t *testing.T) {
	needProc(t)
	const daemon = `rm -f ~/up; mkfifo ~/up; setsid sh -c 'echo > ~/up; exec sleep 600' </dev/null >/dev/null 2>&1 & read _ < ~/up`
	on(t, func(r *rig) {
		r.withoutSandbox()
		r.play("code", daemon)
		r.checks(daemon + "\n" + hang)
		r.script(".git/hooks/pre-commit", daemon)
		driver := r.launch(r.world.Env, nil, "run", slug)
		r.await(r.home("hanging"))
		require.NoError(r, syscall.Kill(driver.Pid(), syscall.SIGKILL))
		driver.answer()
		r.ok("run")
		r.settled()
	}, testenv.Git)
}

func TestCaseSignerWaits(t *testing.T) {
	on(t, func(r *rig) {
		r.approved()
		r.ok("verify")
		r.script(r.home("signer"), "exec sleep 600")
		r.write(".apnea/config.json", `{"timeouts_ms": {"verify": 1000}}`)
		r.sh("git config commit.gpgSign true; git config gpg.program ~/signer")
		require.Contains(r, r.refused(fault.Code("signer_timeout"), "run").Error, "passphrase")
		r.settled()
		r.sh("git config commit.gpgSign false; rm .apnea/config.json")
		r.ok("commit")
		r.holds(r.only())
	}, testenv.Git)
}

func TestCaseUsersStashIsPoppedOrDropped(t *testing.T) {
	for _, c := range []struct{ name, coder, check string }{
		{"by the coder", "git stash; git stash pop", ":"},
		{"by a check", ":", "git stash pop || true"},
		{"cleared", "git stash clear", ":"},
	} {
		t.Run(c.name, func(t *testing.T) {
			on(t, func(r *rig) {
				r.withoutSandbox()
				r.sh("echo mine >> README.md; echo mine > notes; git stash -qu")
				before := r.sh("git stash list --format='%H %gs'")
				r.play("code", c.coder)
				r.checks(c.check)
				r.ok("run", slug)
				require.Equal(r, before, r.sh("git stash list --format='%H %gs'"))
				require.Equal(r, files{"README.md": "hello\n", "phase1.txt": "round 1\n"}, r.files(r.only()))
				require.Contains(r, r.told(), "your stash")
			}, testenv.Git)
		})
	}
}

func TestCaseCoderEditsWhatItPoppedOfTheUsersStash(t *testing.T) {
	on(t, func(r *rig) {
		r.sh("echo mine >> README.md; git stash -q")
		r.play("code", "git stash pop; { echo coder; cat README.md; } > ~/new; cp ~/new README.md")
		require.Equal(r, "apnea commit --exclude README.md", r.refused(state.DirtyOverlap, "run", slug).Next)
	}, testenv.Git)
}

func TestCaseCoderCopiesTheUsersFile(t *testing.T) {
	on(t, func(r *rig) {
		r.sh("echo .env > .gitignore; " + r.commitAll() + "; echo PASSWORD=plain > .env; echo my own notes > notes")
		r.play("code-1-1", "cp .env .env.example; mkdir docs; mv notes docs/")
		refusal := r.refused(state.SecretFile, "run", slug, "--allow-dirty")
		require.Equal(r, []string{".env.example", "docs/notes"}, refusal.Data.Paths)
		require.Contains(r, r.lastCodersTask(), `is a copy of ".env"`)
		r.sh(refusal.Next)
		r.holds(r.only(), ".gitignore")
	})
}

func TestCaseHookFormatsTheUsersFile(t *testing.T) {
	on(t, func(r *rig) {
		r.sh("echo mine > notes")
		r.script(".git/hooks/pre-commit", "echo formatted > notes")
		r.ok("run", slug, "--allow-dirty")
		r.holds(r.only())
		require.Len(r, restoreCommands(r.told()), 1)
	}, testenv.Git)
}
