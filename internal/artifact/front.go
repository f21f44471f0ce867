package artifact

import (
	"errors"
	"strings"
	"unicode"
)

// Front matter looks like YAML and is not read as YAML: agents write values
// such as `nits: Consider: x`, which YAML refuses.

var (
	errNoFront = errors.New("the file has no front matter: begin it with a line `---`, then `status: done` and any other keys, then a line `---`")
	errCut     = errors.New("the file is cut short: close its front matter with a line `---` and write the rest")
)

// field is a key, the text after its colon, and the lines up to the next key.
type field struct {
	key, inline string
	more        []string
}

type front []field

// split separates the lines of the front matter from the body.
func split(doc string) (lines []string, body string, err error) {
	doc = strings.TrimLeftFunc(doc, func(r rune) bool { return unicode.IsSpace(r) || r == '\uFEFF' })
	opening, rest, _ := strings.Cut(doc, "\n")
	if doc == "" {
		return nil, "", errors.New("the file is empty: write it whole, starting with its front matter")
	}
	if strings.TrimSpace(opening) != "---" {
		return nil, "", errNoFront
	}
	margin := -1
	for rest != "" {
		var line string
		line, rest, _ = strings.Cut(rest, "\n")
		line = strings.TrimRightFunc(line, unicode.IsSpace)
		if margin < 0 && line != "" {
			margin = indent(line)
		}
		if line = line[min(max(margin, 0), indent(line)):]; line == "---" {
			return lines, rest, nil
		}
		lines = append(lines, line)
	}
	return nil, "", errCut
}

func indent(line string) int { return len(line) - len(strings.TrimLeftFunc(line, unicode.IsSpace)) }

// keyOf reads `key: value`. An indented line is part of the previous value, so
// a verdict quoted in the nits is no verdict.
func keyOf(line string) (key, value string, ok bool) {
	key, value, ok = strings.Cut(line, ":")
	key = strings.Trim(strings.TrimRightFunc(key, unicode.IsSpace), `"'`)
	odd := func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) && r != '_' && r != '-' }
	if !ok || key == "" || key[0] == '-' || strings.ContainsFunc(key, odd) {
		return "", "", false
	}
	return strings.ToLower(key), strings.TrimSpace(value), true
}

func readFront(lines []string) front {
	var fields front
	for _, line := range lines {
		if key, value, ok := keyOf(line); ok {
			fields = append(fields, field{key: key, inline: value})
		} else if n := len(fields); n > 0 && !strings.HasPrefix(line, "#") {
			fields[n-1].more = append(fields[n-1].more, line)
		}
	}
	return fields
}

// each reads every field with this key, and leaves out empty values.
func (f front) each(key string, read func(field) string) []string {
	var values []string
	for _, field := range f {
		if field.key == key {
			if value := read(field); value != "" {
				values = append(values, value)
			}
		}
	}
	return values
}
