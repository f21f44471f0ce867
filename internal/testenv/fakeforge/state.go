// Package fakeforge is a mock of GitHub and GitLab. Its state is a file, and its
// projects are bare repositories beside it. The real gh and glab reach it on
// loopback, and a stand-in for both reaches it with no network at all.
package fakeforge

import (
	"context"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"apnea/internal/disk"
	"apnea/internal/proc"
)

// The two projects, and the account that the client is logged in with.
const (
	Upstream = "team/app"
	Fork     = "me/app"
	Viewer   = "me"
)

// Forge is one mock, in a folder.
type Forge struct {
	Dir string
	Env proc.Env
}

// State is all that the mock knows beside its repositories.
type State struct {
	Host string
	// Writers may push. Everyone else may read.
	Writers  []string
	Tickets  []*Ticket
	Comments []*Comment
	// Needs is a file without which a commit's one check fails. With "", no check runs.
	Needs string
	// DraftReview says that the viewer has begun a review and not submitted it.
	DraftReview bool
	// Canned replaces the replies to requests whose "METHOD path" contains a key.
	Canned map[string]Reply
	// QuickActions lists the commands that GitLab found in a text.
	QuickActions []string

	forge Forge
}

// Reply is a canned reply. A Status of 0 is 200.
type Reply struct {
	Status int
	Body   string
}

// Ticket is an issue, or with a Branch a pull request. Its number is its position.
type Ticket struct {
	Title, Body, State   string
	Source, Branch, Base string
	Draft                bool
}

// Comment is on a ticket. Its id is its position.
type Comment struct {
	Ticket       int
	Author, Body string
	// Path is set for a comment on code, and Verdict for a review.
	Path, Verdict string
	// Thread is the id of the comment that this replies to.
	Thread           int
	Resolved, System bool
}

// Update changes the state under a lock.
func (f Forge) Update(change func(*State)) error {
	dir, err := disk.Create(f.Dir)
	if err != nil {
		return err
	}
	defer dir.Close()
	lock, err := dir.Lock(context.Background(), "lock")
	if err != nil {
		return err
	}
	defer lock.Release()
	s := &State{forge: f, Canned: map[string]Reply{}}
	before, err := dir.Read("state.json")
	if err == nil {
		if err := json.Unmarshal(before, s); err != nil {
			return err
		}
	}
	change(s)
	after, err := json.Marshal(s)
	if err != nil || slices.Equal(before, after) {
		return err
	}
	staged, err := dir.Restage("state.json", after)
	if err != nil {
		return err
	}
	return dir.Rename(staged.Temp, "state.json")
}

func (s *State) git(project string, args ...string) (string, bool) {
	argv := append([]string{"git", "--git-dir", filepath.Join(s.forge.Dir, project+".git")}, args...)
	// Each project can read the other's commits, as a fork and its parent can.
	objects := filepath.Join(s.forge.Dir, Upstream+".git", "objects") + ":" + filepath.Join(s.forge.Dir, Fork+".git", "objects")
	out, err := proc.Output(context.Background(), proc.Cmd{Argv: argv, Env: s.forge.Env.With("GIT_ALTERNATE_OBJECT_DIRECTORIES=" + objects), Group: proc.Shared})
	return strings.TrimSpace(string(out)), err == nil
}

func (s *State) tip(project, branch string) string {
	id, _ := s.git(project, "rev-parse", "--verify", "--quiet", "refs/heads/"+branch)
	return id
}

func (s *State) head(t *Ticket) string { return s.tip(t.Source, t.Branch) }

func (s *State) conflicts(t *Ticket) bool {
	_, clean := s.git(Upstream, "merge-tree", "--write-tree", s.tip(Upstream, t.Base), s.head(t))
	return !clean
}

func (s *State) passes(commit string) bool {
	_, found := s.git(Upstream, "cat-file", "-e", commit+":"+s.Needs)
	return found
}

// log is long and coloured, with its one error far from its end.
func (s *State) log() string {
	noise := strings.Repeat("\x1b[32mok\x1b[0m one more test\n", 2000)
	return noise + "\x1b[31merror\x1b[0m: " + s.Needs + " is missing\n" + noise + "exit status 1\n"
}

func (s *State) url(number int, kind string) string {
	return fmt.Sprintf("https://%s/%s/%s/%d", s.Host, Upstream, kind, number)
}

// AddComment returns the comment's id.
func (s *State) AddComment(c Comment) int {
	s.Comments = append(s.Comments, &c)
	return len(s.Comments)
}

// open adds a pull request, or says why not.
func (s *State) open(t Ticket) (number int, problem string) {
	isTwin := func(other *Ticket) bool {
		return other.State == "open" && other.Source == t.Source && other.Branch == t.Branch
	}
	switch {
	case s.head(&t) == "" || s.tip(Upstream, t.Base) == "":
		return 0, "a branch does not exist"
	case slices.ContainsFunc(s.Tickets, isTwin):
		return 0, "a pull request already exists"
	}
	t.State = "open"
	s.Tickets = append(s.Tickets, &t)
	return len(s.Tickets), ""
}
