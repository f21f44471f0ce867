package workcopy

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"apnea/internal/secret"
	"apnea/internal/state"
	"apnea/internal/vcs"
)

// Secret is a place where a change adds what looks like a credential.
type Secret struct {
	Path string
	// Line and Rule are zero if the file's name gives it away.
	Line int
	Rule string
	// CopyOf is the uncommitted or ignored file of the user's that this one equals.
	CopyOf string
	// Committed says that it is in a commit that was made during the phase.
	Committed bool
	// value is never shown.
	value string
}

func (s Secret) String() string {
	place := fmt.Sprintf("%q is a file of credentials, by its name", s.Path)
	if s.Rule != "" {
		place = fmt.Sprintf("%q, line %d, matches the rule %s", s.Path, s.Line, s.Rule)
	}
	if s.CopyOf != "" {
		place = fmt.Sprintf("%q is a copy of %q, which is the user's own and not for the commit", s.Path, s.CopyOf)
	}
	if s.Committed {
		return place + ", in a commit that was made during the phase"
	}
	return place
}

// Secrets lists the files to which the phase adds what looks like a credential.
func (t Tracker) Secrets(ctx context.Context, s vcs.Snapshot) ([]string, error) {
	found, err := t.SecretPlaces(ctx, s)
	var paths []string
	for _, place := range found {
		paths = append(paths, place.Path)
	}
	return slices.Compact(paths), err
}

// SecretPlaces is FindSecrets for the phase. A new file that is a copy of one of the
// user's counts too, as after `cp .env .env.example`.
func (t Tracker) SecretPlaces(ctx context.Context, s vcs.Snapshot) ([]Secret, error) {
	found, err := FindSecrets(ctx, t.Repo, t.Run.Phase.Base, TreeOf(s))
	if err != nil || t.Copies == nil {
		return found, err
	}
	added, err := t.AddedPaths(ctx, t.Run.Phase.Base.ID, s.Tree)
	for _, file := range added {
		if _, held := t.Run.Held[file]; held || slices.Contains(t.Run.Phase.Include, file) {
			continue
		}
		if original := t.Copies.OriginalOf(file); original != "" {
			found = append(found, Secret{Path: file, CopyOf: original})
		}
	}
	slices.SortStableFunc(found, func(a, b Secret) int { return strings.Compare(a.Path, b.Path) })
	return found, err
}

// FindSecrets searches what a change adds, in order of path. It includes the
// commits on the way, since one keeps a key that the working copy no longer has.
func FindSecrets(ctx context.Context, repo vcs.Repo, base, now state.Tree) ([]Secret, error) {
	found, err := secretsByName(ctx, repo, base, now)
	if err != nil {
		return nil, err
	}
	search := func(committed bool) func(vcs.Hunk) {
		return func(h vcs.Hunk) { found = append(found, secretsIn(h, committed)...) }
	}
	if err := cmp.Or(repo.EachHunk(ctx, base.ID, now.ID, search(false)), repo.EachCommittedHunk(ctx, base.Head, now.Head, search(true))); err != nil {
		return nil, err
	}
	if slices.ContainsFunc(found, func(s Secret) bool { return s.value != "" }) {
		// One that has only moved, as by a formatter, was in the repository already.
		err = repo.EachHunk(ctx, base.ID, now.ID, func(h vcs.Hunk) {
			found = slices.DeleteFunc(found, func(s Secret) bool { return s.value != "" && strings.Contains(h.Removed, s.value) })
		})
	}
	slices.SortStableFunc(found, func(a, b Secret) int { return strings.Compare(a.Path, b.Path) })
	return found, err
}

func secretsByName(ctx context.Context, repo vcs.Repo, base, now state.Tree) ([]Secret, error) {
	changes, err := repo.Changes(ctx, base.ID, now.ID)
	if err != nil {
		return nil, err
	}
	var found []Secret
	for _, change := range changes {
		if change.Added && secret.IsCredentialFile(change.Path) {
			found = append(found, Secret{Path: change.Path})
		}
	}
	committed, err := repo.AddedBetween(ctx, base.Head, now.Head)
	for _, path := range committed {
		if secret.IsCredentialFile(path) {
			found = append(found, Secret{Path: path, Committed: true})
		}
	}
	return found, err
}

// secretsIn keeps the findings that touch an added line. The lines around those
// show a new key between an old header and footer for what it is.
func secretsIn(h vcs.Hunk, committed bool) []Secret {
	content, isText := asText(h.Text)
	if !isText || !slices.Contains(h.Added, true) {
		return nil
	}
	var found []Secret
	var line, counted int
	for _, f := range secret.Find(h.Path, content) {
		line += strings.Count(content[counted:f.Start], "\n")
		counted = f.Start
		value := content[f.Start:f.End]
		end := min(len(h.Added), line+strings.Count(value, "\n")+1)
		if slices.Contains(h.Added[min(line, end):end], true) {
			found = append(found, Secret{Path: h.Path, Line: h.FirstLine + line, Rule: f.Rule, Committed: committed, value: value})
		}
	}
	return found
}

// asText reads ASCII that is written as UTF-16, in which every other byte is zero.
// Anything else with a zero is binary.
func asText(content string) (string, bool) {
	zeros := strings.Count(content, "\x00")
	if zeros == 0 {
		return content, true
	}
	isUTF16 := zeros > len(content)/3 && !strings.Contains(content, "\x00\x00\x00")
	return strings.ReplaceAll(content, "\x00", ""), isUTF16
}
