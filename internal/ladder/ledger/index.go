package ledger

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strconv"
	"strings"

	"apnea/internal/ladder/cases"
	"apnea/internal/ladder/rules"
)

// The index has a line for each run, with tabs between its columns. A line that
// starts with a tab gives the cell and digest of the runs after it. The index is
// trusted while its first line matches the runs folder's time of change. It is
// taken away before a record changes, so a crash leaves none that is stale.
const indexName = CacheFolder + "/runs.tsv"

func (l *Ledger) indexHeading() string {
	var changed int64
	if info, err := l.Stat(RunsFolder); err == nil {
		changed = info.ModTime().UnixNano()
	}
	return fmt.Sprintf("apnea runs %d %d\n", currentFormat, changed)
}

func cellColumns(r *rules.Run) []*string {
	return []*string{&r.Slug, &r.Version, &r.Variant, &r.Harness, &r.Model, &r.Provider, &r.Case.Task, &r.Case.Grading}
}

func formatCellRow(r *rules.Run) (row string) {
	for _, column := range cellColumns(r) {
		row += "\t" + *column
	}
	return row + "\n"
}

func formatRunRow(r *rules.Run) string {
	return fmt.Sprintf("%s\t%s\t%s\t%t\t%d\t%d\t%d\t%g\n", r.ID, r.Auto, r.Human, r.Loaded, r.Finished, r.Millis, r.Tokens, r.Cost)
}

// isIndexable reports whether no text of the run would be taken for a separator.
func isIndexable(r *rules.Run) bool {
	separators := func(r *rules.Run) int {
		rows := formatCellRow(r) + formatRunRow(r)
		return strings.Count(rows, "\t") + strings.Count(rows, "\n")
	}
	return separators(r) == separators(&rules.Run{})
}

func parseRunRow(line string, r *rules.Run) bool {
	nextColumn := func() (column string) {
		column, line, _ = strings.Cut(line, "\t")
		return column
	}
	r.ID = nextColumn()
	r.Auto = rules.Rating(nextColumn())
	r.Human = rules.Rating(nextColumn())
	r.Loaded = nextColumn() == "true"
	var errs [4]error
	r.Finished, errs[0] = strconv.ParseInt(nextColumn(), 10, 64)
	r.Millis, errs[1] = strconv.ParseInt(nextColumn(), 10, 64)
	r.Tokens, errs[2] = strconv.ParseInt(nextColumn(), 10, 64)
	r.Cost, errs[3] = strconv.ParseFloat(line, 64)
	return errs == [4]error{}
}

const indexEnd = "end\n"

// readIndex loads the runs from the index, and reports false if that is missing,
// stale or damaged.
func (l *Ledger) readIndex() bool {
	f, err := l.Open(indexName)
	if err != nil {
		return false
	}
	defer f.Close()
	var whole strings.Builder
	if info, err := f.Stat(); err == nil {
		whole.Grow(int(info.Size()))
	}
	_, err = io.Copy(&whole, f)
	rows, current := strings.CutPrefix(whole.String(), l.indexHeading())
	rows, complete := strings.CutSuffix(rows, indexEnd)
	if err != nil || !current || !complete {
		return false
	}
	var run rules.Run
	runs := make([]rules.Run, 0, strings.Count(rows, "\n"))
	l.Runs = make([]*rules.Run, 0, cap(runs))
	for line := range strings.Lines(rows) {
		line, isCell := strings.CutPrefix(strings.TrimSuffix(line, "\n"), "\t")
		if isCell {
			for _, column := range cellColumns(&run) {
				*column, line, _ = strings.Cut(line, "\t")
			}
			continue
		}
		if !parseRunRow(line, &run) {
			return false
		}
		runs = append(runs, run)
		l.Runs = append(l.Runs, &runs[len(runs)-1])
	}
	return true
}

func (l *Ledger) loadRuns() error {
	if l.readIndex() {
		return nil
	}
	entries, err := l.List(RunsFolder)
	if err != nil {
		return err
	}
	l.Runs = nil
	l.indexRemoved = true
	for _, entry := range entries {
		if entry.IsDir() {
			record, err := l.Record(entry.Name())
			if err != nil {
				return err
			}
			l.Runs = append(l.Runs, &record.Run)
		}
	}
	return nil
}

func (l *Ledger) dropIndex() error {
	l.indexRemoved = true
	if err := l.Remove(indexName); errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	return l.Sync(CacheFolder)
}

func (l *Ledger) saveIndex() error {
	if !l.indexRemoved || len(l.Runs) == 0 {
		return nil
	}
	data := []byte(l.indexHeading())
	for _, runs := range l.Evidence().Runs {
		for i, run := range runs {
			if i == 0 || run.Case != runs[i-1].Case {
				data = append(data, formatCellRow(run)...)
			}
			data = append(data, formatRunRow(run)...)
		}
	}
	return l.WriteAtomic(indexName, append(data, indexEnd...))
}

const digestsName = CacheFolder + "/cases-1.json"

// Digests returns the cache of case digests; one that cannot be read is empty.
func (l *Ledger) Digests() (cache cases.Cache) {
	if data, err := l.Read(digestsName); err != nil || json.Unmarshal(data, &cache) != nil || cache == nil {
		return cases.Cache{}
	}
	return cache
}

// SaveDigests stores that cache.
func (l *Ledger) SaveDigests(cache cases.Cache) error {
	data, _ := json.Marshal(cache) // Strings always encode.
	return l.WriteAtomic(digestsName, data)
}
