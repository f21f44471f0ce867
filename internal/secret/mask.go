package secret

import (
	"bytes"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

const (
	// Masked stands where a secret was.
	Masked = "[masked]"
	// shortestValue keeps a variable such as CACHE_KEY=test from masking a common word.
	shortestValue = 12
)

// Mask replaces the secrets in a text: what the rules find, and the long values
// of those variables in env whose names say that they are secret. It is for output
// and for what goes to a forge. A patch, a check or a copy of a file must stay whole.
func Mask(text string, env []string) string { return mask(text, secretValues(env)) }

func mask(text string, values []string) string {
	for _, value := range values {
		text = strings.ReplaceAll(text, value, Masked)
	}
	var out strings.Builder
	done := 0
	for _, found := range Find("", text) {
		if found.Start >= done {
			out.WriteString(text[done:found.Start] + Masked)
		}
		done = max(done, found.End)
	}
	return out.String() + text[done:]
}

// secretValues lists the longest first, since one may contain another. A value of
// several lines counts line by line.
func secretValues(env []string) []string {
	var values []string
	for _, pair := range env {
		name, value, _ := strings.Cut(pair, "=")
		if password := passwordInURL(value); password != "" {
			value = password
		} else if !isSecretName(name) || namesAFile(value) {
			continue
		}
		for line := range strings.Lines(value) {
			if line = strings.TrimSpace(line); len(line) >= shortestValue {
				values = append(values, line)
			}
		}
	}
	slices.SortFunc(values, func(a, b string) int { return len(b) - len(a) })
	return values
}

// passwordInURL finds the password in a value such as DATABASE_URL has.
func passwordInURL(value string) string {
	_, rest, _ := strings.Cut(value, "://")
	authority, _, _ := strings.Cut(rest, "/")
	_, password, _ := strings.Cut(authority[:max(0, strings.LastIndexByte(authority, '@'))], ":")
	return password
}

func namesAFile(value string) bool {
	if !filepath.IsAbs(value) {
		return false
	}
	_, err := os.Stat(value)
	return err == nil
}

// Writer masks a stream. It holds back an unfinished line, or an unfinished
// private key, until the rest has come or Flush is called.
type Writer struct {
	to      io.Writer
	values  []string
	pending []byte
}

// NewWriter returns a Writer that masks as Mask does.
func NewWriter(to io.Writer, env []string) *Writer {
	return &Writer{to: to, values: secretValues(env)}
}

func (w *Writer) Write(p []byte) (int, error) {
	const longestLine, longestKey = 1 << 20, 16 << 10
	w.pending = append(w.pending, p...)
	if len(w.pending) > longestLine {
		return len(p), w.Flush()
	}
	if bytes.IndexByte(p, '\n') < 0 {
		return len(p), nil
	}
	ready := bytes.LastIndexByte(w.pending, '\n') + 1
	if key := unfinishedKey(w.pending[:ready]); key >= 0 && ready-key < longestKey {
		ready = key
	}
	return len(p), w.pass(ready)
}

// unfinishedKey returns where a line begins that opens a key which has not ended, or -1.
func unfinishedKey(lines []byte) int {
	header := bytes.LastIndex(lines, []byte("PRIVATE KEY"))
	start := bytes.LastIndexByte(lines[:max(0, header)], '\n') + 1
	if header < 0 || !bytes.Contains(lines[start:header], []byte("-----BEGIN")) || bytes.Contains(lines[start:], []byte("-----END")) {
		return -1
	}
	return start
}

// Preview returns what is held back, masked, if that is one short line.
func (w *Writer) Preview() string {
	const longest = 1 << 10
	if len(w.pending) > longest || bytes.IndexByte(w.pending, '\n') >= 0 {
		return ""
	}
	return mask(string(w.pending), w.values)
}

// Flush passes on what was held back.
func (w *Writer) Flush() error { return w.pass(len(w.pending)) }

func (w *Writer) pass(length int) error {
	if length == 0 {
		return nil
	}
	_, err := io.WriteString(w.to, mask(string(w.pending[:length]), w.values))
	w.pending = append(w.pending[:0], w.pending[length:]...)
	return err
}
