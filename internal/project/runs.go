package project

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"apnea/internal/fault"
	"apnea/internal/state"
	"apnea/internal/store"
	"apnea/internal/text"
	"apnea/internal/vcs"
)

// UnknownRun is the refusal of a --run that names none.
const UnknownRun fault.Code = "unknown_run"

// Standing is whether a run is still to be worked on.
type Standing string

// The standings. Running has a driver.
const (
	Running    Standing = "running"
	Undriven   Standing = "open"
	Done       Standing = "done"
	Abandoned  Standing = "abandoned"
	Unreadable Standing = "unreadable"
)

// ListedRun is one run of the repository.
type ListedRun struct {
	Slug     string     `json:"slug"`
	RunID    string     `json:"run_id,omitempty"`
	Step     state.Step `json:"step,omitempty"`
	Phase    int        `json:"phase_index,omitempty"`
	Status   Standing   `json:"status"`
	Goal     string     `json:"goal"`
	Branch   string     `json:"branch,omitempty"`
	Updated  time.Time  `json:"updated"`
	Worktree string     `json:"worktree,omitempty"`

	// Run is nil if it cannot be read.
	Run *state.Run `json:"-"`

	checkout  checkout
	stateFile string
}

// HasEnded reports whether nothing more will be done in the run.
func (l ListedRun) HasEnded() bool { return l.Status == Done || l.Status == Abandoned }

// checkout is a place that may hold runs of the repository.
type checkout struct {
	// root is "" for a worktree that is gone.
	root   string
	isMain bool
	// lastRoot is where such a worktree was.
	lastRoot string
	open     func() *store.Store
}

// openStore goes by what a checkout is now, since git can add a worktree to a
// repository that jj works in.
func openStore(root string, backend state.Backend) *store.Store {
	if found, own, err := vcs.Locate(root); err == nil && found == root {
		backend = own
	}
	return store.Open(root, backend)
}

// checkouts lists the main checkout, every other one that is known, and those that
// are gone.
func (p *Project) checkouts() []checkout {
	main := vcs.MainRoot(p.Root, p.Backend)
	homes := p.Store.LinkedHomes()
	roots := slices.Concat([]string{main, p.Root}, p.PoolWorktrees(), vcs.LinkedWorktrees(p.Root, p.Backend))
	for _, home := range homes {
		roots = append(roots, home.Root)
	}
	var all []checkout
	seenRoots, seenHomes := map[string]bool{}, map[string]bool{}
	for _, root := range roots {
		resolved, err := filepath.EvalSymlinks(root)
		if root == "" || err != nil || seenRoots[resolved] || !p.sharesRepositoryWith(root) {
			continue
		}
		seenRoots[resolved] = true
		c := checkout{root: root, isMain: root == main, open: func() *store.Store { return openStore(root, p.Backend) }}
		seenHomes[filepath.Base(c.open().Home())] = true
		all = append(all, c)
	}
	for _, home := range homes {
		if !seenHomes[filepath.Base(home.Path)] {
			all = append(all, removedCheckout(home.Path, home.Root))
		}
	}
	// This is where an older apnea put the files of the worktrees that it pruned.
	for _, folder := range subfolders(filepath.Join(p.Pool(), ".history")) {
		all = append(all, removedCheckout(filepath.Join(folder, state.Folder), ""))
	}
	return all
}

// sharesRepositoryWith tells a checkout of this repository from a folder that is none,
// and from a worktree of the repository that this one was copied from.
func (p *Project) sharesRepositoryWith(root string) bool {
	found, backend, err := vcs.Locate(root)
	if err != nil || found != root {
		return false
	}
	theirs, errTheirs := os.Stat(filepath.Dir(vcs.SharedFolder(root, backend)))
	ours, errOurs := os.Stat(filepath.Dir(vcs.SharedFolder(p.Root, p.Backend)))
	return errTheirs == nil && errOurs == nil && os.SameFile(theirs, ours)
}

// WhyPast says why the run can only be looked at.
func (p *Project) WhyPast() string {
	if _, err := os.Stat(p.lastRoot); err != nil {
		return "the run " + p.Run + " has ended, and can only be looked at"
	}
	why := "the worktree of the run " + p.Run + ", " + p.lastRoot + ", does not lead back to this repository, which was moved or copied"
	if p.Backend == state.JJ {
		return why + "; move the repository back to go on with the run"
	}
	return why + "; if it was moved, go on after `" + text.Command("git", "worktree", "repair", p.lastRoot) + "`"
}

func removedCheckout(home, lastRoot string) checkout {
	return checkout{lastRoot: lastRoot, open: func() *store.Store { return store.OpenRemoved(home) }}
}

// Runs lists the present and past runs of every checkout, the latest first.
func (p *Project) Runs() []ListedRun { return listRuns(p.checkouts(), true) }

// OwnRuns is Runs for this checkout alone.
func (p *Project) OwnRuns() []ListedRun {
	return listRuns([]checkout{{root: p.Root, open: func() *store.Store { return openStore(p.Root, p.Backend) }}}, true)
}

func listRuns(checkouts []checkout, withPast bool) []ListedRun {
	runs := []ListedRun{}
	for _, c := range checkouts {
		s := c.open()
		files := []string{store.StateFile}
		if withPast {
			files = append(s.Past(), files...)
		}
		for _, file := range files {
			if listed, found := c.describe(s, file); found {
				runs = append(runs, listed)
			}
		}
		s.Close()
	}
	slices.SortStableFunc(runs, func(a, b ListedRun) int { return b.Updated.Compare(a.Updated) })
	return runs
}

func (c checkout) describe(s *store.Store, stateFile string) (ListedRun, bool) {
	info, err := s.Stat(stateFile)
	if err != nil {
		return ListedRun{}, false
	}
	listed := ListedRun{Slug: filepath.Base(c.root), Status: Unreadable}
	if r := readForListing(s, stateFile); r != nil {
		listed = ListedRun{Slug: r.Slug, RunID: r.ID, Step: r.Step, Phase: r.Phase.Number, Status: Undriven, Goal: text.Line(r.Goal, 200), Branch: Branch(r), Run: r}
	}
	listed.Updated = info.ModTime().Truncate(time.Millisecond)
	listed.checkout = c
	listed.stateFile = stateFile
	if !c.isMain {
		listed.Worktree = c.root
	}
	switch {
	case store.IsAbandoned(stateFile), c.root == "" && listed.Step != state.Done:
		listed.Status = Abandoned
	case listed.Step == state.Done:
		listed.Status = Done
	case s.Driver() != 0:
		listed.Status = Running
	}
	return listed, true
}

// readForListing makes do without a run's facts if they cannot be read.
func readForListing(s *store.Store, stateFile string) *state.Run {
	if saved, _ := s.Load(stateFile); saved != nil {
		return saved.Run
	}
	r, _ := s.Peek(stateFile)
	return r
}

// turnToRun turns to the latest run with this slug or id, or the only one whose name
// begins so. Past runs are read only if no present one has the whole name.
func (p *Project) turnToRun(name string) error {
	all := p.checkouts()
	present := slices.DeleteFunc(slices.Clone(all), func(c checkout) bool { return c.root == "" })
	isNamed := func(l ListedRun) bool { return l.Slug == name || l.RunID == name }
	runs := listRuns(present, false)
	if !slices.ContainsFunc(runs, isNamed) {
		runs = listRuns(all, true)
	}
	if i := slices.IndexFunc(runs, isNamed); i >= 0 {
		p.TurnTo(runs[i])
		return nil
	}
	found, err := findByPrefix(runs, name)
	if err != nil {
		return err
	}
	if strings.HasPrefix(found.Slug, name) {
		p.Run = found.Slug
	}
	p.TurnTo(found)
	return nil
}
