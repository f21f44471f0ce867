package state

import (
	"strconv"

	"apnea/internal/text"
)

// Evidence is what apnea has found out about a phase's code beside its checks.
type Evidence struct {
	// CodingSince is when the coder first got the phase, in Unix milliseconds.
	CodingSince int64 `json:"coding_since,omitempty"`
	// Swallowed lists the new source files that git ignored at the latest review.
	Swallowed Names `json:"swallowed,omitempty"`
	// WithoutSource is the latest run of the phase's checks without its source changes.
	WithoutSource Contrast `json:"without_source,omitzero"`
}

// Contrast is a run of a phase's checks on its tests alone.
type Contrast struct {
	// Tree is the one that they ran on, and Package the hash of theirs.
	Tree    string `json:"tree"`
	Package string `json:"package"`
	// Outcome is "" if they did not get to an end.
	Outcome Outcome `json:"outcome,omitempty"`
	Log     string  `json:"log"`
}

// NoteContrast records such a run. It is saved with the review's dispatch.
func (r *Run) NoteContrast(contrast Contrast, millis int64) {
	r.Phase.Evidence.WithoutSource = contrast
	r.Spent.Millis += millis
}

// keepSwallowed tells the rest of the run of the source that a commit goes without.
func (r *Run) keepSwallowed() {
	var quoted []string
	for _, file := range r.Phase.Evidence.Swallowed {
		quoted = append(quoted, strconv.Quote(file))
	}
	if len(quoted) > 0 {
		r.addFinding(Finding{Later: true, Text: "new source that git ignores, and so is in no commit: " + text.List(quoted), Artifact: r.Phase.Review})
	}
}
