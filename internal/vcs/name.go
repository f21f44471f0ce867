package vcs

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/go-git/go-git/v5/plumbing"

	"apnea/internal/fault"
)

const (
	heads = "refs/heads/"
	// slugRunes of four bytes each, with a suffix, still fit a file name.
	slugRunes = 48
)

// Slug turns a goal into a name that is valid in a ref and as a file name. It
// keeps the letters and digits of any script, and cuts between words.
func Slug(goal string) string {
	words := strings.FieldsFuncSeq(goal, func(r rune) bool { return !unicode.In(r, unicode.L, unicode.Nd, unicode.M) })
	var slug []rune
	for word := range words {
		runes := []rune(strings.ToLower(strings.TrimLeftFunc(word, unicode.IsMark)))
		switch {
		case len(runes) == 0:
		case len(slug) == 0:
			slug = runes[:min(len(runes), slugRunes)]
		case len(slug)+1+len(runes) > slugRunes:
			return string(slug)
		default:
			slug = append(append(slug, '-'), runes...)
		}
	}
	if len(slug) == 0 {
		return "run"
	}
	return string(slug)
}

// ValidBranch refuses a short name that git or jj cannot give a branch.
func ValidBranch(name string) error {
	const longest = 240
	if plumbing.NewBranchReferenceName(name).Validate() != nil || !utf8.ValidString(name) || len(name) > longest {
		return fault.New(BadBranch, "%q cannot be a branch name; use up to %d bytes of letters, digits and dashes", name, longest)
	}
	return nil
}
