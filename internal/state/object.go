package state

import (
	"encoding/json"
	"maps"
	"math"
	"slices"
	"strings"

	"apnea/internal/fault"
)

// object reads a JSON object by exact keys, which encoding/json does not do
// for structs. The first complaint is kept in *err, and later reads go on with
// zero values.
type object struct {
	prefix string
	fields map[string]json.RawMessage
	err    *error
}

type nullability bool

const notNull, nullable nullability = false, true

func (o object) refuse(key, problem string) {
	if *o.err == nil {
		*o.err = fault.New(InvalidState, "%s/state.json: %s%s %s", Folder, o.prefix, key, problem).
			With(fault.Details{File: Folder + "/state.json", Key: o.prefix + key})
	}
}

func (o object) has(key string) bool { return o.fields[key] != nil }

func (o object) null(key string) bool { return string(o.fields[key]) == "null" }

func (o object) keys() []string { return slices.Sorted(maps.Keys(o.fields)) }

func (o object) require(keys ...string) {
	for _, key := range keys {
		if !o.has(key) {
			o.refuse(key, "is missing")
		}
	}
}

// finish refuses every key that was not read.
func (o object) finish() {
	for _, key := range o.keys() {
		o.refuse(key, "is not a known key")
	}
}

// take reads and removes a key. It returns nil if that is absent or null.
func take[T any](o object, key, want string, n nullability) *T {
	raw := o.fields[key]
	if raw == nil {
		return nil
	}
	delete(o.fields, key)
	var value *T
	if err := json.Unmarshal(raw, &value); err != nil || value == nil && n == notNull {
		o.refuse(key, "must be "+want)
		return nil
	}
	return value
}

func orZero[T any](p *T) (value T) {
	if p != nil {
		value = *p
	}
	return value
}

func (o object) text(key string, n nullability) string {
	return orZero(take[string](o, key, "a string", n))
}

func (o object) flag(key string) bool { return orZero(take[bool](o, key, "true or false", notNull)) }

func (o object) checked(key string, n nullability, want string, valid func(string) bool) string {
	value := take[string](o, key, want, n)
	if value != nil && !valid(*value) {
		o.refuse(key, "must be "+want)
	}
	return orZero(value)
}

func oneOf[S ~string](o object, key string, n nullability, values ...S) S {
	names := make([]string, len(values))
	for i, value := range values {
		names[i] = string(value)
	}
	return S(o.checked(key, n, "one of "+strings.Join(names, ", "), func(s string) bool { return slices.Contains(names, s) }))
}

// maxWhole is the largest integer that every JSON reader holds exactly.
const maxWhole = 1<<53 - 1

func whole[N int | int64](o object, key string, n nullability, least float64) *N {
	value := take[float64](o, key, "a whole number", n)
	if value == nil {
		return nil
	}
	if *value != math.Trunc(*value) || *value < least || *value > maxWhole {
		o.refuse(key, "is out of range, or not a whole number")
		return nil
	}
	return new(N(*value))
}

func (o object) child(key string, n nullability) (object, bool) {
	fields := take[map[string]json.RawMessage](o, key, "an object", n)
	return object{prefix: o.prefix + key + ".", fields: orZero(fields), err: o.err}, fields != nil
}
