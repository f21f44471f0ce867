package ops

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"apnea/internal/artifact"
	"apnea/internal/disk"
	"apnea/internal/fault"
	"apnea/internal/project"
	"apnea/internal/state"
	"apnea/internal/text"
)

// maxText is the longest goal, note or reason.
const maxText = 4 << 20

// checkText trims a text of the user's, which must be neither empty nor huge.
func checkText(what, given string) (string, error) {
	if len(given) > maxText {
		return "", fault.New(fault.Usage, "the %s is longer than the limit of 4 MiB; put the bulk in a file of the repository, and name that", what)
	}
	given = strings.TrimSpace(strings.ToValidUTF8(given, "\uFFFD"))
	if given == "" {
		return "", fault.New(fault.Usage, "the %s is missing or empty", what)
	}
	return given, nil
}

func (s *Session) readUsersFile(file string) (string, error) {
	if !filepath.IsAbs(file) {
		file = filepath.Join(s.host.Dir, file)
	}
	read := disk.ReadFile
	if file == "/dev/stdin" || strings.HasPrefix(file, "/dev/fd/") || strings.HasPrefix(file, "/proc/self/fd/") {
		read = readPipe
	}
	data, err := read(file)
	if cause, ok := errors.AsType[*fs.PathError](err); ok {
		return "", fault.New(fault.BadFile, "cannot read %s: %v", file, cause.Err).With(fault.Details{File: file})
	}
	return text.Decode(data), err
}

// readPipe reads what a shell hands over as standard input or as <(command).
func readPipe(file string) ([]byte, error) {
	f, err := os.Open(file)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	data, err := io.ReadAll(io.LimitReader(f, disk.MaxFile+1))
	if len(data) > disk.MaxFile {
		return nil, fault.New(fault.BadFile, "%s gave more than the limit of 16 MiB", file)
	}
	return data, err
}

// readUsersDocument reads a plan or package that the user wrote.
func (s *Session) readUsersDocument(kind state.Kind, file string) (project.Document, error) {
	content, err := s.readUsersFile(file)
	if err != nil {
		return project.Document{}, err
	}
	return parseUsersDocument(kind, file, content)
}

func parseUsersDocument(kind state.Kind, file, content string) (project.Document, error) {
	d := project.ParseDocument(kind, artifact.ByPerson(content))
	if d.Problem != "" {
		return d, fault.New(fault.BadFile, "%s cannot be used: %s", file, d.Problem).With(fault.Details{File: file})
	}
	return d, nil
}

// readGoal takes the goal from the command's words, or from a file.
func (s *Session) readGoal(words, file string) (goal string, err error) {
	switch {
	case file == "":
		goal = words
	case words != "":
		err = fault.New(fault.Usage, "give the goal either as words or with --goal-file, not both")
	default:
		goal, err = s.readUsersFile(file)
	}
	if err != nil {
		return "", err
	}
	return checkText("goal", goal)
}
