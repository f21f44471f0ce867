package store

import (
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"apnea/internal/disk"
	"apnea/internal/fault"
	"apnea/internal/state"
	"apnea/internal/text"
)

// Agent CLIs refuse to write into .git, so each role has a real folder in .apnea/,
// its outbox. An artifact is accepted from there, or from the path that the run
// gives it.
const outboxFolder = "outbox"

// Outbox returns the folder that a role may write to.
func (s *Store) Outbox(role state.Role) string {
	return filepath.Join(s.root, state.Folder, outboxFolder, string(role))
}

// OutboxPath returns where a role is told to write an artifact.
func (s *Store) OutboxPath(role state.Role, artifact string) string {
	return filepath.Join(s.root, state.Folder, outboxName(role, artifact))
}

// outboxName ends as the artifact's own path does, so that a late write for an
// earlier round is not taken for this one's.
func outboxName(role state.Role, artifact string) string {
	name := nameOf(artifact)
	if i := strings.LastIndex(name, "artifacts/"); i >= 0 {
		name = name[i:]
	}
	return path.Join(outboxFolder, string(role), name)
}

// Arrival is a turn's artifact as it is on disk now.
type Arrival struct {
	Text string
	// Changed is when it was last written or renamed.
	Changed time.Time
	// Renamed means that it was moved here after its last write. The clock is
	// coarse, so a rename right after the write may not show.
	Renamed bool
}

// place is one of the spots where an artifact may have been written.
type place struct {
	dir  *disk.Dir
	name string
	info fs.FileInfo
}

// placesOf lists the spots that hold a version of an artifact, the latest last.
func (s *Store) placesOf(role state.Role, artifact string) []place {
	visible, _ := s.openVisible() // Without that folder there is only the home.
	var found []place
	for _, p := range []place{{dir: s.openHome(), name: nameOf(artifact)}, {dir: visible, name: nameOf(artifact)}, {dir: visible, name: outboxName(role, artifact)}} {
		if p.dir == nil {
			continue
		}
		p.info, _ = p.dir.Lstat(p.name)
		ourLink := p.info != nil && p.dir == visible && p.name == nameOf(artifact) && p.info.Mode()&fs.ModeSymlink != 0
		if p.info != nil && !ourLink && (p.dir != visible || !s.copiedBefore(visible, p.name)) {
			found = append(found, p)
		}
	}
	slices.SortStableFunc(found, func(a, b place) int { return a.info.ModTime().Compare(b.info.ModTime()) })
	return found
}

// Arrival reads the latest version of a turn's artifact. Its error is
// fs.ErrNotExist if there is none.
func (s *Store) Arrival(turn *state.Turn) (Arrival, error) {
	places := s.placesOf(turn.Role, turn.Artifact)
	if len(places) == 0 {
		return Arrival{}, fs.ErrNotExist
	}
	latest := places[len(places)-1]
	data, err := latest.dir.Read(latest.name)
	// The times are read last, so that they are no older than the text.
	written, changed, errTimes := latest.dir.Times(latest.name)
	if err == nil {
		err = errTimes
	}
	return Arrival{Text: text.Decode(data), Changed: changed, Renamed: changed.After(written)}, err
}

// WatchArrival reports changes to a turn's artifact.
func (s *Store) WatchArrival(turn *state.Turn) *Watch {
	files := []string{s.RealPath(turn.Artifact), s.OutboxPath(turn.Role, turn.Artifact)}
	if visible, _ := s.openVisible(); isReal(visible, path.Dir(nameOf(turn.Artifact))) {
		files = append(files, visible.Path(nameOf(turn.Artifact)))
	}
	return watchFiles(files...)
}

// Collect moves the latest version of an artifact to its own path, and sets any
// other aside. Whatever the role has left beside it in the outbox is kept too.
func (l *Locked) Collect(r *state.Run, role state.Role, artifact string) error {
	places := l.placesOf(role, artifact)
	inPlace := len(places) > 0 && places[len(places)-1].dir == l.home
	for _, p := range places {
		if p.dir == l.home || !p.info.Mode().IsRegular() {
			continue
		}
		target := nameOf(artifact)
		if inPlace {
			target = fmt.Sprintf("%s.bak.%d", target, p.info.ModTime().UnixMilli())
		} else if _, err := l.SetAside(artifact); err != nil {
			return err
		}
		if err := l.home.MoveFrom(p.dir, p.name, target); err != nil {
			return fmt.Errorf("take in %s: %w", p.dir.Path(p.name), err)
		}
	}
	return l.keepLeftovers(r, path.Dir(outboxName(role, artifact)))
}

// keepLeftovers moves the other files that a role wrote beside its artifact, so that
// no check or formatter trips over them.
func (l *Locked) keepLeftovers(r *state.Run, folder string) error {
	visible, err := l.openVisible()
	if visible == nil {
		return err
	}
	entries, _ := visible.List(folder) // An outbox that is gone holds nothing.
	for _, entry := range entries {
		if !entry.Type().IsRegular() {
			continue
		}
		keptAs := fmt.Sprintf("%s/tasks/left-over/%s.%d", r.Dir(), entry.Name(), time.Now().UnixMilli())
		if err := l.home.MoveFrom(visible, path.Join(folder, entry.Name()), nameOf(keptAs)); ignoreMissing(err) != nil {
			return err
		}
	}
	return nil
}

// CloseOutboxes removes the outboxes of a run that has ended, and keeps what is in them.
func (l *Locked) CloseOutboxes(r *state.Run) error {
	visible, err := l.openVisible()
	if visible == nil || !isRealFolder(visible, outboxFolder) {
		return err
	}
	err = fs.WalkDir(visible.FS(), outboxFolder, func(name string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.IsDir() {
			return err
		}
		return l.keepLeftovers(r, name)
	})
	if err != nil {
		return err
	}
	return visible.RemoveAll(outboxFolder)
}

// OpenOutbox makes the folder in which a role is to write an artifact.
func (l *Locked) OpenOutbox(role state.Role, artifact string) error {
	visible, err := l.createVisible()
	if err != nil {
		return err
	}
	if visible.Exists(outboxFolder) && !isRealFolder(visible, outboxFolder) {
		return fault.New(fault.BadFile, "%s must be a folder, not a link or a file; move it away", visible.Path(outboxFolder))
	}
	return visible.MkdirAll(path.Dir(outboxName(role, artifact)), 0o777)
}

// ReopenOutbox makes a turn's folder again if it has been deleted, and nothing else:
// a file would be in the way of `git stash pop`.
func (l *Locked) ReopenOutbox(turn *state.Turn) {
	if visible, _ := l.openVisible(); visible == nil {
		_ = os.Mkdir(filepath.Join(l.root, state.Folder), 0o777) // Most agents make missing folders themselves.
	}
	if visible, _ := l.openVisible(); visible != nil {
		_ = visible.MkdirAll(path.Dir(outboxName(turn.Role, turn.Artifact)), 0o777)
	}
}
