package view

import (
	_ "embed"
	"fmt"
	"html/template"
	"io"
	"slices"
	"strings"
	"time"

	"apnea/internal/artifact"
	"apnea/internal/narrate"
	"apnea/internal/proc"
	"apnea/internal/state"
	"apnea/internal/text"
)

//go:embed report.html
var reportPage string

type page struct {
	Slug, Goal, Status, Advice, Made string
	Tone                             tone
	Figures                          []figure
	Roles                            []roleRow
	Lanes                            []lane
	Chapters                         []chapter
	Log                              []logRow
}

type figure struct{ Value, Label string }

type logRow struct {
	Time, Text string
	Tone       tone
}

type chapter struct {
	stage
	Spent string
	Items []round
}

type round struct {
	Name   string
	Papers []paper
}

// paper is an artifact or a verify log.
type paper struct {
	Name, Outcome, Byline, Nits, Text string
	Tone                              tone
	Open                              bool
}

// reporter looks events up by the file that they tell of.
type reporter struct {
	Story
	byFile map[string]state.Event
}

// Report writes the run as one HTML page that loads nothing and runs nothing.
func Report(w io.Writer, s Story) error {
	t, err := template.New("report").Parse(reportPage)
	if err != nil {
		return fmt.Errorf("parse the report's template: %w", err)
	}
	r := reporter{Story: s, byFile: map[string]state.Event{}}
	p := page{
		Slug: text.Line(s.Run.Slug, 200), Goal: clip(s.Run.Goal), Made: s.Now.Format("2006-01-02 15:04 MST"),
		Figures: s.figures(), Roles: s.roleRows(), Lanes: s.lanes(),
	}
	p.Status, p.Advice, p.Tone = s.present()
	spent := map[string]state.Usage{}
	for _, e := range s.Events {
		if e.Type != state.EventDispatched {
			r.byFile[e.Artifact+e.Log] = e
		}
		spent[chapterOf(e)] = spent[chapterOf(e)].Plus(e.Usage)
		if !narrate.Routine(e) {
			p.Log = append(p.Log, logRow{time.UnixMilli(e.At).Format(time.DateTime), narrate.Event(e), toneOf(e)})
		}
	}
	for i, st := range s.stages() {
		c := chapter{stage: st}
		if strings.HasSuffix(c.Title, c.Subject) {
			c.Subject = ""
		}
		switch {
		case i == 0:
			c.Items, c.Spent = r.plan(), narrate.Spent(spent["plan"])
		case st.Phase == 0:
			c.Items, c.Spent = r.description(), narrate.Spent(spent["pr"])
		default:
			c.Items, c.Spent = r.phase(st), narrate.Spent(spent[fmt.Sprint(st.Phase)])
		}
		p.Chapters = append(p.Chapters, c)
	}
	return t.Execute(w, p)
}

func chapterOf(e state.Event) string {
	switch e.Kind {
	case state.KindPlan, state.KindPlanReview:
		return "plan"
	case state.KindPR:
		return "pr"
	default:
		return fmt.Sprint(e.Phase)
	}
}

func (s Story) figures() []figure {
	counted := func(n int, noun string) figure {
		value, label, _ := strings.Cut(text.Count(n, noun), " ")
		return figure{value, label}
	}
	outcomes := map[state.Outcome]int{}
	for _, e := range s.Events {
		outcomes[e.Outcome]++
	}
	total := s.total()
	figures := []figure{
		counted(len(s.Run.CommitsMade()), "commit"), counted(outcomes[state.ChangesRequired], "rejection"),
		counted(outcomes[state.Failed], "failed check"),
		{text.Span(time.Duration(total.Millis) * time.Millisecond), "on the clock"},
	}
	if total.Tokens > 0 {
		figures = append(figures, figure{text.Thousands(total.Tokens), "tokens"})
	}
	if total.Cost > 0 {
		return append(figures, figure{text.Dollars(total.Cost), "estimated cost"})
	}
	return append(figures, figure{"–", "no cost reported"})
}

// The rounds are read from the files, not from the journal, which a run that
// began in the TypeScript tool has only in part.

func (r reporter) plan() []round {
	var rounds []round
	latest := r.Run.Round(state.KindPlan)
	for n := 1; n <= min(latest, mostAhead); n++ {
		plan := r.paper(state.KindPlan, r.Run.PlanCopy(n))
		if plan == nil && n == latest && r.Run.Step != state.Planning {
			plan = r.paper(state.KindPlan, r.Run.Artifact(state.KindPlan, 0, n))
		}
		rounds = addRound(rounds, n, append(plan, r.reviews(state.KindPlanReview, 0, n)...))
	}
	return rounds
}

func (r reporter) phase(st stage) []round {
	var rounds []round
	for n := 1; n <= min(r.Run.PhaseRounds(st.Phase), mostAhead); n++ {
		of := func(k state.Kind) []paper { return r.paper(k, r.Run.Artifact(k, st.Phase, n)) }
		rounds = addRound(rounds, n, slices.Concat(of(state.KindPackage), of(state.KindCode), r.checks(st.Phase, n), r.reviews(state.KindCodeReview, st.Phase, n)))
	}
	return rounds
}

func (r reporter) description() []round {
	papers := r.paper(state.KindPR, r.Run.Artifact(state.KindPR, 0, 0))
	if papers == nil {
		return nil
	}
	papers[0].Open = true
	return []round{{Papers: papers}}
}

func addRound(rounds []round, n int, papers []paper) []round {
	if len(papers) == 0 {
		return rounds
	}
	return append(rounds, round{fmt.Sprintf("Round %d", n), papers})
}

func (r reporter) reviews(k state.Kind, phase, n int) []paper {
	file := r.Run.Artifact(k, phase, n)
	return append(r.paper(k, file), r.paper(k, state.Overruling(file))...)
}

// paper returns the artifact, or nothing if it was not written.
func (r reporter) paper(k state.Kind, file string) []paper {
	content := r.Read(file)
	if content == "" {
		return nil
	}
	e := r.byFile[file]
	p := paper{Name: narrate.Noun(k), Text: clip(artifact.Body(content)), Byline: text.Line(text.Join(", ", e.Agent, e.By, narrate.Spent(e.Usage)), 200)}
	if k.IsReview() {
		doc, _ := artifact.Parse(k, content)
		p.Nits, p.Outcome, p.Tone = clip(doc.Nits), strings.ToLower(text.Spaced(doc.Verdict)), toneOf(state.Event{Outcome: state.Outcome(doc.Verdict)})
	}
	p.Open = p.Tone == bad
	return []paper{p}
}

func (r reporter) checks(phase, n int) []paper {
	var papers []paper
	log := r.Run.VerifyLogOf(phase, n)
	for _, file := range r.Earlier(log) {
		papers = append(papers, paper{Name: "checks", Byline: "earlier attempt", Text: clip(r.Read(file))})
	}
	if content := r.Read(log); content != "" {
		e := r.byFile[log]
		papers = append(papers, paper{
			Name: "checks", Outcome: text.Line(string(e.Outcome), 20), Tone: toneOf(e), Open: toneOf(e) == bad, Byline: narrate.Spent(e.Usage), Text: clip(content),
		})
	}
	return papers
}

// clip keeps a page of many rounds small enough to open.
func clip(s string) string {
	c := proc.Clip{Head: 48 << 10, Tail: 48 << 10}
	_, _ = io.WriteString(&c, s)
	return strings.TrimRight(text.Plain(c.String()), "\n")
}
