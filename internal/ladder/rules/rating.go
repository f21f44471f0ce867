// Package rules is what a ladder is and how it decides: the document, the gate,
// the climb and the top-up. It is pure.
package rules

import (
	"slices"
	"strings"

	"apnea/internal/fault"
)

// Rating is how good a run is. The zero value is "not rated".
type Rating string

// The ratings, best first.
const (
	Flawless Rating = "flawless"
	Great    Rating = "great"
	Passable Rating = "passable"
	Scuffed  Rating = "scuffed"
	Broken   Rating = "broken"
)

// Ratings lists every rating, best first.
func Ratings() []Rating { return []Rating{Flawless, Great, Passable, Scuffed, Broken} }

// ParseRating reads a rating in any letter case.
func ParseRating(word string) (Rating, error) {
	if r := Rating(normalizeWord(word)); slices.Contains(Ratings(), r) {
		return r, nil
	}
	return "", fault.New(fault.Usage, "%q is not a rating; use flawless, great, passable, scuffed or broken", word)
}

// Meets reports whether r is the floor or better.
func (r Rating) Meets(floor Rating) bool {
	return r != "" && slices.Index(Ratings(), r) <= slices.Index(Ratings(), floor)
}

// Capped returns the worse of the two.
func (r Rating) Capped(limit Rating) Rating {
	if r.Meets(limit) {
		return limit
	}
	return r
}

func normalizeWord(word string) string { return strings.ToLower(strings.TrimSpace(word)) }
