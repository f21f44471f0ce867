package forge

import (
	"regexp"
	"slices"
	"strings"

	"apnea/internal/text"
)

// tellingPart picks from a job's log the lines that say why it failed: those
// around its first errors, and the end of the step that failed. The result has
// about limit bytes at most.
func tellingPart(log string, limit int) string {
	const linesBefore, linesAfter, lastLines = 2, 6, 40
	lines := untilFailure(logLines(log))
	chosen := make([]bool, len(lines))
	room := limit / 2
	choose := func(i int) {
		if i >= 0 && i < len(lines) && !chosen[i] && room > 0 {
			chosen[i] = true
			room -= len(lines[i]) + len("\n[...]\n")
		}
	}
	for i := range lastLines {
		choose(len(lines) - 1 - i)
	}
	room += limit / 2
	failure := regexp.MustCompile(`(?i)\b(error|fail|failed|failure|fatal|panic|exception|traceback|not ok)\b|\w(?-i:Error|Exception)\b|[✗✕✖]`)
	harmless := regexp.MustCompile(`(?i)^\W*(ok|pass|passed|run|✓)\b|\b0 (errors?|fail)`)
	for i := 0; i < len(lines) && room > 0; i++ {
		if failure.MatchString(lines[i]) && !harmless.MatchString(lines[i]) {
			for near := i - linesBefore; near <= i+linesAfter; near++ {
				choose(near)
			}
		}
	}
	var part strings.Builder
	for i, line := range lines {
		if chosen[i] {
			part.WriteString(line + "\n")
		} else if i == 0 || chosen[i-1] {
			part.WriteString("[...]\n")
		}
	}
	return part.String()
}

// logLines drops colours, timestamps, redrawn progress bars and blank lines.
func logLines(log string) []string {
	const longestLine = 400
	stamp := regexp.MustCompile(`^\x{FEFF}?\d{4}-\d\d-\d\dT[\d:.]+Z (?:\d\d[OE][ +])?`)
	var lines []string
	for line := range strings.Lines(log) {
		line = strings.TrimRight(line, "\r\n")
		line = line[len(stamp.FindString(line)):]
		// Keep GitLab's mark of a section, which it hides with a carriage return.
		if !strings.Contains(line, "section_start:") {
			line = line[strings.LastIndexByte(line, '\r')+1:]
		}
		line = text.Plain(line)
		if len(line) > longestLine {
			line = strings.ToValidUTF8(line[:longestLine], "") + "…"
		}
		if strings.TrimSpace(line) != "" {
			lines = append(lines, line)
		}
	}
	return lines
}

// untilFailure drops the runner's cleaning up, which ends every log.
func untilFailure(lines []string) []string {
	for i, line := range slices.Backward(lines) {
		if strings.HasPrefix(line, "##[error]") {
			return lines[:i+1]
		}
	}
	cleanUp := regexp.MustCompile(`section_start:\d+:(after_script|upload_artifacts_on_failure|cleanup_file_variables)`)
	for i, line := range lines {
		if strings.Contains(line, "section_start:") && cleanUp.MatchString(line) {
			// The last line has the exit status.
			return append(lines[:i], lines[len(lines)-1])
		}
	}
	return lines
}
