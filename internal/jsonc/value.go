package jsonc

import (
	"bytes"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/tailscale/hujson"

	"apnea/internal/text"
)

// MaxWhole is the largest whole number that every JSON reader holds exactly.
const MaxWhole = 1<<53 - 1

// Value is one value of a document, or the place of one that is absent.
//
// Reading an absent value gives the zero value. Reading a value of the wrong
// type does too, and records a mistake, which Mistake returns.
type Value struct {
	// Name is the value's own key in its object.
	Name string
	// Key is the whole path to the value, such as "rungs[0].slug".
	Key  string
	node hujson.ValueTrimmed
	doc  *document
}

func (v Value) childValue(name, key string, node hujson.ValueTrimmed) Value {
	value := Value{Name: name, Key: key, node: node, doc: v.doc}
	if v.doc.NullIsAbsent {
		return value.Nullable()
	}
	return value
}

// Mistake returns the first mistake in the whole document so far, or nil.
func (v Value) Mistake() *Mistake { return v.doc.mistake }

// Refuse records what is wrong with the value, unless there is an earlier
// mistake. The text continues a sentence that begins with the key.
func (v Value) Refuse(format string, args ...any) {
	if v.doc.mistake == nil {
		v.doc.mistake = &Mistake{Key: text.Line(v.Key, 120), Problem: fmt.Sprintf(format, args...)}
	}
}

// Present reports whether the document has this value.
func (v Value) Present() bool { return v.node != nil }

// Nullable returns the value, with null read as absent.
func (v Value) Nullable() Value {
	if v.Present() && v.node.Kind() == 'n' {
		v.node = nil
	}
	return v
}

// expectLiteral returns the source text of a value of one of these kinds, and
// refuses a value of any other.
func (v Value) expectLiteral(want string, kinds ...hujson.Kind) (hujson.Literal, bool) {
	if !v.Present() {
		return nil, false
	}
	if !slices.Contains(kinds, v.node.Kind()) {
		v.Refuse("must be %s", want)
		return nil, false
	}
	return v.node.(hujson.Literal), true
}

// unquote spares the decoder where a string has nothing to decode, as most have.
func unquote(literal hujson.Literal) string {
	if bytes.IndexByte(literal, '\\') < 0 && utf8.Valid(literal) {
		return string(literal[1 : len(literal)-1])
	}
	return literal.String()
}

// Text reads a string.
func (v Value) Text() string {
	return v.TextThat("a string", func(string) bool { return true })
}

// TextThat reads a string that passes a test, which want describes.
func (v Value) TextThat(want string, valid func(string) bool) string {
	literal, ok := v.expectLiteral(want, '"')
	if !ok {
		return ""
	}
	value := unquote(literal)
	if !valid(value) {
		v.Refuse("must be %s", want)
	}
	return value
}

// OneOf reads a string that is one of the allowed words.
func OneOf[S ~string](v Value, allowed ...S) S {
	value := S(v.Text())
	if v.Present() && !slices.Contains(allowed, value) {
		v.Refuse("cannot be %q; use one of %q", text.Line(string(value), 60), allowed)
	}
	return value
}

// Bool reads true or false.
func (v Value) Bool() bool {
	literal, ok := v.expectLiteral("true or false, without quotes", 't', 'f')
	return ok && literal.Kind() == 't'
}

// Number reads a number. One that is too large for a float64 reads as infinite.
func (v Value) Number() float64 {
	literal, ok := v.expectLiteral("a number, without quotes", '0')
	if !ok {
		return 0
	}
	// The syntax has been checked, so the only error left is that of range.
	number, _ := strconv.ParseFloat(string(literal), 64)
	return number
}

// Whole reads a whole number from least to most, however it is spelled: 1e3 and
// 1000.0 are whole.
func (v Value) Whole(least, most int64) int64 {
	if !v.Present() {
		return 0
	}
	if v.node.Kind() == '0' {
		number := v.Number()
		if number == math.Trunc(number) && number >= float64(least) && number <= float64(most) {
			return int64(number)
		}
	}
	if most == MaxWhole {
		v.Refuse("must be a whole number of at least %d, without quotes", least)
	} else {
		v.Refuse("must be a whole number from %d to %d, without quotes", least, most)
	}
	return 0
}

// List reads the elements of a list.
func (v Value) List() []Value {
	array, ok := v.node.(*hujson.Array)
	if !ok {
		if v.Present() {
			v.Refuse("must be a list, in square brackets")
		}
		return nil
	}
	elements := make([]Value, len(array.Elements))
	for i, element := range array.Elements {
		elements[i] = v.childValue("", v.Key+"["+strconv.Itoa(i)+"]", element.Value)
	}
	return elements
}

// Strings reads a list of strings. A mistake names the list, not the element.
func (v Value) Strings() []string {
	const want = `a list of strings, such as ["one", "two"]`
	if v.Present() && v.node.Kind() != '[' {
		v.Refuse("must be %s", want)
	}
	var list []string
	for _, element := range v.List() {
		element.Key = v.Key
		list = append(list, element.TextThat(want, func(string) bool { return true }))
	}
	return list
}

// Members reads the members of an object, in the order of the file. If known
// keys are given, it refuses any other, and each Name is spelled as in known.
func (v Value) Members(known ...string) []Value {
	object, ok := v.node.(*hujson.Object)
	if !ok {
		if v.Present() {
			v.Refuse("must be an object, in braces")
		}
		return nil
	}
	members := make([]Value, 0, len(object.Members))
	seen := map[string]bool{}
	for _, source := range object.Members {
		member := v.memberValue(unquote(source.Name.Value.(hujson.Literal)), source.Value.Value)
		if v.doc.UniqueKeys {
			if seen[member.Name] {
				member.Refuse("is given twice; keep one")
			}
			seen[member.Name] = true
		}
		if len(known) > 0 {
			index := slices.IndexFunc(known, func(key string) bool { return v.doc.sameKey(key, member.Name) })
			if index < 0 {
				member.Refuse("is not a known key; %s", suggestKey(member.Name, known))
				continue
			}
			member.Name = known[index]
		}
		members = append(members, member)
	}
	return members
}

func (v Value) memberValue(name string, node hujson.ValueTrimmed) Value {
	if v.Key == "" {
		return v.childValue(name, name, node)
	}
	return v.childValue(name, v.Key+"."+name, node)
}

func (d Dialect) sameKey(a, b string) bool {
	return a == b || d.AnyCase && strings.EqualFold(a, b)
}

// suggestKey names the known key that was probably meant, or else all of them.
func suggestKey(name string, known []string) string {
	withoutSeparators := strings.NewReplacer("_", "", "-", "", " ", "").Replace
	for _, key := range known {
		if strings.EqualFold(withoutSeparators(key), withoutSeparators(name)) {
			return "write `" + key + "`"
		}
	}
	return "the keys here are " + strings.Join(known, ", ")
}
