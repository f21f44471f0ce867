package artifact

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"apnea/internal/script"
)

// The words after a fence's language that make it a check.
const (
	phaseCheckMark   = "verify"
	projectCheckMark = "verify-all"
)

// packageChecks returns a package's verify blocks.
func packageChecks(body string) ([]string, error) {
	parts := outlineOf(body)
	if endsInFence(parts) {
		return nil, errors.New("the package is cut short, since its last code fence is never closed: close the fence and write the rest")
	}
	fences := fencesMarked(parts, phaseCheckMark)
	if len(fences) == 0 {
		fences = fencesUnderVerifyHeadings(parts)
	}
	checks, err := runnableBlocks(fences, phaseCheckMark)
	if err == nil && len(checks) == 0 {
		err = errors.New("the package has no checks: put the commands that prove the phase in a code fence that opens with ```sh verify")
	}
	return checks, err
}

func endsInFence(parts []part) bool { return len(parts) > 0 && parts[len(parts)-1].unclosed }

// fencesMarked does not take `no-verify` or `title="verify.sh"` for the mark.
func fencesMarked(parts []part, mark string) []part {
	separates := func(r rune) bool { return isBlank(r) || strings.ContainsRune(",{}", r) }
	var fences []part
	for _, p := range parts {
		if p.level != fenceLevel {
			continue
		}
		info := strings.ReplaceAll(strings.ToLower(p.label), "_", "-")
		if slices.Contains(strings.FieldsFunc(info, separates), mark) {
			fences = append(fences, p)
		}
	}
	return fences
}

// runnableBlocks returns the code of the fences that hold a command.
func runnableBlocks(fences []part, mark string) ([]string, error) {
	var blocks []string
	for i, fence := range fences {
		err := script.Check(fence.code)
		if errors.Is(err, script.ErrEmpty) {
			continue
		}
		if err == nil && fence.unclosed {
			err = errors.New("its fence is never closed")
		}
		if err != nil {
			return nil, fmt.Errorf("%s block %d cannot run, since %w; correct the block", mark, i+1, err)
		}
		blocks = append(blocks, strings.TrimRight(fence.code, "\n"))
	}
	return blocks, nil
}

// fencesUnderVerifyHeadings returns the shell fences in the sections that hold checks.
func fencesUnderVerifyHeadings(parts []part) []part {
	type section struct {
		level int
		// holdsChecks is for its own fences, and passesOn for its subsections'.
		holdsChecks, passesOn bool
	}
	var fences []part
	enclosing := []section{{}}
	skipNextFence := false
	for _, p := range parts {
		switch p.level {
		case fenceLevel:
			if enclosing[len(enclosing)-1].holdsChecks && !skipNextFence && p.isShell() {
				fences = append(fences, p)
			}
			skipNextFence = false
		case proseLevel:
			skipNextFence = skipNextFence || (strings.HasSuffix(p.label, ":") && p.introducesOtherCode())
		default:
			enclosing = slices.DeleteFunc(enclosing, func(s section) bool { return s.level >= p.level })
			inherited := enclosing[len(enclosing)-1].passesOn && !p.introducesOtherCode()
			named := p.namesChecks() && !p.introducesOtherCode()
			enclosing = append(enclosing, section{level: p.level, holdsChecks: inherited || named, passesOn: inherited || (named && !p.isTitle())})
			skipNextFence = false
		}
	}
	return fences
}

func (p part) isShell() bool {
	words := p.words()
	return len(words) == 0 || slices.Contains([]string{"sh", "bash", "shell", "zsh"}, words[0])
}

func (p part) namesChecks() bool {
	label := strings.Join(p.words(), " ")
	return label == "verify" || label == "verification" ||
		strings.Contains(label, "verify command") || strings.Contains(label, "verification command")
}

// isTitle recognises a heading such as "Phase 2: add a verify command", which
// must not make checks of every section under it.
func (p part) isTitle() bool {
	return p.isHeading() && readNumberedHeading(p.label).keyword == phaseKeyword || (p.level == 1 && !strings.HasPrefix(p.words()[0], "verif"))
}

// introducesOtherCode recognises a label, within a section of checks, for something else.
func (p part) introducesOtherCode() bool {
	label := " " + strings.Join(p.words(), " ") + " "
	has := func(phrase string) bool { return strings.Contains(label, " "+phrase+" ") }
	starts := func(phrase string) bool { return strings.HasPrefix(label, " "+phrase+" ") }
	return slices.ContainsFunc([]string{"rollback", "roll back", "revert", "undo", "do not run"}, has) && !p.namesChecks() ||
		slices.ContainsFunc([]string{"rollback", "expected", "output", "example", "manual", "cleanup", "clean up"}, starts)
}
