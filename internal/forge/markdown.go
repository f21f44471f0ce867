package forge

import (
	"iter"
	"regexp"
	"strings"

	"apnea/internal/text"
)

// markdownLines yields each line with its line end, and whether it belongs to a
// fenced block of code.
func markdownLines(doc string) iter.Seq2[string, bool] {
	return func(yield func(string, bool) bool) {
		fence := ""
		for line := range strings.Lines(doc) {
			trimmed := strings.TrimSpace(line)
			inCode := fence != ""
			if inCode && strings.HasPrefix(trimmed, fence) && strings.Trim(trimmed, fence[:1]) == "" {
				fence = ""
			} else if !inCode && (strings.HasPrefix(trimmed, "```") || strings.HasPrefix(trimmed, "~~~")) {
				info := strings.TrimLeft(trimmed, trimmed[:1])
				inCode = !strings.Contains(info, "`")
				if inCode {
					fence = strings.TrimSuffix(trimmed, info)
				}
			}
			if !yield(line, inCode) {
				return
			}
		}
	}
}

// paragraphs splits a text at blank lines, and keeps a block of code whole.
func paragraphs(doc string) []string {
	var all []string
	var current strings.Builder
	finish := func() {
		if current.Len() > 0 {
			all = append(all, strings.TrimRight(current.String(), "\n"))
			current.Reset()
		}
	}
	for line, inCode := range markdownLines(doc) {
		if !inCode && strings.TrimSpace(line) == "" {
			finish()
		} else {
			current.WriteString(line)
		}
	}
	finish()
	return all
}

// visibleText drops HTML comments outside code. The person who chose an issue
// never saw them, so they must not reach an agent either.
func visibleText(doc string) string {
	doc = text.Plain(doc)
	if !strings.Contains(doc, "<!--") {
		return doc
	}
	codeOrComment := regexp.MustCompile("(?s)`[^`\n]*`|<!--.*?(?:-->|$)")
	var out, prose strings.Builder
	finishProse := func() {
		out.WriteString(codeOrComment.ReplaceAllStringFunc(prose.String(), func(match string) string {
			if strings.HasPrefix(match, "`") {
				return match
			}
			return ""
		}))
		prose.Reset()
	}
	inComment := false
	for line, inCode := range markdownLines(doc) {
		if inCode && !inComment {
			finishProse()
			out.WriteString(line)
			continue
		}
		prose.WriteString(line)
		opened := strings.LastIndex(line, "<!--")
		closed := strings.LastIndex(line, "-->")
		if opened != closed {
			inComment = opened > closed
		}
	}
	finishProse()
	return out.String()
}

// quoted marks every line as a quotation. Unlike a fence, that cannot be ended
// from inside, and no heading or check in it counts as the document's own.
func quoted(data string, limit int) string {
	data = strings.TrimSpace(text.Plain(data))
	if len(data) > limit {
		data = strings.ToValidUTF8(data[:limit], "") + "\n[The rest is left out.]"
	}
	return "> " + strings.ReplaceAll(data, "\n", "\n> ") + "\n"
}
