package evidence

import (
	"bufio"
	"errors"
	"io"
	"strconv"
	"strings"

	"apnea/internal/source"
)

// changedFile is one file's part of a patch.
type changedFile struct {
	// oldPath differs from path only after a rename.
	oldPath, path  string
	added, deleted bool
	// removedTests and addedTests count the lines that declare a test, by its name.
	removedTests, addedTests map[string]int
	// skips counts the lines that switch a test off: those added less those removed.
	skips map[string]int
}

// longestLine is as much of a line as is read; no test is declared further in.
const longestLine = 16 << 10

// readPatch reads the output of `git diff`, in memory that does not grow with
// the size of a file.
func readPatch(patch io.Reader) ([]*changedFile, error) {
	var files []*changedFile
	inHunks := false
	reader := bufio.NewReaderSize(patch, longestLine)
	for {
		line, err := readLineStart(reader)
		if errors.Is(err, io.EOF) {
			return files, nil
		}
		if err != nil {
			return nil, err
		}
		switch paths, begins := strings.CutPrefix(line, "diff --git "); {
		case begins:
			files = append(files, newChangedFile(paths))
			inHunks = false
		case len(files) == 0:
		case strings.HasPrefix(line, "@@"):
			inHunks = true
		case inHunks:
			files[len(files)-1].readHunkLine(line)
		default:
			files[len(files)-1].readHeaderLine(line)
		}
	}
}

func readLineStart(reader *bufio.Reader) (string, error) {
	start, more, err := reader.ReadLine()
	line := string(start)
	for more && err == nil {
		_, more, err = reader.ReadLine()
	}
	return line, err
}

// newChangedFile reads "a/PATH b/PATH". After a rename the halves differ, and
// later lines give both names.
func newChangedFile(paths string) *changedFile {
	name := strings.TrimPrefix(unquotePath(paths[:len(paths)/2]), "a/")
	return &changedFile{oldPath: name, path: name, removedTests: map[string]int{}, addedTests: map[string]int{}, skips: map[string]int{}}
}

func unquotePath(name string) string {
	if unquoted, err := strconv.Unquote(name); err == nil && name[0] == '"' {
		return unquoted
	}
	return name
}

func (f *changedFile) readHeaderLine(line string) {
	if name, ok := strings.CutPrefix(line, "rename from "); ok {
		f.oldPath = unquotePath(name)
	}
	if name, ok := strings.CutPrefix(line, "rename to "); ok {
		f.path = unquotePath(name)
	}
	f.added = f.added || strings.HasPrefix(line, "new file mode")
	f.deleted = f.deleted || strings.HasPrefix(line, "deleted file mode")
}

func (f *changedFile) readHunkLine(line string) {
	if line == "" || line[0] != '+' && line[0] != '-' {
		return
	}
	// Rust and Zig keep tests beside the code.
	if !source.IsTest(f.path) && !strings.HasSuffix(f.path, ".rs") && !strings.HasSuffix(f.path, ".zig") {
		return
	}
	tests := f.addedTests
	change := 1
	if line[0] == '-' {
		tests = f.removedTests
		change = -1
	}
	code := strings.TrimSpace(line[1:])
	if name := declaredTest(code); name != "" {
		tests[name]++
	}
	if skipMark().MatchString(code) {
		f.skips[code] += change
	}
}
