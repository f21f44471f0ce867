package crash_test

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"apnea/internal/crash"
	"apnea/internal/store"
)

// cache replays a trace, and knows what a power cut could still lose.
type cache struct {
	// content holds files written and not synced since, and entries the folders
	// in which apnea renamed something and that it has not synced since.
	content, entries map[string]bool
}

func (c *cache) apply(call crash.Call) {
	switch call.Op {
	case crash.Write:
		c.content[call.Path] = true
	case crash.Sync:
		delete(c.content, call.Path)
		delete(c.entries, call.Path)
	case crash.Rename, crash.Link:
		c.content[call.To] = c.content[call.Path]
		delete(c.content, call.Path)
		if call.Main && call.Op == crash.Rename {
			c.entries[filepath.Dir(call.To)] = true
		}
	case crash.Create:
	}
}

// reachable lists the files of every loose object that these ids lead to.
func (r *rig) reachable(ids []string) (paths []string) {
	if len(ids) == 0 {
		return nil
	}
	for line := range strings.Lines(r.sh("git --git-dir=" + r.store() + " rev-list --objects --no-object-names " + strings.Join(ids, " "))) {
		paths = append(paths, filepath.Join(r.store(), "objects", line[:2], strings.TrimSpace(line[2:])))
	}
	return paths
}

func TestWriteOrder(t *testing.T) {
	needTracer(t)
	on(t, func(r *rig) {
		r.phases(2)
		r.play("code", "mkdir -p deep/er; echo $APNEA_PHASE > deep/er/file")
		r.checks("echo made > coverage.out")
		a, calls := r.traced(nil, "run", slug)
		require.True(r, a.OK, a.raw)

		disk := cache{content: map[string]bool{}, entries: map[string]bool{}}
		var named []string
		var saves, objects int
		for _, call := range calls {
			if call.Main && call.Op == crash.Rename {
				require.False(r, disk.content[call.Path], "%s was renamed before it was synced", call.To)
				named = append(named, call.Names...)
			}
			if call.Op == crash.Rename && call.To == r.stored(store.StateFile) {
				require.Empty(r, disk.entries, "save %d comes before these folders are synced", saves)
				for _, object := range r.reachable(named) {
					unsynced, written := disk.content[object]
					require.False(r, unsynced, "save %d names %s, which is not synced", saves, object)
					if written || slices.ContainsFunc(calls, func(c crash.Call) bool { return c.To == object }) {
						objects++
					}
				}
				saves, named = saves+1, nil
			}
			disk.apply(call)
		}
		require.Empty(r, disk.entries)
		require.Greater(r, saves, 12)
		require.Greater(r, objects, 10, "the trace must show objects being written")
	})
}
