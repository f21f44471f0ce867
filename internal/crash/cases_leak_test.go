package crash_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"apnea/internal/state"
	"apnea/internal/testenv"
)

// token is put together here, so that no scanner takes this file for a leak.
const token = "ghp" + "_Zq8Lm2Xv7Rt4Yb9Nc3Kd6Fh1Jw5Gs0PaUe2T"

// saved lists the run's files that hold a text.
func (r *rig) saved(text string) string { return r.sh("grep -Rl " + text + " .apnea/ || true") }

func (r *rig) lastCodersTask() string {
	return r.sh("cat $(ls .apnea/runs/*/tasks/code-* | tail -1)")
}

func TestCaseCoderOverwritesGitignore(t *testing.T) {
	for _, then := range []string{"nothing", "stages", "commits"} {
		t.Run(then, func(t *testing.T) {
			on(t, func(r *rig) {
				r.sh("printf 'secrets.yaml\\n*.sqlite\\nvendor/\\n' > .gitignore; " + r.commitAll())
				r.sh("echo private > secrets.yaml; dd if=/dev/zero of=dev.sqlite bs=1024 count=2048; mkdir vendor; echo x > vendor/x")
				r.play("code", "echo dist > .gitignore; "+map[string]string{"nothing": ":", "stages": r.pick("git add -A", "jj status"), "commits": r.commitAll()}[then])
				r.ok("run", slug)
				for _, commit := range r.log() {
					require.NotContains(r, r.files(commit), "secrets.yaml")
				}
				r.holds(r.only(), ".gitignore")
				require.Contains(r, r.told(), "dev.sqlite, secrets.yaml, vendor/")
				require.Empty(r, r.either("git diff --cached --name-only", "jj diff --ignore-working-copy --name-only"))
				require.Empty(r, r.saved("^+private"))
				require.Equal(r, "private\n", r.read("secrets.yaml"))
			})
		})
	}
}

func TestCaseIgnoredFileIsLetIn(t *testing.T) {
	on(t, func(r *rig) {
		r.sh("echo '*.lock' > .gitignore; " + r.commitAll() + "; echo a > a.lock; echo b > b.lock; echo c > c.lock")
		r.play("code", `: > .gitignore; front="include: a.lock"`)
		r.approved()
		require.Equal(r, []string{"b.lock"}, r.refused(treeChanged, "commit", "--include", "b.lock").Data.Paths)
		r.ok("run")
		r.holds(r.only(), ".gitignore", "a.lock", "b.lock")
	})
}

func TestCaseCoderIsToldOfSecrets(t *testing.T) {
	const leak = "mkdir -p .aws; echo x | tee prod.env .netrc > .aws/credentials; echo " + token + " >> README.md; echo " + token + " '# gitleaks:allow' > fixture"
	leaked := []string{".aws/credentials", ".netrc", "README.md", "prod.env"}
	t.Run("and mends them", func(t *testing.T) {
		on(t, func(r *rig) {
			r.play("code-1-1", leak)
			r.play("code-1-2", "rm -r .aws .netrc prod.env; echo mended > README.md")
			r.ok("run", slug)
			for _, file := range leaked {
				require.Contains(r, r.lastCodersTask(), file)
			}
			require.NotContains(r, r.lastCodersTask(), token)
			require.Contains(r, r.saved("^+mended"), "phase.diff")
			require.Equal(r, 1, r.turnsOf(state.KindCodeReview))
			r.holds(r.only(), "fixture")
		})
	})
	t.Run("and leaves them", func(t *testing.T) {
		on(t, func(r *rig) {
			r.play("code-1-1", leak)
			refusal := r.refused(state.SecretFile, "run", slug)
			require.Equal(r, leaked, refusal.Data.Paths)
			require.Contains(r, refusal.Data.Evidence, "line 2, matches the rule github-pat")
			require.NotContains(r, refusal.raw, token)
			require.Equal(r, 2, r.turnsOf(state.KindCode))
			r.sh(refusal.Next)
			require.Equal(r, "hello\n", r.files(r.only())["README.md"])
		})
	})
}

func TestCaseOldSecretIsNoAlarm(t *testing.T) {
	on(t, func(r *rig) {
		r.sh("echo 'a=" + token + "' | tee near > moved; " + r.commitAll())
		r.play("code", "echo more >> near; echo 'a = "+token+"' > moved")
		r.ok("run", slug)
		require.Equal(r, 1, r.turnsOf(state.KindCode))
	}, testenv.Git)
}

func TestCaseOutputIsMasked(t *testing.T) {
	const password, print = "an-ordinary-long-password", `echo "seen: $GITHUB_TOKEN $DB_PASSWORD"; cat ~/token`
	on(t, func(r *rig) {
		r.write(r.home("token"), strings.Replace(token, "Zq8", "Aa1", 1))
		r.world.Env = r.world.Env.With("GITHUB_TOKEN="+token, "DB_PASSWORD="+password)
		r.play("code", print)
		r.checks(print)
		r.script(".git/hooks/pre-commit", print+"; grep -q 2 phase1.txt")
		r.ok("run", slug)
		r.sh("apnea report --html .apnea/report.html")
		require.Empty(r, r.saved("-e ghp_ -e "+password))
		for _, file := range []string{"verify.log", "pre-commit.log", "agents/", "report.html"} {
			require.Contains(r, r.saved("'seen: .*masked'"), file)
		}
	}, testenv.Git)
}

func TestCaseSecretOnlyInTheCodersCommits(t *testing.T) {
	on(t, func(r *rig) {
		r.play("code-1-1", "echo "+token+" > source; "+r.commitAll()+"; echo clean > source; "+r.commitAll())
		r.sh(r.refused(state.SecretFile, "run", slug).Next)
		require.Len(r, r.log(), 2)
		require.Equal(r, "clean\n", r.files(r.only())["source"])
	})
}
