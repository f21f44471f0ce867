package project

import (
	"errors"
	"io/fs"

	"apnea/internal/artifact"
	"apnea/internal/state"
	"apnea/internal/store"
)

// Document is an artifact as it is on disk now.
type Document struct {
	Exists bool
	Text   string
	Parsed artifact.Doc
	// Problem says why a file that exists is not accepted.
	Problem string
}

// ReadDocument reads and parses one of the run's files.
func (p *Project) ReadDocument(kind state.Kind, file string) Document {
	if file == "" {
		return Document{}
	}
	text, err := p.Store.ReadText(file)
	return documentOf(kind, text, err)
}

// ReadArrival reads what the turn's agent has written, wherever it put it.
func (p *Project) ReadArrival(r *state.Run) (Document, store.Arrival) {
	arrival, err := p.Store.Arrival(r.Turn)
	return documentOf(r.Step.Kind(), arrival.Text, err), arrival
}

func documentOf(kind state.Kind, text string, readError error) Document {
	if errors.Is(readError, fs.ErrNotExist) {
		return Document{}
	}
	if readError != nil {
		return Document{Exists: true, Problem: "it cannot be read as a plain file in that very place: " + readError.Error()}
	}
	return ParseDocument(kind, text)
}

// ParseDocument parses a text as an artifact of a kind.
func ParseDocument(kind state.Kind, text string) Document {
	parsed, err := artifact.Parse(kind, text)
	d := Document{Exists: true, Text: text, Parsed: parsed}
	if err != nil {
		d.Problem = err.Error()
	}
	return d
}

// Parses reports whether the document exists and has no problem.
func (d Document) Parses() bool { return d.Exists && d.Problem == "" }

// State is the document as the waiting policy sees it.
func (d Document) State() state.ArtifactState {
	switch {
	case !d.Exists:
		return state.ArtifactMissing
	case d.Problem != "":
		return state.ArtifactMalformed
	case d.Parsed.Blocked:
		return state.ArtifactBlocked
	}
	return state.ArtifactDone
}

// Result is what the document says, for a transition.
func (d Document) Result() state.Result {
	doc := d.Parsed
	var outline []state.PlannedPhase
	for i, phase := range doc.Plan.Phases {
		outline = append(outline, state.PlannedPhase{Number: phase.Number, Title: phase.Title, Section: i + 1, HasChecks: len(phase.Checks) > 0})
	}
	return state.Result{
		Blocked: doc.Blocked, Body: doc.Body, Verdict: state.Outcome(doc.Verdict), Rework: doc.Rework, Nits: doc.Nits, Later: doc.Later,
		Phases: doc.Plan.Declared, Outline: outline, ProjectChecks: doc.Plan.ProjectChecks, Describes: doc.Description != "",
		Include: doc.Include, Last: doc.Last, Title: doc.Title, Hash: store.Hash([]byte(d.Text)), Problem: d.Problem,
	}
}

// IsRejection reports whether a file is a review that asks for changes.
func (p *Project) IsRejection(kind state.Kind, file string) bool {
	review := p.ReadDocument(kind, file)
	return review.Parses() && review.Parsed.Verdict == artifact.ChangesRequired
}
