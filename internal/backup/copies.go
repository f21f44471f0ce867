package backup

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"apnea/internal/disk"
)

// The limits on copies of ignored files. The smallest files are copied first.
// Files with uncommitted changes have no limit.
const (
	largestIgnoredFile = 32 << 20
	mostIgnoredBytes   = 128 << 20
	mostIgnoredFiles   = 1000
)

// folderStamp is the stamp of any folder, since only its loss is of interest.
const folderStamp = "folder"

// look returns a file's stamp and size without reading it.
func (k *Keeper) look(name string) (stamp string, size int64) {
	var s unix.Stat_t
	if unix.Lstat(filepath.Join(k.root, name), &s) != nil {
		return "", 0
	}
	if s.Mode&unix.S_IFMT == unix.S_IFDIR {
		return folderStamp, 0
	}
	return fmt.Sprintf("%x-%x-%x-%x", s.Ino, s.Size, s.Mtim.Nano(), s.Ctim.Nano()), s.Size
}

func (k *Keeper) changedAt(name string) time.Time {
	var s unix.Stat_t
	if unix.Lstat(filepath.Join(k.root, name), &s) != nil {
		return time.Time{}
	}
	return time.Unix(s.Ctim.Unix())
}

// renewCopies copies each file that has changed since its copy was made. It runs
// between two pieces of work, so whatever it finds is the user's doing.
func (k *Keeper) renewCopies() error {
	changed := map[string]file{}
	for name, f := range k.inventory.Files {
		stamp, size := k.look(name)
		if stamp != f.Stamp {
			changed[name] = file{Stamp: stamp, Size: size}
		}
	}
	if len(changed) == 0 {
		return nil
	}
	superseded, err := k.renew(changed)
	for name := range superseded {
		k.inventory.Files[name].Replaced = ""
	}
	if err != nil {
		return err
	}
	// The copy of a file that the user deleted stays until the run ends. After a
	// power cut, it may have been work that deleted it.
	maps.DeleteFunc(superseded, func(name, _ string) bool { return changed[name].Stamp == "" })
	return k.dropCopies(superseded)
}

// renew takes the given stamps and sizes, and copies those files durably. It returns
// the earlier copy of each file whose content is different now.
func (k *Keeper) renew(changed map[string]file) (superseded map[string]string, err error) {
	if err := os.MkdirAll(k.path(copiesFolder), 0o700); err != nil {
		return nil, err
	}
	room := k.roomBesides(changed)
	smallestFirst := slices.SortedFunc(maps.Keys(changed), func(a, b string) int {
		return cmp.Or(cmp.Compare(changed[a].Size, changed[b].Size), strings.Compare(a, b))
	})
	superseded = map[string]string{}
	var written []string
	for _, name := range smallestFirst {
		f, now := k.inventory.Files[name], changed[name]
		if now.Stamp != "" && now.Stamp != folderStamp && (f.Kind != ignored || room.take(now.Size)) {
			if now.Copy, err = k.copyIn(name); err != nil {
				return nil, err
			}
		}
		if now.Copy != f.Copy && now.Copy != "" {
			written = append(written, path.Join(copiesFolder, now.Copy))
		}
		if now.Copy != f.Copy && f.Copy != "" {
			superseded[name] = f.Copy
		}
		f.Stamp = now.Stamp
		f.Size = now.Size
		f.Copy = now.Copy
	}
	return superseded, k.sync(append(written, copiesFolder))
}

// room is what is left of the limits.
type room struct {
	bytes int64
	files int
}

func (k *Keeper) roomBesides(changed map[string]file) *room {
	left := &room{bytes: mostIgnoredBytes, files: mostIgnoredFiles}
	for name, f := range k.inventory.Files {
		if _, renewed := changed[name]; !renewed && f.Kind == ignored && f.Copy != "" {
			left.take(f.Size)
		}
	}
	return left
}

func (r *room) take(size int64) bool {
	if size > largestIgnoredFile || size > r.bytes || r.files == 0 {
		return false
	}
	r.bytes -= size
	r.files--
	return true
}

// copyIn copies a working file, and returns the copy's name, which is the same for
// the same path, mode and content. It is "" for what is not a file or a link, and
// for what cannot be read.
func (k *Keeper) copyIn(name string) (string, error) {
	temp := k.path(copiesFolder, "new")
	sum := sha256.New()
	sum.Write([]byte(name))
	err := copyFile(filepath.Join(k.root, name), temp, sum)
	if errors.Is(err, fs.ErrPermission) || errors.Is(err, fs.ErrNotExist) || errors.Is(err, errSpecialFile) {
		return "", nil
	}
	if err != nil {
		return "", err
	}
	copyName := fmt.Sprintf("%.12x", sum.Sum(nil))
	if _, err := os.Lstat(k.path(copiesFolder, copyName)); err == nil && k.inventory.Files[name].Copy == copyName {
		return copyName, os.Remove(temp)
	}
	return copyName, os.Rename(temp, k.path(copiesFolder, copyName))
}

var errSpecialFile = errors.New("not a regular file or a link")

// copyFile replaces to with a copy of a file or link, with its mode and time.
// The mode and the content also go to digest.
func copyFile(from, to string, digest io.Writer) error {
	info, err := os.Lstat(from)
	if err != nil {
		return err
	}
	fmt.Fprint(digest, info.Mode())
	if err := os.Remove(to); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if info.Mode()&fs.ModeSymlink != 0 {
		target, err := os.Readlink(from)
		fmt.Fprint(digest, target)
		return cmp.Or(err, os.Symlink(target, to))
	}
	if !info.Mode().IsRegular() {
		return errSpecialFile
	}
	source, err := os.OpenFile(from, os.O_RDONLY|syscall.O_NOFOLLOW|syscall.O_NONBLOCK, 0)
	if err != nil {
		return err
	}
	defer source.Close()
	target, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(io.MultiWriter(target, digest), source)
	return cmp.Or(err, target.Chmod(info.Mode().Perm()), target.Close(), os.Chtimes(to, info.ModTime(), info.ModTime()))
}

// copyOut puts a file's copy in its place in one step, so that a kill never leaves
// half of it, which would pass for a change.
func (k *Keeper) copyOut(name string) error {
	tree, err := disk.Open(k.root)
	if err != nil {
		return err
	}
	defer tree.Close()
	// This refuses a link that leads out of the working copy.
	if err := tree.MkdirAll(path.Dir(name), 0o777); err != nil {
		return err
	}
	source, temp := k.path(copiesFolder, k.inventory.Files[name].Copy), k.path(copiesFolder, "new")
	if err := copyFile(source, temp, io.Discard); err != nil {
		return err
	}
	err = os.Rename(temp, tree.Path(name))
	if errors.Is(err, syscall.EXDEV) {
		// A worktree may be on another file system than its repository.
		err = copyFile(source, tree.Path(name), io.Discard)
	}
	return cmp.Or(err, tree.Sync(name, path.Dir(name)))
}

func (k *Keeper) sync(names []string) error {
	dir, err := disk.Open(k.folder)
	if err != nil {
		return err
	}
	defer dir.Close()
	for batch := range slices.Chunk(names, 32) {
		if err := dir.Sync(batch...); err != nil {
			return err
		}
	}
	return nil
}

// dropCopies deletes copies once the saved inventory no longer names them.
func (k *Keeper) dropCopies(copies map[string]string) error {
	if err := k.save(); err != nil {
		return err
	}
	for _, name := range copies {
		_ = os.Remove(k.path(copiesFolder, name)) // Discard gets what is left.
	}
	return nil
}

// OriginalOf returns the user's file that a working file is a copy of, or "".
func (k *Keeper) OriginalOf(name string) string {
	// Two files as short as "{}" may well be equal by chance.
	const shortest = 8
	_, size := k.look(name)
	if size < shortest {
		return ""
	}
	if k.bySize == nil {
		k.bySize = map[int64][]string{}
		for _, original := range slices.Sorted(maps.Keys(k.inventory.Files)) {
			if f := k.inventory.Files[original]; f.Copy != "" && (f.Kind == dirty || f.Kind == hidden || f.Kind == ignored) {
				k.bySize[f.Size] = append(k.bySize[f.Size], original)
			}
		}
	}
	for _, original := range k.bySize[size] {
		if original != name && sameContent(filepath.Join(k.root, name), k.path(copiesFolder, k.inventory.Files[original].Copy)) {
			return original
		}
	}
	return ""
}

func sameContent(a, b string) bool {
	digest := func(file string) string {
		f, err := os.OpenFile(file, os.O_RDONLY|syscall.O_NOFOLLOW|syscall.O_NONBLOCK, 0)
		if err != nil {
			return file
		}
		defer f.Close()
		sum := sha256.New()
		if _, err := io.Copy(sum, f); err != nil {
			return file
		}
		return string(sum.Sum(nil))
	}
	return digest(a) == digest(b)
}
