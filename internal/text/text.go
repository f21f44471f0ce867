// Package text turns bytes into text, and keeps users' and agents' text from
// acting on a terminal or a shell.
package text

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/charmbracelet/x/ansi"
	encoding "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Decode reads a file that a person or an agent wrote: UTF-8, or what its
// byte-order mark says, with LF line ends.
func Decode(data []byte) string {
	// These decoders replace what they cannot read, and never fail.
	decoded, _, _ := transform.Bytes(encoding.BOMOverride(encoding.UTF8.NewDecoder()), data)
	return strings.ReplaceAll(string(decoded), "\r\n", "\n")
}

// Plain removes escape sequences and control characters, but for line ends and
// tabs.
func Plain(s string) string {
	if !strings.ContainsFunc(s, func(r rune) bool { return r == utf8.RuneError || isTerminalControl(r) }) {
		return s
	}
	return strings.Map(func(r rune) rune {
		if isTerminalControl(r) {
			return -1
		}
		return r
	}, ansi.Strip(strings.ToValidUTF8(s, "\uFFFD")))
}

// isTerminalControl reports whether a terminal would do something other than show r.
func isTerminalControl(r rune) bool {
	if r <= unicode.MaxLatin1 {
		return unicode.IsControl(r) && r != '\n' && r != '\t'
	}
	return unicode.Is(unicode.Bidi_Control, r)
}

// Line is Plain on one line of at most width cells.
func Line(s string, width int) string {
	// Cutting first keeps the work small for a huge text.
	s = s[:min(len(s), 64*width)]
	return ansi.Truncate(strings.Join(strings.Fields(Plain(s)), " "), width, "…")
}

// These limit what Head and Tail return.
const (
	excerptLines = 30
	excerptBytes = 3000
)

// Head returns the plain start of a text, short enough for a message.
func Head(s string) string {
	s = strings.TrimSpace(s)
	lines := strings.Split(s[:min(len(s), excerptBytes)], "\n")
	head := strings.Join(lines[:min(len(lines), excerptLines)], "\n")
	if len(head) < len(s) {
		return Plain(head) + "\n…"
	}
	return Plain(head)
}

// Tail returns the plain end of a text, short enough for a message.
func Tail(s string) string {
	s = strings.TrimSpace(s)
	lines := strings.Split(s[max(0, len(s)-excerptBytes):], "\n")
	return Plain(strings.Join(lines[max(0, len(lines)-excerptLines):], "\n"))
}

// List joins the first few names for a message.
func List(names []string) string {
	const most = 10
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return strings.Join(names, ", ")
}

// Count returns "1 phase" or "2 phases".
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// Command joins words into a line that a POSIX shell reads back as those words.
func Command(words ...string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = word
		if word == "" || strings.ContainsFunc(word, needsQuotes) {
			quoted[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
	}
	return strings.Join(quoted, " ")
}

func needsQuotes(r rune) bool {
	return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("-_./:@+,", r)
}
