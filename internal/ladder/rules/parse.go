package rules

import (
	"errors"
	"fmt"
	"math"

	"apnea/internal/fault"
	"apnea/internal/jsonc"
	"apnea/internal/text"
)

// ReadDocument parses a ladder, a group or a case.json as people save it.
func ReadDocument(data []byte) (jsonc.Value, error) {
	if len(data) > MaxDocument {
		return jsonc.Value{}, errors.New("it is larger than the limit of 1 MiB")
	}
	root, err := jsonc.Dialect{HandWritten: true, AnyCase: true, NullIsAbsent: true}.Read(data)
	if err != nil {
		return jsonc.Value{}, fmt.Errorf("it %w", err)
	}
	return root, nil
}

// Parse reads and normalizes a ladder, and returns it with its warnings. Absent
// keys take the format's defaults, which are not those of New.
func Parse(data []byte) (*Ladder, []string, error) {
	root, err := ReadDocument(data)
	if err != nil {
		return nil, nil, err
	}
	var reader ladderReader
	ladder := reader.readLadder(root)
	if err := refuseMistake(root); err != nil {
		return nil, nil, err
	}
	warnings, err := ladder.Normalize()
	return ladder, append(reader.unknownKeyWarnings(), warnings...), err
}

// ParseGroup reads and checks a group.
func ParseGroup(data []byte) (Group, error) {
	root, err := ReadDocument(data)
	if err != nil {
		return Group{}, err
	}
	fields := root.Object()
	group := Group{
		ID:      fields.Take("id").Text(),
		Name:    fields.Take("name").Text(),
		Kind:    fields.Take("kind").Text(),
		Members: []Climber{},
	}
	for _, member := range fields.Take("members").List() {
		group.Members = append(group.Members, readClimber(member.Object()))
	}
	if err := refuseMistake(root); err != nil {
		return Group{}, err
	}
	return group, group.Check()
}

func refuseMistake(root jsonc.Value) error {
	if mistake := root.Mistake(); mistake != nil {
		return fault.New(BadLadder, "%v", mistake).With(fault.Details{Key: mistake.Key})
	}
	return nil
}

// ladderReader remembers each object that it opens, to warn of the keys that
// were not read. Other tools add keys to the format, so those are no mistake.
type ladderReader struct {
	objects []jsonc.Object
}

func (r *ladderReader) openObject(value jsonc.Value, required ...string) jsonc.Object {
	object := value.Object()
	object.Require(required...)
	r.objects = append(r.objects, object)
	return object
}

func (r *ladderReader) unknownKeyWarnings() []string {
	var keys []string
	for _, object := range r.objects {
		for _, member := range object.Unread() {
			keys = append(keys, text.Line(member.Key, 60))
		}
	}
	if keys == nil {
		return nil
	}
	return []string{"these keys are not part of a ladder, and were left out: " + text.List(keys)}
}

func (r *ladderReader) readLadder(root jsonc.Value) *Ladder {
	fields := r.openObject(root, "id", "name", "runsPerCell", "gate", "comboGroupIds", "combos", "rungs", "updatedAt")
	ladder := &Ladder{
		ID:        fields.Take("id").Text(),
		Name:      fields.Take("name").Text(),
		UpdatedAt: fields.Take("updatedAt").Text(),
		Paused:    fields.Take("paused").Bool(),
		AutoTopUp: fields.Take("autoTopUp").Bool(),
		Buffer:    readCount(fields.Take("bufferTarget")),
		Axis:      ByRung,
		Gate:      r.readGate(fields.Take("gate")),
		Groups:    fields.Take("comboGroupIds").Strings(),
	}
	if runs := readCount(fields.Take("runsPerCell")); runs != nil {
		ladder.RunsPerCell = *runs
	}
	if axis := fields.Take("outerAxis"); axis.Present() {
		ladder.Axis = readWord(axis, ParseAxis)
	}
	for _, combo := range readBoundedList(fields.Take("combos")) {
		ladder.Combos = append(ladder.Combos, readClimber(r.openObject(combo, "harness", "model")))
	}
	for _, rung := range readBoundedList(fields.Take("rungs")) {
		ladder.Rungs = append(ladder.Rungs, readRung(r.openObject(rung, "id", "slug", "version", "variant")))
	}
	return ladder
}

func (r *ladderReader) readGate(value jsonc.Value) Gate {
	fields := r.openObject(value, "floor", "threshold")
	unloaded := fields.Take("unloadedCountsAsBroken")
	return Gate{
		EarlyStop:              fields.Take("earlyStop").Bool(),
		UnloadedCountsAsBroken: !unloaded.Present() || unloaded.Bool(),
		Floor:                  readWord(fields.Take("floor"), ParseRating),
		Threshold:              readThreshold(r.openObject(fields.Take("threshold"), "kind")),
	}
}

func readThreshold(fields jsonc.Object) Threshold {
	kind := fields.Take("kind")
	threshold := Threshold{Kind: normalizeWord(kind.Text())}
	switch threshold.Kind {
	case "count":
		fields.Require("runs")
		threshold.Runs = readCount(fields.Take("runs"))
	case "fraction":
		fields.Require("fraction")
		threshold.Fraction = new(readBoundedNumber(fields.Take("fraction")))
	default:
		kind.Refuse("cannot be %q; use count or fraction", text.Line(threshold.Kind, 60))
	}
	return threshold
}

func readClimber(fields jsonc.Object) Climber {
	return Climber{
		Harness:  fields.Take("harness").Text(),
		Model:    fields.Take("model").Text(),
		Provider: fields.Take("provider").Text(),
	}
}

func readRung(fields jsonc.Object) Rung {
	return Rung{
		ID: fields.Take("id").Text(),
		Pin: Pin{
			Slug:    fields.Take("slug").Text(),
			Version: fields.Take("version").Text(),
			Variant: fields.Take("variant").Text(),
		},
		Runs: readCount(fields.Take("runs")),
	}
}

// readWord reads a string with the parser that the command line uses for it.
func readWord[W ~string](value jsonc.Value, parse func(string) (W, error)) W {
	word, err := parse(value.Text())
	if err != nil {
		value.Refuse("is wrong: %v", err)
	}
	return word
}

// readBoundedNumber cuts a huge number down to one that fits an int, which
// Normalize then clamps to the same end of its range.
func readBoundedNumber(value jsonc.Value) float64 {
	return min(max(value.Number(), math.MinInt32), math.MaxInt32)
}

// readCount returns nil if the value is absent.
func readCount(value jsonc.Value) *int {
	if !value.Present() {
		return nil
	}
	number := readBoundedNumber(value)
	if number < 0 || number != math.Trunc(number) {
		value.Refuse("must be a whole number from 0 up, not %v", number)
	}
	return new(int(number))
}

func readBoundedList(value jsonc.Value) []jsonc.Value {
	elements := value.List()
	if len(elements) > MaxClimbers {
		value.Refuse("has %d entries, which is over the limit", len(elements))
		return nil
	}
	return elements
}
