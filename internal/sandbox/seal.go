package sandbox

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"apnea/internal/disk"
	"apnea/internal/proc"
)

// Seal is a record of some files and folders, by which a later change to them
// can be told. It stands in where a back end cannot guard them.
type Seal struct {
	Roots []string `json:"roots"`
	// Skipped are paths below the roots that may change.
	Skipped []string `json:"skipped,omitempty"`
	// ByContent suits files that tools rewrite unchanged. Otherwise sizes and times
	// are compared, which reads nothing.
	ByContent bool              `json:"by_content,omitempty"`
	Marks     map[string]string `json:"marks"`
	// Settings is a file of settings as it was, so that a change to it can be shown.
	SettingsFile string `json:"settings_file,omitempty"`
	Settings     string `json:"settings,omitempty"`
}

// Taken returns the seal with the files as they are now.
func (s Seal) Taken() Seal {
	s.Marks = map[string]string{}
	settings, _ := disk.ReadFile(s.SettingsFile) // With no such file there are none.
	s.Settings = string(settings)
	for _, root := range s.Roots {
		// A path that is missing or unreadable has no mark, which is a state too.
		_ = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
			switch skipped := slices.Contains(s.Skipped, path); {
			case err != nil:
			case skipped && entry.IsDir():
				return filepath.SkipDir
			case !skipped && !entry.IsDir():
				s.Marks[path] = s.mark(path)
			}
			return nil
		})
	}
	return s
}

// mark goes by what a link leads to.
func (s Seal) mark(path string) string {
	target, _ := os.Readlink(path)
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() {
		return target
	}
	if !s.ByContent {
		return fmt.Sprint(target, info.Size(), info.ModTime().UnixNano())
	}
	sum := sha256.New()
	if file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0); err == nil {
		_, _ = io.Copy(sum, file)
		_ = file.Close()
	}
	const executable = 0o100
	return fmt.Sprintf("%s %o %s", target, info.Mode()&executable, hex.EncodeToString(sum.Sum(nil)))
}

// Broken lists the files that have changed, come or gone since the seal was taken.
func (s Seal) Broken() []string { return s.Differences(s.Taken()) }

// Changed is Broken without the files that have come, and without logs.
func (s Seal) Changed() []string {
	return slices.DeleteFunc(s.Broken(), func(path string) bool {
		_, sealed := s.Marks[path]
		return !sealed || filepath.Ext(path) == ".log"
	})
}

// SettingsChange shows the lines of the settings file that have gone and come.
func (s Seal) SettingsChange() string {
	before, after := strings.Split(s.Settings, "\n"), strings.Split(s.Taken().Settings, "\n")
	var shown []string
	for _, line := range without(before, after) {
		shown = append(shown, "- "+strings.TrimSpace(line))
	}
	for _, line := range without(after, before) {
		shown = append(shown, "+ "+strings.TrimSpace(line))
	}
	return strings.Join(shown, "\n")
}

// Differences lists the files on which two seals disagree.
func (s Seal) Differences(other Seal) []string {
	all := slices.Concat(slices.Collect(maps.Keys(s.Marks)), slices.Collect(maps.Keys(other.Marks)))
	slices.Sort(all)
	return slices.DeleteFunc(slices.Compact(all), func(path string) bool {
		before, was := s.Marks[path]
		after, is := other.Marks[path]
		return was == is && before == after
	})
}

// Seals are those of a tree in which something confined is at work. They are kept
// where it cannot reach them.
type Seals struct {
	// Repository covers what would make git or apnea run a program, and Store
	// covers the run's files.
	Repository, Store Seal
	// Tampered lists the run's files that have been found changed.
	Tampered []string
	// Reported says that the user has been told of a change.
	Reported bool
}

// SealRepository covers the files by which a command could have something run
// outside later. Those outside the tree are covered only for hooks, since nothing
// else can write them, and another checkout's user may.
func (s *Sandbox) SealRepository(forHooks bool) Seal {
	w := s.workspace
	roots := []string{filepath.Join(w.notes(), "config.json")}
	if pointer := filepath.Join(w.Tree, ".git"); pointer != w.Git && len(subfolders(pointer)) == 0 {
		roots = append(roots, pointer)
	}
	folders := slices.Concat([]string{w.Git}, subfolders(filepath.Join(w.Git, "modules")))
	if forHooks || within(w.Git, w.Tree) {
		for _, folder := range folders {
			for _, name := range []string{"config", "config.worktree", "commondir", "hooks", "info/attributes"} {
				roots = append(roots, filepath.Join(folder, name))
			}
		}
	}
	if w.JJ != "" && within(w.JJ, w.Tree) {
		roots = append(roots, filepath.Join(w.JJ, "config.toml"), filepath.Join(w.JJ, "store", "git_target"))
	}
	return Seal{Roots: roots, ByContent: true, SettingsFile: filepath.Join(w.Git, "config")}.Taken()
}

// SealFile is where a tree's seals are kept. It is not synced: after a power cut
// nothing is at work.
type SealFile string

// SealFileOf runs no self-test, and touches nothing.
func SealFileOf(env proc.Env, tree string) SealFile {
	return SealFile(filepath.Join(string(areaOf(env)), sealFiles, digest(tree)))
}

// Load returns nil if there are no seals.
func (f SealFile) Load() *Seals {
	var seals *Seals
	if data, err := os.ReadFile(string(f)); err != nil || json.Unmarshal(data, &seals) != nil {
		return nil
	}
	return seals
}

// Save removes the file if it is given nil.
func (f SealFile) Save(seals *Seals) error {
	path := string(f)
	if seals == nil {
		_ = os.Remove(path) // There may be none.
		return nil
	}
	data, err := json.Marshal(seals)
	if err != nil {
		return err
	}
	if err := cmp.Or(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path+".new", data, 0o600)); err != nil {
		return fmt.Errorf("record what the sandbox cannot guard: %w", err)
	}
	return os.Rename(path+".new", path)
}
