package vcs

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"apnea/internal/disk"
)

// Checkouts puts a tree into a folder other than the working copy.
type Checkouts interface {
	// Revert returns tree with the given paths as base has them.
	Revert(ctx context.Context, tree, base string, paths []string) (string, error)
	// FillCheckout replaces c.Folder with a checkout, and returns the paths of its
	// submodules, which are empty. It changes nothing in the repository.
	FillCheckout(ctx context.Context, c Checkout) (submodules []string, err error)
	// WrittenIn lists the files that were changed, made or deleted in a checkout
	// since FillCheckout, but for ignored ones.
	WrittenIn(ctx context.Context, c Checkout) ([]string, error)
}

// Checkout is a tree in a folder of its own. It is a git repository that borrows
// the real one's objects, with Head checked out and Tree in the index.
type Checkout struct {
	// Folder holds apnea's index, and Root, which is somewhere below it.
	Folder, Root string
	Tree, Head   string
}

// inside makes a git command work on the checkout's files with the real
// repository's settings, such as its filters and line ends.
func (c Checkout) inside(hold *scratch) call {
	return call{index: filepath.Join(c.Folder, "index"), hold: hold, env: []string{"GIT_WORK_TREE=" + c.Root}}
}

func (o *objects) Revert(ctx context.Context, tree, base string, paths []string) (string, error) {
	if len(paths) == 0 {
		return tree, nil
	}
	entries, err := o.compare(ctx, base, tree)
	if err != nil {
		return "", err
	}
	_, undo := divide(entries, paths)
	return o.treeWithout(ctx, tree, undo)
}

func (o *objects) FillCheckout(ctx context.Context, c Checkout) (submodules []string, err error) {
	// The lock waits for the git of a killed apnea, which may still be writing here.
	err = o.withScratch(ctx, func(s *scratch) error {
		if err := cmp.Or(disk.RemoveTree(c.Folder), os.MkdirAll(c.Root, 0o700)); err != nil {
			return fmt.Errorf("make a folder for the checks: %w", err)
		}
		inside := c.inside(s)
		if _, err := o.git(ctx, inside, "read-tree", "--reset", "-u", "--no-recurse-submodules", c.Tree); err != nil {
			return err
		}
		listing, err := o.git(ctx, inside, "ls-files", "-z", "--stage", "--full-name", ":/")
		for _, record := range records(listing) {
			if about, name, _ := strings.Cut(record, "\t"); strings.HasPrefix(about, modeGitlink) {
				submodules = append(submodules, name)
			}
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return submodules, o.lendHistory(ctx, c)
}

// lendHistory makes a checkout a repository, so that checks can use git in it.
func (o *objects) lendHistory(ctx context.Context, c Checkout) error {
	refs, err := o.git(ctx, o.noIndex(), "for-each-ref", "--format=%(objectname) %(refname)", "refs/heads", "refs/tags", "refs/remotes")
	if err != nil {
		return err
	}
	// jj's merges have several parents, and before the first commit there is none.
	head, _, _ := strings.Cut(c.Head, "+")
	config := "[core]\nrepositoryformatversion = 0\n"
	if len(c.Tree) == 2*sha256.Size {
		config = "[core]\nrepositoryformatversion = 1\n[extensions]\nobjectformat = sha256\n"
	}
	files := map[string]string{
		"HEAD": cmp.Or(head, "ref: refs/heads/main") + "\n", "config": config, "packed-refs": refs,
		"objects/info/alternates": filepath.Join(o.common, "objects") + "\n",
	}
	for _, name := range []string{"shallow", "info/exclude", "info/attributes"} {
		if content, err := disk.ReadFile(filepath.Join(o.common, name)); err == nil {
			files[name] = string(content)
		}
	}
	gitDir, err := disk.Create(filepath.Join(c.Root, ".git"))
	if err != nil {
		return err
	}
	defer gitDir.Close()
	for name, content := range files {
		if err := cmp.Or(gitDir.MkdirAll(filepath.Dir(name), 0o777), gitDir.WriteFile(name, []byte(content), 0o666)); err != nil {
			return err
		}
	}
	return cmp.Or(gitDir.Mkdir("refs", 0o777), copyWithTime(filepath.Join(c.Folder, "index"), gitDir.Path("index")))
}

func (o *objects) WrittenIn(ctx context.Context, c Checkout) ([]string, error) {
	out, err := o.git(ctx, c.inside(nil), "ls-files", "-z", "--modified", "--others", "--exclude-standard", "--full-name", ":/")
	return slices.DeleteFunc(records(out), isOwn), err
}
