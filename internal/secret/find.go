package secret

import (
	"cmp"
	"math"
	"slices"
	"strings"
)

// AllowMark says that what looks like a secret on its line is none.
const AllowMark = "gitleaks:allow"

const genericRule = "generic-api-key"

// Finding is a secret in a text.
type Finding struct {
	// Rule is gitleaks' name for its kind, such as github-pat.
	Rule string
	// Start and End are the offsets of the secret itself.
	Start, End int
}

// span is a part of a text, by its offsets.
type span struct{ start, end int }

// shortestSecret spares a text that can hold none the cost of reading the rules.
const shortestSecret = 16

// Find returns the secrets in a text, in order. path is the file that the text is
// from, or "". Some rules hold only for some files.
func Find(path, text string) []Finding {
	if len(text) < shortestSecret {
		return nil
	}
	set := rules()
	var found []Finding
	for i, spans := range set.spansWithKeywords(text) {
		r := &set.Rules[i]
		if len(spans) == 0 || r.Path != nil && !r.Path.compiled().MatchString(path) {
			continue
		}
		if r.spansLines() {
			spans = []span{{0, len(text)}}
		}
		for _, s := range spans {
			found = append(found, set.findByRule(r, path, text, s)...)
		}
	}
	// Where two rules find one secret, the provider's own names it.
	slices.SortStableFunc(found, func(a, b Finding) int {
		return cmp.Or(a.Start-b.Start, strings.Count(a.Rule, "generic")-strings.Count(b.Rule, "generic"))
	})
	return slices.CompactFunc(found, func(a, b Finding) bool { return a.Start == b.Start && (a.End == b.End || a.Rule == b.Rule) })
}

// spansWithKeywords returns, for each rule, the lines that have one of its
// keywords, each with the line after it. The patterns are slow, and this keeps
// them away from most of a text.
func (set *ruleSet) spansWithKeywords(text string) [][]span {
	spans := make([][]span, len(set.Rules))
	var line, withNext span
	for at := 0; at+1 < len(text); at++ {
		start := [2]byte{lowerASCII(text[at]), lowerASCII(text[at+1])}
		if start[0] >= 128 || start[1] >= 128 || !set.begins[start[0]][start[1]] {
			continue
		}
		for _, k := range set.keywords[start] {
			if !strings.EqualFold(text[at:min(len(text), at+len(k.word))], k.word) {
				continue
			}
			if at >= line.end {
				line = linesAround(text, span{at, at})
				withNext = span{line.start, linesAround(text, span{line.end, line.end}).end}
			}
			spans[k.rule] = appendJoined(spans[k.rule], withNext)
		}
	}
	return spans
}

func lowerASCII(c byte) byte {
	if c >= 'A' && c <= 'Z' {
		return c + 'a' - 'A'
	}
	return c
}

// appendJoined adds a span that starts no earlier than the last, and joins the two
// if they overlap.
func appendJoined(spans []span, next span) []span {
	if last := len(spans) - 1; last >= 0 && next.start < spans[last].end {
		spans[last].end = max(spans[last].end, next.end)
		return spans
	}
	return append(spans, next)
}

// linesAround widens a span to whole lines.
func linesAround(text string, s span) span {
	start := strings.LastIndexByte(text[:s.start], '\n') + 1
	if length := strings.IndexByte(text[s.end:], '\n'); length >= 0 {
		return span{start, s.end + length + 1}
	}
	return span{start, len(text)}
}

func (set *ruleSet) findByRule(r *rule, path, text string, within span) []Finding {
	var found []Finding
	part := text[within.start:within.end]
	for _, groups := range r.Regex.compiled().FindAllStringSubmatchIndex(part, -1) {
		at := r.secretSpan(groups)
		c := candidate{path: path, match: strings.Trim(part[groups[0]:groups[1]], "\n"), secret: part[at.start:at.end]}
		if r.Entropy > 0 && entropy(c.secret) <= r.Entropy {
			continue
		}
		c.line = nearbyText(part, span{groups[0], at.end})
		allows := func(a allowlist) bool { return a.allows(c) }
		// gitleaks skips lock files, pictures and vendored code. That is right for its
		// guess at any key, but a provider's token is one wherever it is.
		general := set.Allowlist
		if r.ID != genericRule {
			general.Paths = nil
		}
		if !strings.Contains(c.line, AllowMark) && !slices.ContainsFunc(r.Allowlists, allows) && !allows(general) {
			found = append(found, Finding{Rule: r.ID, Start: within.start + at.start, End: within.start + at.end})
		}
	}
	return found
}

// nearbyText returns the lines of a match. It cuts a very long one, or a minified
// file with many matches would take quadratic time.
func nearbyText(text string, match span) string {
	const reach = 2 << 10
	from := max(0, match.start-reach)
	text = text[from:min(len(text), match.end+reach)]
	lines := linesAround(text, span{match.start - from, match.end - from})
	return text[lines.start:lines.end]
}

func (r *rule) secretSpan(groups []int) span {
	for i := 2 * max(1, r.SecretGroup); i < len(groups); i += 2 {
		if groups[i] < groups[i+1] {
			return span{groups[i], groups[i+1]}
		}
	}
	return span{groups[0], groups[1]}
}

// entropy is Shannon's, in bits for each byte.
func entropy(text string) float64 {
	var counts [256]int
	for _, c := range []byte(text) {
		counts[c]++
	}
	var bits float64
	for _, count := range counts {
		if count > 0 {
			share := float64(count) / float64(len(text))
			bits -= share * math.Log2(share)
		}
	}
	return bits
}
