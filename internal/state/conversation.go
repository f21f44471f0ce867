package state

import "fmt"

// topic names the work that one conversation may cover: an author's document or
// phase with its reworks, or a single review.
func (r *Run) topic(a Admission) string {
	if a.Kind.IsReview() {
		return fmt.Sprintf("%s/%d/%d", a.Kind, r.Phase.Number, a.Round)
	}
	return fmt.Sprintf("%s/%d", a.Kind, r.Phase.Number)
}

// PaneTopic differs between two turns that may not share a pane. The planner keeps
// its own, since what it has read serves its next document too.
func (r *Run) PaneTopic(a Admission) string {
	if a.Kind.Role() == Planner {
		return ""
	}
	return ":" + r.topic(a)
}
