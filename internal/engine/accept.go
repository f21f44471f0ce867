package engine

import (
	"fmt"
	"time"

	"apnea/internal/panes"
	"apnea/internal/state"
	"apnea/internal/text"
)

// take accepts an artifact that parses, unless it is a question, a repeat, or
// a review that altered the tree.
func (tx *txn) take(v *vigil, found document, status panes.Status) (WaitResult, error) {
	r := tx.run
	kind, file := r.Step.Kind(), r.Pending.Artifact
	objection, err := tx.objection(found)
	if err != nil {
		return WaitResult{}, err
	}
	if objection != nil {
		return tx.fail(v, *objection, status)
	}
	res := found.result()
	res.Usage = tx.usage(status)
	reliesOn := []string{file}
	switch {
	case kind == state.KindPlan:
		if err := tx.store.Keep(r.PlanCopy(r.Round(kind)), found.text); err != nil {
			return WaitResult{}, err
		}
	case kind == state.KindPR:
		if err := tx.changedHistory(); err != nil {
			return WaitResult{}, err
		}
	case kind == state.KindCode && r.Facts.Phase.Seen != "":
		// A tree that cannot be recorded is refused at the next step.
		if s, err := tx.snapshot(); err == nil {
			res.Tree = s.Tree
		}
	}
	if err := tx.save(r.Accept(res), reliesOn...); err != nil {
		return WaitResult{}, err
	}
	if r.Step == state.Done {
		tx.closePanes()
	}
	summary := tx.summary("accepted %s", file)
	if res.Verdict != "" {
		summary.Message += ": " + string(res.Verdict)
	}
	if res.Nits != "" {
		summary.Lines = append(summary.Lines, "nits: "+text.Head(res.Nits))
	}
	return WaitResult{Summary: summary, Artifact: file, Kind: kind, Step: r.Step, Accepted: &Accepted{
		Verdict: state.OrNull(res.Verdict), Nits: state.OrNull(res.Nits), Rework: state.OrNull(res.Rework),
	}}, nil
}

func (tx *txn) objection(found document) (*state.Ending, error) {
	r := tx.run
	if tainted, err := tx.taint(); tainted != nil || err != nil {
		return tainted, err
	}
	unattended := tx.driving != nil || r.Facts.Attempt.Ended.RefusesArtifact()
	switch {
	case found.doc.Blocked:
		message := fmt.Sprintf("the %s is blocked, and asks a question in %s; answer it with `apnea note`, then deliver the task again", r.Pending.Role, r.Pending.Artifact)
		return &state.Ending{Why: state.Blocked, Message: message, Evidence: text.Head(found.doc.Body)}, nil
	case unattended && r.Repeats(found.hash()):
		message := fmt.Sprintf("the reworked %s is byte for byte the version that it was to replace", r.Pending.Artifact)
		return &state.Ending{Why: state.Unchanged, Message: message, Evidence: tx.findings()}, nil
	case unattended && r.Step == state.PhasePackaging && found.doc.Last == nil && !r.Counted():
		const message = "the plan gives no count of phases, so the package's front matter needs `last: true` or `last: false`"
		return &state.Ending{Why: state.Incomplete, Message: message}, nil
	}
	return nil, nil
}

// taint finds out whether the tree is still the one that the reviewer was given.
func (tx *txn) taint() (*state.Ending, error) {
	if !tx.run.Step.Kind().IsReview() {
		return nil, nil
	}
	s, err := tx.snapshot()
	if err != nil {
		return nil, err
	}
	given, _ := tx.run.Reviewed()
	changed, err := tx.differing(given.ID, s.Tree)
	if err != nil || len(changed) == 0 && given.Head == s.Head {
		return nil, err
	}
	what := "the tree changed during the review: " + text.List(changed)
	if len(changed) == 0 {
		committed, _ := tx.changes(tx.run.Facts.Base.ID, s.HeadTree) // The paths only add detail.
		changed = pathsOf(committed, false)
		what = "commits changed during the review: " + text.List(changed)
	}
	return &state.Ending{Why: state.Tainted, Message: what, Paths: changed}, nil
}

// usage is what the pending turn consumed. Only a headless agent reports its
// own lifetime. An attempt that has ended was charged then.
func (tx *txn) usage(status panes.Status) state.Usage {
	if tx.run.Facts.Attempt.Ended != nil {
		return state.Usage{}
	}
	u := status.Report.Usage
	if began := tx.run.Pending.StartedAt; began != nil && (u.Millis == 0 || tx.run.Facts.Attempt.Mode != state.Headless) {
		u.Millis = max(0, time.Now().UnixMilli()-*began)
	}
	return u
}
