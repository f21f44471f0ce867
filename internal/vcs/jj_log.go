package vcs

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"apnea/internal/state"
)

// revision is a commit as jj sees it.
type revision struct {
	id, change, description string
	// parents leaves out the root.
	parents []string
	// behind means an ancestor of @, or @ itself.
	working, behind, marked, conflict, empty, divergent bool
}

// Methods of self, unlike keywords, cannot be replaced by the user's aliases.
const revisionTemplate = `self.commit_id() ++ "," ++ self.change_id() ++ "," ++ self.parents().map(|p| p.commit_id()).join("+") ++ ","` +
	` ++ if(self.current_working_copy(), "w" ++ if(self.empty(), "e")) ++ if(self.contained_in("::@"), "b") ++ if(self.contained_in(%s), "m")` +
	` ++ if(self.conflict() || self.parents().any(|p| p.conflict()), "c") ++ if(self.divergent(), "d") ++ "," ++ self.description() ++ "\0"`

// position is where @ stands.
type position struct {
	working revision
	// marked is what the run's bookmark points at; all includes both.
	marked, all []revision
}

// readPosition snapshots the working copy, and reads @, the bookmark and further commits.
func (j *jjRepo) readPosition(ctx context.Context, s *scratch, branch, further string) (position, error) {
	var at position
	mark := bookmarkRevset(branch)
	out, err := j.jj(ctx, s, "log", "--no-graph", "-r", "@ | "+mark+" | ("+further+")", "-T", fmt.Sprintf(revisionTemplate, jjString(mark)))
	if err != nil {
		return at, err
	}
	for _, record := range records(out) {
		f := strings.SplitN(record, ",", 5)
		if len(f) != 5 || !state.IsObjectID(f[0]) {
			return at, fmt.Errorf("read jj log: unexpected %q", record)
		}
		has := func(flag string) bool { return strings.Contains(f[3], flag) }
		r := revision{
			id: f[0], change: f[1], parents: slices.DeleteFunc(strings.Split(f[2], "+"), isZero), description: f[4],
			working: has("w"), behind: has("b"), marked: has("m"), conflict: has("c"), empty: has("e"), divergent: has("d"),
		}
		at.all = append(at.all, r)
		if r.marked {
			at.marked = append(at.marked, r)
		}
		if r.working {
			at.working = r
		}
	}
	if at.working.id == "" {
		return at, errors.New("read jj log: no working-copy commit")
	}
	return at, nil
}

// isOffBranch reports whether @ does not descend from the bookmark, or is itself a
// finished phase.
func (at position) isOffBranch() bool {
	return slices.ContainsFunc(at.marked, func(r revision) bool { return !r.behind || r.working && r.hasOurTrailer() })
}

// refuseAstray leads back to the work in progress, if there is just one such
// change on top of the bookmark.
func (j *jjRepo) refuseAstray(ctx context.Context, branch string) error {
	mark := bookmarkRevset(branch)
	out, _ := j.jj(ctx, nil, "log", noSnapshot, "--no-graph", "-r", "heads("+mark+"::) ~ "+mark+" ~ working_copies()", "-T", `self.change_id().short() ++ "\0"`)
	back := []string{"jj", "new", revsetSymbol(branch)}
	if left := records(out); len(left) == 1 {
		back = []string{"jj", "edit", left[0]}
	}
	return refuseBranch(branch, "@ is not on top of that bookmark", back...)
}

// revsetSymbol quotes a bookmark for a revset only if it might need it.
func revsetSymbol(name string) string {
	if strings.Trim(name, "abcdefghijklmnopqrstuvwxyz0123456789/-") == "" && !strings.Contains(name+"-", "--") {
		return name
	}
	return jjString(name)
}

func (r revision) head() string { return strings.Join(r.parents, "+") }

func (r revision) hasOurTrailer() bool {
	return strings.Contains(r.description, "\n"+state.Trailer+": ")
}
