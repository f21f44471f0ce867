package cases

import (
	"context"
	"crypto/sha256"
	"slices"
	"strings"

	"apnea/internal/disk"
	"apnea/internal/ladder/rules"
)

// Known is the changes that have a case already. A second case of one change would
// count twice on a ladder.
type Known struct {
	byCommit map[string]*Case
	// byMerged has each commit that a case's own commit merged.
	byMerged map[string]*Case
	byChange map[[sha256.Size]byte]*Case
}

// Known reads the cases of one version that were made from commits.
func (s Catalog) Known(ctx context.Context, version string) *Known {
	k := &Known{byCommit: map[string]*Case{}, byMerged: map[string]*Case{}, byChange: map[[sha256.Size]byte]*Case{}}
	for _, slug := range s.Slugs() {
		if c, err := s.Load(ctx, rules.Pin{Slug: slug, Version: version}); err == nil && c.spec.Commit != "" {
			commit, _ := s.History.ReadCommit(ctx, c.spec.Commit) // One that is gone has merged nothing.
			k.Add(c, commit)
		}
	}
	return k
}

// Add notes a new case.
func (k *Known) Add(c *Case, commit Commit) {
	k.byCommit[c.spec.Commit] = c
	for _, id := range commit.Merged {
		k.byMerged[id] = c
	}
	file, _ := c.Solution()
	if patch, err := disk.ReadFile(file); err == nil {
		k.byChange[fingerprint(string(patch))] = c
	}
}

// MadeFrom returns the case of this very commit, or nil.
func (k *Known) MadeFrom(commit string) *Case { return k.byCommit[commit] }

// Overlapping returns a case that has this commit's change or a part of it, or nil.
func (k *Known) Overlapping(s *Split) *Case {
	for _, id := range append([]string{s.ID}, s.Merged...) {
		for _, c := range []*Case{k.byCommit[id], k.byMerged[id]} {
			if c != nil {
				return c
			}
		}
	}
	return k.byChange[fingerprint(s.Patch)]
}

// fingerprint is the same for a change wherever in history it was applied.
func fingerprint(patch string) [sha256.Size]byte {
	isBinary := strings.Contains(patch, "\nGIT binary patch\n")
	lines := slices.DeleteFunc(strings.Split(patch, "\n"), func(line string) bool {
		return !isBinary && (strings.HasPrefix(line, " ") || strings.HasPrefix(line, "@@") || strings.HasPrefix(line, "index "))
	})
	return sha256.Sum256([]byte(strings.Join(lines, "\n")))
}
