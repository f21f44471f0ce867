package vcs

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
)

// settings is git's configuration. Section and key names are in lower case, and
// the last value of a key wins.
type settings map[string]string

func (s settings) hasSection(section string) bool {
	for key := range s {
		if strings.HasPrefix(key, section+".") {
			return true
		}
	}
	return false
}

// settingsCache saves a process for each commit. A phase may well install hooks,
// so the answer is only reused while every file that it came from is unchanged.
type settingsCache struct {
	mu       sync.Mutex
	files    []string
	contents string
	values   settings
}

func (o *objects) settings(ctx context.Context) (settings, error) {
	cache := &o.settingsCache
	cache.mu.Lock()
	defer cache.mu.Unlock()
	if cache.files == nil {
		cache.files = o.usualConfigFiles()
	}
	var contents strings.Builder
	for _, file := range cache.files {
		data, _ := os.ReadFile(file)
		contents.Write(append(data, 0))
	}
	if cache.values != nil && cache.contents == contents.String() {
		return cache.values, nil
	}
	out, err := o.git(ctx, call{}, "config", "-z", "--show-origin", "--type=bool-or-str", "--get-regexp", ".")
	if err != nil && !exitedWith(err, 1) {
		return nil, err
	}
	values := settings{}
	for pair := range slices.Chunk(records(out), 2) {
		key, value, _ := strings.Cut(pair[len(pair)-1], "\n")
		values[key] = value
		if file, ok := strings.CutPrefix(pair[0], "file:"); ok && !slices.Contains(cache.files, resolveFrom(o.root, file)) {
			cache.files = append(cache.files, resolveFrom(o.root, file))
		}
	}
	cache.contents = contents.String()
	cache.values = values
	// What an include brings in may depend on the branch, or not exist yet.
	if values.hasSection("include") || values.hasSection("includeif") {
		cache.values = nil
	}
	return values, nil
}

func (o *objects) usualConfigFiles() []string {
	return []string{
		cmp.Or(o.env.Get("GIT_CONFIG_SYSTEM"), "/etc/gitconfig"),
		cmp.Or(o.env.Get("GIT_CONFIG_GLOBAL"), filepath.Join(o.env.Get("HOME"), ".gitconfig")),
		o.userGitFile("config"),
		filepath.Join(o.common, "config"),
		filepath.Join(filepath.Dir(o.private), "config.worktree"),
	}
}

// userGitFile returns the path of a file in git's folder of the user's configuration.
func (o *objects) userGitFile(name string) string {
	return filepath.Join(cmp.Or(o.env.Get("XDG_CONFIG_HOME"), filepath.Join(o.env.Get("HOME"), ".config")), "git", name)
}
