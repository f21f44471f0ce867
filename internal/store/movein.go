package store

import (
	"bytes"
	"context"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"time"

	"apnea/internal/disk"
	"apnea/internal/state"
)

// isLeftover reports whether a name at the top of .apnea/ is an older apnea's lock, request or
// temporary file, which is of no use once that apnea has ended.
func isLeftover(name string) bool {
	return slices.Contains([]string{runLock, driverLock, notesLock, stopFile, ".state.json.tmp", ".facts.json.tmp"}, name)
}

// MoveIn moves the real files of runs from .apnea/ into the home, one rename at a
// time. Readers look in both places, so a kill at any point loses nothing. Files
// that the repository tracks are copied, and stay. A file whose name is taken
// replaces nothing: it is kept beside the other, and named in a notice.
//
// listTracked is called only if there is something to move.
func (l *Locked) MoveIn(ctx context.Context, patience time.Duration, listTracked func() ([]string, error)) error {
	if err := l.recordRoot(); err != nil {
		return err
	}
	visible, err := l.openVisible()
	if visible == nil {
		return err
	}
	entries, err := visible.List(".")
	entries = slices.DeleteFunc(entries, func(entry fs.DirEntry) bool {
		return entry.Type()&fs.ModeSymlink != 0 || !state.IsRunEntry(entry.Name()) && !isLeftover(entry.Name())
	})
	if len(entries) == 0 {
		return err
	}
	release, err := excludeOlderApnea(ctx, visible, patience)
	if err != nil {
		return err
	}
	defer release()
	m, err := l.newMove(visible, listTracked)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if err := m.moveTopEntry(entry.Name()); err != nil {
			return fmt.Errorf("move %s into %s: %w", visible.Path(entry.Name()), l.homePath, err)
		}
	}
	return nil
}

// excludeOlderApnea takes the lock that an older apnea uses, which cannot follow
// the links.
func excludeOlderApnea(ctx context.Context, visible *disk.Dir, patience time.Duration) (release func(), err error) {
	if isReal(visible, driverLock) && isHeld(visible, driverLock) {
		return nil, refuseBusy(visible, driverLock).Try("apnea stop")
	}
	if !isReal(visible, runLock) {
		return func() {}, nil
	}
	lock, err := awaitLock(ctx, visible, runLock, patience)
	if err != nil {
		return nil, err
	}
	return lock.Release, nil
}

// move is one pass over .apnea/.
type move struct {
	*Locked
	from *disk.Dir
	// tracked holds the names that the repository tracks, in lower case, and staying
	// every folder in which something has to stay.
	tracked, staying map[string]bool
	copies           copies
	// artifact is the name that an agent is to write.
	artifact string
}

func (l *Locked) newMove(visible *disk.Dir, listTracked func() ([]string, error)) (*move, error) {
	m := &move{Locked: l, from: visible, tracked: map[string]bool{}, staying: map[string]bool{}, copies: l.readCopies()}
	tracked, err := listTracked()
	for _, file := range tracked {
		name := nameOf(strings.ToLower(file))
		m.tracked[name] = true
		m.keepFolder(path.Dir(name))
	}
	// A state that cannot be read has no agent that apnea could wait for.
	if r, _ := l.Peek(StateFile); r != nil {
		if r.Working() && isRealFolder(visible, path.Dir(nameOf(r.Turn.Artifact))) {
			m.artifact = nameOf(r.Turn.Artifact)
			m.keepFolder(path.Dir(m.artifact))
		}
		if agents := nameOf(r.Dir() + "/" + agentsFolder); holdsLiveAgent(visible, agents) {
			m.tracked[agents] = true
			m.keepFolder(agents)
		}
	}
	return m, err
}

func (m *move) keepFolder(name string) {
	for ; name != "."; name = path.Dir(name) {
		m.staying[strings.ToLower(name)] = true
	}
}

// holdsLiveAgent reports whether a launcher holds one of a folder's records. It
// writes there until its agent ends, and its lock is the proof of life.
func holdsLiveAgent(visible *disk.Dir, folder string) bool {
	records, _ := visible.List(folder) // Behind a link there is nothing to move.
	return slices.ContainsFunc(records, func(record fs.DirEntry) bool {
		return path.Ext(record.Name()) == ".jsonl" && isHeld(visible, path.Join(folder, record.Name()))
	})
}

func (m *move) moveTopEntry(name string) error {
	if !isLeftover(name) {
		return m.moveEntry(name)
	}
	if m.tracked[name] {
		return nil
	}
	return m.from.RemoveAll(name)
}

func (m *move) moveEntry(name string) error {
	info, err := m.from.Lstat(name)
	tracked := m.tracked[strings.ToLower(name)]
	switch {
	case err != nil:
		return ignoreMissing(err) // An agent has just renamed it.
	case info.IsDir() && !tracked:
		return m.moveFolder(name)
	case !info.Mode().IsRegular(), m.isBeingWritten(name):
		return nil
	case tracked:
		return m.copyTracked(name)
	}
	return m.moveFile(name)
}

// isBeingWritten picks out the awaited artifact, and what may be its temporary file.
func (m *move) isBeingWritten(name string) bool {
	beside := m.artifact != "" && path.Dir(name) == path.Dir(m.artifact)
	return name == m.artifact || beside && !state.IsFinishedFile(path.Base(name))
}

func (m *move) moveFolder(name string) error {
	stays := m.staying[strings.ToLower(name)]
	if !stays && !m.home.Exists(name) && m.renameFolder(name) {
		return m.home.Sync(path.Dir(name))
	}
	entries, err := m.from.List(name)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if err := m.moveEntry(path.Join(name, entry.Name())); err != nil {
			return err
		}
	}
	if stays {
		return m.home.MakeDir(name)
	}
	return m.removeEmptied(name)
}

// renameFolder fails across file systems, where the files go one by one.
func (m *move) renameFolder(name string) bool {
	return m.home.MakeDir(path.Dir(name)) == nil && os.Rename(m.from.Path(name), m.home.Path(name)) == nil
}

// removeEmptied removes a folder that holds nothing but links to the home.
func (m *move) removeEmptied(name string) error {
	entries, err := m.from.List(name)
	foreign := func(entry fs.DirEntry) bool {
		return entry.Type()&fs.ModeSymlink == 0 || !m.home.Exists(path.Join(name, entry.Name()))
	}
	if err != nil || slices.ContainsFunc(entries, foreign) {
		return err
	}
	return m.from.RemoveAll(name)
}

func (m *move) moveFile(name string) error {
	switch {
	case m.copies.has(m.from, name), sameContent(m.from, m.home, name):
		return m.from.Remove(name)
	case m.home.Exists(name):
		return m.home.MoveFrom(m.from, name, m.noteStray(name))
	}
	return m.home.MoveFrom(m.from, name, name)
}

// noteStray returns the name under which to keep a file whose own is taken.
func (m *move) noteStray(name string) string {
	stray := fmt.Sprintf("%s.stray.%d", name, time.Now().UnixMilli())
	m.notices = append(m.notices, fmt.Sprintf("%s/%s was a file of its own, which differs from the run's; the run's still holds, and the other is kept as %s/%s",
		state.Folder, name, state.Folder, stray))
	return stray
}

func sameContent(a, b *disk.Dir, name string) bool {
	first, errFirst := a.Read(name)
	second, errSecond := b.Read(name)
	return errFirst == nil && errSecond == nil && bytes.Equal(first, second)
}

func ignoreMissing(err error) error {
	if os.IsNotExist(err) {
		return nil
	}
	return err
}
