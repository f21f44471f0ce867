package engine

import (
	"errors"
	"io/fs"

	"apnea/internal/artifact"
	"apnea/internal/state"
	"apnea/internal/store"
)

// document is an artifact as it is on disk now.
type document struct {
	exists bool
	text   string
	doc    artifact.Doc
	// problem says why a file that exists is not accepted.
	problem string
}

func (e *Engine) inspect(kind state.Kind, file string) document {
	if file == "" {
		return document{}
	}
	text, err := e.store.Text(file)
	if errors.Is(err, fs.ErrNotExist) {
		return document{}
	}
	if err != nil {
		return document{exists: true, problem: "it cannot be read as a plain file in that very place: " + err.Error()}
	}
	return parse(kind, text)
}

func parse(kind state.Kind, text string) document {
	d := document{exists: true, text: text}
	var err error
	if d.doc, err = artifact.Parse(kind, text); err != nil {
		d.problem = err.Error()
	}
	return d
}

func (d document) acceptable() bool { return d.exists && d.problem == "" }

func (d document) hash() string { return store.Hash([]byte(d.text)) }

func (d document) result() state.Result {
	return state.Result{
		Verdict: state.Outcome(d.doc.Verdict), Rework: d.doc.Rework, Nits: d.doc.Nits, Phases: d.doc.Phases,
		Include: d.doc.Include, Last: d.doc.Last, Title: d.doc.Title, Hash: d.hash(), Problem: d.problem,
	}
}
