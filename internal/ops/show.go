package ops

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"apnea/internal/fault"
	"apnea/internal/query"
	"apnea/internal/reply"
	"apnea/internal/text"
)

// Show is `apnea show`.
func Show() Op[ShowRequest, ShowResult] {
	return define((*Session).show, Doc{
		Use: "show WHAT", Short: "Print a plan, package, review, verify log or the PR description",
		Long:    "WHAT is plan, plan-review, package, result, review, verify or pr. Without flags it is the latest one.",
		Example: "apnea show plan\napnea show review --phase 2 --round 1\napnea show pr",
	})
}

// ShowRequest names a document. With no phase or round it is the latest.
type ShowRequest struct {
	What  string `json:"what" arg:"WHAT" help:"plan, plan-review, package, result, review, verify or pr"`
	Phase *int64 `json:"phase,omitempty" flag:"phase" help:"the phase; default: the latest that has one"`
	Round *int64 `json:"round,omitempty" flag:"round" help:"the round; default: the latest that has one"`
}

// ShowResult is the document.
type ShowResult struct {
	reply.Summary `json:"-"`
	Path          string `json:"path"`
	Text          string `json:"text"`
}

func (s *Session) show(_ context.Context, req ShowRequest) (ShowResult, error) {
	if !slices.Contains(query.Showable(), req.What) {
		return ShowResult{}, fault.New(fault.Usage, "`apnea show` takes one of %s", strings.Join(query.Showable(), ", "))
	}
	var phase, round int64
	if err := cmp.Or(copyPositive("--phase", req.Phase, &phase), copyPositive("--round", req.Round, &round)); err != nil {
		return ShowResult{}, err
	}
	p, err := s.Project()
	if err != nil {
		return ShowResult{}, err
	}
	file, content, err := query.Show(p, req.What, int(phase), int(round))
	return ShowResult{Summary: reply.Summary{Message: file, Body: text.Plain(content)}, Path: file, Text: content}, err
}
