package source

import (
	"slices"
	"strings"
)

// declaration is something that a file offers to others, without its body.
type declaration struct {
	name string
	// owner is the type that it belongs to, and heading the line that opens that.
	owner, heading string
	signature      string
}

const modifiers = `(?:(?:export|default|declare|abstract|pub(?:\([^)]*\))?|public|private|protected|internal|static|final|async|unsafe|readonly|override|extern|data|sealed)\s+)*`

var (
	functionPattern = lazyPattern(`^` + modifiers + `(?:const\s+)?(?:func|def|fn|fun|function\*?)\s+(?:\((?:\w+\s+)?\*?(\w+)[^)]*\)\s*)?([\w$]+)`)
	typePattern     = lazyPattern(`^` + modifiers + `(?:const\s+)?(?:class|struct|enum|interface|trait|type|mod|module|namespace|record)\s+([\w$]+)`)
	implPattern     = lazyPattern(`^(?:unsafe\s+)?impl\b.*?(\w+)(?:<.*>)?\s*(?:where\b.*)?\{?\s*\}?$`)
	groupPattern    = lazyPattern(`^(?:(?:const|var|type) \(|(?:module\.exports =|export default) \{|(?:if|else|elif|try|except)\b.*:)$`)
	exportPattern   = lazyPattern(`^(?:export\s+(?:type\s+)?[{*]|pub use |module\.exports\s*=\s*\{.|from \S+ import )`)
	methodPattern   = lazyPattern(`^[^=(:]*?([\w$]+)\??\s*(?:<[^(]*>)?\(`)
	variablePattern = lazyPattern(`^` + modifiers + `(?:(?:const|let|var|val)\s+|(?:module\.)?exports\.|[\w$]+\.prototype\.)?([\w$]+)`)
	fieldPattern    = lazyPattern(`^((?:self|this)\.([\w$]+))\s*(?::[^=]+)?=[^=]`)
	arrowPattern    = lazyPattern(`^\s*(?:async\s+)?(?:function\b|func\(|(?:<.*>)?\(.*\).*=>|[\w$]+\s*=>)`)
	statementWords  = lazyPattern(`^(?:import|package|use|return|if|else|for|while|switch|case|pass|raise|throw|assert|with|where|end)\b(?:\s|$)`)
)

// scope is a declaration whose lines are still being read.
type scope struct {
	indent int
	// holdsMembers is false for a body, whose names are its own business.
	holdsMembers   bool
	owner, heading string
}

// declarations reads a file by its indentation, which serves for every language
// as long as the file is laid out in the usual way.
func declarations(file string, language Language) (found []declaration) {
	scopes := []scope{{indent: -1, holdsMembers: true}}
	var attributes string
	for _, line := range logicalLines(file, language) {
		for line.indent <= scopes[len(scopes)-1].indent {
			scopes = scopes[:len(scopes)-1]
		}
		outer := scopes[len(scopes)-1]
		if !outer.holdsMembers {
			if field := fieldPattern().FindStringSubmatch(line.text); field != nil && outer.owner != "" {
				found = append(found, declaration{field[2], outer.owner, outer.heading, field[1]})
			}
			continue
		}
		if line.text[0] == '@' || strings.HasPrefix(line.text, "#[") {
			attributes += line.text + " "
			continue
		}
		declared, inner := readDeclaration(line.text, outer)
		for _, d := range declared {
			d.signature = attributes + d.signature
			found = append(found, d)
		}
		attributes = ""
		inner.indent = line.indent
		scopes = append(scopes, inner)
	}
	return found
}

// readDeclaration returns what a line declares, and the scope of the lines below it.
func readDeclaration(line string, outer scope) (found []declaration, inner scope) {
	inner = scope{owner: outer.owner, heading: outer.heading}
	d := declaration{owner: outer.owner, heading: outer.heading, signature: withoutBody(line)}
	if match := functionPattern().FindStringSubmatch(line); match != nil {
		d.name = match[2]
		d.owner += match[1]
		return []declaration{d}, inner
	}
	if match := typePattern().FindStringSubmatch(line); match != nil {
		d.name = match[1]
		if strings.HasSuffix(line, "}") && !strings.Contains(line, "class ") {
			d.signature = line
		}
		return []declaration{d}, scope{holdsMembers: true, owner: d.name, heading: d.signature}
	}
	if match := implPattern().FindStringSubmatch(line); match != nil {
		d.name = match[1]
		return []declaration{d}, scope{holdsMembers: true, owner: d.name, heading: d.signature}
	}
	switch {
	case groupPattern().MatchString(line):
		inner.holdsMembers = true
	case exportPattern().MatchString(line):
		for _, word := range words(line) {
			found = append(found, declaration{name: word, signature: line, heading: reexport})
		}
	case !statementWords().MatchString(line):
		found = readMember(line, d)
	}
	return found, inner
}

// reexport stands for the heading of a name that a file only passes on.
const reexport = "-"

// readMember reads a variable, a field, a variant, or a method with no keyword.
func readMember(line string, d declaration) []declaration {
	if match := methodPattern().FindStringSubmatch(line); match != nil && !strings.HasPrefix(line, "pub(") && !strings.Contains(line, " func(") {
		d.name = match[1]
		return []declaration{d}
	}
	match := variablePattern().FindStringSubmatch(line)
	if match == nil {
		return nil
	}
	d.name = match[1]
	if target, value, assigned := strings.Cut(line, "="); assigned && !strings.HasPrefix(value, ">") && !arrowPattern().MatchString(value) {
		d.signature = strings.TrimSpace(target)
	}
	return []declaration{d}
}

// withoutBody cuts a line where a body begins, outside all parentheses.
func withoutBody(line string) string {
	isPython := strings.HasPrefix(line, "def ") || strings.HasPrefix(line, "async def ")
	depth := 0
	for at := range len(line) {
		rest := line[at:]
		isTypeLiteral := strings.HasSuffix(line[:at], ":") || strings.HasSuffix(line[:at], "=")
		switch {
		case depth > 0:
		case strings.HasPrefix(rest, " {") && (!isTypeLiteral || rest == " {"), rest[0] == '{' && strings.HasSuffix(line[:at], ")"), isPython && rest[0] == ':':
			return strings.TrimRight(line[:at], " ,")
		case strings.HasPrefix(rest, "=>") && strings.Contains(line[:at], "=") && !typePattern().MatchString(line):
			return line[:at] + "=> ..."
		}
		depth += bracketStep(line[at])
	}
	return strings.TrimRight(line, ":;,")
}

// logicalLine is a line of code, with those that continue its parentheses.
type logicalLine struct {
	indent int
	text   string
}

// maxLine is the length in bytes at which a line is no longer continued or read.
const maxLine = 2000

func logicalLines(file string, language Language) (lines []logicalLine) {
	open := 0
	// inWhere is set within the bounds that end a Rust signature.
	inWhere := false
	for line := range strings.Lines(withoutComments(file, language)) {
		text := strings.Join(strings.Fields(line[:min(len(line), maxLine)]), " ")
		if text == "" {
			continue
		}
		inWhere = inWhere || language == Rust && len(lines) > 0 && strings.HasPrefix(text+" ", "where ")
		if (open > 0 || inWhere) && len(lines[len(lines)-1].text) < maxLine {
			lines[len(lines)-1].text = continueLine(lines[len(lines)-1].text, text)
		} else {
			open = 0
			lines = append(lines, logicalLine{len(line) - len(strings.TrimLeft(line, " \t")), text})
		}
		bare := literalPattern().ReplaceAllString(text, "")
		open += strings.Count(bare, "(") - strings.Count(bare, ")")
		inWhere = inWhere && !strings.ContainsAny(bare, "{;")
		if groupPattern().MatchString(text) {
			open = 0
		}
	}
	return lines
}

func continueLine(start, next string) string {
	switch {
	case next[0] == ')':
		return strings.TrimSuffix(start, ",") + next
	case strings.HasSuffix(start, "("):
		return start + next
	}
	return start + " " + next
}

const literal = `"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'|` + "`[^`]*`"

var (
	literalPattern      = lazyPattern(literal)
	hashCommentPattern  = lazyPattern(`(?s:""".*?"""|'''.*?''')|#.*|` + literal)
	slashCommentPattern = lazyPattern(`(?s:/\*.*?\*/)|//.*|` + literal)
)

// withoutComments also takes out docstrings, and literals of several lines.
func withoutComments(file string, language Language) string {
	pattern := slashCommentPattern()
	if language == Python || language == Shell {
		pattern = hashCommentPattern()
	}
	return pattern.ReplaceAllStringFunc(file, func(match string) string {
		if match[0] == '#' || match[0] == '/' || strings.HasPrefix(match, `"""`) || strings.Contains(match, "\n") {
			return ""
		}
		return match
	})
}

func words(text string) []string {
	return slices.Collect(strings.FieldsFuncSeq(text, func(r rune) bool {
		return r != '_' && r != '$' && r < 0x80 && (r < '0' || r > '9') && (r|0x20 < 'a' || r|0x20 > 'z')
	}))
}
