package harness

import (
	"bytes"
	"strings"
	"time"

	"apnea/internal/text"
)

// longestSilentWait is how long opencode may wait to repeat a request. It obeys a
// Retry-After of any length, and prints no event meanwhile.
const longestSilentWait = 10 * time.Second

// readOpencodeLog takes a line of opencode's own log, which alone tells of such a wait.
// It reports whether the line was one.
func readOpencodeLog(r *Reader, line []byte) bool {
	if !bytes.HasPrefix(line, []byte("timestamp=")) {
		return false
	}
	switch entry := string(line); {
	case strings.Contains(entry, " small=true "):
		// Nothing waits for a title or a summary.
	case strings.Contains(entry, " message=stream "):
		r.endWait()
	case strings.Contains(entry, ` message="stream error" `):
		_, cause, _ := strings.Cut(entry, " error.error=")
		r.beginWait(text.Line(strings.Trim(cause, `"`), 300))
	}
	return true
}

// beginWait notes that the client waits to repeat a request that failed.
func (r *Reader) beginWait(cause string) {
	r.endWait()
	r.waitsOver = cause
	r.note("retrying after: " + cause)
	if r.onStall != nil {
		r.stall = time.AfterFunc(longestSilentWait, r.onStall)
	}
}

func (r *Reader) endWait() {
	r.waitsOver = ""
	if r.stall != nil {
		r.stall.Stop()
	}
}
