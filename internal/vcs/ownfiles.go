package vcs

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"apnea/internal/state"
)

const (
	ownPathspec = ":(top,icase).apnea"
	ownFileset  = "root-prefix-glob-i:.apnea"
)

// isOwn reports whether a path lies in .apnea, in any letter case, since file
// systems may ignore it.
func isOwn(path string) bool {
	top, _, _ := strings.Cut(path, "/")
	return strings.EqualFold(top, ".apnea")
}

// isRunFile reports whether a path is one that nobody means to commit: what apnea
// makes in .apnea, or jj in .jj. A person's own files may lie in .apnea too.
func isRunFile(path string) bool {
	_, inside, _ := strings.Cut(path, "/")
	entry, _, _ := strings.Cut(inside, "/")
	madeByApnea := state.IsRunEntry(entry) || entry == "outbox" || slices.Contains([]string{"lock", "driver.lock", "notes.lock", "ladders"}, inside)
	return isOwn(path) && madeByApnea || strings.HasPrefix(path, ".jj/")
}

func (g *gitRepo) TrackedOwnFiles(ctx context.Context) ([]string, error) {
	out, err := g.git(ctx, call{}, "ls-files", "-z", "--deduplicate", "--", ownPathspec)
	return records(out), err
}

func (j *jjRepo) TrackedOwnFiles(ctx context.Context) ([]string, error) {
	out, err := j.jj(ctx, nil, "file", "list", noSnapshot, "-T", `self.path() ++ "\0"`, ownFileset)
	return records(out), err
}

// cleanup says what becomes of one commit when apnea's files are taken out of
// a history.
type cleanup struct {
	id      string
	parents []string
	// strays are the files to take out, and tree is what remains.
	strays []entry
	tree   string
	// emptied means that the commit changed nothing else.
	emptied bool
}

// planCleanup lists the commits after base, oldest first, or none if all are
// clean. Commits that a remote has are other people's, or are public already.
func (o *objects) planCleanup(ctx context.Context, s *scratch, base, head string) ([]cleanup, error) {
	unpublished := slices.Concat(commitsOf(head, ""), commitsOf(base, "^"), []string{"--not", "--remotes", "--"})
	added, err := o.everAdded(ctx, base, head)
	if err != nil || !slices.ContainsFunc(added, o.staysOutOfCommits) {
		return nil, err
	}
	history, err := o.git(ctx, call{}, append([]string{"rev-list", "--ignore-missing", "--topo-order", "--reverse", "--parents"}, unpublished...)...)
	if err != nil {
		return nil, err
	}
	var plan []cleanup
	cleanTrees := map[string]string{}
	for line := range strings.Lines(history) {
		ids := strings.Fields(line)
		step, err := o.cleanCommit(ctx, s, ids[0], ids[1:], cleanTrees)
		if err != nil {
			return nil, err
		}
		cleanTrees[step.id] = step.tree
		plan = append(plan, step)
	}
	if len(straysOf(plan)) == 0 {
		return nil, nil
	}
	return plan, nil
}

func (o *objects) staysOutOfCommits(path string) bool {
	return isOwn(path) || isRunFile(path) || o.keptOut.rootOf(path) != ""
}

func straysOf(plan []cleanup) []entry {
	var strays []entry
	for _, step := range plan {
		strays = append(strays, step.strays...)
	}
	return strays
}

// cleanCommit takes out of a commit the files in .apnea, and the kept-out ones,
// that none of its cleaned parents has.
func (o *objects) cleanCommit(ctx context.Context, s *scratch, id string, parents []string, cleanTrees map[string]string) (cleanup, error) {
	step := cleanup{id: id, parents: parents}
	tree, err := o.treeOf(ctx, id)
	if err != nil {
		return step, err
	}
	if len(parents) == 0 {
		parents = []string{""}
	}
	var parentTree, cleanParentTree string
	for i, parent := range parents {
		if parentTree, err = o.treeOf(ctx, parent); err != nil {
			return step, err
		}
		cleanParentTree = cmp.Or(cleanTrees[parent], parentTree)
		added, err := o.ownFilesAdded(ctx, parentTree, cleanParentTree, tree)
		if err != nil {
			return step, err
		}
		if i > 0 {
			_, added = divideByName(added, pathsOf(step.strays))
		}
		step.strays = added
	}
	step.tree, err = o.undoEntries(ctx, s, tree, step.strays)
	step.emptied = len(parents) == 1 && step.tree == cleanParentTree && tree != parentTree
	return step, err
}

// ownFilesAdded lists those of such files that tree has and the cleaned parent
// has not. A person's file, such as the configuration, is among them only if it was
// swept up together with a run's; otherwise it was committed on purpose.
func (o *objects) ownFilesAdded(ctx context.Context, parentTree, cleanParentTree, tree string) ([]entry, error) {
	changes, err := o.compare(ctx, parentTree, tree)
	if err != nil {
		return nil, err
	}
	swept := slices.ContainsFunc(changes, func(e entry) bool { return e.from.mode == modeAbsent && isRunFile(e.path) })
	changedHere := setOf(pathsOf(changes))
	all, err := o.compare(ctx, cleanParentTree, tree)
	var added []entry
	for _, e := range all {
		keptOut := o.keptOut.rootOf(e.path) != ""
		if e.from.mode == modeAbsent && (keptOut || isRunFile(e.path) || isOwn(e.path) && (swept || !changedHere[e.path])) {
			added = append(added, e)
		}
	}
	return added, err
}

// divideByName parts the entries into those that are not named, and those that are.
func divideByName(entries []entry, names []string) (others, named []entry) {
	isNamed := setOf(names)
	for _, e := range entries {
		if isNamed[e.path] {
			named = append(named, e)
		} else {
			others = append(others, e)
		}
	}
	return others, named
}

// DropOwnFiles moves the branch last. Until then a second call finds all the
// same work to do.
func (g *gitRepo) DropOwnFiles(ctx context.Context, branch, base, head string) (changed bool, err error) {
	err = g.withScratch(ctx, func(s *scratch) error {
		plan, err := g.planCleanup(ctx, s, base, head)
		if err != nil || plan == nil {
			return err
		}
		tip, err := g.rewriteHistory(ctx, plan)
		if err != nil {
			return err
		}
		if err := g.awaitIndex(ctx); err != nil {
			return err
		}
		if err := g.setEntries(ctx, call{hold: s}, plan[len(plan)-1].strays, before); err != nil {
			return err
		}
		move := []string{"update-ref", "-m", "apnea: take .apnea out of the commits", heads + branch, tip, head}
		if tip == "" {
			move = []string{"update-ref", "-d", heads + branch, head}
		}
		if _, err := g.git(ctx, call{hold: s}, move...); err != nil {
			return err
		}
		changed = true
		return g.flush(heads + branch)
	})
	return changed, g.blameLock(err, heads+branch)
}

// rewriteHistory writes the cleaned commits, and returns the last; "" if none remains.
func (g *gitRepo) rewriteHistory(ctx context.Context, plan []cleanup) (tip string, err error) {
	successors := map[string]string{}
	for _, step := range plan {
		var parents []string
		for _, parent := range step.parents {
			if successor, rewritten := successors[parent]; rewritten {
				parent = successor
			}
			if parent != "" && !slices.Contains(parents, parent) {
				parents = append(parents, parent)
			}
		}
		switch {
		case step.emptied:
			tip = strings.Join(parents, "")
		case len(step.strays) == 0 && slices.Equal(parents, step.parents):
			tip = step.id
		default:
			if tip, err = g.copyCommit(ctx, step.id, step.tree, parents); err != nil {
				return "", err
			}
		}
		successors[step.id] = tip
	}
	return tip, nil
}

// copyCommit writes a commit again with another tree and other parents. One that
// was signed is signed anew, since the old signature would not hold.
func (g *gitRepo) copyCommit(ctx context.Context, id, tree string, parents []string) (string, error) {
	original, err := g.git(ctx, call{}, "cat-file", "commit", id)
	if err != nil {
		return "", err
	}
	header, message, _ := strings.Cut(original, "\n\n")
	if strings.Contains(header, "\ngpgsig") {
		return g.writeCommit(ctx, newCommit{tree: tree, parents: parents, message: message, sign: true, env: identitiesOf(header)})
	}
	var object strings.Builder
	fmt.Fprintf(&object, "tree %s\n", tree)
	for _, parent := range parents {
		fmt.Fprintf(&object, "parent %s\n", parent)
	}
	_, rest, _ := strings.Cut(original, "\nauthor ")
	object.WriteString("author " + rest)
	return g.gitLine(ctx, call{stdin: strings.NewReader(object.String())}, "hash-object", "-w", "-t", "commit", "--stdin")
}

// identitiesOf returns the variables that give a new commit the author and the
// committer of this header, with their dates.
func identitiesOf(header string) []string {
	var env []string
	for line := range strings.SplitSeq(header, "\n") {
		role, identity, _ := strings.Cut(line, " ")
		if role != "author" && role != "committer" {
			continue
		}
		name, rest, _ := strings.Cut(identity, " <")
		email, date, _ := strings.Cut(rest, "> ")
		prefix := "GIT_" + strings.ToUpper(role)
		env = append(env, prefix+"_NAME="+name, prefix+"_EMAIL="+email, prefix+"_DATE=@"+date)
	}
	return env
}

// DropOwnFiles cleans the newest commit first, so that the ids of the older ones
// stay valid. Each step leaves the trees of the descendants, and so of @, alone.
func (j *jjRepo) DropOwnFiles(ctx context.Context, _, base, head string) (changed bool, err error) {
	err = j.withScratch(ctx, func(s *scratch) error {
		plan, err := j.planCleanup(ctx, s, base, head)
		if err != nil || plan == nil {
			return err
		}
		tracked := slices.DeleteFunc(straysOf(plan), func(e entry) bool {
			madeByApnea := isOwn(e.path) && (isRunFile(e.path) || e.path == ".apnea/.gitignore")
			return !madeByApnea && j.keptOut.rootOf(e.path) == ""
		})
		if err := j.untrack(ctx, s, tracked); err != nil {
			return err
		}
		for _, step := range slices.Backward(plan) {
			commit := "commit_id(" + step.id + ")"
			switch {
			case step.emptied:
				_, err = j.jj(ctx, s, "abandon", "--restore-descendants", "--retain-bookmarks", commit)
			case len(step.strays) > 0:
				restore := []string{"restore", "--restore-descendants", "--from=root()", "--into=" + commit, "--"}
				_, err = j.jj(ctx, s, append(restore, j.literalFilesets(step.strays)...)...)
			default:
				continue
			}
			if err != nil {
				return err
			}
			changed = true
		}
		return nil
	})
	return changed, err
}

// unstageOwnFiles takes out of the index what `git add -f .` put there from
// .apnea, so that it does not reach the user's next commit.
func (g *gitRepo) unstageOwnFiles(ctx context.Context, s *scratch, tree string) error {
	staged, err := g.rawEntries(ctx, call{}, "diff-index", "--cached", "--diff-filter=A", tree)
	staged = slices.DeleteFunc(staged, func(e entry) bool { return !isOwn(e.path) })
	if err != nil || !slices.ContainsFunc(pathsOf(staged), isRunFile) {
		return err
	}
	return g.setEntries(ctx, call{hold: s}, staged, before)
}
