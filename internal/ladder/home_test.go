package ladder_test

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"apnea/internal/disk"
	"apnea/internal/ladder"
	"apnea/internal/testenv"
)

// addOldStore puts a store where apnea used to keep it. The one called store-2 has
// verdicts, an override, a person's rating, a group, steering and a queued job.
func (l *lab) addOldStore(name string) {
	require.NoError(l.t, os.CopyFS(l.store, os.DirFS(testenv.Project("testdata", "ladder", name))))
	l.write(l.store, ".gitignore", "*\n", "lock", "")
}

// requireWholeStore compares the answers about store-2 with those that the apnea
// that wrote it gave, the paths included.
func (l *lab) requireWholeStore() {
	l.t.Helper()
	data, err := os.ReadFile(testenv.Project("testdata", "ladder", "store-2-answers.json"))
	require.NoError(l.t, err)
	var answers map[string]json.RawMessage
	require.NoError(l.t, json.Unmarshal([]byte(strings.ReplaceAll(string(data), "ROOT", l.dir)), &answers))
	require.Len(l.t, answers, 5)
	for line, want := range answers {
		members := ask[map[string]json.RawMessage](l, line)
		delete(members, "answer") // That apnea recommended no climber.
		got, err := json.Marshal(members)
		require.NoError(l.t, err)
		require.JSONEq(l.t, string(want), string(got), line)
	}
}

// addWorktree returns the lab as seen from a new worktree at dir.
func (l *lab) addWorktree(flavour testenv.Flavour, dir string) *lab {
	if flavour == testenv.Git {
		l.sh("git worktree add -q " + dir)
	} else {
		l.sh("jj workspace add --quiet " + dir)
	}
	return &lab{World: l.World, t: l.t, dir: dir, store: filepath.Join(dir, ".apnea", "ladders")}
}

func (l *lab) ladderNames() (names []string) {
	for _, doc := range ask[ladder.Listed](l, "list").Ladders {
		names = append(names, doc.Name)
	}
	return names
}

func TestAnOldStoreMovesInWholeAndOutlivesItsLink(t *testing.T) {
	t.Parallel()
	for _, flavour := range testenv.Flavours() {
		t.Run(string(flavour), func(t *testing.T) {
			t.Parallel()
			l := emptyLab(t, flavour)
			wantLink := "../.git/apnea/ladders"
			status := "git status --porcelain"
			clean := "git clean -xfdq -e .jj"
			if flavour == testenv.JJ {
				wantLink = "../.jj/apnea/ladders"
				status = "jj diff --summary"
				clean = "rm -r .apnea"
			}
			l.addOldStore("store-2")
			l.requireWholeStore()
			l.sh(clean + "; test ! -e .apnea")
			l.requireWholeStore()
			assert.Equal(t, wantLink, l.sh("readlink .apnea/ladders"))
			assert.Empty(t, l.sh(status))
			assert.Contains(t, l.sh("cat .apnea/ladders/runs/*/record.json"), "clear and short")
			l.addWorktree(flavour, filepath.Join(l.Root, "other")).requireWholeStore()
		})
	}
}

func TestCleaningDuringARunLosesNothing(t *testing.T) {
	l := newLab(t)
	l.model("m", "git -C "+l.dir+" clean -xfdq; solve")
	l.do("create L --rung c1 --runs 2 --climber bot:m", "run L --enable")
	assert.Equal(t, "m toppedOut 2/2", l.standings())
}

func TestStoresOfTwoWorktreesAreMerged(t *testing.T) {
	t.Parallel()
	l := emptyLab(t, testenv.Git)
	l.addOldStore("store-1")
	l.do("edit L --name first")
	other := l.addWorktree(testenv.Git, filepath.Join(l.Root, "other"))
	other.addOldStore("store-2")
	other.write(other.store, "NOTES.md", "mine")
	want := "0 climbing 0/1; 2 toppedOut 1/1 1/1; 3 held"
	require.Equal(t, want, other.standings())

	l.sh("git worktree remove --force " + other.dir)
	assert.ElementsMatch(t, []string{"first", "L"}, l.ladderNames())
	assert.Equal(t, want, l.standings())
	assert.Len(t, l.queue("").Jobs, 1)
	assert.Len(t, ask[ladder.Queued](l, "queue first").Jobs, 1)
	assert.Equal(t, "mine", l.sh("cat .apnea/ladders/NOTES.md"))
}

func TestStoresThatClashStayApart(t *testing.T) {
	t.Parallel()
	for clash, edit := range map[string]string{
		"a ladder's name": "true",
		"a case":          "apnea ladder edit L --name first; apnea ladder case new easy",
		"a group":         "apnea ladder edit L --name first; apnea ladder group set pair bot:9",
	} {
		t.Run(clash, func(t *testing.T) {
			t.Parallel()
			l := emptyLab(t, testenv.Git)
			l.addOldStore("store-1")
			l.sh(edit)
			before := ask[ladder.Listed](l, "list")
			other := l.addWorktree(testenv.Git, filepath.Join(l.Root, "other"))
			other.addOldStore("store-2")
			assert.Contains(t, ask[ladder.Listed](other, "list").Warnings[0], "a ladder store of its own")
			other.sh("git clean -xfdq")
			other.requireWholeStore()
			assert.Equal(t, before, ask[ladder.Listed](l, "list"))
		})
	}
}

func TestTrackedFilesStayAndTheRestIsSafe(t *testing.T) {
	t.Parallel()
	for _, tracked := range []string{"cases", "cases ladders groups"} {
		t.Run(tracked, func(t *testing.T) {
			t.Parallel()
			l := emptyLab(t, testenv.Git)
			l.addOldStore("store-2")
			l.sh("cd .apnea/ladders; git add -f " + tracked + "; git commit -qm cases")
			want := "0 climbing 0/1; 2 toppedOut 1/1 1/1; 3 held"
			require.Equal(t, want, l.standings())
			l.sh("git clean -xfdq")
			require.Equal(t, want, l.standings())
			assert.Empty(t, l.board().Warnings)
			assert.Empty(t, l.sh("git status --porcelain"))
			assert.Contains(t, l.sh("cat .apnea/ladders/runs/*/record.json"), "clear and short")

			l.do("case new more", "create M --rung more", "edit L --name K")
			l.sh("git add -f .apnea/ladders/cases/more; git commit -qam more; git clean -xfdq")
			assert.ElementsMatch(t, []string{"K", "M"}, l.ladderNames())
			assert.Len(t, ask[ladder.Cases](l, "case list").Cases, 4)

			l.sh("git checkout -q HEAD~2")
			assert.Contains(t, l.ladderNames(), "M")
			assert.Equal(t, "../.git/apnea/ladders", l.sh("readlink .apnea/ladders"))
		})
	}
}

func TestAStoreWhoseRunsAreTrackedStaysInPlace(t *testing.T) {
	t.Parallel()
	l := emptyLab(t, testenv.Git)
	l.addOldStore("store-2")
	l.sh("git add -f .apnea/ladders/runs; git commit -qm runs")
	l.requireWholeStore()
	assert.NoDirExists(t, filepath.Join(l.dir, ".git", "apnea", "ladders"))
}

func TestAStoreIsNotMovedUnderItsRunner(t *testing.T) {
	t.Parallel()
	l := emptyLab(t, testenv.Git)
	l.addOldStore("store-1")
	var queue struct{ Jobs []struct{ ID string } }
	require.NoError(t, json.Unmarshal([]byte(l.sh("cat .apnea/ladders/queue.json")), &queue))
	dir, err := disk.Open(l.store)
	require.NoError(t, err)
	defer dir.Close()
	claim, err := dir.Lock(context.Background(), "jobs/"+queue.Jobs[0].ID+"/claim")
	require.NoError(t, err)

	assert.Equal(t, "0 toppedOut 0/1; 1 climbing", l.standings())
	l.sh("test ! -L .apnea/ladders")
	claim.Release()
	assert.Equal(t, "0 toppedOut 0/1; 1 climbing", l.standings())
	l.sh("test -L .apnea/ladders")
}

func TestTheUsersOwnLinksKeepWorking(t *testing.T) {
	t.Parallel()
	for _, script := range []string{
		"mv .apnea/ladders kept; ln -s ../kept .apnea/ladders",
		"mv .apnea/ladders/cases kept; ln -s ../../kept .apnea/ladders/cases",
		"mv .apnea/ladders/cases/easy/v1/hidden kept; ln -s ../../../../../kept .apnea/ladders/cases/easy/v1/hidden",
	} {
		l := emptyLab(t, testenv.Git)
		l.addOldStore("store-2")
		l.sh(script)
		l.requireWholeStore()
	}
}

// A move is cut short by the limit on a file's size while it copies, after some
// entries have gone and before others.
func TestAMoveAcrossFileSystemsIsResumed(t *testing.T) {
	t.Parallel()
	l := emptyLab(t, testenv.Git)
	elsewhere, err := os.MkdirTemp("/dev/shm", "apnea-test-")
	if err != nil {
		t.Skip("needs a second file system")
	}
	t.Cleanup(func() { _ = os.RemoveAll(elsewhere) })
	var here, there syscall.Stat_t
	if syscall.Stat(l.dir, &here) != nil || syscall.Stat(elsewhere, &there) != nil || here.Dev == there.Dev {
		t.Skip("needs a second file system")
	}
	other := l.addWorktree(testenv.Git, filepath.Join(elsewhere, "other"))
	other.addOldStore("store-2")
	other.sh("for run in .apnea/ladders/runs/*; do head -c 100000 /dev/zero >$run/agent.log; done")

	other.sh("ulimit -f 50; ! apnea ladder list; test ! -e .apnea/ladders/cases; test -d .apnea/ladders/runs")
	assert.Empty(t, l.ladderNames(), "no ladder is seen without its runs")
	other.requireWholeStore()
	l.requireWholeStore()
	assert.Equal(t, "300000", strings.TrimSpace(l.sh("cat .apnea/ladders/runs/*/agent.log | wc -c")))
}
