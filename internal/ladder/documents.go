package ladder

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/google/uuid"

	"apnea/internal/disk"
	"apnea/internal/fault"
	"apnea/internal/ladder/board"
	"apnea/internal/ladder/cases"
	"apnea/internal/ladder/files"
	"apnea/internal/ladder/ledger"
	"apnea/internal/ladder/rules"
	"apnea/internal/reply"
	"apnea/internal/text"
)

// Saved is the result of every operation that changes a ladder's document.
type Saved struct {
	reply.Summary `json:"-"`
	ID            string        `json:"id"`
	Ladder        *rules.Ladder `json:"ladder"`
	Warnings      []string      `json:"warnings,omitempty"`
}

// saveLadder stores the document, which may be new, and updates its standings. The
// reply begins with pastVerb, such as "Created".
func (s *store) saveLadder(ctx context.Context, l *ledger.Ledger, doc *rules.Ladder, pastVerb string, warnings []string) (Saved, error) {
	clamped, err := l.SaveLadder(doc)
	if err != nil {
		return Saved{}, err
	}
	c, err := s.loadLadder(l, doc)
	if err != nil {
		return Saved{}, err
	}
	for _, warning := range append(clamped, c.collectWarnings(ctx)...) {
		if !slices.Contains(warnings, warning) {
			warnings = append(warnings, warning)
		}
	}
	next := s.commandLine("run", doc.ID)
	if doc.Paused {
		next = s.commandLine("run", doc.ID, "--enable")
	}
	message := fmt.Sprintf("%s ladder %q: %s, %s, %s", pastVerb, doc.Name,
		text.Count(len(doc.Rungs), "rung"), text.Count(len(c.standings), "climber"), doc.Gate.Describe(doc.RunsPerCell))
	lines := []string{"id: " + doc.ID}
	for i, rung := range doc.Rungs {
		lines = append(lines, fmt.Sprintf("rung %d: %s", i+1, rung.Pin))
	}
	return Saved{Summary: plainSummary(message, next, warnings, lines...), ID: doc.ID, Ladder: doc, Warnings: warnings}, nil
}

// editLadder edits a stored document.
func editLadder(ctx context.Context, h Host, ref Ref, pastVerb string, edit func(*ladderState) error) (Saved, error) {
	return withLadderResult(ctx, h, ref, func(c *ladderState) (Saved, error) {
		if err := edit(c); err != nil {
			return Saved{}, err
		}
		return c.saveLadder(ctx, c.ledger, c.doc, pastVerb, nil)
	})
}

// CreateRequest asks for a new ladder.
type CreateRequest struct {
	Where
	Name  string   `json:"name" arg:"NAME" help:"what to call the ladder"`
	Rungs []string `json:"rungs,omitempty" flag:"rung" help:"a case, as SLUG[@VERSION][:VARIANT], lowest first (default: every case, smallest solution first)"`
	Settings
}

// Create stores a new, paused ladder.
func (h Host) Create(ctx context.Context, req CreateRequest) (result Saved, err error) {
	s, err := h.findStore(ctx, req.Where)
	if err != nil {
		return result, err
	}
	doc := rules.New(uuid.NewString(), req.Name)
	if err := req.applyTo(doc); err != nil {
		return result, err
	}
	if req.Count == "" && req.Fraction == "" {
		doc.Gate.Threshold = rules.Count(min(max(doc.RunsPerCell, 1), rules.MaxRuns)/2 + 1)
	}
	chosen, err := s.loadCases(ctx, req.Rungs)
	if err != nil {
		return result, err
	}
	if len(req.Rungs) == 0 {
		size := func(c *cases.Case) int64 {
			_, bytes := c.Solution()
			return bytes
		}
		slices.SortStableFunc(chosen, func(a, b *cases.Case) int { return cmp.Compare(size(a), size(b)) })
	}
	for _, c := range chosen {
		doc.Rungs = append(doc.Rungs, rules.Rung{ID: uuid.NewString(), Pin: c.Pin})
	}
	err = s.withLedger(ctx, func(l *ledger.Ledger) (err error) {
		result, err = s.saveLadder(ctx, l, doc, "Created", nil)
		if err != nil || !req.AllRungs {
			return err
		}
		return l.SaveProgress(doc.ID, req.applyReach(&rules.Progress{}))
	})
	return result, err
}

// loadCases loads the named cases, or the latest version of every case.
func (s *store) loadCases(ctx context.Context, words []string) (chosen []*cases.Case, err error) {
	pins := make([]rules.Pin, len(words))
	for i, word := range words {
		pins[i] = rules.ParsePin(word)
	}
	if len(words) == 0 {
		for _, slug := range s.catalog.Slugs() {
			pins = append(pins, rules.Pin{Slug: slug})
		}
	}
	if len(pins) == 0 {
		return nil, fault.New(cases.NoCase, "there are no cases in %s yet; make some from commits that changed tests", s.catalog.Dir).
			Try(s.commandLine("case", "from-commit", "HEAD~10..HEAD"))
	}
	for _, pin := range pins {
		c, err := s.catalog.Find(ctx, pin)
		if err != nil {
			return nil, err
		}
		chosen = append(chosen, c)
	}
	return chosen, nil
}

// ImportRequest names a ladder's file.
type ImportRequest struct {
	Where
	File string `json:"file" arg:"FILE" help:"a ladder document"`
}

// Import stores a document. It replaces a ladder of the same id, whose verdicts stay.
func (h Host) Import(ctx context.Context, req ImportRequest) (result Saved, err error) {
	data, err := disk.ReadFile(h.absolutePath(req.File))
	if errors.Is(err, fs.ErrNotExist) {
		return result, fault.New(fault.BadFile, "there is no file %s", req.File)
	} else if err != nil {
		return result, err
	}
	doc, warnings, err := ledger.ParseLadder(req.File, data)
	if err != nil {
		return result, err
	}
	s, err := h.findOrCreateStore(ctx, req.Where)
	if err != nil {
		return result, err
	}
	err = s.withLedger(ctx, func(l *ledger.Ledger) (err error) {
		pastVerb := "Imported"
		if old, _ := l.LadderByID(doc.ID); old != nil { // One that cannot be read is set aside.
			pastVerb = "Replaced"
			if _, err := s.loadLadder(l, old); err != nil {
				return err
			}
		}
		backup, err := l.BackUpLadder(doc.ID)
		if err != nil {
			return err
		}
		if backup != "" {
			warnings = append(warnings, "a ladder had this id already; its verdicts stay, and its document is kept as "+s.place.Visible(backup))
		}
		result, err = s.saveLadder(ctx, l, doc, pastVerb, warnings)
		return err
	})
	return result, err
}

// Exported is a bare document.
type Exported struct {
	reply.Summary `json:"-"`
	*rules.Ladder
}

// Export returns a ladder's document.
func (h Host) Export(ctx context.Context, ref Ref) (result Exported, err error) {
	s, err := h.findStore(ctx, ref.Where)
	if err != nil {
		return result, err
	}
	err = s.withLedger(ctx, func(l *ledger.Ledger) (err error) {
		result.Ladder, err = l.Ladder(ref.ID)
		if err != nil {
			return err
		}
		result.Message = "Exported ladder " + result.ID
		result.Body = files.Pretty(result.Ladder)
		return nil
	})
	return result, err
}

// Listed is the ladders of a store.
type Listed struct {
	reply.Summary `json:"-"`
	Ladders       []*rules.Ladder `json:"ladders"`
	Warnings      []string        `json:"warnings,omitempty"`
}

// List returns every ladder.
func (h Host) List(ctx context.Context, where Where) (Listed, error) {
	s, err := h.findStore(ctx, where)
	if err != nil {
		return Listed{}, err
	}
	result := Listed{Ladders: []*rules.Ladder{}}
	if !s.isMissing() {
		err := s.withLedger(ctx, func(l *ledger.Ledger) error {
			docs, problems := l.Ladders()
			result.Ladders = append(result.Ladders, docs...)
			result.Warnings = problems
			return nil
		})
		if err != nil {
			return result, err
		}
	}
	if s.place.Warning != "" {
		result.Warnings = append(result.Warnings, s.place.Warning)
	}
	rows := [][]string{{"ID", "NAME", "RUNGS", "STATE"}}
	for _, doc := range result.Ladders {
		status := "enabled"
		if doc.Paused {
			status = "paused"
		}
		rows = append(rows, []string{doc.ID, text.Line(doc.Name, 60), fmt.Sprint(len(doc.Rungs)), status})
	}
	result.Summary = plainSummary(text.Count(len(result.Ladders), "ladder"), "", result.Warnings, tableLines(rows)...)
	return result, nil
}

// tableLines aligns the rows. It returns nothing if there is only the heading.
func tableLines(rows [][]string) []string {
	if len(rows) == 1 {
		return nil
	}
	return strings.Split(strings.TrimSuffix(board.Table(rows), "\n"), "\n")
}

// Deleted says where a ladder's document went.
type Deleted struct {
	reply.Summary `json:"-"`
	ID            string `json:"id"`
	Backup        string `json:"backup"`
}

// Delete cancels a ladder's jobs and sets it aside. Its runs stay.
func (h Host) Delete(ctx context.Context, ref Ref) (Deleted, error) {
	return withLadderResult(ctx, h, ref, func(c *ladderState) (Deleted, error) {
		if _, err := c.cancelJobs(ctx, true); err != nil {
			return Deleted{}, err
		}
		backup, err := c.ledger.DeleteLadder(c.doc.ID)
		backup = c.place.Visible(backup)
		message := fmt.Sprintf("Deleted ladder %q; its runs stay", c.doc.Name)
		return Deleted{Summary: plainSummary(message, "", nil, "backup: "+backup), ID: c.doc.ID, Backup: backup}, err
	})
}
