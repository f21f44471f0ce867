package panes

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"sync"
	"syscall"

	"apnea/internal/secret"
	"apnea/internal/text"
)

const (
	readableSuffix, rawSuffix = ".log", ".raw"
	// A log that passes logLimit is cut back to logKeep bytes from each end.
	logLimit, logKeep = 4 << 20, 256 << 10
)

// log is a bounded file with no secret in it, made at its first write. It never fails, since a full
// disk must not block the agent's output.
type log struct {
	mu     sync.Mutex
	record file
	suffix string
	out    *os.File
	size   int64
	// preview is the length of the file's end that the next write replaces.
	preview int64
	masker  *secret.Writer
}

func newLog(record file, suffix string, env []string) *log {
	l := &log{record: record, suffix: suffix}
	l.masker = secret.NewWriter(writerFunc(l.append), env)
	return l
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }

func (l *log) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	_, _ = l.masker.Write(p)
	// An unfinished line may be a question, so it shows until the rest replaces it.
	if preview := l.masker.Preview(); preview != "" {
		_, _ = l.append([]byte(preview))
		l.preview = int64(len(preview))
	}
	return len(p), nil
}

func (l *log) append(p []byte) (int, error) {
	if l.out == nil {
		out, err := l.record.dir.OpenIn(l.record.beside(l.suffix), os.O_RDWR|os.O_TRUNC)
		if err != nil {
			return len(p), nil
		}
		l.out = out
	}
	if l.preview > 0 {
		l.size = max(0, l.size-l.preview)
		l.preview = 0
		_ = l.out.Truncate(l.size)
	}
	n, _ := l.out.WriteAt(p, l.size)
	l.size += int64(n)
	if l.size > logLimit {
		end := make([]byte, logKeep)
		_, _ = l.out.ReadAt(end, l.size-logKeep)
		n, _ = l.out.WriteAt(append([]byte("\n[output left out]\n"), end...), logKeep)
		l.size = logKeep + int64(n)
		_ = l.out.Truncate(l.size)
	}
	return len(p), nil
}

func (l *log) close() {
	_ = l.masker.Flush()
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
