package view

import (
	"fmt"
	"strings"
	"text/template"
	"unicode"

	"apnea/internal/fault"
	"apnea/internal/state"
	"apnea/internal/text"
)

// Prompt is a run as a shell prompt or a status bar may show it. Its fields are
// what a --format template sees, and none can act on a shell or on tmux.
type Prompt struct {
	Slug, Goal, Step, Role, Agent string
	Phase, Phases, Round, Commits int
	Working, Stuck, Done          bool
	Tokens                        int64
	Cost                          float64
}

// NewPrompt describes a run.
func NewPrompt(r *state.Run) Prompt {
	p := Prompt{
		Slug: inert(r.Slug), Goal: inert(r.Goal), Step: string(r.Step), Phase: r.Phase.Number, Round: r.Round(r.CurrentKind()), Commits: len(r.CommitsMade()),
		Stuck: r.Attempt().Ended != nil, Done: r.Step == state.Done, Tokens: r.Spent.Tokens, Cost: r.Spent.Cost,
	}
	if r.Counted() {
		p.Phases = max(*r.Plan.Count, r.Phase.Number)
	}
	if p.Working = r.Working() && !p.Stuck; p.Working {
		p.Role, p.Agent = string(r.Step.Kind().Role()), inert(r.Attempt().Agent)
	}
	return p
}

// inert drops what bash, zsh and tmux expand in a prompt, and what is invisible.
func inert(s string) string {
	return text.Line(strings.Map(func(r rune) rune {
		if strings.ContainsRune("$`%#\\!", r) || unicode.Is(unicode.Cf, r) {
			return -1
		}
		return r
	}, text.Line(s, 200)), 60)
}

// String is the line of `status --short`.
func (p Prompt) String() string {
	line := fmt.Sprintf("%s phase %d", p.Step, p.Phase)
	if p.Phases > 0 {
		line += fmt.Sprintf("/%d", p.Phases)
	}
	line += fmt.Sprintf(" round %d", p.Round)
	if p.Done {
		return p.Step
	}
	if p.Stuck {
		line += " (stuck)"
	}
	return line
}

// Format fills in a Go template.
func (p Prompt) Format(format string) (string, error) {
	var out strings.Builder
	t, err := template.New("--format").Parse(format)
	if err == nil {
		err = t.Execute(&out, p)
	}
	if err != nil {
		return "", fault.New(fault.Usage, "%v; the fields are .Slug .Goal .Step .Phase .Phases .Round .Role .Agent .Working .Stuck .Done .Commits .Tokens .Cost", err)
	}
	return out.String(), nil
}
