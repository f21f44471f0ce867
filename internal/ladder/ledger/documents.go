package ledger

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"time"

	"apnea/internal/fault"
	"apnea/internal/ladder/files"
	"apnea/internal/ladder/rules"
	"apnea/internal/text"
)

// NoLadder refuses a name that is not that of exactly one ladder.
const NoLadder fault.Code = "no_ladder"

// ParseLadder reads a ladder as a person may have saved it. file is for messages.
func ParseLadder(file string, data []byte) (*rules.Ladder, []string, error) {
	doc, warnings, err := rules.Parse(data)
	if err != nil {
		return nil, nil, badDocument(file, err)
	}
	return doc, warnings, nil
}

func badDocument(file string, err error) error {
	return fault.New(rules.BadLadder, "%s: %v", file, err).With(fault.Details{File: file, Key: fault.From(err).Key})
}

func (l *Ledger) ladderIn(name string) (*rules.Ladder, error) {
	data, err := l.Read(name)
	if err != nil {
		return nil, err
	}
	doc, _, err := ParseLadder(l.Path(name), data)
	if err == nil && fileOf("ladders", doc.ID) != name {
		return nil, fault.New(rules.BadLadder, "%s holds the ladder %q; move it out of the store and import it", l.Path(name), doc.ID)
	}
	return doc, err
}

func (l *Ledger) documents(folder string) (names []string, err error) {
	entries, err := l.List(folder)
	for _, entry := range entries {
		if name := entry.Name(); strings.HasSuffix(name, ".json") && name[0] != '.' {
			names = append(names, folder+"/"+name)
		}
	}
	return names, err
}

// Ladders returns every ladder that can be read, and why the others cannot.
func (l *Ledger) Ladders() (docs []*rules.Ladder, problems []string) {
	names, err := l.documents("ladders")
	if err != nil {
		problems = append(problems, err.Error())
	}
	for _, name := range names {
		if doc, err := l.ladderIn(name); err == nil {
			docs = append(docs, doc)
		} else {
			problems = append(problems, err.Error())
		}
	}
	return docs, problems
}

// LadderByID returns nil if no ladder has exactly this id.
func (l *Ledger) LadderByID(id string) (*rules.Ladder, error) {
	doc, err := l.ladderIn(fileOf("ladders", id))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return doc, err
}

// Ladder finds a ladder by its id, its name, or the first four or more
// characters of its id.
func (l *Ledger) Ladder(word string) (*rules.Ladder, error) {
	if doc, err := l.LadderByID(word); doc != nil || err != nil {
		return doc, err
	}
	docs, _ := l.Ladders()
	docs = slices.DeleteFunc(docs, func(doc *rules.Ladder) bool {
		return !strings.EqualFold(doc.Name, word) && (len(word) < 4 || !strings.HasPrefix(doc.ID, word))
	})
	switch len(docs) {
	case 0:
		return nil, fault.New(NoLadder, "there is no ladder %q in %s", word, l.Name()).Try("apnea ladder list")
	case 1:
		return docs[0], nil
	}
	var ids []string
	for _, doc := range docs {
		ids = append(ids, doc.ID)
	}
	return nil, fault.New(NoLadder, "%q could mean several ladders; use one of the ids %s", word, text.List(ids))
}

// SaveLadder normalizes and stores a ladder, and returns the warnings.
func (l *Ledger) SaveLadder(doc *rules.Ladder) ([]string, error) {
	warnings, err := doc.Normalize()
	if err != nil {
		return nil, err
	}
	doc.UpdatedAt = time.Now().UTC().Format(time.RFC3339)
	return warnings, l.writeDocument(fileOf("ladders", doc.ID), files.Pretty(doc))
}

func (l *Ledger) writeDocument(name, content string) error {
	if len(content) > rules.MaxDocument {
		return fault.New(rules.BadLadder, "the document would be larger than the limit of 1 MiB; shorten it")
	}
	return l.Write(name, []byte(content))
}

// DeleteLadder sets a ladder and its progress aside.
func (l *Ledger) DeleteLadder(id string) (backup string, err error) {
	if backup, err = l.SetAside(fileOf("ladders", id)); err == nil {
		_, err = l.SetAside(fileOf("progress", id))
	}
	return l.Path(backup), err
}

// Groups returns the groups with these ids that exist.
func (l *Ledger) Groups(ids []string) (map[string]rules.Group, error) {
	groups := map[string]rules.Group{}
	for _, id := range ids {
		if group, err := l.groupIn(fileOf("groups", id)); err == nil {
			groups[id] = group
		} else if !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
	}
	return groups, nil
}

// AllGroups returns every group.
func (l *Ledger) AllGroups() ([]rules.Group, error) {
	names, err := l.documents("groups")
	groups := make([]rules.Group, len(names))
	for i := 0; err == nil && i < len(names); i++ {
		groups[i], err = l.groupIn(names[i])
	}
	return groups, err
}

func (l *Ledger) groupIn(name string) (group rules.Group, err error) {
	data, err := l.Read(name)
	if err != nil {
		return group, err
	}
	group, err = rules.ParseGroup(data)
	if err != nil {
		return group, badDocument(l.Path(name), err)
	}
	return group, nil
}

// SaveGroup stores a group.
func (l *Ledger) SaveGroup(group rules.Group) error {
	if err := group.Check(); err != nil {
		return err
	}
	return l.writeDocument(fileOf("groups", group.ID), files.Pretty(group))
}

// DeleteGroup sets a group aside, and reports whether there was one.
func (l *Ledger) DeleteGroup(id string) (bool, error) {
	backup, err := l.SetAside(fileOf("groups", id))
	return backup != "", err
}

type progressFile struct {
	versioned
	rules.Progress
}

// Progress returns what has been decided on a ladder.
func (l *Ledger) Progress(id string) (*rules.Progress, error) {
	var file progressFile
	name := fileOf("progress", id)
	if err := l.read(name, &file); err != nil {
		return nil, err
	}
	if slices.ContainsFunc(file.Climbers, func(t *rules.Track) bool { return t == nil || slices.Contains(t.Verdicts, nil) }) {
		return nil, l.damaged(name, "it has a null in a list; take it out")
	}
	return &file.Progress, nil
}

// SaveProgress stores it.
func (l *Ledger) SaveProgress(id string, p *rules.Progress) error {
	data, err := json.Marshal(progressFile{versioned{format}, *p})
	if err != nil {
		return err
	}
	return l.Write(fileOf("progress", id), data)
}

// KeepLadder copies a stored document that is about to be replaced. It returns
// the copy's path, or "" if there is no such document.
func (l *Ledger) KeepLadder(id string) (string, error) {
	name := fileOf("ladders", id)
	data, err := l.Read(name)
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	} else if err != nil {
		return "", err
	}
	backup := fmt.Sprintf("%s.bak.%d", name, time.Now().UnixMilli())
	return l.Path(backup), l.Write(backup, data)
}
