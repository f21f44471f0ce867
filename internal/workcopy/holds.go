package workcopy

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"apnea/internal/vcs"
)

// Stamp stands for a file's content and mode. It is "" if there is no such file.
func (t Tracker) Stamp(file string) string {
	path := filepath.Join(t.Root, file)
	info, err := os.Lstat(path)
	if err != nil {
		return ""
	}
	sum := sha256.New()
	fmt.Fprint(sum, info.Mode()&(os.ModeType|0o100))
	if !info.Mode().IsRegular() {
		target, _ := os.Readlink(path)
		fmt.Fprint(sum, target)
	} else if f, err := os.Open(path); err == nil {
		defer f.Close()
		_, _ = io.Copy(sum, f) // A file that cannot be read gets another stamp, which is the safe side.
	}
	return fmt.Sprintf("%.12x", sum.Sum(nil))
}

// ObserveHolds accounts for held files that have changed since the last look.
func (t Tracker) ObserveHolds() { t.Run.Observe(t.Stamp) }

// reconcileHolds ends the holds that a commit has overtaken: what is on the branch
// can no longer be left out, so the review has to show it.
func (t Tracker) reconcileHolds(ctx context.Context, s vcs.Snapshot) error {
	if len(t.Run.Held) == 0 {
		return nil
	}
	fresh, err := t.AddedPaths(ctx, s.HeadTree, s.Tree)
	if err != nil {
		return err
	}
	committed, err := t.CommittedPaths(ctx, s)
	if err == nil {
		t.Run.Reconcile(fresh, committed, t.Stamp)
	}
	return err
}

// MadeSince lists the new files that have appeared since an earlier tree. A file
// that the phase deleted and a check put back is not among them: to leave it out
// would be to commit its old version.
func (t Tracker) MadeSince(ctx context.Context, before string, after vcs.Snapshot) ([]string, error) {
	appeared, err := t.AddedPaths(ctx, before, after.Tree)
	if len(appeared) == 0 {
		return nil, err
	}
	fresh, err := t.AddedPaths(ctx, after.HeadTree, after.Tree)
	isFresh := memberOf(fresh)
	return slices.DeleteFunc(appeared, func(file string) bool { return !isFresh(file) }), err
}

// MadeBy lists the files that appear while work runs. It takes no snapshot, so it
// also works during a turn, when the repository may be read-only.
func (t Tracker) MadeBy(ctx context.Context, work func()) ([]string, error) {
	before, err := t.Repo.Untracked(ctx)
	if err != nil {
		return nil, err
	}
	work()
	after, err := t.Repo.Untracked(context.WithoutCancel(ctx))
	return slices.DeleteFunc(after, memberOf(before)), err
}

func memberOf(files []string) func(string) bool {
	slices.Sort(files)
	return func(file string) bool {
		_, found := slices.BinarySearch(files, file)
		return found
	}
}
