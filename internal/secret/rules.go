// Package secret finds credentials in text, and masks them. The patterns are the
// default rules of gitleaks. They are read at the first search, and each is
// compiled only when one of its keywords occurs.
package secret

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/pelletier/go-toml/v2"
	"github.com/zricethezav/gitleaks/v8/config"
)

// pattern is a regular expression that is compiled when it is first used.
type pattern struct {
	source   string
	compiled func() *regexp.Regexp
}

func (p *pattern) UnmarshalText(source []byte) error {
	*p = *newPattern(string(source))
	return nil
}

func anyMatches(patterns []*pattern, text string) bool {
	return slices.ContainsFunc(patterns, func(p *pattern) bool { return p.compiled().MatchString(text) })
}

// rule is one kind of credential, with the fields that gitleaks documents.
type rule struct {
	ID          string
	Regex, Path *pattern
	Keywords    []string
	// SecretGroup is the group that holds the secret; zero means the first that matched.
	SecretGroup int
	Entropy     float64
	Allowlists  []allowlist
}

// spansLines reports whether a match may reach further than the line after its keyword.
func (r *rule) spansLines() bool {
	return slices.ContainsFunc([]string{`(?s`, `\s\S`, `[\r\n]`}, func(sign string) bool { return strings.Contains(r.Regex.source, sign) })
}

// allowlist describes matches that are not secrets.
type allowlist struct {
	// Condition is "AND" if every given test must hold. Otherwise one is enough.
	Condition string
	// RegexTarget is "match" or "line"; otherwise Regexes apply to the secret.
	RegexTarget    string
	Paths, Regexes []*pattern
	Stopwords      []string
}

// candidate is a match of a rule, before the allowlists are asked.
type candidate struct{ path, line, match, secret string }

func (a allowlist) allows(c candidate) bool {
	target := c.secret
	switch a.RegexTarget {
	case "match":
		target = c.match
	case "line":
		target = c.line
	}
	var results []bool
	if len(a.Paths) > 0 {
		results = append(results, anyMatches(a.Paths, c.path))
	}
	if len(a.Regexes) > 0 {
		results = append(results, anyMatches(a.Regexes, target))
	}
	if len(a.Stopwords) > 0 {
		lower := strings.ToLower(c.secret)
		results = append(results, slices.ContainsFunc(a.Stopwords, func(word string) bool { return strings.Contains(lower, word) }))
	}
	if a.Condition == "AND" {
		return !slices.Contains(results, false)
	}
	return slices.Contains(results, true)
}

type ruleSet struct {
	Allowlist allowlist
	Rules     []rule
	// keywords finds a rule by the first two bytes of one of its keywords.
	keywords map[[2]byte][]keyword
	// begins says quickly whether any keyword begins with two bytes.
	begins [128][128]bool
}

type keyword struct {
	word string
	rule int
}

var rules = sync.OnceValue(func() *ruleSet {
	set := &ruleSet{keywords: map[[2]byte][]keyword{}}
	if err := toml.Unmarshal([]byte(config.DefaultConfig), set); err != nil {
		panic("the built-in rules for secrets do not parse: " + err.Error())
	}
	set.Rules = append(set.Rules, ownRules()...)
	for i, r := range set.Rules {
		for _, word := range r.Keywords {
			word = strings.ToLower(word)
			start := [2]byte{word[0], word[1]}
			set.keywords[start] = append(set.keywords[start], keyword{word, i})
			set.begins[word[0]][word[1]] = true
		}
	}
	return set
})

func newPattern(source string) *pattern {
	return &pattern{source: source, compiled: sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(source) })}
}

// ownRules find what those of gitleaks do not.
func ownRules() []rule {
	return []rule{{
		// gitleaks needs the whole key, which a change may add in parts.
		ID: "private-key", Keywords: []string{"-----begin"}, Path: newPattern(`.`),
		Regex: newPattern(`(?m)^[ \t]*(-----BEGIN [A-Z0-9 ]*PRIVATE KEY(?: BLOCK)?-----)\r?$`),
	}, {
		ID: "npmrc-token", Keywords: []string{"_auth", "_password"}, Path: newPattern(`(?:^|/)\.npmrc$`),
		Regex: newPattern(`(?:_authToken|_auth|_password)\s*=\s*"?([\w+/=.-]{6,})`),
	}, {
		// A password in an example is short or made of words, or is for this machine.
		ID: "password-in-url", Keywords: []string{"://"}, Entropy: 3.5,
		Regex: newPattern(`://[\w.%-]*:([\w.%+=!~-]{12,})@[\w.-]+`),
		Allowlists: []allowlist{
			{Regexes: []*pattern{newPattern(`^\D+$`)}},
			{RegexTarget: "match", Regexes: []*pattern{newPattern(`@(?:localhost|127\.0\.0\.1)$`)}},
		},
	}}
}
