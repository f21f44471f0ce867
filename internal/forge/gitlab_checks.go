package forge

import (
	"context"
	"fmt"
	"net/url"
	"slices"
	"strings"
)

// maxPipelines bounds how many child pipelines are read. The rest count by the
// state of the job that started them.
const maxPipelines = 20

type gitlabPipeline struct {
	ID         int64  `json:"id"`
	ProjectID  int64  `json:"project_id"`
	SHA        string `json:"sha"`
	Ref        string `json:"ref"`
	Status     string `json:"status"`
	URL        string `json:"web_url"`
	YAMLErrors string `json:"yaml_errors"`
}

// gitlabJob is a job, or a bridge: a job that starts another pipeline.
type gitlabJob struct {
	ID            int64           `json:"id"`
	Name          string          `json:"name"`
	Status        string          `json:"status"`
	URL           string          `json:"web_url"`
	AllowFailure  bool            `json:"allow_failure"`
	FailureReason string          `json:"failure_reason"`
	Downstream    *gitlabPipeline `json:"downstream_pipeline"`
}

func (j gitlabJob) check() check {
	return check{name: j.Name, url: j.URL, state: gitlabState(j.Status), summary: j.FailureReason}
}

func gitlabState(status string) checkState {
	switch status {
	case "success", "skipped":
		return checkPassed
	case "failed":
		return checkFailed
	case "canceled":
		return checkCancelled
	case "manual":
		return checkHeld
	}
	return checkPending
}

func (g *gitlab) checks(ctx context.Context, p pull) ([]check, error) {
	if p.pipeline == nil {
		return nil, nil
	}
	current, err := g.testsHead(ctx, p)
	if err != nil || !current {
		return nil, err
	}
	budget := maxPipelines
	return g.pipelineChecks(ctx, *p.pipeline, &budget)
}

// testsHead tells the head's pipeline from an older one. A pipeline for merged
// results runs on a commit of its own, whose parent is the head.
func (g *gitlab) testsHead(ctx context.Context, p pull) (bool, error) {
	ref := p.pipeline.Ref
	if p.pipeline.SHA == p.head || !strings.HasPrefix(ref, "refs/merge-requests/") || strings.HasSuffix(ref, "/head") {
		return p.pipeline.SHA == p.head, nil
	}
	merge, err := get[struct {
		Parents []string `json:"parent_ids"`
	}](ctx, g.api, g.at("/repository/commits/%s", url.PathEscape(p.pipeline.SHA)))
	return slices.Contains(merge.Parents, p.head), err
}

func (g *gitlab) pipelineChecks(ctx context.Context, pipeline gitlabPipeline, budget *int) ([]check, error) {
	*budget--
	// A fork's pipeline, and a child's, may belong to another project.
	root := fmt.Sprintf("projects/%d", pipeline.ProjectID)
	jobs, err := list[gitlabJob](ctx, g.api, fmt.Sprintf("%s/pipelines/%d/jobs", root, pipeline.ID))
	if err != nil {
		return nil, err
	}
	bridges, err := list[gitlabJob](ctx, g.api, fmt.Sprintf("%s/pipelines/%d/bridges", root, pipeline.ID))
	if err != nil {
		return nil, err
	}
	mayFail := func(j gitlabJob) bool { return j.AllowFailure }
	var checks []check
	for _, job := range slices.DeleteFunc(jobs, mayFail) {
		c := job.check()
		c.logPath = fmt.Sprintf("%s/jobs/%d/trace", root, job.ID)
		checks = append(checks, c)
	}
	for _, bridge := range slices.DeleteFunc(bridges, mayFail) {
		children, err := g.bridgeChecks(ctx, bridge, budget)
		if err != nil {
			return nil, err
		}
		checks = append(checks, children...)
	}
	whole := check{name: "pipeline", url: pipeline.URL, state: gitlabState(pipeline.Status), summary: pipeline.YAMLErrors}
	if !slices.ContainsFunc(checks, func(c check) bool { return c.state == whole.state }) {
		checks = append(checks, whole)
	}
	return checks, nil
}

func (g *gitlab) bridgeChecks(ctx context.Context, bridge gitlabJob, budget *int) ([]check, error) {
	if bridge.Downstream == nil || *budget <= 0 {
		return []check{bridge.check()}, nil
	}
	children, err := g.pipelineChecks(ctx, *bridge.Downstream, budget)
	if hasStatus(err, 403, 404) {
		return []check{bridge.check()}, nil
	}
	for i := range children {
		children[i].name = bridge.Name + " / " + children[i].name
	}
	return children, err
}
