package rules

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"apnea/internal/fault"
)

// BadLadder refuses a ladder or group that cannot be saved or read.
const BadLadder fault.Code = "bad_ladder"

// Limits of a document.
const (
	MaxRungs    = 50
	MaxRuns     = 100
	MaxBuffer   = 500
	MaxClimbers = 1000
	maxWord     = 200
	// MaxDocument is the size in bytes of the largest ladder, group or case.json.
	MaxDocument = 1 << 20
)

// Axis is the order in which a top-up launches.
type Axis string

// The axes.
const (
	ByRung        Axis = "rung"
	ByCombination Axis = "combination"
)

// ParseAxis reads an axis in any letter case.
func ParseAxis(word string) (Axis, error) {
	if axis := Axis(normalizeWord(word)); axis == ByRung || axis == ByCombination {
		return axis, nil
	}
	return "", fault.New(fault.Usage, "%q is not an axis; use rung or combination", word)
}

// Ladder is the document of schemas/ladder.schema.json.
type Ladder struct {
	ID          string    `json:"id"`
	Name        string    `json:"name"`
	RunsPerCell int       `json:"runsPerCell"`
	Gate        Gate      `json:"gate"`
	Groups      []string  `json:"comboGroupIds"`
	Combos      []Climber `json:"combos"`
	Rungs       []Rung    `json:"rungs"`
	Axis        Axis      `json:"outerAxis"`
	Paused      bool      `json:"paused"`
	AutoTopUp   bool      `json:"autoTopUp"`
	Buffer      *int      `json:"bufferTarget"`
	UpdatedAt   string    `json:"updatedAt"`
}

// Rung is one step of a ladder.
type Rung struct {
	ID string `json:"id"`
	Pin
	Runs *int `json:"runs,omitempty"`
}

// Group is a saved list of climbers that ladders share.
type Group struct {
	ID      string    `json:"id"`
	Name    string    `json:"name"`
	Kind    string    `json:"kind"`
	Members []Climber `json:"members"`
}

// ComboKind is the only kind of group.
const ComboKind = "combo"

// New returns a paused ladder with no rungs. Its gate is 2 of 3, because a
// model that succeeds 30% of the time clears 1 of 3 in two tries out of three.
func New(id, name string) *Ladder {
	return &Ladder{
		ID: id, Name: name, RunsPerCell: 3, Axis: ByRung, Paused: true, AutoTopUp: true,
		Gate: Gate{Floor: Passable, Threshold: Count(2), UnloadedCountsAsBroken: true},
	}
}

// Target is the number of runs that a rung asks of each climber.
func (l *Ladder) Target(r Rung) int {
	if r.Runs != nil {
		return *r.Runs
	}
	return l.RunsPerCell
}

// Climbers lists the members of the ladder's groups and then its own, each once.
func (l *Ladder) Climbers(groups map[string]Group) (climbers []Climber, warnings []string) {
	seen := map[Climber]bool{}
	add := func(members []Climber) {
		for _, c := range members {
			c = c.Routed()
			if !seen[c] {
				seen[c] = true
				climbers = append(climbers, c)
			}
		}
	}
	for _, id := range l.Groups {
		group, found := groups[id]
		if !found {
			warnings = append(warnings, fmt.Sprintf("there is no group %q, so it adds no climbers", id))
		}
		add(group.Members)
	}
	add(l.Combos)
	return climbers, warnings
}

// Normalize refuses a ladder that cannot be mended, brings the numbers of any
// other into range, and says what it changed or doubts.
func (l *Ladder) Normalize() (warnings []string, err error) {
	if err := l.checkLimits(); err != nil {
		return nil, err
	}
	l.Groups = append([]string{}, l.Groups...)
	l.Combos = append([]Climber{}, l.Combos...)
	clamp := func(key string, value *int, low, high int) {
		if value != nil && (*value < low || *value > high) {
			*value = min(max(*value, low), high)
			warnings = append(warnings, fmt.Sprintf("%s must be %d to %d, and was clamped to %d", key, low, high, *value))
		}
	}
	clamp("runsPerCell", &l.RunsPerCell, 1, MaxRuns)
	clamp("gate.threshold.runs", l.Gate.Threshold.Runs, 1, MaxRuns)
	clamp("bufferTarget", l.Buffer, 0, MaxBuffer)
	if share := l.Gate.Threshold.Fraction; share != nil && clampShare(*share) != *share {
		*share = clampShare(*share)
		warnings = append(warnings, fmt.Sprintf("gate.threshold.fraction must be 0 to 1, and was clamped to %v", *share))
	}
	for i, rung := range l.Rungs {
		clamp(fmt.Sprintf("rungs[%d].runs", i), rung.Runs, 1, MaxRuns)
		if count := l.Gate.Threshold.Runs; count != nil && *count > l.Target(rung) {
			warnings = append(warnings, fmt.Sprintf("the gate's count of %d is above the target of %d runs at rung %d (%s), so nobody can clear it",
				*count, l.Target(rung), i+1, rung.Pin))
		}
	}
	return warnings, nil
}

func (l *Ladder) checkLimits() error {
	if n := len(l.Rungs); n < 1 || n > MaxRungs {
		return fault.New(BadLadder, "a ladder has 1 to %d rungs, and this one would have %d", MaxRungs, n)
	}
	if err := checkID(l.ID); err != nil {
		return err
	}
	for i, rung := range l.Rungs {
		if slices.ContainsFunc(l.Rungs[:i], func(r Rung) bool { return r.ID == rung.ID }) {
			return fault.New(BadLadder, "two rungs have the id %q; verdicts are kept by it, so give each its own", rung.ID)
		}
		if err := checkWords(fmt.Sprintf("rungs[%d]", i), rung.ID, rung.Slug, rung.Version, rung.Variant); err != nil {
			return err
		}
	}
	if len(l.Groups) > MaxClimbers {
		return fault.New(BadLadder, "comboGroupIds has %d entries, and the limit is %d", len(l.Groups), MaxClimbers)
	}
	if err := checkWords("comboGroupIds", l.Groups...); err != nil {
		return err
	}
	return checkClimbers("combos", l.Combos)
}

// Check refuses a group that cannot be used.
func (g Group) Check() error {
	if normalizeWord(g.Kind) != ComboKind {
		return fault.New(BadLadder, "the group's kind is %q, and only %q holds climbers", g.Kind, ComboKind)
	}
	if err := checkID(g.ID); err != nil {
		return err
	}
	return checkClimbers("members", g.Members)
}

func checkID(id string) error {
	if id == "" {
		return fault.New(BadLadder, "id is empty; give it any text of its own")
	}
	return checkWords("id", id)
}

func checkClimbers(key string, climbers []Climber) error {
	if len(climbers) > MaxClimbers {
		return fault.New(BadLadder, "%s has %d entries, and the limit is %d", key, len(climbers), MaxClimbers)
	}
	for i, c := range climbers {
		at := fmt.Sprintf("%s[%d]", key, i)
		if c.Harness == "" {
			return fault.New(BadLadder, "%s has no harness; name a preset or a profile", at)
		}
		if strings.HasPrefix(c.Model, "-") || strings.HasPrefix(c.Provider, "-") {
			return fault.New(BadLadder, "%s has a model or provider that starts with a dash, which a harness would take for an option", at)
		}
		if err := checkWords(at, c.Harness, c.Model, c.Provider); err != nil {
			return err
		}
	}
	return nil
}

func checkWords(key string, words ...string) error {
	for _, word := range words {
		if len(word) > maxWord {
			return fault.New(BadLadder, "%s has a value of %d bytes, and the limit is %d", key, len(word), maxWord)
		}
		if strings.ContainsFunc(word, unicode.IsControl) {
			return fault.New(BadLadder, "%s has a control character in %q; take it out", key, word)
		}
	}
	return nil
}
