package proc

import "fmt"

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

// String returns what was kept, with a line in place of what was dropped.
func (c *Clip) String() string {
	tail := lastBytes(c.tail, c.Tail)
	if dropped := c.total - int64(len(c.head)+len(tail)); dropped > 0 {
		return fmt.Sprintf("%s\n[%d bytes left out]\n%s", c.head, dropped, tail)
	}
	return string(c.head) + string(tail)
}

func lastBytes(p []byte, n int) []byte { return p[max(0, len(p)-n):] }
