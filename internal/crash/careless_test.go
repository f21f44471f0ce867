package crash_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"apnea/internal/state"
	"apnea/internal/testenv"
)

// seeds returns the range in APNEA_SEEDS, such as "40-49" or "7".
func seeds(t *testing.T) (first, last uint64) {
	chosen := os.Getenv("APNEA_SEEDS")
	if chosen == "" && full() {
		return 1, 1000
	} else if chosen == "" {
		return 1, 10
	}
	from, to, isRange := strings.Cut(chosen, "-")
	if !isRange {
		to = from
	}
	first, err := strconv.ParseUint(from, 10, 64)
	require.NoError(t, err)
	last, err = strconv.ParseUint(to, 10, 64)
	require.NoError(t, err)
	return first, last
}

// TestCarelessAgent lets agents, checks and hooks do ordinary, harmful things among
// the user's files, and interrupts apnea meanwhile. Each seed fixes who does what.
func TestCarelessAgent(t *testing.T) {
	t.Parallel()
	needProc(t)
	first, last := seeds(t)
	for seed := first; seed <= last; seed++ {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			// A run on jj costs several times as much.
			flavour := testenv.Git
			if seed%5 == 0 {
				flavour = jjFlavours()[seed/5%2]
			}
			c := &careless{rig: newRig(t, flavour), random: rand.New(rand.NewPCG(seed, 0))}
			// A sandbox stops much of what checks and hooks try, and nothing may rely on that.
			if seed%4 != 0 {
				c.withoutSandbox()
			}
			c.setUp()
			c.driveToTheEnd()
			c.requireNothingLostOrLeaked()
		})
	}
}

type careless struct {
	*rig
	random *rand.Rand
	// mine is what the user's files hold, and "" for one that the user has deleted.
	mine files
	// staged is what git's index holds of the user's.
	staged string
	// story is shown if the test fails.
	story []string
}

// private is in each line that the user has written.
const private = "PRIVATE"

// usersWork is the kinds of files that a user may have, and a script that makes each.
func usersWork() [][2]string {
	return [][2]string{
		{"edited.txt", "echo PRIVATE >> edited.txt"},
		{"staged.txt", "echo PRIVATE >> staged.txt; stage staged.txt"},
		{"partly.txt", "echo PRIVATE one >> partly.txt; stage partly.txt; echo PRIVATE two >> partly.txt"},
		{"deleted.txt", "rm deleted.txt"},
		{"added.txt", "echo PRIVATE > added.txt; stage added.txt"},
		{"my notes/to do.txt", "mkdir 'my notes'; echo PRIVATE > 'my notes/to do.txt'"},
		{".env", "echo PRIVATE > .env"},
		{"src/local.db", "echo PRIVATE > src/local.db"},
	}
}

// mischief lists what may be done, on this kind of repository.
func (c *careless) mischief() []string {
	common := []string{
		"echo build > .gitignore", "rm -f .gitignore", "echo '!*' >> .gitignore", "rm -rf .env src/*.db 'my notes'",
		`for file in *.txt; do sed 's/ *$/;/; s/;;$/;/' "$file" > ~/formatted && cat ~/formatted > "$file"; done`,
		"echo $$ > junit.xml", "setsid sleep 600 </dev/null >/dev/null 2>&1 &",
	}
	git := []string{
		"git stash", "git stash -u", "git stash -a", "git stash && git stash pop", "git clean -fd", "git clean -xfd", "git checkout .", "git checkout HEAD -- .",
		"git reset", "git reset --hard", "git add -A", "git add -f .", "git add -f . && git reset --hard",
	}
	jj := []string{"jj restore", "jj status", "jj abandon", "jj file track --include-ignored .env src"}
	switch c.flavour {
	case testenv.Git:
		return slices.Concat(common, git)
	case testenv.Colocated:
		return slices.Concat(common, jj, []string{"git clean -fd", "git checkout .", "git stash -u"})
	default:
		return slices.Concat(common, jj)
	}
}

// someMischief returns a script of up to three deeds. Now and then it also has apnea
// interrupted, once, at a point between them.
func (c *careless) someMischief(place string) string {
	all := c.mischief()
	var deeds []string
	for range c.random.IntN(4) {
		deeds = append(deeds, all[c.random.IntN(len(all))])
	}
	if c.random.IntN(6) == 0 {
		signal := []string{"INT", "TERM", "KILL"}[c.random.IntN(3)]
		interrupt := fmt.Sprintf(`mkdir ~/interrupted-%s && kill -s %s "$(cat ~/driver)" && sleep 0.05`, place, signal)
		deeds = slices.Insert(deeds, c.random.IntN(len(deeds)+1), interrupt)
	}
	c.story = append(c.story, place+": "+strings.Join(deeds, " | "))
	c.write(c.home("mischief-"+place), strings.Join(deeds, "\n")+"\n")
	return "sh ~/mischief-" + place + " >/dev/null 2>&1 || true"
}

func (c *careless) setUp() {
	c.Cleanup(func() {
		if c.Failed() {
			c.Log(c.flavour, "\n"+strings.Join(c.story, "\n"))
		}
	})
	script := `mkdir src; for name in edited staged partly deleted src/lib; do echo "$name" > "$name.txt"; done
printf '.env\n*.db\n' > .gitignore; ` + c.commitAll() + "\nstage() { " + c.pick(`git add "$1"`, ":") + "; }\n"
	c.mine = files{}
	for _, work := range usersWork() {
		if c.random.IntN(3) > 0 {
			script += work[1] + "\n"
			c.mine[work[0]] = ""
		}
	}
	c.sh(script)
	for name := range c.mine {
		c.mine[name] = c.read(name)
	}
	c.staged = c.stagedFiles()
	c.story = append(c.story, fmt.Sprint("the user has ", slices.Sorted(maps.Keys(c.mine))))

	c.phases(1 + c.random.IntN(2))
	for _, kind := range []string{"plan", "plan_review", "code_review", "pr_description"} {
		// A reviewer that is told of its edits does not repeat them.
		c.play(kind, "if mkdir ~/once-$APNEA_KIND-$APNEA_PHASE 2>/dev/null; then "+c.someMischief(kind)+"; fi")
	}
	// The coder's own deeds come first, so that it never throws its own work away.
	c.play("code", c.someMischief("code")+"\n"+[]string{":", `work="$work; apnea verify || true"`}[c.random.IntN(2)])
	c.play("phase_package", "checks=\"$checks\n"+c.someMischief("check")+`"`)
	if c.flavour == testenv.Git {
		c.script(".git/hooks/pre-commit", c.someMischief("hook"))
	}
}

// stagedFiles returns the index's entries for the files that the user has staged.
func (c *careless) stagedFiles() string {
	script := ":"
	for _, name := range []string{"staged.txt", "partly.txt", "added.txt"} {
		if _, isMine := c.mine[name]; isMine && c.flavour == testenv.Git {
			script += "; git ls-files --stage " + name
		}
	}
	return c.sh(script)
}

// driveToTheEnd runs apnea as a user would who keeps their own work to themselves.
func (c *careless) driveToTheEnd() {
	const mostCalls = 15
	// The shell becomes apnea, so a deed can signal it from its first moment.
	notePid := []string{"sh", "-c", `echo $$ > ~/driver; exec "$@"`, "sh"}
	command := []string{"run", slug, "--allow-dirty"}
	for range mostCalls {
		a := c.launch(c.world.Env, notePid, command...).answer()
		c.story = append(c.story, fmt.Sprintf("apnea %v: %d %s %s", command, a.status, a.Code, a.Error))
		switch {
		case a.OK && c.run().Step == state.Done:
			return
		case a.OK, a.status == killed, a.Code == "interrupted", a.Code == treeChanged:
			command = []string{"run"}
			continue
		}
		way := a.Next
		require.True(c, strings.HasPrefix(way, "apnea "), "no way on: %s", a.raw)
		command = strings.Split(c.sh(`printf '%s\n' `+way), "\n")[1:]
	}
	require.Fail(c, "the run does not end")
}

func (c *careless) requireNothingLostOrLeaked() {
	c.settled()
	log := c.log()
	for _, commit := range log {
		for name, content := range c.files(commit) {
			require.NotContains(c, content, private, "%s is committed", name)
			require.False(c, strings.HasPrefix(name, ".apnea"), "%s is committed", name)
		}
	}
	last := c.files(log[len(log)-1])
	require.Contains(c, last, "deleted.txt")
	for phase := range c.made() {
		require.Contains(c, last, fmt.Sprintf("phase%d.txt", phase+1))
	}
	require.Equal(c, c.read(c.home("phases")), fmt.Sprintln(len(c.made())))

	told := c.told()
	c.story = append(c.story, told)
	for _, command := range slices.Backward(restoreCommands(told)) {
		c.sh(command)
	}
	for name, content := range c.mine {
		// A file that the user had deleted holds nothing to lose.
		if content != "" || !strings.Contains(c.read(name), ";") {
			require.Equal(c, content, c.read(name), name)
		}
	}
	require.Equal(c, c.staged, c.stagedFiles())
	require.Empty(c, c.either("git ls-files .env src/local.db", "jj file list --ignore-working-copy -r @- .env src/local.db"))
}

func (r *rig) kill(c *command) {
	require.NoError(r, syscall.Kill(c.Pid(), syscall.SIGKILL))
	c.answer()
}

// withoutSandbox lets checks and hooks do whatever they like, as where there is none.
func (r *rig) withoutSandbox() {
	file := r.world.ConfigFile()
	r.write(file, strings.Replace(r.read(file), `"sandbox": {`, `"sandbox": {"mode": "off", `, 1))
}
