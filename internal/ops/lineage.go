package ops

import (
	"cmp"
	"context"
	"fmt"

	"apnea/internal/engine"
	"apnea/internal/fault"
	"apnea/internal/forge"
	"apnea/internal/vcs"
)

// Lineage are the flags that say where a run comes from, and where it goes.
type Lineage struct {
	Issue  string `json:"-" flag:"issue" help:"take the goal from this issue, by its number or URL; the pull request closes it"`
	From   string `json:"-" flag:"from" help:"build on this branch or commit, not on what is checked out"`
	Branch string `json:"-" flag:"branch" help:"the branch's name; default: the configuration's, or apnea/{slug}"`
}

// readLineage completes a request. With --issue, the user's own words follow the issue.
func (s *Session) readLineage(ctx context.Context, given Lineage, req *engine.StartRequest) error {
	req.FromRef = given.From
	req.Branch = given.Branch
	if given.Branch != "" {
		if err := vcs.ValidBranch(given.Branch); err != nil {
			return fault.New(fault.Usage, "--branch: %v", err)
		}
	}
	if given.Issue == "" {
		return nil
	}
	p, err := s.Project()
	if err != nil {
		return err
	}
	issue, err := forge.ReadIssue(ctx, p, given.Issue)
	if err != nil {
		return err
	}
	if req.Goal != "" {
		issue.Goal += fmt.Sprintf("\nThe user adds:\n\n%s", req.Goal)
	}
	req.Goal = issue.Goal
	req.Slug = cmp.Or(req.Slug, issue.Slug)
	req.Closes = issue.URL
	s.remarks = issue.Remarks
	return nil
}
