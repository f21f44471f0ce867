package artifact

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"apnea/internal/script"
)

// findChecks returns a package's verify blocks.
func findChecks(body string) ([]string, error) {
	parts := outline(body)
	if len(parts) > 0 && parts[len(parts)-1].open {
		return nil, errors.New("the package is cut short, since its last code fence is never closed: close the fence and write the rest")
	}
	fences := slices.DeleteFunc(slices.Clone(parts), func(p part) bool {
		return p.level != fenceLevel || !p.markedVerify()
	})
	if len(fences) == 0 {
		fences = underVerifyHeadings(parts)
	}
	var checks []string
	for i, fence := range fences {
		if err := script.Check(fence.code); errors.Is(err, script.ErrEmpty) {
			continue
		} else if err != nil {
			return nil, fmt.Errorf("verify block %d cannot run, since %w; correct the block", i+1, err)
		}
		checks = append(checks, strings.TrimRight(fence.code, "\n"))
	}
	if len(checks) == 0 {
		return nil, errors.New("the package has no checks: put the commands that prove the phase in a code fence that opens with ```sh verify")
	}
	return checks, nil
}

// markedVerify does not take `no-verify` or `title="verify.sh"` for the word.
func (p part) markedVerify() bool {
	return slices.Contains(strings.FieldsFunc(strings.ToLower(p.label), func(r rune) bool {
		return strings.ContainsRune(" \t,{}", r)
	}), "verify")
}

// underVerifyHeadings returns the shell fences in the sections that hold checks.
func underVerifyHeadings(parts []part) []part {
	type section struct {
		level int
		// runs is for its own fences, and inherited for its subsections'.
		runs, inherited bool
	}
	var fences []part
	open, warned := []section{{}}, false
	for _, p := range parts {
		switch p.level {
		case fenceLevel:
			if open[len(open)-1].runs && !warned && p.isShell() {
				fences = append(fences, p)
			}
			warned = false
		case proseLevel:
			warned = warned || (strings.HasSuffix(p.label, ":") && p.notToRun())
		default:
			open = slices.DeleteFunc(open, func(s section) bool { return s.level >= p.level })
			inherited := open[len(open)-1].inherited && !p.notToRun()
			named := p.namesChecks() && !p.notToRun()
			open, warned = append(open, section{p.level, inherited || named, inherited || (named && !p.isTitle())}), false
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
	_, phase := p.phase()
	return phase || (p.level == 1 && !strings.HasPrefix(p.words()[0], "verif"))
}

// notToRun recognises a label, within a section of checks, for something else.
func (p part) notToRun() bool {
	label := " " + strings.Join(p.words(), " ") + " "
	has := func(phrase string) bool { return strings.Contains(label, " "+phrase+" ") }
	starts := func(phrase string) bool { return strings.HasPrefix(label, " "+phrase+" ") }
	return slices.ContainsFunc([]string{"rollback", "roll back", "revert", "undo", "do not run"}, has) && !p.namesChecks() ||
		slices.ContainsFunc([]string{"rollback", "expected", "output", "example", "manual", "cleanup", "clean up"}, starts)
}
