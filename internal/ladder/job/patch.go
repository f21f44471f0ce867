package job

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"apnea/internal/ladder/files"
	"apnea/internal/proc"
	"apnea/internal/state"
)

// runGit runs with none of the machine's settings, so that a patch is the same
// bytes wherever it is made or applied.
func (j *activeJob) runGit(ctx context.Context, gitDir, workTree string, stdout io.Writer, args ...string) (string, error) {
	argv := []string{"git", "--git-dir=" + gitDir, "--work-tree=" + workTree, "-c", "core.excludesFile=" + os.DevNull}
	out, err := proc.Output(ctx, proc.Cmd{
		Argv: append(argv, args...), Dir: workTree, Stdout: stdout, Group: proc.Tethered,
		Env: proc.Env{"PATH=" + j.Env.Get("PATH"), "GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_GLOBAL=" + os.DevNull},
	})
	return string(out), err
}

// disableConversions keeps .gitattributes from converting any file.
func disableConversions(gitDir string) error {
	return files.Of(files.Bytes("info/attributes", "* -text -ident -working-tree-encoding !eol !diff\n")).CopyTo(gitDir)
}

// copyBaseRepository copies the new repository, so that the climber may commit,
// reset or delete its own.
func (j *activeJob) copyBaseRepository() error {
	return cmp.Or(files.Folder(j.pathOf(workFolder, ".git")).CopyTo(j.pathOf(snapshotFolder)), disableConversions(j.pathOf(snapshotFolder)))
}

// snapshotWorkspace returns the id of a tree of the workspace's files that are
// tracked or not ignored.
func (j *activeJob) snapshotWorkspace(ctx context.Context) (string, error) {
	dir := j.pathOf(workFolder)
	restore, err := hideRepositories(dir, j.pathOf(snapshotFolder))
	if err == nil {
		_, err = j.runGit(ctx, j.pathOf(snapshotFolder), dir, nil, "add", "--all")
	}
	var tree string
	err = cmp.Or(err, restore())
	if err == nil {
		tree, err = j.runGit(ctx, j.pathOf(snapshotFolder), dir, nil, "write-tree")
	}
	if err != nil {
		return "", fmt.Errorf("record the workspace: %w", err)
	}
	return strings.TrimSpace(tree), nil
}

// hideRepositories moves the .git of each subfolder aside, since git would
// record such a folder without its files.
func hideRepositories(dir, aside string) (restore func() error, err error) {
	var moved []string
	at := func(i int) string { return filepath.Join(aside, fmt.Sprint("nested-", i)) }
	err = filepath.WalkDir(dir, func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.Name() != ".git" {
			return nil
		}
		if filepath.Dir(name) != dir && os.Rename(name, at(len(moved))) == nil {
			moved = append(moved, name)
		}
		if entry.IsDir() {
			return fs.SkipDir
		}
		return nil
	})
	return func() (err error) {
		for i, name := range moved {
			err = cmp.Or(err, os.Rename(at(i), name))
		}
		return err
	}, err
}

// savePatch writes what the climber changed since the snapshot, and reports
// whether that is anything.
func (j *activeJob) savePatch(ctx context.Context, before string) (changed bool, err error) {
	if err := cmp.Or(files.Destroy(j.pathOf(workFolder, state.Folder)), os.MkdirAll(j.pathOf(workFolder), 0o777)); err != nil {
		return false, err
	}
	after, err := j.snapshotWorkspace(ctx)
	if err != nil {
		return false, err
	}
	return after != before, j.writeOutput(PatchFile, func(w io.Writer) error {
		_, err := j.runGit(ctx, j.pathOf(snapshotFolder), j.pathOf(workFolder), w, "diff-tree", "-r", "--patch", "--binary", "--no-renames", before, after)
		return err
	})
}
