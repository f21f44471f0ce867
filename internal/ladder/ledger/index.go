package ledger

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strconv"
	"strings"

	"apnea/internal/ladder/cases"
	"apnea/internal/ladder/rules"
)

// The index has a line for each run, with tabs between its columns. It is
// trusted while its first line matches the runs folder's time of change. It is
// taken away before a record changes, so a crash leaves none that is stale.
const indexName, columns = "cache/runs.tsv", 16

func (l *Ledger) indexHeading() string {
	var changed int64
	if info, err := l.Stat(runsFolder); err == nil {
		changed = info.ModTime().UnixNano()
	}
	return fmt.Sprintf("apnea runs %d %d\n", format, changed)
}

func row(r *rules.Run) string {
	return strings.Join([]string{
		r.ID, r.Slug, r.Version, r.Variant, r.Harness, r.Model, r.Provider, r.Case.Task, r.Case.Grading,
		string(r.Auto), string(r.Human), strconv.FormatBool(r.Loaded), strconv.FormatInt(r.Finished, 10),
		strconv.FormatInt(r.Millis, 10), strconv.FormatInt(r.Tokens, 10), strconv.FormatFloat(r.Cost, 'g', -1, 64),
	}, "\t")
}

func parseRow(line string, r *rules.Run) bool {
	next := func() (column string) {
		column, line, _ = strings.Cut(line, "\t")
		return column
	}
	r.ID, r.Slug, r.Version, r.Variant = next(), next(), next(), next()
	r.Harness, r.Model, r.Provider, r.Case.Task, r.Case.Grading = next(), next(), next(), next(), next()
	r.Auto, r.Human, r.Loaded = rules.Rating(next()), rules.Rating(next()), next() == "true"
	var errs [4]error
	r.Finished, errs[0] = strconv.ParseInt(next(), 10, 64)
	r.Millis, errs[1] = strconv.ParseInt(next(), 10, 64)
	r.Tokens, errs[2] = strconv.ParseInt(next(), 10, 64)
	r.Cost, errs[3] = strconv.ParseFloat(line, 64)
	return errs == [4]error{}
}

const indexEnd = "end\n"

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
	runs := make([]rules.Run, strings.Count(rows, "\n"))
	l.Runs = make([]*rules.Run, len(runs))
	for i := range runs {
		var line string
		line, rows, _ = strings.Cut(rows, "\n")
		if l.Runs[i] = &runs[i]; !parseRow(line, &runs[i]) {
			return false
		}
	}
	return true
}

func (l *Ledger) loadRuns() error {
	if l.readIndex() {
		return nil
	}
	entries, err := l.List(runsFolder)
	if err != nil {
		return err
	}
	l.Runs, l.indexGone = nil, true
	for _, entry := range entries {
		if entry.IsDir() {
			record, err := l.Record(entry.Name())
			if err != nil {
				return err
			}
			l.Runs = append(l.Runs, &record.Run)
		}
	}
	slices.SortStableFunc(l.Runs, func(a, b *rules.Run) int { return cmp.Compare(a.Finished, b.Finished) })
	return nil
}

func (l *Ledger) dropIndex() error {
	l.indexGone = true
	if err := l.Remove(indexName); errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	return l.Sync("cache")
}

func (l *Ledger) saveIndex() error {
	if !l.indexGone || len(l.Runs) == 0 {
		return nil
	}
	data := []byte(l.indexHeading())
	for _, run := range l.Runs {
		data = append(append(data, row(run)...), '\n')
	}
	return l.Write(indexName, append(data, indexEnd...))
}

const digestsName = "cache/cases-1.json"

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
	return l.Write(digestsName, data)
}
