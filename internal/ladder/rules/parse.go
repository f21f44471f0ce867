package rules

import (
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"apnea/internal/fault"
	"apnea/internal/text"
)

// Parse reads and normalizes a ladder from standard JSON. Absent keys take the
// format's defaults, which are not those of New.
func Parse(data []byte) (*Ladder, []string, error) {
	r := &reader{}
	doc := r.object("", data)
	l := &Ladder{Axis: ByRung}
	doc.need("id", "name", "runsPerCell", "gate", "comboGroupIds", "combos", "rungs", "updatedAt")
	l.ID, l.Name, l.UpdatedAt = doc.text("id"), doc.text("name"), doc.text("updatedAt")
	l.Paused, l.AutoTopUp = doc.flag("paused", false), doc.flag("autoTopUp", false)
	l.Buffer = doc.whole("bufferTarget")
	if runs := doc.whole("runsPerCell"); runs != nil {
		l.RunsPerCell = *runs
	}
	if doc.has("outerAxis") {
		var err error
		l.Axis, err = ParseAxis(doc.text("outerAxis"))
		r.fail("outerAxis", err)
	}
	l.Gate = readGate(doc.child("gate"))
	l.Groups = field[[]string](doc, "comboGroupIds", "a list of strings")
	for _, combo := range doc.list("combos") {
		combo.need("harness", "model")
		l.Combos = append(l.Combos, Climber{combo.text("harness"), combo.text("model"), combo.text("provider")})
	}
	for _, rung := range doc.list("rungs") {
		rung.need("id", "slug", "version", "variant")
		l.Rungs = append(l.Rungs, Rung{rung.text("id"), Pin{rung.text("slug"), rung.text("version"), rung.text("variant")}, rung.whole("runs")})
	}
	if r.err != nil {
		return nil, nil, r.err
	}
	warnings, err := l.Normalize()
	return l, append(r.unread(), warnings...), err
}

func readGate(o object) Gate {
	o.need("floor", "threshold")
	g := Gate{EarlyStop: o.flag("earlyStop", false), UnloadedCountsAsBroken: o.flag("unloadedCountsAsBroken", true)}
	var err error
	g.Floor, err = ParseRating(o.text("floor"))
	o.fail("gate.floor", err)
	t := o.child("threshold")
	t.need("kind")
	switch g.Threshold.Kind = fold(t.text("kind")); g.Threshold.Kind {
	case "count":
		t.need("runs")
		g.Threshold.Runs = t.whole("runs")
	case "fraction":
		t.need("fraction")
		g.Threshold.Fraction = t.number("fraction")
	default:
		o.fail("gate.threshold.kind", fmt.Errorf("%q is neither count nor fraction", g.Threshold.Kind))
	}
	return g
}

// reader keeps the first fault of a document, so that reading can go on
// without a check at each key.
type reader struct {
	err     error
	objects []object
}

// object holds the keys that have not been read yet.
type object struct {
	*reader
	prefix string
	keys   map[string]json.RawMessage
}

func (r *reader) fail(key string, err error) {
	if err != nil && r.err == nil {
		r.err = fault.New(BadLadder, "%s: %v", key, err).With(fault.Details{Key: key})
	}
}

func (r *reader) expect(key, what string, got []byte) {
	r.fail(key, fmt.Errorf("it must be %s, not %s", what, text.Line(string(got), 40)))
}

func (r *reader) object(key string, data []byte) object {
	o := object{reader: r, prefix: strings.TrimPrefix(key+".", ".")}
	if err := json.Unmarshal(data, &o.keys); err != nil {
		if key == "" {
			key = "the document"
		}
		r.expect(key, "an object", data)
	}
	r.objects = append(r.objects, o)
	return o
}

func (r *reader) unread() []string {
	var keys []string
	for _, o := range r.objects {
		for _, key := range slices.Sorted(maps.Keys(o.keys)) {
			keys = append(keys, text.Line(o.prefix+key, 60))
		}
	}
	if keys == nil {
		return nil
	}
	return []string{"these keys are not part of a ladder, and were left out: " + text.List(keys)}
}

// spelled finds a key in any letter case; the exact spelling wins.
func (o object) spelled(key string) string {
	if _, exact := o.keys[key]; !exact {
		for _, other := range slices.Sorted(maps.Keys(o.keys)) {
			if strings.EqualFold(key, other) {
				return other
			}
		}
	}
	return key
}

func (o object) has(key string) bool {
	value := o.keys[o.spelled(key)]
	return value != nil && string(value) != "null"
}

func (o object) need(keys ...string) {
	for _, key := range keys {
		if !o.has(key) {
			o.fail(o.prefix+key, fmt.Errorf("this key is required; add it"))
		}
	}
}

// take returns nil for a key that is absent or null.
func (o object) take(key string) json.RawMessage {
	present, key := o.has(key), o.spelled(key)
	defer delete(o.keys, key)
	if !present {
		return nil
	}
	return o.keys[key]
}

func field[T any](o object, key, what string) (value T) {
	if data := o.take(key); data != nil && json.Unmarshal(data, &value) != nil {
		o.expect(o.prefix+key, what, data)
	}
	return value
}

func (o object) text(key string) string { return field[string](o, key, "a string") }

func (o object) flag(key string, otherwise bool) bool {
	if value := field[*bool](o, key, "true or false"); value != nil {
		return *value
	}
	return otherwise
}

// number holds what is too large for a float, or an int, at a size that still
// clamps to the right end.
func (o object) number(key string) *float64 {
	data := o.take(key)
	if data == nil {
		return nil
	}
	value, err := strconv.ParseFloat(string(data), 64)
	if err != nil && !math.IsInf(value, 0) {
		o.expect(o.prefix+key, "a number", data)
	}
	return new(min(max(value, math.MinInt32), math.MaxInt32))
}

func (o object) whole(key string) *int {
	value := o.number(key)
	if value == nil {
		return nil
	}
	if *value < 0 || *value != math.Trunc(*value) {
		o.expect(o.prefix+key, "a whole number from 0 up", fmt.Append(nil, *value))
	}
	return new(int(*value))
}

func (o object) child(key string) object { return o.object(o.prefix+key, o.take(key)) }

func (o object) list(key string) []object {
	items := field[[]json.RawMessage](o, key, "a list")
	if len(items) > MaxClimbers {
		o.fail(key, fmt.Errorf("it has %d entries, which is over the limit", len(items)))
		return nil
	}
	objects := make([]object, len(items))
	for i, item := range items {
		objects[i] = o.object(fmt.Sprintf("%s%s[%d]", o.prefix, key, i), item)
	}
	return objects
}
