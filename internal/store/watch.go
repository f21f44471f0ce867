package store

import (
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/fsnotify/fsnotify"
)

// Watch reports changes to a file. It is a hint only: where the file system has
// no events it stays silent, so callers also poll. The zero value reports nothing.
type Watch struct {
	// Changed delivers true for a file that appeared whole, by a rename, and
	// false for any other change.
	Changed <-chan bool
	watcher *fsnotify.Watcher
}

// writeLag is how long a write's event may trail the one that made the file.
const writeLag = time.Millisecond

// WatchState reports each save.
func (s *Store) WatchState() *Watch {
	dir, err := s.runFolder()
	if err != nil {
		return &Watch{}
	}
	return watchFiles(dir.Path(nameOf(StateFile)))
}

// watchFiles watches those of the files whose folder exists.
func watchFiles(files ...string) *Watch {
	watcher, err := fsnotify.NewBufferedWatcher(64)
	if err != nil {
		return &Watch{}
	}
	for _, file := range files {
		_ = watcher.Add(filepath.Dir(file))
	}
	changed := make(chan bool, 1)
	w := &Watch{Changed: changed, watcher: watcher}
	go w.relay(files, changed)
	return w
}

func (w *Watch) relay(files []string, changed chan bool) {
	var created <-chan time.Time
	var file string
	for {
		whole := false
		select {
		case event, open := <-w.watcher.Events:
			if !open {
				return
			}
			if !slices.Contains(files, event.Name) {
				continue
			}
			file = event.Name
			created = nil
			if event.Has(fsnotify.Create) {
				created = time.After(writeLag)
				continue
			}
		case <-w.watcher.Errors:
			continue
		case <-created:
			info, err := os.Stat(file)
			whole = err == nil && info.Size() > 0 && len(w.watcher.Events) == 0
		}
		// Only the latest change matters, so one that nobody has taken is dropped.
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
