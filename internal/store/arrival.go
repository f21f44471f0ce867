package store

import (
	"os"
	"path"
	"syscall"
	"time"

	"github.com/fsnotify/fsnotify"
	"golang.org/x/sys/unix"
)

// Arrival is how and when a file got to its path.
type Arrival struct {
	// Changed is when it was last written or renamed.
	Changed time.Time
	// Renamed means that it was moved here after its last write. The clock is
	// coarse, so a rename right after the write may not show.
	Renamed bool
}

// Arrival looks at a file that an agent writes.
func (s *Store) Arrival(file string) (Arrival, error) {
	dir, err := s.Dir()
	if err != nil {
		return Arrival{}, err
	}
	f, err := dir.OpenFile(Name(file), os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return Arrival{}, err
	}
	defer f.Close()
	var st unix.Stat_t
	if err := unix.Fstat(int(f.Fd()), &st); err != nil {
		return Arrival{}, err
	}
	return Arrival{Changed: time.Unix(st.Ctim.Unix()), Renamed: st.Ctim.Nano() > st.Mtim.Nano()}, nil
}

// Watch reports changes to one file. It is a hint only: where the file system
// has no events it stays silent, so callers also poll.
type Watch struct {
	// Changed delivers true for a file that appeared whole, by a rename, and
	// false for any other change.
	Changed <-chan bool
	watcher *fsnotify.Watcher
}

// writeLag is how long a write's event may trail the one that made the file.
const writeLag = time.Millisecond

// Watch starts watching a file whose folder exists.
func (s *Store) Watch(file string) *Watch {
	watcher, err := fsnotify.NewBufferedWatcher(64)
	if err != nil {
		return &Watch{}
	}
	changed := make(chan bool, 1)
	w := &Watch{Changed: changed, watcher: watcher}
	if watcher.Add(s.Abs(path.Dir(file))) == nil {
		go w.relay(s.Abs(file), changed)
	}
	return w
}

func (w *Watch) relay(file string, changed chan bool) {
	var created <-chan time.Time
	for {
		whole := false
		select {
		case event, open := <-w.watcher.Events:
			if !open {
				return
			}
			if event.Name != file {
				continue
			}
			if created = nil; event.Has(fsnotify.Create) {
				created = time.After(writeLag)
				continue
			}
		case <-w.watcher.Errors:
			continue
		case <-created:
			info, err := os.Stat(file)
			whole = err == nil && info.Size() > 0 && len(w.watcher.Events) == 0
		}
		select {
		case <-changed:
		default:
		}
		changed <- whole
	}
}

// Close stops watching. The kernel takes milliseconds to drop a watch, and
// nobody needs to wait for that.
func (w *Watch) Close() {
	if w.watcher != nil {
		go w.watcher.Close()
	}
}
