package proc

import (
	"bytes"
	"fmt"
)

const longestWord = 256

// Clip is a writer that keeps the first Head and the last Tail bytes of a
// stream of any length.
type Clip struct {
	Head, Tail int
	head, tail []byte
	total      int64
}

func (c *Clip) Write(p []byte) (int, error) {
	c.total += int64(len(p))
	room := min(c.Head-len(c.head), len(p))
	c.head = append(c.head, p[:room]...)
	c.tail = append(c.tail, lastBytes(p[room:], c.Tail)...)
	if len(c.tail) > 2*c.Tail {
		c.tail = append(c.tail[:0], lastBytes(c.tail, c.Tail)...)
	}
	return len(p), nil
}

// Clipped reports whether anything was dropped.
func (c *Clip) Clipped() bool { return c.total > int64(c.Head+c.Tail) }

// String returns what was kept, with a line in place of what was dropped. It drops
// a word that was cut too, since half of a secret could no longer be recognised.
func (c *Clip) String() string {
	const space = " \t\r\n"
	head := c.head
	tail := lastBytes(c.tail, c.Tail)
	if !c.Clipped() {
		return string(head) + string(tail)
	}
	if end := bytes.LastIndexAny(head, space); end >= 0 && len(head)-end < longestWord {
		head = head[:end]
	}
	if start := bytes.IndexAny(tail, space); start >= 0 && start < longestWord {
		tail = tail[start+1:]
	}
	return fmt.Sprintf("%s\n[%d bytes left out]\n%s", head, c.total-int64(len(head)+len(tail)), tail)
}

func lastBytes(p []byte, n int) []byte { return p[max(0, len(p)-n):] }
