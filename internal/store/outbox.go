package store

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"apnea/internal/disk"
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
// other aside. Whatever else the role has left in its outbox is kept too.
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
	return l.emptyOutbox(r, role)
}

// emptyOutbox leaves nothing for a check or a formatter to trip over. The outbox
// itself stays, since it may be the working directory of an agent in a pane.
func (l *Locked) emptyOutbox(r *state.Run, role state.Role) error {
	visible, err := l.openVisible()
	outbox := path.Join(outboxFolder, string(role))
	if visible == nil || !isRealFolder(visible, outbox) {
		return err
	}
	var rest []string
	err = fs.WalkDir(visible.FS(), outbox, func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil, name == outbox:
			return err
		case !entry.Type().IsRegular():
			rest = append(rest, name)
			return nil
		}
		keptAs := fmt.Sprintf("%s.%d", strings.TrimPrefix(name, outboxFolder), time.Now().UnixMilli())
		return l.home.MoveFrom(visible, name, path.Join(nameOf(r.Dir()+"/tasks/left-over"), keptAs))
	})
	for _, name := range slices.Backward(rest) {
		_ = visible.Remove(name) // One that is in use again can stay.
	}
	return ignoreMissing(err)
}

// OpenOutbox makes the folder in which a role is to write an artifact.
func (l *Locked) OpenOutbox(role state.Role, artifact string) error {
	visible, err := l.createVisible()
	if err != nil {
		return err
	}
	err = visible.MkdirAll(path.Dir(outboxName(role, artifact)), 0o777)
	if err != nil && !errors.Is(err, fs.ErrPermission) && !isRealFolder(visible, outboxFolder) && visible.Exists(outboxFolder) {
		return fmt.Errorf("%s must be a folder; move it away: %w", visible.Path(outboxFolder), err)
	}
	return err
}
