package rules

import (
	"cmp"
	"strings"

	"apnea/internal/fault"
	"apnea/internal/state"
)

// Pin names one variant of one version of a case.
type Pin struct {
	Slug    string `json:"slug"`
	Version string `json:"version"`
	Variant string `json:"variant"`
}

// BaseVariant is the variant that is meant when none is named.
const BaseVariant = "base"

// ParsePin reads SLUG[@VERSION][:VARIANT], and leaves what is missing empty.
func ParsePin(word string) (p Pin) {
	word, p.Variant, _ = strings.Cut(word, ":")
	p.Slug, p.Version, _ = strings.Cut(word, "@")
	return p
}

func (p Pin) String() string {
	if p.Variant == BaseVariant || p.Variant == "" {
		return p.Slug + "@" + p.Version
	}
	return p.Slug + "@" + p.Version + ":" + p.Variant
}

// Climber is a harness with a model. Provider is "" where there is none.
type Climber struct {
	Harness  string `json:"harness"`
	Model    string `json:"model"`
	Provider string `json:"provider,omitempty"`
}

// ParseClimber reads HARNESS[:MODEL][@PROVIDER].
func ParseClimber(word string) (Climber, error) {
	var c Climber
	c.Harness, c.Model, c.Provider = state.SplitAgentName(word)
	if c.Harness == "" {
		return c, fault.New(fault.Usage, "%q names no harness; write HARNESS[:MODEL][@PROVIDER], such as claude:sonnet", word)
	}
	return c, nil
}

func (c Climber) String() string {
	label := c.Harness
	if c.Model != "" {
		label += ":" + c.Model
	}
	if c.Provider != "" || strings.Contains(label, "@") {
		label += "@" + c.Provider
	}
	return label
}

// Routed fills in the provider that a harness implies, so that both spellings
// are one climber.
func (c Climber) Routed() Climber {
	if c.Provider == "" && (c.Harness == "opencode" || c.Harness == "kilo") {
		c.Provider = "openrouter"
	}
	return c
}

// Cell is a climber at a case. Runs belong to it, and not to a ladder.
type Cell struct {
	Pin
	Climber
}

func (c Cell) String() string { return c.Climber.String() + " on " + c.Pin.String() }

// Digest identifies a case's content in two parts: what a climber is given,
// and how the result is graded. Only the second can be redone for free.
type Digest struct {
	Task    string `json:"task"`
	Grading string `json:"grading"`
}

// Run is a completed attempt at a cell.
type Run struct {
	ID string `json:"id"`
	Cell
	Case Digest `json:"case_hash"`
	// Finished is in milliseconds since 1970.
	Finished int64  `json:"finished_ms"`
	Loaded   bool   `json:"loaded"`
	Auto     Rating `json:"auto_rating,omitempty"`
	Human    Rating `json:"human_rating,omitempty"`
	state.Usage
}

// Rating returns the person's rating, or else that of the checks.
func (r *Run) Rating() Rating { return cmp.Or(r.Human, r.Auto) }

// Findings is why a run has the automatic rating that it has.
type Findings struct {
	// Unloaded says why a run did not load.
	Unloaded string `json:"unloaded,omitempty"`
	// TimedOut says that the climber ran out of time, which no regrading mends.
	TimedOut bool     `json:"timed_out,omitempty"`
	Failed   []string `json:"failed_checks,omitempty"`
	// FailedTests lists the tests that had to pass, and were not seen to.
	FailedTests []string `json:"failed_tests,omitempty"`
	// Ignored lists test files whose changes were undone before grading.
	Ignored []string `json:"ignored_tests,omitempty"`
}
