package harness

import (
	"bytes"
	"cmp"
	"encoding/json"
	"io"
	"slices"
	"strings"
	"sync"
	"time"

	"apnea/internal/proc"
	"apnea/internal/text"
)

const (
	// maxLine bounds an event. Longer ones carry a file's content, never a
	// figure or an error.
	maxLine   = 1 << 20
	maxDenied = 5
)

// Reader follows one headless attempt's output, in bounded memory.
type Reader struct {
	mu      sync.Mutex
	client  preset
	log     io.Writer
	streams []*stream
	// plain is the end of whatever was not an event.
	plain  proc.Clip
	report Report
	// words is the agent's latest message, and failure the client's own error.
	words, failure string
	status         int
	// finished says that the client reported a normal end of the turn.
	finished bool
	retryAt  time.Time
	// waitsOver is the error after which the client is waiting in silence. The timer stall
	// then calls onStall, which may be nil.
	waitsOver string
	stall     *time.Timer
	onStall   func()
	// message and lastCall name the last reply and tool call, which later events
	// refer to.
	message, lastCall string
	// conversation is the id that the client has named, and onConversation may be nil.
	conversation   string
	onConversation func(id string)
	// draft is a message that is still arriving in pieces.
	draft []byte
}

// NewReader reads the output of the named preset, or of any program for "". It
// writes a readable account to log.
func NewReader(harness string, log io.Writer) *Reader {
	return &Reader{client: presetNamed(harness), log: log, plain: proc.Clip{Tail: 8 << 10}}
}

// OnStall has the reader call a function when the client is waiting for its service,
// and would not say so or give up for a long time.
func (r *Reader) OnStall(giveUp func()) { r.onStall = giveUp }

// Stream returns a writer for one output stream. Streams may be written to at
// the same time.
func (r *Reader) Stream() io.Writer {
	s := &stream{reader: r}
	r.streams = append(r.streams, s)
	return s
}

type stream struct {
	reader *Reader
	line   []byte
}

func (s *stream) Write(p []byte) (int, error) {
	s.reader.mu.Lock()
	defer s.reader.mu.Unlock()
	if s.reader.client.read == nil {
		s.reader.pass(p)
		return len(p), nil
	}
	for part := range bytes.Lines(p) {
		s.line = append(s.line, part[:min(len(part), maxLine-len(s.line))]...)
		if part[len(part)-1] == '\n' {
			s.flush()
		}
	}
	return len(p), nil
}

func (s *stream) flush() {
	line := bytes.TrimSpace(s.line)
	switch event := bytes.HasPrefix(line, []byte(`{"`)); {
	case event && len(s.line) == maxLine, len(line) == 0:
	case event && json.Valid(line):
		s.reader.endWait()
		s.reader.client.read(s.reader, line)
	case s.reader.client.readLog != nil && s.reader.client.readLog(s.reader, line):
	default:
		s.reader.pass(append(line, '\n'))
		if mark := s.reader.client.denialMark; mark != "" {
			if i := bytes.Index(line, []byte(mark)); i >= 0 {
				s.reader.deny(text.Line(string(line[i:]), 200))
			}
		}
	}
	s.line = s.line[:0]
}

// pass keeps output as it is. A full disk must not stop the agent, so the log's
// errors are dropped.
func (r *Reader) pass(p []byte) {
	_, _ = r.plain.Write(p)
	_, _ = r.log.Write(p)
}

// Finish returns the report, once the streams have ended.
func (r *Reader) Finish(now time.Time) Report {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, s := range r.streams {
		s.flush()
	}
	waitedOver := r.waitsOver
	r.endWait()
	if waitedOver != "" {
		r.failure = waitedOver
	}
	report, plain := r.report, text.Tail(r.plain.String())
	if r.failure != "" && report.Class == "" {
		report.Class, report.RetryAt = classify(r.failure, r.status, now)
	}
	// A question about logins or limits is not the client's error.
	if report.Class == "" && (r.failure != "" || !r.finished && !strings.HasSuffix(plain, "?")) {
		report.Class, report.RetryAt = classify(r.failure+"\n"+lastLines(plain, errorLines), 0, now)
	}
	if waitedOver != "" {
		// A client waits only for what passes.
		report.Class = cmp.Or(report.Class, RateLimited)
	}
	// A client that named a limit's end has met that limit, whatever its words.
	if !r.retryAt.IsZero() && (report.Class.Passes() || report.Class == "" && r.failure != "") {
		report.Class = RateLimited
		report.RetryAt = r.retryAt
	}
	report.LastWords = cmp.Or(text.Head(r.failure), text.Tail(r.words), plain)
	return report
}

func (r *Reader) note(line string) { _, _ = io.WriteString(r.log, line+"\n") }

func (r *Reader) say(words string) {
	if words = strings.TrimSpace(words); words != "" {
		r.words = words
		r.note(words)
	}
}

func (r *Reader) addToDraft(piece string) {
	if len(r.draft) < maxLine {
		r.draft = append(r.draft, piece...)
	}
}

func (r *Reader) sayDraft() {
	r.say(string(r.draft))
	r.draft = r.draft[:0]
}

func (r *Reader) fail(message string, status int) {
	r.failure, r.status = cmp.Or(message, "the client reported an error"), status
	r.note("error: " + text.Line(r.failure, 300))
}

// succeed forgets an error that the client got over.
func (r *Reader) succeed() {
	r.answered()
	r.failure = ""
	r.status = 0
	r.finished = true
}

func (r *Reader) call(tool string, in toolInput) {
	r.answered()
	r.lastCall = in.describe(tool)
	r.note("> " + r.lastCall)
}

func (r *Reader) deny(what string) {
	what += ` (allowed by --access full, or "access": "full" in the profile)`
	if len(r.report.Denied) < maxDenied && !slices.Contains(r.report.Denied, what) {
		r.report.Denied = append(r.report.Denied, what)
		r.note("denied: " + what)
	}
}

// toolInput holds the argument that says most about a tool call, under each
// client's name for it.
type toolInput struct {
	Command string `json:"command"`
	Snake   string `json:"file_path"`
	Camel   string `json:"filePath"`
	Path    string `json:"path"`
	Pattern string `json:"pattern"`
}

func (in toolInput) describe(tool string) string {
	return text.Line(tool+" "+cmp.Or(in.Command, in.Snake, in.Camel, in.Pattern, in.Path), 200)
}

// decode fills what it can: a field whose type a client has changed must not
// cost the rest of the event.
func decode[T any](line []byte) (event T) {
	_ = json.Unmarshal(line, &event)
	return event
}
