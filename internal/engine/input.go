package engine

import (
	"errors"
	"io/fs"
	"path/filepath"
	"strings"

	"apnea/internal/artifact"
	"apnea/internal/disk"
	"apnea/internal/fault"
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
	if given = strings.TrimSpace(strings.ToValidUTF8(given, "\uFFFD")); given == "" {
		return "", fault.New(fault.Usage, "the %s is missing or empty", what)
	}
	return given, nil
}

func (e *Engine) readUsersFile(file string) (string, error) {
	if !filepath.IsAbs(file) {
		file = filepath.Join(e.host.Dir, file)
	}
	data, err := disk.ReadFile(file)
	if cause, ok := errors.AsType[*fs.PathError](err); ok {
		return "", fault.New(fault.BadFile, "cannot read %s: %v", file, cause.Err).With(fault.Details{File: file})
	}
	return text.Decode(data), err
}

// personsDocument reads a plan or package that the user wrote.
func (e *Engine) personsDocument(kind state.Kind, file string) (document, error) {
	content, err := e.readUsersFile(file)
	if err != nil {
		return document{}, err
	}
	return byPerson(kind, file, content)
}

func byPerson(kind state.Kind, file, content string) (document, error) {
	d := parse(kind, artifact.ByPerson(content))
	if d.problem != "" {
		return d, fault.New(fault.BadFile, "%s cannot be used: %s", file, d.problem).With(fault.Details{File: file})
	}
	return d, nil
}
