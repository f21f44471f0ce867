// Package queue keeps goals that wait their turn, and drives each in a worktree
// of its own. How far a goal has got is read from its run, so a kill leaves
// nothing to reconcile.
package queue

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"apnea/internal/disk"
	"apnea/internal/fault"
	"apnea/internal/state"
)

// UnknownGoal is the refusal of a name that no goal in the queue has.
const UnknownGoal fault.Code = "unknown_goal"

const (
	queueFile  = "queue.json"
	changeLock = "change.flock"
	runnerLock = "runner.flock"

	maxGoals = 1000
)

// Goal is one entry of the queue.
type Goal struct {
	Number int    `json:"number"`
	Text   string `json:"goal"`
	// Slug is the name that its run asks for, and Branch the branch, if chosen.
	Slug   string `json:"slug"`
	Branch string `json:"branch,omitempty"`
	// RunID is chosen in advance, so that a run which was started is always found.
	RunID string `json:"run_id"`
	// From is the ref to build on, unless After numbers the goal to build on.
	From  string `json:"from,omitempty"`
	After int    `json:"after,omitempty"`
	// Closes is the URL of the issue that the goal came from.
	Closes string `json:"closes,omitempty"`
	// Published says that a night has seen to its pull request, which is at URL.
	Published bool   `json:"published,omitempty"`
	URL       string `json:"url,omitempty"`
	Stop      *Stop  `json:"stop,omitempty"`
}

// Stop is why a goal last came to a halt.
type Stop struct {
	Code   fault.Code `json:"code"`
	Reason string     `json:"reason"`
	// Night is the number of the night, and Mark the run's mark at the time.
	Night int   `json:"night"`
	Mark  int64 `json:"mark,omitempty"`
}

// Night is one `queue run`, however often it is killed and started again.
type Night struct {
	Number  int           `json:"number"`
	Open    bool          `json:"open,omitempty"`
	Options state.Options `json:"options,omitzero"`
	WithPR  bool          `json:"pr,omitempty"`
	// SpentBefore holds, by run id, what does not count against its limits.
	SpentBefore map[string]state.Usage `json:"spent_before,omitempty"`
}

// contents is queue.json.
type contents struct {
	LastNumber int    `json:"last_number"`
	Goals      []Goal `json:"goals"`
	Night      Night  `json:"night,omitzero"`
}

// find takes a goal's number, or else the latest goal with that slug.
func (c *contents) find(name string) (*Goal, error) {
	if number, err := strconv.Atoi(strings.TrimPrefix(name, "#")); err == nil && c.numbered(number) != nil {
		return c.numbered(number), nil
	}
	for i, goal := range slices.Backward(c.Goals) {
		if goal.Slug == name {
			return &c.Goals[i], nil
		}
	}
	return nil, fault.New(UnknownGoal, "the queue has no goal %q; give its number or its name, or build on a finished run's branch with --from", name).Try("apnea queue list")
}

func (c *contents) numbered(number int) *Goal {
	at := slices.IndexFunc(c.Goals, func(g Goal) bool { return g.Number == number })
	if at < 0 {
		return nil
	}
	return &c.Goals[at]
}

// folder is where the queue's files are.
type folder string

func (f folder) read() (contents, error) {
	var c contents
	file := filepath.Join(string(f), queueFile)
	data, err := disk.ReadFile(file)
	if errors.Is(err, fs.ErrNotExist) {
		return c, nil
	}
	if err != nil {
		return c, err
	}
	if err := json.Unmarshal(data, &c); err != nil {
		return c, fault.New(fault.BadFile, "%s cannot be read (%v); mend it, or move it away to begin an empty queue", file, err)
	}
	return c, nil
}

// change saves what edit makes of the queue, unless edit refuses.
func (f folder) change(ctx context.Context, edit func(*contents) error) error {
	dir, err := disk.Create(string(f))
	if err != nil {
		return err
	}
	defer dir.Close()
	lock, err := dir.Lock(ctx, changeLock)
	if err != nil {
		return err
	}
	defer lock.Release()
	c, err := f.read()
	if err != nil {
		return err
	}
	if err := edit(&c); err != nil {
		return err
	}
	data, err := json.MarshalIndent(c, "", "  ")
	if err != nil {
		return err
	}
	if len(c.Goals) > maxGoals || len(data) > disk.MaxFile {
		return fault.New(fault.Usage, "the queue holds at most %d goals and 16 MiB; run or drop some first", maxGoals).Try("apnea queue run")
	}
	return dir.WriteAtomic(queueFile, data)
}
