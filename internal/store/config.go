package store

import (
	"bytes"
	"errors"
	"io/fs"

	"apnea/internal/disk"
)

// The project's configuration is the user's file, and stays in .apnea/. Where the
// repository does not track it, `git clean -x` would take it, so the home has a
// copy for as long as it has a state.
const configCopy = ".config.json"

// ProjectConfig returns the checkout's config.json, or an error that is
// fs.ErrNotExist.
func (s *Store) ProjectConfig() ([]byte, error) {
	visible, err := s.openVisible()
	switch {
	case err != nil:
		return nil, err
	case visible != nil && visible.Exists(nameOf(ConfigFile)):
		return visible.Read(nameOf(ConfigFile))
	case s.wasCleaned(visible):
		return s.home.Read(configCopy)
	}
	return nil, fs.ErrNotExist
}

// wasCleaned tells a sweep of the whole folder, which takes the link to the state
// too, from the user's deleting the one file.
func (s *Store) wasCleaned(visible *disk.Dir) bool {
	name := nameOf(StateFile)
	return (visible == nil || !visible.Exists(name)) && s.openHome() != nil && s.home.Exists(name)
}

// agentHasTurn matters because an agent's sweep may be half done, with the link to
// the state still there.
func (s *Store) agentHasTurn() bool {
	r, _ := s.Peek(StateFile) // A state that cannot be read names no agent.
	return r != nil && r.HasAgent()
}

// keepConfig brings the copy up to date, or puts the file back from it.
func (l *Locked) keepConfig(visible *disk.Dir) error {
	name := nameOf(ConfigFile)
	present, err := visible.Read(name)
	kept, noCopy := l.home.Read(configCopy)
	switch {
	case err == nil && (noCopy != nil || !bytes.Equal(present, kept)):
		return l.home.WriteAtomic(configCopy, present)
	case !errors.Is(err, fs.ErrNotExist) || noCopy != nil:
		return nil
	case l.wasCleaned(visible), l.agentHasTurn():
		l.notices = append(l.notices, ConfigFile+" was deleted, and is put back as it was when the run last changed")
		return visible.WriteAtomic(name, kept)
	}
	return l.home.Remove(configCopy)
}
