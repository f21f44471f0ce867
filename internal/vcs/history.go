package vcs

import (
	"context"
	"slices"
	"strings"

	"apnea/internal/state"
	"apnea/internal/text"
)

// commitsOf reads a value of Snapshot.Head, and puts prefix before each id.
func commitsOf(head, prefix string) []string {
	var ids []string
	for id := range strings.SplitSeq(head, "+") {
		if state.IsObjectID(id) {
			ids = append(ids, prefix+id)
		}
	}
	return ids
}

// commitsBetween lists the commits after base, up to head.
func (o *objects) commitsBetween(ctx context.Context, base, head string, flags ...string) (string, error) {
	return o.git(ctx, call{}, slices.Concat([]string{"rev-list", "--ignore-missing"}, flags, commitsOf(head, ""), commitsOf(base, "^"), []string{"--"})...)
}

func (o *objects) Descends(ctx context.Context, base, head string) (bool, error) {
	if base == head || base == "" {
		return true, nil
	}
	return o.descent.get([2]string{base, head}, func() (bool, error) {
		lost, err := o.commitsBetween(ctx, head, base, "--max-count=1")
		if lost != "" || err != nil {
			return false, err
		}
		return !slices.ContainsFunc(commitsOf(base, ""), func(id string) bool { return o.lacksObject(ctx, id) }), nil
	})
}

// recorded is a commit that has a transaction's trailer.
type recorded struct {
	Landed
	// parents are joined by spaces.
	parents string
}

// withTrailer finds the first such commit after base, up to head. It is zero if
// there is none.
func (o *objects) withTrailer(ctx context.Context, base, head, transaction string) (recorded, error) {
	out, err := o.commitsBetween(ctx, base, head, "--no-commit-header", "--format=%H %T %P", "--topo-order", "--reverse", "--fixed-strings", "--grep="+state.TrailerLine(transaction))
	first, _, _ := strings.Cut(out, "\n")
	ids := strings.Fields(first)
	if len(ids) < 2 {
		return recorded{}, err
	}
	return recorded{Landed{Commit: ids[0], Tree: ids[1]}, strings.Join(ids[2:], " ")}, err
}

func (o *objects) Successor(ctx context.Context, base, head string, c state.Commit) (state.Commit, error) {
	if kept, err := o.Descends(ctx, c.ID, head); err != nil || kept {
		return c, err
	}
	found, err := o.withTrailer(ctx, base, head, c.Transaction)
	c.ID = found.Commit
	if err == nil && c.ID != "" {
		parent, _, _ := strings.Cut(found.parents, " ")
		c.Base, err = o.treeOf(ctx, parent)
	}
	return c, err
}

func (g *gitRepo) WayBack(ctx context.Context, _, base string) string {
	if g.lacksObject(ctx, base) {
		return ""
	}
	return text.Command("git", "reset", "--soft", base)
}

func (j *jjRepo) WayBack(ctx context.Context, branch, base string) string {
	working, err := j.jj(ctx, nil, "log", noSnapshot, "--no-graph", "-r", "@", "-T", "self.commit_id()")
	if err != nil || j.lacksObject(ctx, base) {
		return ""
	}
	return strings.Join([]string{
		text.Command("jj", "new", base), text.Command("jj", "restore", "--from", working),
		text.Command("jj", "bookmark", "set", "--allow-backwards", "-r", base, revsetSymbol(branch)),
	}, " && ")
}
