package ledger

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"apnea/internal/fault"
	"apnea/internal/ladder/files"
	"apnea/internal/ladder/rules"
)

// NoRun refuses a name that is not that of exactly one run.
const NoRun fault.Code = "no_run"

const recordName = "record.json"

func runFolder(id string) string { return path.Join(RunsFolder, id) }

// Record is all that is known about a run. The index has only its Run.
type Record struct {
	versioned
	rules.Run
	rules.Findings
	// Denied describes each permission that the climber was refused.
	Denied []string `json:"denied,omitempty"`
	// Host is the machine that did the work.
	Host string `json:"host,omitempty"`
	// Note is what the person who rated the run had to say.
	Note string `json:"note,omitempty"`
}

// RunDir returns the path of the folder with a run's record, patch and logs.
func RunDir(store, id string) string { return path.Join(store, runFolder(id)) }

// SaveLog replaces one of a run's logs.
func (l *Ledger) SaveLog(id, name, content string) error {
	return l.WriteAtomic(path.Join(runFolder(id), name), []byte(content))
}

// Record reads a run's record.
func (l *Ledger) Record(id string) (*Record, error) {
	record := &Record{}
	name := path.Join(runFolder(id), recordName)
	if err := l.readVersioned(name, record); err != nil {
		return nil, err
	}
	if record.ID != id || !isIndexable(&record.Run) {
		return nil, l.refuseFile(name, "it is missing, or is not the record of this run; move the run's folder out of the store")
	}
	return record, nil
}

// FindRun finds a run by its id, or the start of it.
func (l *Ledger) FindRun(word string) (*Record, error) {
	var ids []string
	for _, run := range l.Runs {
		if word != "" && strings.HasPrefix(run.ID, word) {
			ids = append(ids, run.ID)
		}
	}
	switch {
	case slices.Contains(ids, word):
		return l.Record(word)
	case len(ids) == 1:
		return l.Record(ids[0])
	case len(ids) > 1:
		return nil, fault.New(NoRun, "%d runs start with %q; give more of the id", len(ids), word)
	}
	return nil, fault.New(NoRun, "there is no run %q in %s; `apnea ladder queue ID --all` lists a ladder's runs", word, l.Name())
}

// AddRun turns a folder of the store, which holds a patch and logs, into a run.
func (l *Ledger) AddRun(folder string, record *Record) error {
	record.Format = currentFormat
	if err := cmp.Or(l.dropIndex(), l.WriteNoSync(path.Join(folder, recordName), []byte(files.Pretty(record)))); err != nil {
		return err
	}
	entries, err := l.List(folder)
	names := make([]string, len(entries))
	for i, entry := range entries {
		names[i] = path.Join(folder, entry.Name())
	}
	if err := cmp.Or(err, l.Sync(names...)); err != nil {
		return err
	}
	if err := l.Move(folder, runFolder(record.ID)); err != nil {
		return err
	}
	l.Runs = append(l.Runs, &record.Run)
	return nil
}

// SaveRecord replaces the record of a run.
func (l *Ledger) SaveRecord(record *Record) error {
	if err := l.dropIndex(); err != nil {
		return err
	}
	if err := l.WriteAtomic(path.Join(runFolder(record.ID), recordName), []byte(files.Pretty(record))); err != nil {
		return err
	}
	l.Runs[slices.IndexFunc(l.Runs, func(r *rules.Run) bool { return r.ID == record.ID })] = &record.Run
	return nil
}
