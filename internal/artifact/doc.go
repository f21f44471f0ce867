// Package artifact reads what agents write, and writes what they are told. It
// is pure.
package artifact

import (
	"cmp"
	"errors"
	"fmt"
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
	// Rework is KindCode, KindPackage or KindPlan on a rejecting code review, and
	// KindPackage on the result of a coder that hands its package back, blocked or not.
	Rework state.Kind
	Nits   string
	// Description is the PR description that an approving code review ends with.
	Description string
	// Later is what a coder or a reviewer leaves for later.
	Later   string
	Plan    Plan
	Include []string
	Last    *bool
	// Title is one line.
	Title string
	// Body has no terminal escapes, and no blank lines around it.
	Body   string
	Checks []string
}

// Parse reads an artifact from decoded text. Its error is one sentence that
// tells the author why the artifact is not accepted, and what to do.
func Parse(kind state.Kind, doc string) (Doc, error) {
	lines, body, err := splitFrontMatter(plainText(doc))
	if err != nil {
		return Doc{}, err
	}
	f := readFrontMatter(lines)
	d := Doc{Body: trimBlankLines(body)}
	if kind == state.KindCode && asksForPackage(f) {
		d.Rework = state.KindPackage
	}
	status, err := f.oneOf("status", "done", "blocked")
	switch {
	case err != nil:
	case status == "":
		err = errors.New("the front matter has no status: add `status: done`, or `status: blocked` with your question in the body")
	case status == "blocked":
		d.Blocked = true
	case kind.IsReview():
		err = d.readReviewKeys(f, kind)
	case kind == state.KindPlan:
		err = d.readPlanKeys(f)
	case kind == state.KindPackage:
		err = d.readPackageKeys(f)
	case kind == state.KindCode:
		d.Later = leftForLater(f, d.Body)
		for _, field := range f {
			if field.key == "include" {
				d.Include = append(d.Include, field.asList()...)
			}
		}
		d.Title, _ = f.singleValue("title", field.asLine) // It counts only where a subject was asked for.
	default:
		d.Title, err = f.singleValue("title", field.asLine)
	}
	if err != nil {
		return Doc{}, err
	}
	return d, nil
}

// Body returns a document without its front matter, acceptable or not.
func Body(doc string) string {
	doc = plainText(doc)
	if _, body, err := splitFrontMatter(doc); err == nil {
		doc = body
	}
	return trimBlankLines(doc)
}

func plainText(doc string) string {
	if !strings.Contains(doc, "\n") {
		doc = strings.ReplaceAll(doc, "\r", "\n")
	}
	return text.Plain(doc)
}

// trimBlankLines keeps the first line's indentation, which has meaning in Markdown.
func trimBlankLines(s string) string {
	return strings.TrimRight(s[strings.LastIndexByte(s[:indentOf(s)], '\n')+1:], " \t\n")
}

// oneOf returns one of the allowed words, or "" if the key is absent.
func (f frontMatter) oneOf(key string, allowed ...string) (string, error) {
	word, err := f.singleValue(key, field.asWord)
	if err != nil || word == "" {
		return "", err
	}
	for _, candidate := range allowed {
		if strings.EqualFold(word, candidate) {
			return candidate, nil
		}
	}
	return "", fmt.Errorf("`%s` cannot be %s: write `%[1]s: %[3]s`", key, quoteValue(word), strings.Join(allowed, "` or `"+key+": "))
}

func (d *Doc) readReviewKeys(f frontMatter, kind state.Kind) error {
	verdict, err := f.oneOf("verdict", string(Approved), string(ChangesRequired))
	if err != nil {
		return err
	}
	d.Verdict = Verdict(verdict)
	d.Nits = nitsOf(f, d.Body)
	// An approval that asks for further phases must not end the run.
	if rework, _ := f.singleValue("rework", field.asWord); kind == state.KindCodeReview && d.Verdict == Approved && rework == string(state.KindPlan) {
		d.Verdict = ChangesRequired
	}
	if kind == state.KindCodeReview && d.Verdict == Approved {
		d.Body, d.Description = cutPullRequest(d.Body)
	}
	d.Later = leftForLater(f, d.Body)
	switch {
	case d.Verdict == "":
		return errors.New("the front matter has no verdict: add `verdict: APPROVED` or `verdict: CHANGES_REQUIRED` there, since one in the body does not count")
	case d.Verdict == Approved:
		return nil
	case d.Body == "":
		return errors.New("the review asks for changes and has no body: list the blocking findings below the front matter")
	case kind == state.KindCodeReview:
		rework, err := f.oneOf("rework", string(state.KindCode), string(state.KindPackage), string(state.KindPlan))
		d.Rework = cmp.Or(state.Kind(rework), state.KindCode)
		return err
	}
	return nil
}

func (d *Doc) readPlanKeys(f frontMatter) error {
	if d.Body == "" {
		return errors.New("the plan has no body: write the plan below the front matter")
	}
	plan, err := readPlan(f, d.Body)
	d.Plan = plan
	return err
}

func (d *Doc) readPackageKeys(f frontMatter) error {
	if d.Body == "" {
		return errors.New("the package has no body: write the work and its checks below the front matter")
	}
	last, err := f.oneOf("last", "true", "false", "yes", "no")
	if err != nil {
		return err
	}
	if last != "" {
		d.Last = new(last == "true" || last == "yes")
	}
	d.Title, err = f.singleValue("title", field.asLine)
	if err != nil {
		return err
	}
	d.Checks, err = packageChecks(d.Body)
	return err
}
