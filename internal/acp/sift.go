package acp

import (
	"bufio"
	"bytes"
	"errors"
	"io"
)

// longestMessage is below the library's own limit, at which it would hang up. A longer
// message carries a file's content, which apnea has no use for.
const longestMessage = 8 << 20

// sift copies an agent's messages to one writer, and whatever else it prints among them,
// such as a spinner or a request to log in, to another. It reads until the agent's
// output ends, even if nobody listens any more.
func sift(output io.Reader, messages, rest io.Writer) {
	lines := bufio.NewReader(output)
	var line []byte
	for {
		part, err := lines.ReadSlice('\n')
		if len(line) <= longestMessage {
			line = append(line, part...)
		}
		if errors.Is(err, bufio.ErrBufferFull) {
			continue
		}
		start := bytes.IndexByte(line, '{')
		switch {
		case len(line) > longestMessage:
			_, _ = io.WriteString(rest, "a message of more than 8 MiB was dropped\n")
		case start < 0 || !bytes.Contains(line, []byte(`"jsonrpc"`)):
			_, _ = rest.Write(line)
		default:
			_, _ = rest.Write(line[:start])
			_, _ = messages.Write(line[start:])
		}
		if err != nil {
			return
		}
		line = line[:0]
	}
}
