package harness

import (
	"cmp"
	"io"
	"time"

	"apnea/internal/acp"
	"apnea/internal/text"
)

// Listener takes a turn that is held through the protocol, in place of a stream of events.
func (r *Reader) Listener() acp.Listener { return acpListener{r, r.Stream()} }

type acpListener struct {
	*Reader
	printed io.Writer
}

func (l acpListener) Printed() io.Writer { return l.printed }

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
	case outcome.Failure == "" && l.lastCall == "":
		// Some agents give their service's error as the turn's only message.
		l.report.Class, l.report.RetryAt = classify(lastLines(l.words, errorLines), 0, time.Now())
		l.succeed()
	case outcome.Failure == "":
		l.succeed()
	case outcome.LoginNeeded:
		l.fail(outcome.Failure, 0)
		l.report.Class, l.report.RetryAt = classify(outcome.Failure, 0, time.Now())
		l.report.Class = cmp.Or(l.report.Class, Auth)
	default:
		l.fail(outcome.Failure, outcome.Status)
	}
}
