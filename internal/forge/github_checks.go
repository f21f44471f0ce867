package forge

import (
	"context"
	"net/url"
	"regexp"

	"apnea/internal/text"
)

// githubRun is a check run or a workflow run.
type githubRun struct {
	ID         int64  `json:"id"`
	Name       string `json:"name"`
	Status     string `json:"status"`
	Conclusion string `json:"conclusion"`
	URL        string `json:"html_url"`

	DetailsURL string `json:"details_url"`
	Suite      struct {
		ID int64 `json:"id"`
	} `json:"check_suite"`
	Output struct{ Title, Summary, Text string } `json:"output"`

	Workflow int64  `json:"workflow_id"`
	Event    string `json:"event"`
	SuiteID  int64  `json:"check_suite_id"`
}

// state does not follow gh's own buckets, where a stale check and a workflow
// that could not start are pending for ever.
func (r githubRun) state() checkState {
	if r.Status == "waiting" || r.Status == "action_required" {
		return checkHeld
	}
	switch r.Conclusion {
	case "":
		return checkPending
	case "success", "neutral", "skipped":
		return checkPassed
	case "cancelled", "stale":
		return checkCancelled
	case "action_required":
		return checkHeld
	}
	return checkFailed
}

type githubStatus struct {
	Context     string `json:"context"`
	State       string `json:"state"`
	Description string `json:"description"`
	URL         string `json:"target_url"`
}

func (s githubStatus) check() check {
	c := check{name: s.Context, url: s.URL, summary: s.Description, state: checkFailed}
	switch s.State {
	case "success":
		c.state = checkPassed
	case "pending":
		c.state = checkPending
	}
	return c
}

type githubChecksPage struct {
	CheckRuns    []githubRun    `json:"check_runs"`
	WorkflowRuns []githubRun    `json:"workflow_runs"`
	Statuses     []githubStatus `json:"statuses"`
}

func (g *github) checks(ctx context.Context, p pull) ([]check, error) {
	head := url.PathEscape(p.head)
	jobs, err := listWithin(ctx, g.api, g.at("/commits/%s/check-runs", head), func(page githubChecksPage) []githubRun { return page.CheckRuns })
	if err != nil {
		return nil, err
	}
	workflows, err := listWithin(ctx, g.api, g.at("/actions/runs?head_sha=%s", head), func(page githubChecksPage) []githubRun { return page.WorkflowRuns })
	if err != nil && !hasStatus(err, 403, 404) { // Actions may be switched off.
		return nil, err
	}
	statuses, err := listWithin(ctx, g.api, g.at("/commits/%s/status", head), func(page githubChecksPage) []githubStatus { return page.Statuses })
	checks := g.checksOfRuns(jobs, workflows)
	for _, status := range statuses {
		checks = append(checks, status.check())
	}
	return checks, err
}

// checksOfRuns lists the jobs, and the workflows that no job speaks for: one that
// is invalid or awaits approval has none, and one that still runs may get more.
func (g *github) checksOfRuns(jobs, workflows []githubRun) []check {
	superseded := supersededSuites(workflows)
	jobURL := regexp.MustCompile(`/actions/runs/\d+/job/(\d+)`)
	hasJob := map[int64]bool{}
	var checks []check
	for _, job := range jobs {
		if superseded[job.Suite.ID] {
			continue
		}
		hasJob[job.Suite.ID] = true
		c := check{name: job.Name, url: job.URL, state: job.state(), summary: text.Join("\n", job.Output.Title, job.Output.Summary, job.Output.Text)}
		if match := jobURL.FindStringSubmatch(job.DetailsURL); match != nil {
			c.logPath = g.at("/actions/jobs/%s/logs", match[1])
		}
		checks = append(checks, c)
	}
	for _, workflow := range workflows {
		if superseded[workflow.SuiteID] || hasJob[workflow.SuiteID] && workflow.state() != checkPending {
			continue
		}
		c := check{name: workflow.Name, url: workflow.URL, state: workflow.state()}
		if c.state == checkFailed {
			c.summary = "The workflow failed before any job began, as it does when its file is invalid."
		}
		checks = append(checks, c)
	}
	return checks
}

// supersededSuites finds the runs whose workflow was started again for the same
// commit and event.
func supersededSuites(workflows []githubRun) map[int64]bool {
	type trigger struct {
		workflow int64
		event    string
	}
	latest := map[trigger]int64{}
	for _, run := range workflows {
		key := trigger{run.Workflow, run.Event}
		latest[key] = max(latest[key], run.ID)
	}
	superseded := map[int64]bool{}
	for _, run := range workflows {
		superseded[run.SuiteID] = run.ID < latest[trigger{run.Workflow, run.Event}]
	}
	return superseded
}
