// Package artifact reads what agents write, and writes what they are told. It
// is pure.
package artifact

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"apnea/internal/state"
	"apnea/internal/text"
)

// Verdict is a review's decision.
type Verdict string

// The verdicts.
const (
	Approved        Verdict = "APPROVED"
	ChangesRequired Verdict = "CHANGES_REQUIRED"
)

// Doc is an acceptable artifact. Keys that do not belong to its kind are zero,
// and a blocked one has only a Body: the question.
type Doc struct {
	Blocked bool
	Verdict Verdict
	// Rework is KindCode or KindPackage on a rejecting code review, else "".
	Rework state.Kind
	Nits   string
	// Phases is zero when the plan does not say.
	Phases  int
	Include []string
	Last    *bool
	// Title is one line.
	Title string
	// Body has no terminal escapes, and no blank lines around it.
	Body   string
	Checks []string
}

// maxPhases keeps a year or a typing slip from becoming a phase count.
const maxPhases = 999

// Parse reads an artifact from decoded text. Its error is one sentence that
// tells the author why the artifact is not accepted, and what to do.
func Parse(kind state.Kind, doc string) (Doc, error) {
	lines, body, err := split(clean(doc))
	if err != nil {
		return Doc{}, err
	}
	f, d := readFront(lines), Doc{Body: trimLines(body)}
	status, err := f.choice("status", "done", "blocked")
	switch {
	case err != nil:
	case status == "":
		err = errors.New("the front matter has no status: add `status: done`, or `status: blocked` with your question in the body")
	case status == "blocked":
		d.Blocked = true
	case kind.IsReview():
		err = d.readReview(f, kind)
	case kind == state.KindPlan:
		err = d.readPlan(f)
	case kind == state.KindPackage:
		err = d.readPackage(f)
	case kind == state.KindCode:
		for _, field := range f {
			if field.key == "include" {
				d.Include = append(d.Include, field.list()...)
			}
		}
	default:
		d.Title, err = f.one("title", field.line)
	}
	if err != nil {
		return Doc{}, err
	}
	return d, nil
}

// Body returns a document without its front matter, acceptable or not.
func Body(doc string) string {
	doc = clean(doc)
	if _, body, err := split(doc); err == nil {
		doc = body
	}
	return trimLines(doc)
}

func clean(doc string) string {
	if !strings.Contains(doc, "\n") {
		doc = strings.ReplaceAll(doc, "\r", "\n")
	}
	return text.Plain(doc)
}

// trimLines keeps the first line's indentation, which has meaning in Markdown.
func trimLines(s string) string {
	return strings.TrimRight(s[strings.LastIndexByte(s[:indent(s)], '\n')+1:], " \t\n")
}

// choice returns one of the allowed words, or "" if the key is absent.
func (f front) choice(key string, allowed ...string) (string, error) {
	word, err := f.one(key, field.word)
	if err != nil || word == "" {
		return "", err
	}
	for _, candidate := range allowed {
		if strings.EqualFold(word, candidate) {
			return candidate, nil
		}
	}
	return "", fmt.Errorf("`%s` cannot be %s: write `%s: %s` or `%[3]s: %[5]s`", key, shown(word), key, allowed[0], allowed[1])
}

func (d *Doc) readReview(f front, kind state.Kind) error {
	verdict, err := f.choice("verdict", string(Approved), string(ChangesRequired))
	if err != nil {
		return err
	}
	d.Verdict, d.Nits = Verdict(verdict), strings.Join(f.each("nits", field.prose), "\n")
	switch {
	case d.Verdict == "":
		return errors.New("the front matter has no verdict: add `verdict: APPROVED` or `verdict: CHANGES_REQUIRED` there, since one in the body does not count")
	case d.Verdict == Approved:
		return nil
	case d.Body == "":
		return errors.New("the review asks for changes and has no body: list the blocking findings below the front matter")
	case kind == state.KindCodeReview:
		rework, err := f.choice("rework", string(state.KindCode), string(state.KindPackage))
		if d.Rework = state.Kind(rework); rework == "" {
			d.Rework = state.KindCode
		}
		return err
	}
	return nil
}

func (d *Doc) readPlan(f front) error {
	if d.Body == "" {
		return errors.New("the plan has no body: write the plan below the front matter")
	}
	count, err := f.one("phases", field.word)
	if err != nil {
		return err
	}
	if count == "" {
		d.Phases = countPhases(d.Body)
		return nil
	}
	if d.Phases, err = strconv.Atoi(count); err != nil || d.Phases < 1 || d.Phases > maxPhases {
		return fmt.Errorf("`phases` cannot be %s: give the number of phases, from 1 to %d, as in `phases: 3`", shown(count), maxPhases)
	}
	return nil
}

func (d *Doc) readPackage(f front) error {
	if d.Body == "" {
		return errors.New("the package has no body: write the work and its checks below the front matter")
	}
	last, err := f.choice("last", "true", "false", "yes", "no")
	if err != nil {
		return err
	}
	if last != "" {
		d.Last = new(last == "true" || last == "yes")
	}
	if d.Title, err = f.one("title", field.line); err != nil {
		return err
	}
	d.Checks, err = findChecks(d.Body)
	return err
}
