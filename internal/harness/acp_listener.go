package harness

import (
	"apnea/internal/acp"
	"apnea/internal/text"
)

// Listener takes a turn that is held through the protocol, in place of a stream of events.
func (r *Reader) Listener() acp.Listener { return acpListener{r} }

type acpListener struct{ *Reader }

func (l acpListener) Began(session string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.name(session)
}

func (l acpListener) Said(piece string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.answered()
	l.addToDraft(piece)
}

func (l acpListener) Called(what string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.sayDraft()
	l.call(what, toolInput{})
}

func (l acpListener) Denied(what string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.deny(text.Line(what, 200))
}

func (l acpListener) Spent(dollars float64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.report.Usage.Cost = dollars
	l.report.Totals.Cost = dollars
}

func (l acpListener) Ended(outcome acp.Outcome) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.sayDraft()
	l.report.Usage.Tokens = outcome.Tokens
	l.report.Usage.Cached = outcome.Cached
	switch {
	case outcome.Vanished:
	case outcome.Failure == "":
		l.succeed()
	default:
		l.fail(outcome.Failure, outcome.Status)
	}
}
