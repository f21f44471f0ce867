package sandbox

import (
	"cmp"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// link is a symbolic link, and what it holds.
type link struct{ Path, Target string }

// layout is a policy applied to the disk as it is now.
type layout struct {
	// Rules have real paths, each once, with parents before their children.
	Rules rules
	// Links are those that lead to a rule's path from inside a Private folder.
	Links []link
}

// layOut resolves the rules, and makes what they need to exist. program is the
// command's executable.
func (p *Policy) layOut(program string) layout {
	var links []link
	byPath := map[string]Rule{}
	for _, rule := range p.Rules {
		p.create(rule)
		// Seatbelt goes by names, so its rules hold for files that are yet to come.
		if p.Backend != Seatbelt && !exists(rule.Path) {
			continue
		}
		real, crossed := trace(rule.Path)
		if rule.Access != Hidden {
			links = append(links, crossed...)
		}
		if rule.Access == Read && isLink(rule.Path) {
			// The link could otherwise be replaced by a file.
			folder, _ := trace(filepath.Dir(rule.Path))
			name := filepath.Join(folder, filepath.Base(rule.Path))
			byPath[name] = Rule{Path: name, Access: Read}
		}
		rule.Path = real
		byPath[real] = rule
	}
	l := layout{Rules: slices.Collect(maps.Values(byPath))}
	if p.Backend == Namespaces {
		links = append(links, l.reveal(slices.Concat(p.Visible, []string{program}, l.linkedPrograms(p.ProgramFolders)))...)
	}
	slices.SortFunc(l.Rules, func(a, b Rule) int { return cmp.Compare(a.Path, b.Path) })
	for _, crossed := range links {
		if l.Rules.decide(filepath.Dir(crossed.Path)).Access == Private && !slices.Contains(l.Links, crossed) {
			l.Links = append(l.Links, crossed)
		}
	}
	return l
}

// create makes a rule's path. A failure is left for the command to meet: it
// could not have made that path either.
func (p *Policy) create(rule Rule) {
	needed := rule.Access != Read || p.Backend == Namespaces
	if !needed || !rule.MakeFolder && rule.MakeFile == nil || exists(rule.Path) {
		return
	}
	if rule.MakeFolder {
		_ = os.MkdirAll(rule.Path, 0o700)
		return
	}
	if file, err := os.OpenFile(rule.Path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600); err == nil {
		_, _ = file.WriteString(*rule.MakeFile)
		_ = file.Close()
	}
}

// linkedPrograms returns PATH's folders, and where the links lead in those that
// lie in a Private folder, since that is often to another place in it.
func (l *layout) linkedPrograms(folders []string) []string {
	paths := slices.Clone(folders)
	for _, folder := range folders {
		if l.Rules.decide(folder).Access != Private {
			continue
		}
		entries, _ := os.ReadDir(folder) // PATH may name a folder that is not there.
		for _, entry := range entries {
			target, err := os.Readlink(filepath.Join(folder, entry.Name()))
			if err == nil && filepath.IsAbs(target) && l.Rules.decide(target).Access == Private {
				paths = append(paths, target)
			}
		}
	}
	return paths
}

// reveal adds rules that keep these paths readable inside Private folders, and
// returns the links on the way to them.
func (l *layout) reveal(paths []string) (links []link) {
	for _, path := range paths {
		if !filepath.IsAbs(path) || !exists(path) {
			continue
		}
		real, crossed := trace(path)
		links = append(links, crossed...)
		cover := l.Rules.decide(real)
		if cover.Access != Private || real == cover.Path {
			continue
		}
		shown := real
		if !within(real, "/run") {
			// A program or a project needs the files around it, so all of what was
			// put in the temp folder together is shown.
			top, _, _ := strings.Cut(strings.TrimPrefix(real, cover.Path+"/"), "/")
			shown = filepath.Join(cover.Path, top)
		}
		l.Rules = append(l.Rules, Rule{Path: shown, Access: Read})
	}
	return links
}

// trace resolves a path as far as it exists, and returns the links on the way.
func trace(path string) (real string, links []link) {
	const mostLinks = 40
	real = "/"
	rest := strings.Split(path, "/")
	for len(rest) > 0 {
		next := filepath.Join(real, rest[0])
		rest = rest[1:]
		target, err := os.Readlink(next)
		if err != nil || len(links) == mostLinks {
			real = next
			continue
		}
		links = append(links, link{next, target})
		rest = append(strings.Split(target, "/"), rest...)
		if filepath.IsAbs(target) {
			real = "/"
		}
	}
	return real, links
}

func isLink(path string) bool {
	_, err := os.Readlink(path)
	return err == nil
}
