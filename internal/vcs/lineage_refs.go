package vcs

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"apnea/internal/fault"
	"apnea/internal/proc"
	"apnea/internal/state"
)

const remoteHeads = "refs/remotes/"

// UnknownRef is the refusal of a name that leads to no commit.
const UnknownRef fault.Code = "unknown_ref"

func refuseUnknownRef(ref string) error {
	return fault.New(UnknownRef, "%q names no single commit here; fetch it first, or check its spelling", ref)
}

// branchOfRef returns "main" for refs/heads/main and refs/remotes/origin/main.
func branchOfRef(ref string) string {
	if rest, found := strings.CutPrefix(ref, remoteHeads); found {
		_, branch, _ := strings.Cut(rest, "/")
		return branch
	}
	if branch, found := strings.CutPrefix(ref, heads); found {
		return branch
	}
	return ""
}

func (g *gitRepo) Resolve(ctx context.Context, ref string) (Point, error) {
	if ref == "" {
		full, commit, err := g.checkedOut(ctx)
		return Point{Commit: commit, Branch: branchOfRef(full)}, err
	}
	commit, err := g.gitLine(ctx, call{}, "rev-parse", "--quiet", "--verify", "--end-of-options", ref+"^{commit}")
	if exitedWith(err, 1) || err == nil && !state.IsObjectID(commit) {
		return Point{}, refuseUnknownRef(ref)
	}
	if err != nil {
		return Point{}, err
	}
	full, err := g.gitLine(ctx, call{}, "rev-parse", "--quiet", "--verify", "--symbolic-full-name", "--end-of-options", ref)
	return Point{Commit: commit, Branch: branchOfRef(full)}, err
}

// Resolve takes the nearest bookmark below @ for the branch that is checked out.
func (j *jjRepo) Resolve(ctx context.Context, ref string) (Point, error) {
	const template = `self.commit_id() ++ "\0" ++ self.remote_bookmarks().map(|b| b.name() ++ "\0").join("")` +
		` ++ self.local_bookmarks().map(|b| b.name() ++ "\0").join("") ++ "\n"`
	out, err := j.jj(ctx, nil, "log", noSnapshot, "--no-graph", "--limit=2", "--revisions="+cmp.Or(ref, "heads(::@ & bookmarks())"), "-T", template)
	single := err == nil && strings.Count(out, "\n") == 1
	if !single && ref == "" {
		return Point{}, err
	}
	if !single {
		return Point{}, cmp.Or(ctx.Err(), refuseUnknownRef(ref))
	}
	// jj quotes a name that is not a plain symbol.
	fields := records(strings.ReplaceAll(strings.TrimSpace(out), `"`, ""))
	point := Point{Commit: fields[0]}
	named, _, _ := strings.Cut(strings.ReplaceAll(ref, `"`, ""), "@")
	for _, name := range []string{named, "main", "master"} {
		if point.Branch == "" && slices.Contains(fields[1:], name) {
			point.Branch = name
		}
	}
	if point.Branch == "" && len(fields) > 1 {
		point.Branch = fields[1]
	}
	return point, nil
}

func (g *gitRepo) Tip(ctx context.Context, branch string) (string, error) {
	return g.tip(ctx, heads+branch)
}

func (j *jjRepo) Tip(ctx context.Context, branch string) (string, error) {
	return j.jj(ctx, nil, "log", noSnapshot, "--no-graph", "--limit=1", "-r", bookmarkRevset(branch), "-T", "self.commit_id()")
}

func (g *gitRepo) BranchNames(ctx context.Context) (local, remote []string, err error) {
	out, err := g.git(ctx, call{}, "for-each-ref", "--format=%(refname)", heads, remoteHeads)
	for ref := range strings.FieldsSeq(out) {
		if strings.HasPrefix(ref, heads) {
			local = append(local, branchOfRef(ref))
		} else {
			remote = append(remote, branchOfRef(ref))
		}
	}
	return local, remote, err
}

func (j *jjRepo) BranchNames(ctx context.Context) (local, remote []string, err error) {
	const template = `if(self.present(), if(self.remote(), "r", "l") ++ self.name() ++ "\0")`
	out, err := j.jj(ctx, nil, "bookmark", "list", noSnapshot, "--all-remotes", "-T", template)
	for _, record := range records(strings.ReplaceAll(out, `"`, "")) {
		if name, isLocal := strings.CutPrefix(record, "l"); isLocal {
			local = append(local, name)
		} else {
			remote = append(remote, record[1:])
		}
	}
	return local, remote, err
}

func (o *objects) Remotes(ctx context.Context) ([]Remote, error) {
	out, err := o.git(ctx, call{}, "config", "-z", "--get-regexp", `^remote\..*\.(url|pushurl|gh-resolved|glab-resolved)$`)
	if err != nil && !exitedWith(err, 1) {
		return nil, err
	}
	settings := map[string]string{}
	var remotes []Remote
	for _, record := range records(out) {
		key, value, _ := strings.Cut(strings.TrimPrefix(record, "remote."), "\n")
		name, isURL := strings.CutSuffix(key, ".url")
		if _, repeated := settings[key]; isURL && !repeated {
			remotes = append(remotes, Remote{Name: name})
		}
		settings[key] = cmp.Or(settings[key], value)
	}
	for i := range remotes {
		r := &remotes[i]
		r.Written = cmp.Or(settings[r.Name+".pushurl"], settings[r.Name+".url"])
		r.FetchURL = settings[r.Name+".url"]
		r.Chosen = settings[r.Name+".gh-resolved"] == "base" || settings[r.Name+".glab-resolved"] == "base"
		r.URL, err = o.gitLine(ctx, call{}, "remote", "get-url", "--push", "--", r.Name)
		if err != nil {
			return nil, err
		}
	}
	return remotes, nil
}

// Fetch leaves the remote-tracking branch alone, since jj would move the
// bookmark with it.
func (o *objects) Fetch(ctx context.Context, remote, branch string) (string, error) {
	out, err := o.online(ctx, "ls-remote", "--", remote, heads+branch)
	if err != nil {
		return "", err
	}
	var commit string
	for line := range strings.Lines(out) {
		if id, ref, _ := strings.Cut(strings.TrimSpace(line), "\t"); ref == heads+branch && state.IsObjectID(id) {
			commit = id
		}
	}
	if commit == "" {
		return "", nil
	}
	if _, err := o.git(ctx, call{}, "rev-list", "--objects", "--quiet", commit, "--not", "--all"); err == nil {
		return commit, nil
	}
	_, err = o.online(ctx, "-c", "core.fsync=objects", "fetch", "--quiet", "--no-tags", "--no-write-fetch-head", "--no-auto-gc",
		"--no-recurse-submodules", "--refmap=", "--", remote, heads+branch)
	return commit, err
}

// online runs in apnea's own process group, where git can ask for a password.
func (o *objects) online(ctx context.Context, args ...string) (string, error) {
	out, err := proc.Output(ctx, proc.Cmd{Argv: append([]string{"git"}, args...), Dir: o.root, Env: o.env.With(o.where...), Group: proc.Shared})
	return string(out), asRefusal("git", args, err)
}

func (o *objects) OwnChanges(ctx context.Context, base, head string) ([]string, error) {
	commits, err := o.commitsBetween(ctx, base, head, "--first-parent")
	if err != nil {
		return nil, err
	}
	c := o.noIndex()
	c.stdin = strings.NewReader(commits)
	out, err := o.git(ctx, c, "diff-tree", "--stdin", "-r", "-z", "-c", "--root", "--no-commit-id", "--no-renames", "--name-only")
	paths := records(out)
	slices.Sort(paths)
	return slices.Compact(paths), err
}

func (g *gitRepo) Keep(ctx context.Context, name, commit string) (string, error) {
	ref := "refs/apnea/" + name
	return ref, g.withScratch(ctx, func(s *scratch) error {
		if _, err := g.git(ctx, call{hold: s}, "update-ref", ref, commit); err != nil {
			return err
		}
		return g.flush(ref)
	})
}

// Keep makes a bookmark, since jj shows no other kind of ref.
func (j *jjRepo) Keep(ctx context.Context, name, commit string) (string, error) {
	name = "apnea-" + name
	return name, j.withScratch(ctx, func(s *scratch) error { return j.importCommit(ctx, s, name, commit) })
}

func (o *objects) IsShared(ctx context.Context, base, head, pushed string) (bool, error) {
	all, err := o.commitsBetween(ctx, base, head, "--count")
	if err != nil {
		return false, err
	}
	private, err := o.commitsBetween(ctx, base+"+"+pushed, head, "--count", "--not", "--remotes", "--not")
	return private != all, err
}

func (o *objects) Stat(ctx context.Context, patch string) (string, error) {
	return o.git(ctx, call{stdin: strings.NewReader(patch)}, "-c", "core.quotePath=false", "apply", "--stat", "--whitespace=nowarn", "--allow-empty")
}
