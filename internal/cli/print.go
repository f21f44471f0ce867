package cli

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"

	"apnea/internal/fault"
	"apnea/internal/reply"
	"apnea/internal/text"
)

// style is an SGR parameter.
type style string

const (
	green  style = "1;32"
	red    style = "1;31"
	yellow style = "1;33"
	bold   style = "1"
	faint  style = "2"
)

// paint styles a text for a terminal, unless NO_COLOR is set.
func (a *app) paint(to *os.File, s style, words string) string {
	if a.Env.Get("NO_COLOR") != "" || a.Env.Get("TERM") == "dumb" || !isTerminal(to) {
		return words
	}
	return "\x1b[" + string(s) + "m" + words + "\x1b[0m"
}

func (a *app) succeed(result reply.Result) {
	summary := result.Summarize()
	a.exit = summary.Exit()
	switch {
	case a.json:
		envelope, err := reply.Success(result)
		if err != nil {
			a.fail(fault.From(err), summary.Guide)
			return
		}
		printJSON(a.Stdout, envelope)
	case summary.Body != "":
		body := summary.Body
		if isTerminal(a.Stdout) {
			body = text.Plain(body)
		}
		fmt.Fprintln(a.Stdout, strings.TrimSuffix(body, "\n"))
	default:
		a.printText(a.Stdout, green, "OK:", summary.Message, summary.Guide.Command, summary.Lines)
	}
}

func (a *app) fail(f *fault.Error, guide reply.Guide) {
	envelope := reply.Failure(f, guide)
	a.exit = envelope.Exit
	if a.json {
		printJSON(a.Stderr, envelope)
		return
	}
	var lines []string
	if f.Code != fault.Usage {
		lines = append(lines, "code: "+string(f.Code))
	}
	if f.Evidence != "" {
		lines = append(lines, "  | "+strings.ReplaceAll(f.Evidence, "\n", "\n  | "))
	}
	for _, way := range f.Ways[min(1, len(f.Ways)):] {
		lines = append(lines, "or: "+way)
	}
	tone := red
	if f.NeedsPerson {
		tone = yellow
	}
	a.printText(a.Stderr, tone, "ERROR:", f.Message, envelope.Command, lines)
}

// printText is the one way out for a reply's text, so this is where anything
// that could act on a terminal is removed.
func (a *app) printText(to *os.File, tone style, label, message, next string, lines []string) {
	out := []string{a.paint(to, tone, label) + " " + text.Plain(message)}
	if next != "" {
		out = append(out, "next: "+a.paint(to, bold, text.Plain(next)))
	}
	for _, line := range lines {
		out = append(out, text.Plain(line))
	}
	fmt.Fprintln(to, strings.Join(out, "\n"))
}

func printJSON(to *os.File, envelope reply.Envelope) {
	enc := json.NewEncoder(to)
	enc.SetEscapeHTML(false)
	_ = enc.Encode(envelope) // If the reader has gone, there is nobody to tell.
}
