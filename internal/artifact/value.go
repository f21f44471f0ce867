package artifact

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"apnea/internal/text"
)

// singleValue returns a key's value, or "". A key that is repeated must agree with itself.
func (f frontMatter) singleValue(key string, read func(field) string) (string, error) {
	values := slices.Compact(f.allValues(key, read))
	switch len(values) {
	case 0:
		return "", nil
	case 1:
		return values[0], nil
	}
	return "", fmt.Errorf("the front matter is ambiguous, since it gives `%s` as both %s and %s: keep one", key, quoteValue(values[0]), quoteValue(values[1]))
}

func quoteValue(value string) string { return strconv.Quote(text.Line(value, 60)) }

// asWord reads a value from a fixed set, in lower case with underscores.
func (f field) asWord() string {
	var words []string
	for i, line := range append([]string{f.inline}, f.following...) {
		if i == 0 || indentOf(line) > 0 {
			line, _, _ = strings.Cut(line, "#")
			words = append(words, strings.Fields(strings.Trim(strings.TrimSpace(line), "\"'`*“”‘’"))...)
		}
	}
	word := strings.ToLower(strings.Join(words, "_"))
	if word == "null" || word == "~" {
		return ""
	}
	return word[:min(1, len(word))] + strings.ReplaceAll(word[min(1, len(word)):], "-", "_")
}

// asProse reads free text: inline, quoted, a block or a list.
func (f field) asProse() string {
	margin := -1
	for _, line := range f.following {
		if line != "" && (margin < 0 || indentOf(line) < margin) {
			margin = indentOf(line)
		}
	}
	var lines []string
	if marker := withoutComment(f.inline); !slices.Contains([]string{"|", "|-", "|+", ">", ">-", ">+", "[]"}, marker) {
		lines = append(lines, f.inline)
	}
	for _, line := range f.following {
		lines = append(lines, line[min(max(margin, 0), len(line)):])
	}
	value, _ := unquote(strings.TrimSpace(strings.Join(lines, "\n")))
	return value
}

// asLine reads text that must be one line.
func (f field) asLine() string {
	if _, quoted := unquote(f.inline); !quoted {
		f.inline = withoutComment(f.inline)
	}
	return strings.Join(strings.Fields(text.Plain(f.asProse())), " ")
}

// asList reads `a`, `a, b`, `[a, b]` or one `- item` a line.
func (f field) asList() []string {
	var items []string
	add := func(item string) {
		item, quoted := unquote(strings.TrimSpace(item))
		if !quoted {
			item = strings.Trim(withoutComment(item), "`")
		}
		item = strings.TrimPrefix(item, "./")
		if item != "" {
			items = append(items, item)
		}
	}
	f.inline = withoutComment(f.inline)
	value := f.asProse()
	if strings.HasPrefix(f.inline, `"`) || strings.HasPrefix(f.inline, "'") {
		value = f.inline
	}
	if strings.HasPrefix(value, "[") && strings.HasSuffix(value, "]") {
		value = value[1 : len(value)-1]
	}
	for line := range strings.Lines(value) {
		if item, bullet := strings.CutPrefix(strings.TrimSpace(line), "- "); bullet {
			add(item)
			continue
		}
		for _, item := range splitCommas(line) {
			add(item)
		}
	}
	return items
}

// splitCommas splits at commas that are not within a quoted item.
func splitCommas(line string) []string {
	var items []string
	for line = strings.TrimSpace(line); line != ""; line = strings.TrimSpace(line) {
		skip := 0
		if line[0] == '"' || line[0] == '\'' {
			skip = strings.IndexByte(line[1:], line[0]) + 1
		}
		item, rest, _ := strings.Cut(line[skip:], ",")
		items = append(items, line[:skip]+item)
		line = rest
	}
	return items
}

// withoutComment drops a trailing `# comment`. The space after the sign tells it
// from the `#12` of a commit subject.
func withoutComment(s string) string {
	s, _, _ = strings.Cut(" "+strings.ReplaceAll(s, "\t", " ")+" ", " # ")
	return strings.TrimSpace(s)
}

// unquote reads a value that is one quoted string, perhaps with a comment after
// it, and returns any other value as it is.
func unquote(s string) (string, bool) {
	if s == "" || (s[0] != '"' && s[0] != '\'') {
		return s, false
	}
	quote := s[:1]
	for i := 1; i < len(s); i++ {
		switch {
		case quote == `"` && s[i] == '\\', quote == "'" && strings.HasPrefix(s[i:], "''"):
			i++
		case s[i] != s[0]:
		case withoutComment(s[i+1:]) != "":
			return s, false
		case quote == "'":
			return strings.ReplaceAll(s[1:i], "''", "'"), true
		default:
			if value, err := strconv.Unquote(s[:i+1]); err == nil {
				return value, true
			}
			return s[1:i], true
		}
	}
	return s, false
}
