package vcs

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"apnea/internal/disk"
)

// keptOut is the files and folders that no snapshot takes in, whatever has become
// of the rules that ignored them.
type keptOut struct {
	// roots has no slash at the end of a folder's name.
	roots map[string]bool
	// folder takes the file of patterns, and env makes git and jj read that.
	folder string
	env    memo[string, []string]
}

func (o *objects) KeepOut(paths []string, folder string) {
	roots := map[string]bool{}
	for _, name := range paths {
		roots[strings.TrimSuffix(name, "/")] = true
	}
	o.keptOut = &keptOut{roots: roots, folder: folder}
}

// rootOf returns the kept-out path that a file is or lies in, or "".
func (k *keptOut) rootOf(file string) string {
	for ; k.isSet() && file != "."; file = path.Dir(file) {
		if k.roots[file] {
			return file
		}
	}
	return ""
}

func (k *keptOut) isSet() bool { return k != nil && len(k.roots) > 0 }

// addedIn picks the kept-out files that are new. They come with `git add -f`, or
// with a rule that starts with "!", which overrides the file of patterns.
func (k *keptOut) addedIn(entries []entry) []entry {
	var added []entry
	for _, e := range entries {
		if e.from.mode == modeAbsent && k.rootOf(e.path) != "" {
			added = append(added, e)
		}
	}
	return added
}

// ignoringKeptOut returns the variables that make git and jj ignore the kept-out
// files, so that their content does not even reach the object store.
func (o *objects) ignoringKeptOut(ctx context.Context) ([]string, error) {
	if !o.keptOut.isSet() {
		return nil, nil
	}
	settings, err := o.settings(ctx)
	if err != nil {
		return nil, err
	}
	// There is only one such setting, so the user's own patterns are carried over.
	usersFile := cmp.Or(settings["core.excludesfile"], o.userGitFile("ignore"))
	if rest, ok := strings.CutPrefix(usersFile, "~/"); ok {
		usersFile = filepath.Join(o.env.Get("HOME"), rest)
	}
	usersPatterns, _ := os.ReadFile(resolveFrom(o.root, usersFile)) // git too goes on without it.
	return o.keptOut.env.get(string(usersPatterns), func() ([]string, error) {
		file, err := o.keptOut.writePatterns(string(usersPatterns))
		count, _ := strconv.Atoi(o.env.Get("GIT_CONFIG_COUNT"))
		return []string{
			fmt.Sprint("GIT_CONFIG_COUNT=", count+1),
			fmt.Sprint("GIT_CONFIG_KEY_", count, "=core.excludesFile"),
			fmt.Sprint("GIT_CONFIG_VALUE_", count, "=", file),
		}, err
	})
}

func (k *keptOut) writePatterns(usersPatterns string) (string, error) {
	literal := strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, " ", `\ `, "\n", "?", "\r", "?")
	var lines []string
	for root := range k.roots {
		lines = append(lines, "/"+literal.Replace(root)+"\n")
	}
	slices.Sort(lines)
	patterns := []byte(usersPatterns + "\n" + strings.Join(lines, ""))
	dir, err := disk.Create(k.folder)
	if err != nil {
		return "", err
	}
	defer dir.Close()
	name := fmt.Sprintf("ignore-%.6x", sha256.Sum256(patterns))
	if dir.Exists(name) {
		return dir.Path(name), nil
	}
	return dir.Path(name), dir.WriteAtomic(name, patterns)
}

func (o *objects) NoLongerIgnored(ctx context.Context, paths []string) ([]string, error) {
	paths = slices.DeleteFunc(slices.Clone(paths), func(name string) bool { return !exists(o.root, name) })
	if len(paths) == 0 {
		return nil, nil
	}
	c := o.noIndex()
	c.stdin = strings.NewReader("./" + strings.Join(paths, "\x00./"))
	out, err := o.git(ctx, c, "check-ignore", "-z", "--stdin", "--no-index")
	if err != nil && !exitedWith(err, 1) {
		return nil, err
	}
	ignored := setOf(records(out))
	return slices.DeleteFunc(paths, func(name string) bool { return ignored["./"+name] }), nil
}

// untrack makes jj forget the files. It refuses for files that are not ignored,
// which then stay in @, from where no commit of ours takes them.
func (j *jjRepo) untrack(ctx context.Context, s *scratch, entries []entry) error {
	_, err := j.jj(ctx, s, append([]string{"file", "untrack", "--", "none()"}, j.literalFilesets(entries)...)...)
	if stderrMentions(err, "not ignored") {
		return nil
	}
	return err
}

// literalFilesets names the entries for jj, with no glob. A kept-out folder is
// named once, since it may hold more files than a command line can.
func (o *objects) literalFilesets(entries []entry) []string {
	var names []string
	for _, e := range entries {
		if root := o.keptOut.rootOf(e.path); root != "" && root != e.path {
			names = append(names, "root:"+jjString(root))
		} else {
			names = append(names, "root-file:"+jjString(e.path))
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}
