package engine

import (
	"slices"
	"sync"
	"time"

	"apnea/internal/harness"
	"apnea/internal/state"
)

// Shared is what the engines of several runs can have in common. Each engine begins
// with one of its own.
type Shared struct {
	// Admit may refuse a turn, on grounds that no one run can see.
	Admit func(*state.Run) error

	mu sync.Mutex
	// limitedUntil says until when each profile is rate limited or out of reach.
	limitedUntil map[string]time.Time
	loggedOut    []string
}

func (s *Shared) admit(r *state.Run) error {
	if s.Admit == nil {
		return nil
	}
	return s.Admit(r)
}

func (s *Shared) limit(profile string, until time.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.limitedUntil == nil {
		s.limitedUntil = map[string]time.Time{}
	}
	if until.After(s.limitedUntil[profile]) {
		s.limitedUntil[profile] = until
	}
}

func (s *Shared) limitOf(profile string) time.Time {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.limitedUntil[profile]
}

func (s *Shared) noteLoggedOut(profile string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.loggedOut = append(s.loggedOut, profile)
}

func (s *Shared) isLoggedOut(profile harness.Profile) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Contains(s.loggedOut, profile.Name)
}
