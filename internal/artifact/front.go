package artifact

import (
	"errors"
	"strings"
	"unicode"
)

// Front matter looks like YAML and is not read as YAML: agents write values
// such as `nits: Consider: x`, which YAML refuses.

var (
	errNoFront        = errors.New("the file has no front matter: begin it with a line `---`, then `status: done` and any other keys, then a line `---`")
	errFrontNotClosed = errors.New("the file is cut short: close its front matter with a line `---` and write the rest")
)

// field is a key, the text after its colon, and the lines up to the next key.
type field struct {
	key, inline string
	following   []string
}

type frontMatter []field

// splitFrontMatter separates the lines of the front matter from the body.
func splitFrontMatter(doc string) (lines []string, body string, err error) {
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
			margin = indentOf(line)
		}
		line = line[min(max(margin, 0), indentOf(line)):]
		if line == "---" {
			return lines, rest, nil
		}
		lines = append(lines, line)
	}
	return nil, "", errFrontNotClosed
}

func indentOf(line string) int { return len(line) - len(strings.TrimLeftFunc(line, unicode.IsSpace)) }

// cutKey reads `key: value`. An indented line is part of the previous value, so
// a verdict quoted in the nits is no verdict.
func cutKey(line string) (key, value string, ok bool) {
	key, value, ok = strings.Cut(line, ":")
	key = strings.Trim(strings.TrimRightFunc(key, unicode.IsSpace), `"'`)
	odd := func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) && r != '_' && r != '-' }
	if !ok || key == "" || key[0] == '-' || strings.ContainsFunc(key, odd) {
		return "", "", false
	}
	return strings.ToLower(key), strings.TrimSpace(value), true
}

func readFrontMatter(lines []string) frontMatter {
	var fields frontMatter
	for _, line := range lines {
		if key, value, ok := cutKey(line); ok {
			fields = append(fields, field{key: key, inline: value})
		} else if n := len(fields); n > 0 && !strings.HasPrefix(line, "#") {
			fields[n-1].following = append(fields[n-1].following, line)
		}
	}
	return fields
}

// allValues reads every field with this key, and leaves out empty values.
func (f frontMatter) allValues(key string, read func(field) string) []string {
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
