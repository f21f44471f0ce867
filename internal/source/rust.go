package source

import (
	"strings"
	"unicode/utf8"
)

var rustTestPattern = lazyPattern(`^#\[\s*(cfg\((all\()?\s*test\s*[,)]|(\w+::)?test\s*[\](])`)

// SplitRust parts a file into its code and its tests: the top-level items that are
// marked #[cfg(test)] or #[test]. Appending the tests to the code gives the same
// program. Macros stay with the code, since for them the order matters.
func SplitRust(file string) (code, tests string) {
	var codeText, testText strings.Builder
	for rest := file; rest != ""; {
		item := nextRustItem(rest)
		if item.isTest && !item.isMacro {
			codeText.WriteString(rest[:item.start])
			testText.WriteString("\n" + rest[item.start:item.end] + "\n")
		} else {
			codeText.WriteString(rest[:item.end])
		}
		rest = rest[item.end:]
	}
	return codeText.String(), testText.String()
}

// rustItem is a top-level item. It starts at its first doc comment or attribute.
type rustItem struct {
	start, end      int
	isTest, isMacro bool
}

func nextRustItem(text string) rustItem {
	item := rustItem{start: -1, end: len(text)}
	depth := 0
	for at := 0; at < len(text); {
		rest := text[at:]
		isComment := strings.HasPrefix(rest, "//") || strings.HasPrefix(rest, "/*")
		if item.start < 0 && (strings.HasPrefix(rest, "///") || !isComment && rest[0] > ' ') {
			item.start = at
		}
		if depth == 0 {
			item.isTest = item.isTest || rest[0] == '#' && rustTestPattern().MatchString(rest[:min(len(rest), 80)])
			item.isMacro = item.isMacro || strings.HasPrefix(rest, "#[macro_use") || strings.HasPrefix(rest, "macro_rules!")
		}
		at += rustTokenLength(rest)
		depth += bracketStep(rest[0])
		if depth <= 0 && item.start >= 0 && endsRustItem(rest[0], text[item.start:], text[at:]) {
			item.end = at
			break
		}
	}
	return item
}

// endsRustItem reports whether a character outside all brackets is an item's last.
func endsRustItem(last byte, item, following string) bool {
	switch last {
	case ';':
		return true
	case '}':
		return !strings.HasPrefix(strings.TrimLeft(following, " \t\r\n"), ";")
	case ']':
		return strings.HasPrefix(item, "#![")
	}
	return false
}

func bracketStep(character byte) int {
	switch character {
	case '(', '[', '{':
		return 1
	case ')', ']', '}':
		return -1
	}
	return 0
}

// rustTokenLength measures the comment or literal that text starts with, in which
// brackets do not count. Anything else is taken a byte at a time.
func rustTokenLength(text string) int {
	switch {
	case strings.HasPrefix(text, "//"):
		return lengthThrough(text, 2, "\n")
	case strings.HasPrefix(text, "/*"):
		return blockCommentLength(text)
	case text[0] == '"':
		return quotedLength(text)
	case text[0] == 'r':
		hashes := len(text) - 1 - len(strings.TrimLeft(text[1:], "#"))
		if strings.HasPrefix(text[1+hashes:], `"`) {
			return lengthThrough(text, hashes+2, `"`+text[1:1+hashes])
		}
	case text[0] == '\'':
		// A quote that is not closed after one character begins a lifetime.
		_, size := utf8.DecodeRuneInString(text[1:])
		if strings.HasPrefix(text[1:], `\`) || strings.HasPrefix(text[1+size:], "'") {
			return quotedLength(text)
		}
	}
	return 1
}

func lengthThrough(text string, from int, closing string) int {
	at := strings.Index(text[from:], closing)
	if at < 0 {
		return len(text)
	}
	return from + at + len(closing)
}

// quotedLength measures a literal that ends with the quote that it starts with.
func quotedLength(text string) int {
	for at := 1; at < len(text); at++ {
		switch text[at] {
		case '\\':
			at++
		case text[0]:
			return at + 1
		}
	}
	return len(text)
}

func blockCommentLength(text string) int {
	depth := 0
	for at := 0; at+1 < len(text); at++ {
		switch text[at : at+2] {
		case "/*":
			depth++
			at++
		case "*/":
			depth--
			at++
		}
		if depth == 0 {
			return at + 1
		}
	}
	return len(text)
}
