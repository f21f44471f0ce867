package cases

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"apnea/internal/fault"
	"apnea/internal/ladder/files"
	"apnea/internal/proc"
	"apnea/internal/state"
	"apnea/internal/vcs"
)

// BadCommit refuses a revision that cannot be found, or cannot become a case.
const BadCommit fault.Code = "bad_commit"

// History reads the commits of a user's repository, through the git binary,
// and writes nothing to it.
type History struct {
	env  proc.Env
	open func() (repository, error)
}

type repository struct {
	root    string
	backend state.Backend
	// gitDir is set where jj keeps its git repository out of sight.
	gitDir string
	// private lists the folders, each with a final slash, that no climber sees.
	private []string
}

// NewHistory looks, when first needed, for a repository around dir and then
// around the store.
func NewHistory(dir, store string, env proc.Env) *History {
	return &History{env: env, open: sync.OnceValues(func() (repository, error) {
		root, backend, err := vcs.Locate(dir)
		if err != nil {
			var storeErr error
			root, backend, storeErr = vcs.Locate(store)
			if storeErr != nil {
				return repository{}, err
			}
		}
		r := repository{root: root, backend: backend, private: []string{".apnea/"}}
		if inside, err := filepath.Rel(root, store); err == nil && filepath.IsLocal(inside) {
			r.private = append(r.private, filepath.Join(inside, "cases")+"/", filepath.Join(inside, "runs")+"/")
		}
		if _, err := os.Lstat(filepath.Join(root, ".git")); err == nil {
			return r, nil
		}
		out, err := proc.Output(context.Background(), proc.Cmd{Argv: jjCommand("git", "root"), Dir: root, Env: env})
		r.gitDir = strings.TrimSpace(string(out))
		return r, err
	})}
}

func jjCommand(args ...string) []string {
	return append([]string{"jj", "--ignore-working-copy", "--color=never", "--no-pager"}, args...)
}

func (h *History) gitCommand(args ...string) (proc.Cmd, error) {
	r, err := h.open()
	cmd := proc.Cmd{Argv: append([]string{"git"}, args...), Dir: r.root, Env: h.env}
	if r.gitDir != "" {
		cmd.Env = h.env.With("GIT_DIR=" + r.gitDir)
	}
	return cmd, err
}

func (h *History) runGit(ctx context.Context, args ...string) (string, error) {
	cmd, err := h.gitCommand(args...)
	if err != nil {
		return "", err
	}
	out, err := proc.Output(ctx, cmd)
	return string(out), err
}

// Commits lists what a revision, a range or a jj revset names, oldest first.
func (h *History) Commits(ctx context.Context, rev string) ([]string, error) {
	r, err := h.open()
	if err != nil {
		return nil, err
	}
	if r.backend == state.JJ && !state.IsObjectID(rev) {
		argv := jjCommand("log", "--no-graph", "--reversed", "--revisions="+rev, "-T", `commit_id ++ "\n"`)
		if out, err := proc.Output(ctx, proc.Cmd{Argv: argv, Dir: r.root, Env: h.env}); err == nil && len(out) > 0 {
			return strings.Fields(string(out)), nil
		}
	}
	out, err := h.runGit(ctx, "rev-list", "--no-walk", "--reverse", "--end-of-options", rev, "--")
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	if err == nil && out == "" {
		return nil, fault.New(BadCommit, "%q names no commit: the range is empty; write the older end first", rev)
	}
	if err != nil {
		return nil, fault.New(BadCommit, "%q names no commit in %s; check it, or fetch it", rev, r.root)
	}
	return strings.Fields(out), nil
}

// Resolve returns the id of the one commit that rev names.
func (h *History) Resolve(ctx context.Context, rev string) (string, error) {
	commits, err := h.Commits(ctx, rev)
	if err != nil {
		return "", err
	}
	if len(commits) > 1 {
		return "", fault.New(BadCommit, "%q names %d commits; name one", rev, len(commits))
	}
	return commits[0], nil
}

type blob struct {
	name, id string
	mode     fs.FileMode
}

// Checkouts lists the repository's working trees, and the folder with its commits.
// Outside a repository there are none.
func (h *History) Checkouts(ctx context.Context) []string {
	r, err := h.open()
	if err != nil {
		return nil
	}
	git, jj := vcs.Folders(r.root, r.backend)
	folders := []string{r.root, git, jj, vcs.MainRoot(r.root, r.backend)}
	listing, _ := h.runGit(ctx, "worktree", "list", "--porcelain") // Plain jj has no worktrees.
	for line := range strings.Lines(listing) {
		if folder, found := strings.CutPrefix(strings.TrimSuffix(line, "\n"), "worktree "); found {
			folders = append(folders, folder)
		}
	}
	return folders
}

func (h *History) privateFolders() []string {
	r, _ := h.open()
	return r.private
}

func (h *History) isPublic(name string) bool {
	return !slices.ContainsFunc(h.privateFolders(), func(folder string) bool { return strings.HasPrefix(name, folder) })
}

// listBlobs lists a commit's files. It leaves out submodules, whose files are in
// another repository.
func (h *History) listBlobs(ctx context.Context, commit string) ([]blob, error) {
	out, err := h.runGit(ctx, "ls-tree", "-r", "-z", commit)
	modes := map[string]fs.FileMode{"100755": files.Executable, "120000": files.Link}
	var blobs []blob
	for line := range strings.SplitSeq(out, "\x00") {
		facts, name, _ := strings.Cut(line, "\t")
		if f := strings.Fields(facts); len(f) == 3 && f[1] == "blob" && h.isPublic(name) {
			blobs = append(blobs, blob{name, f[2], cmp.Or(modes[f[0]], files.Plain)})
		}
	}
	return blobs, err
}

// Tree returns a commit's files: those that keep accepts, or all if it is nil. git
// archive would not do, since export-ignore often leaves out the tests.
func (h *History) Tree(ctx context.Context, commit string, keep func(name string) bool) files.Tree {
	return func(visit func(files.File) error) error {
		blobs, err := h.listBlobs(ctx, commit)
		if err != nil {
			return fmt.Errorf("list commit %s: %w", commit, err)
		}
		blobs = slices.DeleteFunc(blobs, func(b blob) bool { return keep != nil && !keep(b.name) })
		var ids strings.Builder
		for _, b := range blobs {
			ids.WriteString(b.id + "\n")
		}
		cmd, _ := h.gitCommand("cat-file", "--batch", "--buffer") // The listing has shown that the repository opens.
		r, w := io.Pipe()
		defer r.Close()
		cmd.Stdin = strings.NewReader(ids.String())
		cmd.Stdout = w
		go func() {
			_, err := proc.Output(ctx, cmd)
			w.CloseWithError(err)
		}()
		return readBlobs(bufio.NewReader(r), blobs, visit)
	}
}

func readBlobs(batch *bufio.Reader, blobs []blob, visit func(files.File) error) error {
	for _, b := range blobs {
		f := files.File{Name: b.name, Mode: b.mode}
		if _, err := fmt.Fscanf(batch, b.id+" blob %d\n", &f.Size); err != nil {
			return fmt.Errorf("read %s from git: %w", b.name, err)
		}
		body := &io.LimitedReader{R: batch, N: f.Size}
		f.Body = body
		if err := visit(f); err != nil {
			return err
		}
		if _, err := batch.Discard(int(body.N) + 1); err != nil {
			return fmt.Errorf("read %s from git: %w", b.name, err)
		}
	}
	return nil
}
