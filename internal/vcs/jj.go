package vcs

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"apnea/internal/state"
)

type jjRepo struct {
	*objects

	files   memo[string, map[string]string]
	flushed memo[string, bool]
	// Recent working-copy commits: seen by id, onIt by moment, prepared by anchor.
	seen, onIt memo[string, revision]
	prepared   memo[state.Anchor, revision]
}

func (j *jjRepo) Backend() state.Backend { return state.JJ }

// jjString makes a string literal for a revset, fileset or template.
func jjString(s string) string {
	var b strings.Builder
	for _, c := range []byte(s) {
		if c < ' ' || c == '"' || c == '\\' {
			fmt.Fprintf(&b, `\x%02x`, c)
		} else {
			b.WriteByte(c)
		}
	}
	return `"` + b.String() + `"`
}

func bookmarkRevset(name string) string { return "bookmarks(exact:" + jjString(name) + ")" }

func (j *jjRepo) Ready(ctx context.Context) error {
	version := func() error {
		out, err := j.jj(ctx, nil, "--version")
		if err != nil {
			return err
		}
		return requireVersion("jj", out, 0, 40)
	}
	identity := func(s *scratch) error {
		const template = `config("user.name").as_string() ++ "\0" ++ config("user.email").as_string()`
		out, err := j.jj(ctx, s, "log", "--no-graph", "-r", "@", "-T", template)
		if err == nil && len(records(out)) < 2 {
			return refuseIdentity("jj", "jj config set --user")
		}
		return err
	}
	return runConcurrently(version, func() error { return j.requireGit(ctx) }, func() error { return j.withScratch(ctx, identity) })
}

// Enter sets the bookmark on the parent of @. Where @ has several, or only the
// root, the first commit sets it.
func (j *jjRepo) Enter(ctx context.Context, branch string) error {
	return j.withScratch(ctx, func(s *scratch) error {
		at, err := j.readPosition(ctx, s, branch, "none()")
		switch {
		case err != nil:
			return err
		case at.isOffBranch():
			_, err = j.jj(ctx, s, "new", bookmarkRevset(branch))
		case len(at.marked) == 0 && len(at.working.parents) == 1:
			err = j.setBookmark(ctx, s, branch, at.working.parents[0])
		}
		return err
	})
}

func (j *jjRepo) setBookmark(ctx context.Context, s *scratch, branch, commit string) error {
	if _, err := j.jj(ctx, s, "bookmark", "set", "--allow-backwards", "-r", "commit_id("+commit+")", "--", jjString(branch)); err != nil {
		return err
	}
	return j.export(ctx, s, branch, commit)
}

// export shows the bookmark to a colocated git. jj does not do so from a further
// workspace, and only warns when it fails.
func (j *jjRepo) export(ctx context.Context, s *scratch, branch, commit string) error {
	if filepath.Base(j.common) != ".git" || readLine(filepath.Join(j.common, heads, branch)) == commit {
		return nil
	}
	_, err := j.jj(ctx, s, "git", "export", noSnapshot)
	return err
}

// Untracked lists every file that is not ignored: to ask jj would be to write.
func (j *jjRepo) Untracked(ctx context.Context) ([]string, error) {
	return j.untrackedFiles(ctx, j.noIndex())
}

func (j *jjRepo) UntrackState(ctx context.Context) error {
	return j.withScratch(ctx, func(s *scratch) error {
		_, err := j.jj(ctx, s, "file", "untrack", `root:".apnea" ~ root-file:".apnea/config.json"`)
		return err
	})
}

func (j *jjRepo) Remote(ctx context.Context) (Remote, error) {
	name, err := j.jj(ctx, nil, "config", "get", noSnapshot, "git.push")
	if err != nil && !exitedWith(err, 1) {
		return Remote{}, err
	}
	return j.remote(ctx, strings.TrimSpace(name))
}

// Push goes through git, since `jj git push` would also move a branch sideways.
func (j *jjRepo) Push(ctx context.Context, remote, branch, name string) error {
	run := func(args ...string) error {
		return j.withScratch(ctx, func(s *scratch) error { _, err := j.jj(ctx, s, args...); return err })
	}
	if err := run("git", "export"); err != nil {
		return err
	}
	if err := j.push(ctx, remote, branch, name); err != nil {
		return err
	}
	if err := run("git", "import"); err != nil || name != branch {
		return err
	}
	return run("bookmark", "track", "--remote=exact:"+jjString(remote), "--", "exact:"+jjString(branch))
}

// Head asks jj only if something has happened since @ was last seen.
func (j *jjRepo) Head(ctx context.Context, branch string) (string, error) {
	working, known := j.onIt.peek(j.operationStamp(branch))
	if known {
		return working.head(), nil
	}
	err := j.withScratch(ctx, func(s *scratch) (err error) { working, err = j.onBranch(ctx, s, branch); return err })
	return working.head(), err
}

// onBranch snapshots, and refuses an @ that has left the branch.
func (j *jjRepo) onBranch(ctx context.Context, s *scratch, branch string) (revision, error) {
	at, err := j.readPosition(ctx, s, branch, "none()")
	if err != nil {
		return revision{}, err
	}
	if at.isOffBranch() {
		return revision{}, j.refuseAstray(ctx, branch)
	}
	j.onIt.put(j.operationStamp(branch), at.working)
	return at.working, nil
}

// operationStamp changes with each jj operation, and with a checkout through git.
func (j *jjRepo) operationStamp(branch string) string {
	operations, _ := os.ReadDir(filepath.Join(jjRepoDir(j.root), "op_heads", "heads"))
	return fmt.Sprint(branch, operations, readLine(filepath.Join(j.common, "HEAD")))
}

func (j *jjRepo) Advance(ctx context.Context, branch string, snap Snapshot) error {
	if !state.IsObjectID(snap.Head) {
		return nil
	}
	return j.withScratch(ctx, func(s *scratch) error { return j.setBookmark(ctx, s, branch, snap.Head) })
}

func (j *jjRepo) Dirty(ctx context.Context) (bool, error) {
	paths, err := j.Uncommitted(ctx)
	return len(paths) > 0, err
}

// Uncommitted asks git, since jj can only see the working copy by recording it.
func (j *jjRepo) Uncommitted(ctx context.Context) ([]string, error) {
	if exists(j.root, ".git") {
		return openGit(j.root, j.env).Uncommitted(ctx)
	}
	const template = `if(self.parents().len() == 1, self.parents().map(|p| p.commit_id()).join(""), self.commit_id())` +
		` ++ "\0" ++ if(self.parents().len() > 1, self.diff().files().map(|f| f.path() ++ "\0").join(""))`
	out, err := j.jj(ctx, nil, "log", noSnapshot, "--no-graph", "-r", "@", "-T", template)
	if err != nil {
		return nil, err
	}
	// A merge is compared with its last snapshot, whose own changes jj has listed.
	base, inSnapshot, _ := strings.Cut(out, "\x00")
	dir, err := os.MkdirTemp(j.env.Get("TMPDIR"), "apnea")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	c := call{index: filepath.Join(dir, "index")}
	if !isZero(base) {
		if _, err := j.git(ctx, c, "read-tree", base); err != nil {
			return nil, err
		}
	}
	out, err = j.git(ctx, c, "ls-files", "-z", "--modified", "--others", "--exclude-standard", "--exclude=/.jj")
	paths := slices.DeleteFunc(records(inSnapshot+out), isOwn)
	slices.Sort(paths)
	return slices.Compact(paths), err
}
