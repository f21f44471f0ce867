package panes

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"sync"
	"syscall"

	"apnea/internal/text"
)

const (
	readableSuffix, rawSuffix = ".log", ".raw"
	// A log that passes logLimit is cut back to logKeep bytes from each end.
	logLimit, logKeep = 4 << 20, 256 << 10
)

// log is a bounded file, made at its first write. It never fails, since a full
// disk must not block the agent's output.
type log struct {
	mu     sync.Mutex
	record file
	suffix string
	out    *os.File
	size   int64
}

func (l *log) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.out == nil {
		out, err := l.record.dir.OpenIn(l.record.beside(l.suffix), os.O_RDWR|os.O_TRUNC)
		if err != nil {
			return len(p), nil
		}
		l.out = out
	}
	n, _ := l.out.WriteAt(p, l.size)
	if l.size += int64(n); l.size > logLimit {
		end := make([]byte, logKeep)
		_, _ = l.out.ReadAt(end, l.size-logKeep)
		n, _ = l.out.WriteAt(append([]byte("\n[output left out]\n"), end...), logKeep)
		l.size = logKeep + int64(n)
		_ = l.out.Truncate(l.size)
	}
	return len(p), nil
}

func (l *log) close() {
	if l.out != nil {
		_ = l.out.Close()
	}
}

// tail returns the end of the readable log.
func (f file) tail() (string, error) {
	const most = 16 << 10
	in, err := f.dir.OpenFile(f.beside(readableSuffix), os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	if err != nil {
		return "", fmt.Errorf("open the agent's log: %w", err)
	}
	defer in.Close()
	_, _ = in.Seek(-most, io.SeekEnd) // A shorter file is read from its start.
	data, err := io.ReadAll(io.LimitReader(in, 4*most))
	return text.Tail(string(data)), err
}
