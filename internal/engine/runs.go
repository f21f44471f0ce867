package engine

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"apnea/internal/fault"
	"apnea/internal/reply"
	"apnea/internal/state"
	"apnea/internal/store"
	"apnea/internal/text"
	"apnea/internal/vcs"
)

// UnknownRun is the refusal of a --run that names none.
const UnknownRun fault.Code = "unknown_run"

// RunsRequest takes nothing.
type RunsRequest struct{}

// RunsResult lists runs, the latest first.
type RunsResult struct {
	reply.Summary `json:"-"`
	Runs          []Listed `json:"runs"`
}

// Listed is one run of the repository.
type Listed struct {
	Slug  string     `json:"slug"`
	RunID string     `json:"run_id,omitempty"`
	Step  state.Step `json:"step,omitempty"`
	Phase int        `json:"phase_index,omitempty"`
	// Status is running, open, done, abandoned or unreadable.
	Status   string    `json:"status"`
	Goal     string    `json:"goal"`
	Branch   string    `json:"branch,omitempty"`
	Updated  time.Time `json:"updated"`
	Worktree string    `json:"worktree,omitempty"`

	root, file string
}

func (l Listed) ended() bool { return l.Status == "done" || l.Status == "abandoned" }

// Runs lists the present and past runs of every checkout of the repository.
func (e *Engine) Runs(_ context.Context, _ RunsRequest) (RunsResult, error) {
	if err := e.locate(); err != nil {
		return RunsResult{}, err
	}
	result := RunsResult{Runs: e.allRuns(e.root, true)}
	result.Message = text.Count(len(result.Runs), "run")
	width := 0
	for _, l := range result.Runs {
		width = max(width, len([]rune(l.Slug)))
	}
	for _, l := range result.Runs {
		where := l.Status
		if !l.ended() && l.Step != "" {
			where += fmt.Sprintf(": %s, phase %d", l.Step, l.Phase)
		}
		line := fmt.Sprintf("%-*s  %s  %-34s %s", width, l.Slug, l.Updated.Format("2006-01-02 15:04"), where, l.Worktree)
		result.Lines = append(result.Lines, strings.TrimSpace(line))
	}
	return result, nil
}

// checkouts lists the main checkout, then every other folder that may hold runs
// of the repository.
func (e *Engine) checkouts(root string) []string {
	main, p := vcs.MainRoot(root, e.backend), e.poolOf(root)
	roots := slices.Concat([]string{main, root}, subfolders(string(p)), subfolders(filepath.Join(string(p), poolHistory)))
	for _, entry := range subfolders(filepath.Join(main, ".git", "worktrees")) {
		if link, err := os.ReadFile(filepath.Join(entry, "gitdir")); err == nil && filepath.IsAbs(string(link)) {
			roots = append(roots, filepath.Dir(strings.TrimSpace(string(link))))
		}
	}
	seen := map[string]bool{}
	return slices.DeleteFunc(roots, func(dir string) bool {
		resolved, err := filepath.EvalSymlinks(dir)
		repeated := seen[resolved]
		seen[resolved] = true
		return err != nil || repeated
	})
}

// allRuns lists the runs of every checkout, the latest first.
func (e *Engine) allRuns(root string, withPast bool) []Listed {
	runs := []Listed{}
	for i, dir := range e.checkouts(root) {
		for _, l := range runsIn(dir, withPast) {
			if i > 0 && filepath.Base(filepath.Dir(dir)) != poolHistory {
				l.Worktree = dir
			}
			runs = append(runs, l)
		}
	}
	slices.SortStableFunc(runs, func(a, b Listed) int { return b.Updated.Compare(a.Updated) })
	return runs
}

func subfolders(dir string) []string {
	entries, _ := os.ReadDir(dir) // There is no pool until the first worktree.
	var folders []string
	for _, entry := range entries {
		if entry.IsDir() && !strings.HasPrefix(entry.Name(), ".") {
			folders = append(folders, filepath.Join(dir, entry.Name()))
		}
	}
	return folders
}

func runsIn(root string, withPast bool) []Listed {
	s := store.Open(root)
	defer s.Close()
	var files []string
	if withPast {
		files, _ = s.Past() // A folder that cannot be read has no runs to show.
	}
	var runs []Listed
	for _, file := range append(files, store.StateFile) {
		info, err := os.Lstat(s.Abs(file))
		if err != nil {
			continue
		}
		l := Listed{Slug: filepath.Base(root), Status: "unreadable", Updated: info.ModTime().Truncate(time.Millisecond), root: root, file: file}
		if r, err := s.Peek(file); err == nil {
			l.Slug, l.RunID, l.Step, l.Phase, l.Goal, l.Branch, l.Status = r.Slug, r.ID, r.Step, r.Phase, text.Line(r.Goal, 200), Branch(r), "open"
		}
		if store.IsAbandoned(file) {
			l.Status = "abandoned"
		} else if l.Step == state.Done {
			l.Status = "done"
		} else if pid, _ := s.Driver(); pid != 0 {
			l.Status = "running"
		}
		runs = append(runs, l)
	}
	return runs
}

// pointAt moves the engine to the latest run with this slug or id. Past runs
// are read only if no present one has it.
func (e *Engine) pointAt(root, name string) error {
	for _, withPast := range []bool{false, true} {
		for _, l := range e.allRuns(root, withPast) {
			if l.Slug == name || l.RunID == name {
				e.moveTo(l.root)
				e.stateFile = l.file
				return nil
			}
		}
	}
	return fault.New(UnknownRun, "this repository has no run called %q", name).Try("apnea runs")
}
