package source

import (
	"cmp"
	"path"
	"slices"
	"strings"
)

// Change is a file before and after a commit. One that does not exist is empty.
type Change struct{ Name, Before, After string }

// AddedLines returns the lines that the file did not have before.
func (c Change) AddedLines() string {
	old := map[string]bool{}
	for line := range strings.Lines(c.Before) {
		old[strings.TrimSpace(line)] = true
	}
	var added strings.Builder
	for line := range strings.Lines(c.After) {
		if !old[strings.TrimSpace(line)] {
			added.WriteString(line)
		}
	}
	return added.String()
}

// AddedCode is AddedLines without comments, and is "" for a file that is no source.
func (c Change) AddedCode() string {
	language := LanguageOf(c.Name)
	if language == "" {
		return ""
	}
	return Change{Before: withoutComments(c.Before, language), After: withoutComments(c.After, language)}.AddedLines()
}

// Contract tells a climber what the tests rely on and nobody could guess: each new
// or changed declaration that they use, and each new text that they compare with.
// It is Markdown, or "" if there is nothing to tell.
func Contract(code, tests []Change) string {
	var testLines, testCode strings.Builder
	for _, test := range tests {
		testLines.WriteString(test.AddedLines() + "\n")
		testCode.WriteString(cmp.Or(test.AddedCode(), test.AddedLines()) + "\n")
	}
	used := setOf(words(testCode.String()))
	var contract strings.Builder
	for _, file := range code {
		if lines := append(file.signaturesUsed(used), file.dependenciesUsed(testLines.String())...); len(lines) > 0 {
			contract.WriteString("\nIn `" + file.Name + "`:\n\n    " + strings.Join(lines, "\n    ") + "\n")
		} else if stem, _, _ := strings.Cut(path.Base(file.Name), "."); file.Before == "" && used[stem] && !IsProse(file.Name) {
			contract.WriteString("\nThe file `" + file.Name + "`.\n")
		}
	}
	if texts := sharedTexts(code, testLines.String()); len(texts) > 0 {
		contract.WriteString("\nThese exact texts:\n\n    " + strings.Join(texts, "\n    ") + "\n")
	}
	if names := otherNames(code, tests, testCode.String(), contract.String()); len(names) > 0 {
		contract.WriteString("\nThese names: " + strings.Join(names, ", ") + ".\n")
	}
	if contract.Len() == 0 {
		return ""
	}
	return "The tests rely on the following, which is new or changed.\n" + strings.TrimRight(contract.String(), "\n")
}

func setOf[T comparable](list []T) map[T]bool {
	set := make(map[T]bool, len(list))
	for _, element := range list {
		set[element] = true
	}
	return set
}

// implicitPattern matches the methods that a test calls without naming them.
var implicitPattern = lazyPattern(`^(__\w+__|constructor|Error|Unwrap|Is|As|String|(Unm|M)arshal\w+)$`)

// isNeeded takes the words of the tests' new lines, and those that the file had before.
func (d declaration) isNeeded(used, old map[string]bool) bool {
	switch {
	case d.owner == "":
		return used[d.name]
	case used[d.owner]:
		return used[d.name] || implicitPattern().MatchString(d.name)
	}
	// A new type that no test names is the solution's own design.
	return used[d.name] && !strings.HasPrefix(d.name, "__") && (old[d.owner] || !old[d.name])
}

var (
	readAttributePattern = lazyPattern(`\.\w+\b(?:[^ ]| [^=]| ==)`)
	keyPattern           = lazyPattern(`\.([A-Za-z_]\w{2,})|([A-Za-z_]\w{2,})(?::\s|=[^=])`)
)

// otherNames lists the new attributes, keys and keyword arguments that the code and
// the tests share, and that the contract does not have yet.
func otherNames(code, tests []Change, testLines, contract string) (names []string) {
	known := contract
	var added string
	for _, file := range slices.Concat(code, tests) {
		known += "\n" + file.Before
	}
	for _, file := range code {
		added += file.AddedCode()
	}
	isKnown := setOf(words(known))
	isAdded := setOf(words(added))
	// An attribute that the code only reads, as the tests do, is a library's.
	isDefined := setOf(words(readAttributePattern().ReplaceAllString(added, " ")))
	for _, match := range keyPattern().FindAllStringSubmatch(testLines, -1) {
		if name := match[1] + match[2]; (isDefined[match[1]] || isAdded[match[2]]) && !isKnown[name] {
			isKnown[name] = true
			names = append(names, "`"+name+"`")
		}
	}
	return names
}

// signaturesUsed lists the new signatures, each member below its type.
func (c Change) signaturesUsed(used map[string]bool) (lines []string) {
	language := LanguageOf(c.Name)
	if language == "" {
		return nil
	}
	known := setOf(declarations(c.Before, language))
	oldWords := setOf(words(c.Before))
	// An import is part of a Python file's interface only in a package's own file.
	passesNamesOn := language != Python || path.Base(c.Name) == "__init__.py"
	var heading string
	for _, d := range declarations(c.After, language) {
		if !d.isNeeded(used, oldWords) || known[d] || d.heading == reexport && (oldWords[d.name] || !passesNamesOn) {
			continue
		}
		known[d] = true
		line := d.signature
		if d.heading != "" && d.heading != reexport {
			if !strings.HasSuffix(heading, d.heading) {
				heading = d.heading
				lines = append(lines, heading)
			}
			line = "    " + line
		} else {
			heading = line
		}
		lines = append(lines, line)
	}
	return slices.Compact(lines)
}

var dependencyPattern = lazyPattern(`^\s*(?:require\s+)?["']?([@\w][\w./@-]{2,})["']?(?:\s*[:=<>~\[]|\s+v\d|,?\s*$)`)

// dependenciesUsed lists the lines that add to a manifest a package which the tests name.
func (c Change) dependenciesUsed(testLines string) (lines []string) {
	if !IsManifest(c.Name) || strings.Contains(path.Base(c.Name), "lock") || path.Ext(c.Name) == ".sum" {
		return nil
	}
	for line := range strings.Lines(c.AddedLines()) {
		match := dependencyPattern().FindStringSubmatch(line)
		if match != nil && !strings.Contains(c.Before, match[1]) && strings.Contains(testLines, match[1]) {
			lines = append(lines, strings.TrimSpace(line))
		}
	}
	return lines
}

const (
	// shortestText leaves out literals so short that they are alike by chance.
	shortestText = 4
	mostTexts    = 40
)

var (
	placeholderPattern = lazyPattern(`%[-+# 0-9.]*[a-zA-Z]|\$?\{[^}]*\}|\\.`)
	importPattern      = lazyPattern(`(?m)(?s:^import \(.*?^\))|^[ \t]*import\b.*|\bfrom ['"].*|\brequire\(.*?\)|\btypeof \S+ [!=]=+ \S+`)
)

// sharedTexts lists the literals that are new in the code, and that the tests have
// in whole or in part, such as messages and the names of options.
func sharedTexts(code []Change, testLines string) (texts []string) {
	var phrases []string
	for _, quoted := range literalPattern().FindAllString(testLines, 2000) {
		if phrase := quoted[1 : len(quoted)-1]; len(phrase) >= 2*shortestText {
			phrases = append(phrases, phrase)
		}
	}
	for _, file := range code {
		language := LanguageOf(file.Name)
		if language == "" {
			continue
		}
		old := setOf(literalPattern().FindAllString(file.Before, -1))
		for _, quoted := range literalPattern().FindAllString(importPattern().ReplaceAllString(withoutComments(file.After, language), ""), -1) {
			if !old[quoted] && len(texts) < mostTexts && !slices.Contains(texts, quoted) && isTested(quoted[1:len(quoted)-1], testLines, phrases) {
				texts = append(texts, quoted)
			}
			old[quoted] = true
		}
	}
	return texts
}

func isTested(text, testLines string, phrases []string) bool {
	return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(text, phrase) }) ||
		slices.ContainsFunc(placeholderPattern().Split(text, -1), func(part string) bool {
			return len(strings.TrimSpace(part)) >= shortestText && strings.Contains(testLines, strings.TrimSpace(part))
		})
}
