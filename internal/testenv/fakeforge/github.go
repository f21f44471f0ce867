package fakeforge

import (
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

func githubRoutes() routes {
	const repo = " /api/v3/repos/" + Upstream
	return routes{
		"GET /api/v3/user": func(x *exchange) { x.answer(githubUser(Viewer)) },
		"GET" + repo:       func(x *exchange) { x.answer(object{"full_name": Upstream, "default_branch": "main"}) },
		"GET /api/v3/repos/" + Fork: func(x *exchange) {
			x.answer(object{"full_name": Fork, "default_branch": "main", "parent": object{"full_name": Upstream}})
		},
		"GET" + repo + "/collaborators/{name}/permission": (*exchange).githubPermission,
		"GET" + repo + "/issues/{n}":                      onTicket((*exchange).githubIssue),
		"GET" + repo + "/issues/{n}/comments":             githubComments(func(c *Comment) bool { return c.Path == "" && c.Verdict == "" }),
		"GET" + repo + "/pulls/{n}/comments":              githubComments(func(c *Comment) bool { return c.Path != "" }),
		"GET" + repo + "/pulls/{n}/reviews":               githubComments(func(c *Comment) bool { return c.Verdict != "" }),
		"POST" + repo + "/issues/{n}/comments": onTicket(func(x *exchange, n int, _ *Ticket) {
			x.answer(object{"id": x.AddComment(Comment{Ticket: n, Author: Viewer, Body: x.input.Body})})
		}),
		"POST" + repo + "/pulls/{n}/comments/{id}/replies": onTicket((*exchange).githubReply),
		"POST /api/graphql":           (*exchange).githubThreads,
		"GET" + repo + "/pulls":       (*exchange).githubPulls,
		"POST" + repo + "/pulls":      (*exchange).githubOpen,
		"GET" + repo + "/pulls/{n}":   onTicket(func(x *exchange, n int, t *Ticket) { x.answer(x.githubPull(n, t)) }),
		"PATCH" + repo + "/pulls/{n}": onTicket((*exchange).githubEdit),

		"GET" + repo + "/commits/{sha}/check-runs": (*exchange).githubChecks,
		"GET" + repo + "/commits/{sha}/status":     func(x *exchange) { x.answer(object{"state": "pending", "statuses": []object{}}) },
		"GET" + repo + "/actions/runs":             func(x *exchange) { x.answer(object{"workflow_runs": []object{}}) },
		"GET" + repo + "/actions/jobs/7/logs":      (*exchange).answerLog,
	}
}

func githubUser(name string) object {
	if strings.HasSuffix(name, "[bot]") {
		return object{"login": name, "type": "Bot"}
	}
	return object{"login": name, "type": "User"}
}

func (x *exchange) githubPermission() {
	switch {
	case !slices.Contains(x.Writers, Viewer):
		x.fail(http.StatusForbidden, "Must have push access to view collaborator permission.")
	case slices.Contains(x.Writers, x.r.PathValue("name")):
		x.answer(object{"permission": "write"})
	default:
		x.answer(object{"permission": "read"})
	}
}

func (x *exchange) githubIssue(n int, t *Ticket) {
	issue := object{"title": t.Title, "body": t.Body, "state": t.State, "html_url": x.url(n, "issues")}
	if t.Branch != "" {
		issue["pull_request"] = object{}
	}
	x.answer(issue)
}

func githubComments(wanted func(*Comment) bool) func(*exchange) {
	return onTicket(func(x *exchange, n int, _ *Ticket) {
		var items []object
		for i, c := range x.Comments {
			if c.Ticket == n && !c.System && wanted(c) {
				items = append(items, object{
					"id": i + 1, "user": githubUser(c.Author), "body": c.Body, "path": c.Path, "line": 1, "state": c.Verdict,
					"in_reply_to_id": c.Thread, "html_url": fmt.Sprintf("%s#c%d", x.url(n, "pull"), i+1), "author_association": "NONE",
				})
			}
		}
		x.answerPage(items)
	})
}

func (x *exchange) githubReply(n int, _ *Ticket) {
	if x.DraftReview {
		x.fail(http.StatusUnprocessableEntity, "user_id can only have one pending review per pull request")
		return
	}
	first := number(x.r.PathValue("id"))
	x.answer(object{"id": x.AddComment(Comment{Ticket: n, Author: Viewer, Body: x.input.Body, Path: x.Comments[first-1].Path, Thread: first})})
}

func (x *exchange) githubThreads() {
	nodes := []object{}
	for i, c := range x.Comments {
		if c.Ticket == x.input.Variables.Number && c.Path != "" && c.Thread == 0 {
			nodes = append(nodes, object{"isResolved": c.Resolved, "comments": object{"nodes": []object{{"fullDatabaseId": strconv.Itoa(i + 1)}}}})
		}
	}
	start := number(x.input.Variables.After)
	end := min(len(nodes), start+100)
	threads := object{"nodes": nodes[start:end], "pageInfo": object{"hasNextPage": end < len(nodes), "endCursor": strconv.Itoa(end)}}
	x.answer(object{"data": object{"repository": object{"pullRequest": object{"reviewThreads": threads}}}})
}

func (x *exchange) githubPull(n int, t *Ticket) object {
	pull := object{
		"number": n, "html_url": x.url(n, "pull"), "state": t.State, "body": t.Body, "merged_at": nil,
		"head": object{"sha": x.head(t)}, "base": object{"ref": t.Base}, "mergeable": !x.conflicts(t),
	}
	if t.State == "merged" {
		pull["state"] = "closed"
		pull["merged_at"] = "2026-01-01T00:00:00Z"
	}
	return pull
}

func (x *exchange) githubPulls() {
	owner, branch, _ := strings.Cut(x.r.URL.Query().Get("head"), ":")
	var items []object
	for i, t := range x.Tickets {
		if t.Source == owner+"/app" && t.Branch == branch {
			items = append(items, x.githubPull(i+1, t))
		}
	}
	x.answerPage(items)
}

func (x *exchange) githubBodyFits() bool {
	fits := utf8.RuneCountInString(x.input.Body) <= 65536
	if !fits {
		x.fail(http.StatusUnprocessableEntity, "body is too long (maximum is 65536 characters)")
	}
	return fits
}

func (x *exchange) githubOpen() {
	if !x.githubBodyFits() {
		return
	}
	owner, branch, _ := strings.Cut(x.input.Head, ":")
	n, problem := x.open(Ticket{Title: x.input.Title, Body: x.input.Body, Source: owner + "/app", Branch: branch, Base: x.input.Base, Draft: x.input.Draft})
	if problem != "" {
		x.fail(http.StatusUnprocessableEntity, problem)
		return
	}
	x.answer(x.githubPull(n, x.Tickets[n-1]))
}

func (x *exchange) githubEdit(n int, t *Ticket) {
	if x.githubBodyFits() {
		t.Body = x.input.Body
		x.answer(x.githubPull(n, t))
	}
}

func (x *exchange) githubChecks() {
	runs := []object{}
	if x.Needs != "" {
		conclusion := map[bool]string{true: "success", false: "failure"}[x.passes(x.r.PathValue("sha"))]
		link := "https://" + x.Host + "/" + Upstream + "/actions/runs/3/job/7"
		runs = append(runs, object{"id": 7, "name": "test", "status": "completed", "conclusion": conclusion, "details_url": link, "html_url": link})
	}
	x.answer(object{"check_runs": runs})
}
