package store

import (
	"os"
	"path/filepath"
	"runtime"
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
	go relay{events: watcher.Events, errors: watcher.Errors, files: files, reportsEveryWrite: runtime.GOOS == "linux"}.run(changed)
	return &Watch{Changed: changed, watcher: watcher}
}

// relay turns a watcher's events into a Watch's.
type relay struct {
	events <-chan fsnotify.Event
	errors <-chan error
	files  []string
	// reportsEveryWrite holds for inotify, where a file that appears with no write after
	// it was renamed there. kqueue misses the writes that come before it watches a new file.
	reportsEveryWrite bool
}

func (r relay) run(changed chan bool) {
	var created <-chan time.Time
	var file string
	for {
		whole := false
		select {
		case event, open := <-r.events:
			if !open {
				return
			}
			if !slices.Contains(r.files, event.Name) {
				continue
			}
			file = event.Name
			created = nil
			if event.Has(fsnotify.Create) && r.reportsEveryWrite {
				created = time.After(writeLag)
				continue
			}
		case <-r.errors:
			continue
		case <-created:
			info, err := os.Stat(file)
			whole = err == nil && info.Size() > 0 && len(r.events) == 0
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
