package engine

import (
	"cmp"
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
	result := RunsResult{Runs: e.allRuns(e.root)}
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

func (e *Engine) allRuns(root string) []Listed {
	main, p := vcs.MainRoot(root, e.backend), e.poolOf(root)
	roots := slices.Concat([]string{main}, subfolders(string(p)), subfolders(filepath.Join(string(p), poolHistory)))
	here, _ := os.Stat(root)
	if !slices.ContainsFunc(roots, func(dir string) bool { info, err := os.Stat(dir); return err == nil && os.SameFile(info, here) }) {
		roots = append(roots, root)
	}
	runs := []Listed{}
	for _, dir := range roots {
		for _, l := range runsIn(dir) {
			if dir != main && filepath.Base(filepath.Dir(dir)) != poolHistory {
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

func runsIn(root string) []Listed {
	s := store.Open(root)
	defer s.Close()
	files, _ := s.Past() // A folder that cannot be read has no runs to show.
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

// pointAt moves the engine to the run with this slug or id: one that is open,
// or else the latest.
func (e *Engine) pointAt(root, name string) error {
	runs := slices.DeleteFunc(e.allRuns(root), func(l Listed) bool { return l.Slug != name && l.RunID != name })
	if len(runs) == 0 {
		return fault.New(UnknownRun, "this repository has no run called %q", name).Try("apnea runs")
	}
	found := runs[max(0, slices.IndexFunc(runs, func(l Listed) bool { return !l.ended() }))]
	e.moveTo(found.root)
	e.stateFile = cmp.Or(found.file, store.StateFile)
	return nil
}
