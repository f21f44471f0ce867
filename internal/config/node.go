package config

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/tailscale/hujson"

	"apnea/internal/fault"
	"apnea/internal/jsonc"
	"apnea/internal/text"
)

// source is a file being read. It keeps the first mistake, so that the readers
// of values need no error handling of their own.
type source struct {
	name string
	err  error
}

// node is a value, and the dotted key that leads to it.
type node struct {
	src       *source
	key, name string
	value     hujson.ValueTrimmed
}

// parse reads JSON with comments and trailing commas. A blank file is empty.
func parse(name string, data []byte) (hujson.Value, error) {
	doc := text.Decode(data)
	if strings.TrimSpace(doc) == "" {
		doc = "{}"
	}
	root, err := jsonc.Parse(doc)
	if err != nil {
		return root, fault.New(Bad, "%s %v; correct it, or replace it with `apnea setup --force`", name, err).With(fault.Details{File: name})
	}
	return root, nil
}

func (n node) fail(format string, args ...any) {
	if n.src.err != nil {
		return
	}
	key := text.Line(n.key, 120)
	subject := "`" + key + "`"
	if n.key == "" {
		subject = "the top level"
	}
	n.src.err = fault.New(Bad, "%s: %s %s", n.src.name, subject, fmt.Sprintf(format, args...)).
		With(fault.Details{File: n.src.name, Key: key})
}

// members lists an object's entries. With known keys given, it admits no other.
func (n node) members(known ...string) []node {
	object, ok := n.value.(*hujson.Object)
	if !ok {
		n.fail("must be an object, in braces")
		return nil
	}
	var members []node
	seen := map[string]bool{}
	for _, m := range object.Members {
		name := m.Name.Value.(hujson.Literal).String()
		child := node{n.src, strings.TrimPrefix(n.key+"."+name, "."), name, m.Value.Value}
		switch {
		case seen[name]:
			child.fail("is given twice; keep one")
		case len(known) > 0 && !slices.Contains(known, name):
			child.fail("is not a known key; %s", suggest(name, known))
		default:
			members = append(members, child)
		}
		seen[name] = true
	}
	return members
}

func suggest(name string, known []string) string {
	loose := strings.NewReplacer("_", "", "-", "", " ", "").Replace
	for _, key := range known {
		if strings.EqualFold(loose(key), loose(name)) {
			return "write `" + key + "`"
		}
	}
	return "the keys here are " + strings.Join(known, ", ")
}

func (n node) literal(kind hujson.Kind) (hujson.Literal, bool) {
	literal, ok := n.value.(hujson.Literal)
	return literal, ok && literal.Kind() == kind
}

func (n node) text() string {
	literal, ok := n.literal('"')
	if !ok || strings.TrimSpace(literal.String()) == "" {
		n.fail("must be a string that is not empty")
		return ""
	}
	return literal.String()
}

func oneOf[T ~string](n node, allowed ...T) T {
	value := T(n.text())
	if !slices.Contains(allowed, value) {
		n.fail("cannot be %q; use one of %q", text.Line(string(value), 60), allowed)
	}
	return value
}

// unbounded is the largest whole number that JSON carries exactly.
const unbounded = 1<<53 - 1

func (n node) whole(least, most int64) int64 {
	if literal, ok := n.literal('0'); ok {
		if f := literal.Float(); f == math.Trunc(f) && f >= float64(least) && f <= float64(most) {
			return int64(f)
		}
	}
	if most == unbounded {
		n.fail("must be a whole number of at least %d, without quotes", least)
	} else {
		n.fail("must be a whole number from %d to %d, without quotes", least, most)
	}
	return least
}

func (n node) positive() float64 {
	literal, ok := n.literal('0')
	if !ok || literal.Float() <= 0 {
		n.fail("must be a number above 0, without quotes")
		return 0
	}
	return literal.Float()
}

func (n node) strings() []string {
	const want = `must be a list of strings, such as ["one", "two"]`
	array, ok := n.value.(*hujson.Array)
	if !ok {
		n.fail(want)
		return nil
	}
	var list []string
	for _, element := range array.Elements {
		literal, ok := node{value: element.Value}.literal('"')
		if !ok || strings.ContainsRune(literal.String(), 0) {
			n.fail(want)
			return nil
		}
		list = append(list, literal.String())
	}
	return list
}

func (n node) argv() []string {
	argv := n.strings()
	if len(argv) == 0 || strings.TrimSpace(argv[0]) == "" {
		n.fail("must start with the program to run")
	}
	return argv
}
