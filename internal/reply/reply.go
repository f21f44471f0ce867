// Package reply is the envelope in which every front end answers.
package reply

import (
	"encoding/json"
	"reflect"

	"apnea/internal/fault"
)

// Exit statuses.
const (
	ExitDone = iota
	ExitRefused
	ExitUsage
	ExitWaiting
	ExitNeedsPerson
)

// Guide says what would be accepted next.
type Guide struct {
	Legal   []string `json:"legal_next,omitempty"`
	Command string   `json:"next_command,omitempty"`
}

// Summary is the part of a result that is not its "data". Every result type
// embeds it with the tag `json:"-"`.
type Summary struct {
	Message string
	// Lines are the few facts that matter, for text output.
	Lines []string
	// Body, when set, is the whole text output: a document, with no "OK:" line.
	Body    string
	Guide   Guide
	Waiting bool
}

// Summarize makes every type that embeds a Summary a Result.
func (s Summary) Summarize() Summary { return s }

// Result is what an operation returns. Its JSON form is the envelope's "data".
type Result interface{ Summarize() Summary }

// Envelope is one answer, ready to print.
type Envelope struct {
	OK      bool            `json:"ok"`
	Message string          `json:"message,omitempty"`
	Error   string          `json:"error,omitempty"`
	Code    fault.Code      `json:"code,omitempty"`
	Data    json.RawMessage `json:"data,omitempty"`
	Guide
	Exit int `json:"-"`
}

// Success wraps a result.
func Success(r Result) (Envelope, error) {
	s := r.Summarize()
	e := Envelope{OK: true, Message: s.Message, Guide: s.Guide, Exit: s.Exit()}
	data, err := json.Marshal(r)
	if string(data) != "{}" {
		e.Data = data
	}
	return e, err
}

// Exit is the exit status of a successful operation.
func (s Summary) Exit() int {
	if s.Waiting {
		return ExitWaiting
	}
	return ExitDone
}

// Failure wraps a refusal. Its own first way out wins over the guide's.
func Failure(f *fault.Error, guide Guide) Envelope {
	e := Envelope{Error: f.Message, Code: f.Code, Guide: guide, Exit: ExitRefused}
	if len(f.Ways) > 0 {
		e.Command = f.Ways[0]
	}
	if !reflect.ValueOf(f.Details).IsZero() {
		e.Data, _ = json.Marshal(f.Details) // Strings and ints always encode.
	}
	if f.NeedsPerson {
		e.Exit = ExitNeedsPerson
	} else if f.Code == fault.Usage {
		e.Exit = ExitUsage
	}
	return e
}
