package ledger

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
	"time"

	"apnea/internal/disk"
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
		return nil, nil, refuseDocument(file, err)
	}
	return doc, warnings, nil
}

func refuseDocument(file string, err error) error {
	return fault.New(rules.BadLadder, "%s: %v", file, err).With(fault.Details{File: file, Key: fault.From(err).Key})
}

// folderWith returns the folder in which a document is, or is to be written.
func (l *Ledger) folderWith(name string) *disk.Dir {
	if l.Tracked != nil && l.Tracked.Exists(name) {
		return l.Tracked
	}
	return l.Dir
}

func (l *Ledger) readLadder(name string) (*rules.Ladder, error) {
	dir := l.folderWith(name)
	data, err := dir.Read(name)
	if err != nil {
		return nil, err
	}
	doc, _, err := ParseLadder(dir.Path(name), data)
	if err == nil && documentName(LaddersFolder, doc.ID) != name {
		return nil, fault.New(rules.BadLadder, "%s holds the ladder %q; move it out of the store and import it", dir.Path(name), doc.ID)
	}
	return doc, err
}

func (l *Ledger) listDocuments(folder string) (names []string, err error) {
	entries, err := l.List(folder)
	if l.Tracked != nil {
		// Where nothing in the folder is tracked, it is a link that is not followed.
		tracked, _ := l.Tracked.List(folder)
		entries = append(entries, tracked...)
	}
	for _, entry := range entries {
		if name := entry.Name(); strings.HasSuffix(name, ".json") && name[0] != '.' {
			names = append(names, folder+"/"+name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names), err
}

// Ladders returns every ladder that can be read, and why the others cannot.
func (l *Ledger) Ladders() (docs []*rules.Ladder, problems []string) {
	names, err := l.listDocuments(LaddersFolder)
	if err != nil {
		problems = append(problems, err.Error())
	}
	for _, name := range names {
		if doc, err := l.readLadder(name); err == nil {
			docs = append(docs, doc)
		} else {
			problems = append(problems, err.Error())
		}
	}
	return docs, problems
}

// LadderByID returns nil if no ladder has exactly this id.
func (l *Ledger) LadderByID(id string) (*rules.Ladder, error) {
	doc, err := l.readLadder(documentName(LaddersFolder, id))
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
	return warnings, l.writeDocument(documentName(LaddersFolder, doc.ID), files.Pretty(doc))
}

func (l *Ledger) writeDocument(name, content string) error {
	if len(content) > rules.MaxDocument {
		return fault.New(rules.BadLadder, "the document would be larger than the limit of 1 MiB; shorten it")
	}
	return l.folderWith(name).WriteAtomic(name, []byte(content))
}

// DeleteLadder sets a ladder and its progress aside.
func (l *Ledger) DeleteLadder(id string) (backup string, err error) {
	backup, err = l.setDocumentAside(documentName(LaddersFolder, id))
	if err != nil {
		return "", err
	}
	_, err = l.SetAside(documentName(ProgressFolder, id))
	return backup, err
}

// Groups returns the groups with these ids that exist.
func (l *Ledger) Groups(ids []string) (map[string]rules.Group, error) {
	groups := map[string]rules.Group{}
	for _, id := range ids {
		if group, err := l.readGroup(documentName(GroupsFolder, id)); err == nil {
			groups[id] = group
		} else if !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
	}
	return groups, nil
}

// AllGroups returns every group.
func (l *Ledger) AllGroups() ([]rules.Group, error) {
	names, err := l.listDocuments(GroupsFolder)
	groups := make([]rules.Group, len(names))
	for i := 0; err == nil && i < len(names); i++ {
		groups[i], err = l.readGroup(names[i])
	}
	return groups, err
}

func (l *Ledger) readGroup(name string) (group rules.Group, err error) {
	dir := l.folderWith(name)
	data, err := dir.Read(name)
	if err != nil {
		return group, err
	}
	group, err = rules.ParseGroup(data)
	if err != nil {
		return group, refuseDocument(dir.Path(name), err)
	}
	return group, nil
}

// SaveGroup stores a group.
func (l *Ledger) SaveGroup(group rules.Group) error {
	if err := group.Check(); err != nil {
		return err
	}
	return l.writeDocument(documentName(GroupsFolder, group.ID), files.Pretty(group))
}

// DeleteGroup sets a group aside, and reports whether there was one.
func (l *Ledger) DeleteGroup(id string) (bool, error) {
	backup, err := l.setDocumentAside(documentName(GroupsFolder, id))
	return backup != "", err
}

type progressFile struct {
	versioned
	rules.Progress
}

// Progress returns what has been decided on a ladder.
func (l *Ledger) Progress(id string) (*rules.Progress, error) {
	var file progressFile
	name := documentName(ProgressFolder, id)
	if err := l.readVersioned(name, &file); err != nil {
		return nil, err
	}
	if slices.ContainsFunc(file.Climbers, func(t *rules.Track) bool { return t == nil || slices.Contains(t.Verdicts, nil) }) {
		return nil, l.refuseFile(name, "it has a null in a list; take it out")
	}
	return &file.Progress, nil
}

// SaveProgress stores what has been decided on a ladder.
func (l *Ledger) SaveProgress(id string, p *rules.Progress) error {
	data, err := json.Marshal(progressFile{versioned{currentFormat}, *p})
	if err != nil {
		return err
	}
	return l.WriteAtomic(documentName(ProgressFolder, id), data)
}

// BackUpLadder copies a stored document that is about to be replaced. It returns
// the copy's path, or "" if there is no such document.
func (l *Ledger) BackUpLadder(id string) (string, error) {
	return l.backUpDocument(documentName(LaddersFolder, id))
}

// setDocumentAside returns the path of the backup, or "" if there is no such document.
func (l *Ledger) setDocumentAside(name string) (string, error) {
	backup, err := l.backUpDocument(name)
	if backup == "" || err != nil {
		return "", err
	}
	dir := l.folderWith(name)
	if err := dir.Remove(name); err != nil {
		return "", err
	}
	return backup, dir.Sync(path.Dir(name))
}

func (l *Ledger) backUpDocument(name string) (string, error) {
	data, err := l.folderWith(name).Read(name)
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	} else if err != nil {
		return "", err
	}
	backup := fmt.Sprintf("%s.bak.%d", name, time.Now().UnixMilli())
	return l.Path(backup), l.WriteAtomic(backup, data)
}
