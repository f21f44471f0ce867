package fakeforge

import (
	"cmp"
	"hash/crc32"
	"net/http"
	"slices"
	"strconv"
	"strings"
)

const upstreamID, forkID = 1, 2

func gitlabRoutes() routes {
	const project, request = " /api/v4/projects/{project}", " /api/v4/projects/{project}/merge_requests/{n}"
	return routes{
		"GET /api/v4/user":                    func(x *exchange) { x.answer(gitlabUser(Viewer)) },
		"GET" + project:                       (*exchange).gitlabProject,
		"GET" + project + "/members/all/{id}": (*exchange).gitlabMember,
		"GET" + project + "/issues/{n}": onTicket(func(x *exchange, n int, t *Ticket) {
			x.answer(object{"title": t.Title, "description": t.Body, "state": gitlabState(t), "web_url": x.url(n, "-/issues")})
		}),
		"GET" + project + "/issues/{n}/notes": onTicket((*exchange).gitlabNotes),
		"GET" + project + "/merge_requests":   (*exchange).gitlabRequests,
		"POST" + project + "/merge_requests":  (*exchange).gitlabOpen,
		"GET" + request:                       onTicket(func(x *exchange, n int, t *Ticket) { x.answer(x.gitlabRequest(n, t)) }),
		"PUT" + request: onTicket(func(x *exchange, n int, t *Ticket) {
			t.Body = x.afterQuickActions(x.input.Description)
			x.answer(x.gitlabRequest(n, t))
		}),
		"GET" + request + "/discussions": onTicket((*exchange).gitlabDiscussions),
		"POST" + request + "/discussions/{id}/notes": onTicket(func(x *exchange, n int, _ *Ticket) {
			first := number(strings.TrimPrefix(x.r.PathValue("id"), "d"))
			x.answer(object{"id": x.AddComment(Comment{Ticket: n, Author: Viewer, Body: x.afterQuickActions(x.input.Body), Thread: first})})
		}),
		// A pipeline has the number of its merge request.
		"GET" + project + "/pipelines/{n}/jobs": onTicket(func(x *exchange, _ int, t *Ticket) {
			x.answerPage([]object{{"id": 7, "name": "test", "status": x.gitlabStatus(t)}, {"id": 8, "name": "optional", "status": "failed", "allow_failure": true}})
		}),
		"GET" + project + "/pipelines/{n}/bridges": func(x *exchange) { x.answerPage(nil) },
		"GET" + project + "/jobs/7/trace":          (*exchange).answerLog,
	}
}

func gitlabUserID(name string) int { return int(crc32.ChecksumIEEE([]byte(name))) }

func gitlabUser(name string) object { return object{"id": gitlabUserID(name), "username": name} }

func gitlabState(t *Ticket) string { return strings.Replace(t.State, "open", "opened", 1) }

func (x *exchange) gitlabProject() {
	switch x.r.PathValue("project") {
	case Upstream:
		x.answer(object{"id": upstreamID, "path_with_namespace": Upstream, "default_branch": "main"})
	case Fork:
		x.answer(object{"id": forkID, "path_with_namespace": Fork, "default_branch": "main", "forked_from_project": object{"path_with_namespace": Upstream}})
	default:
		x.fail(http.StatusNotFound, "404 Project Not Found")
	}
}

func (x *exchange) gitlabMember() {
	if slices.ContainsFunc(x.Writers, func(name string) bool { return gitlabUserID(name) == number(x.r.PathValue("id")) }) {
		x.answer(object{"access_level": 30})
		return
	}
	x.fail(http.StatusNotFound, "404 Not found")
}

func (x *exchange) afterQuickActions(text string) string {
	for line := range strings.Lines(text) {
		if strings.HasPrefix(line, "/") {
			x.QuickActions = append(x.QuickActions, strings.TrimSpace(line))
		}
	}
	return strings.TrimSpace(text)
}

func gitlabNote(id int, c *Comment) object {
	note := object{"id": id, "body": c.Body, "author": gitlabUser(c.Author), "system": c.System, "resolvable": c.Path != "", "resolved": c.Resolved}
	if c.Path != "" {
		note["position"] = object{"new_path": c.Path, "new_line": 1}
	}
	return note
}

func (x *exchange) gitlabNotes(n int, _ *Ticket) {
	var notes []object
	for i, c := range x.Comments {
		if c.Ticket == n {
			notes = append(notes, gitlabNote(i+1, c))
		}
	}
	x.answerPage(notes)
}

func (x *exchange) gitlabDiscussions(n int, _ *Ticket) {
	notes := map[int][]object{}
	for i, c := range x.Comments {
		first := cmp.Or(c.Thread, i+1)
		notes[first] = append(notes[first], gitlabNote(i+1, c))
	}
	var discussions []object
	for i, c := range x.Comments {
		if c.Ticket == n && c.Thread == 0 {
			discussions = append(discussions, object{"id": "d" + strconv.Itoa(i+1), "notes": notes[i+1]})
		}
	}
	x.answerPage(discussions)
}

func (x *exchange) gitlabStatus(t *Ticket) string {
	return map[bool]string{true: "success", false: "failed"}[x.passes(x.head(t))]
}

func (x *exchange) gitlabRequest(n int, t *Ticket) object {
	source := map[string]int{Upstream: upstreamID, Fork: forkID}[t.Source]
	request := object{
		"iid": n, "web_url": x.url(n, "-/merge_requests"), "state": gitlabState(t), "description": t.Body, "sha": x.head(t),
		"target_branch": t.Base, "source_project_id": source, "has_conflicts": x.conflicts(t), "detailed_merge_status": "not_approved",
	}
	if x.Needs != "" {
		request["head_pipeline"] = object{"id": n, "project_id": source, "sha": x.head(t), "ref": t.Branch, "status": x.gitlabStatus(t)}
	}
	return request
}

func (x *exchange) gitlabRequests() {
	var items []object
	for i, t := range x.Tickets {
		if t.Branch == x.r.URL.Query().Get("source_branch") {
			items = append(items, x.gitlabRequest(i+1, t))
		}
	}
	x.answerPage(items)
}

func (x *exchange) gitlabOpen() {
	source := map[int]string{upstreamID: Upstream, forkID: Fork}[number(x.r.PathValue("project"))]
	if x.input.TargetProject != upstreamID {
		x.fail(http.StatusUnprocessableEntity, "The mock takes merge requests only for "+Upstream)
		return
	}
	title, draft := strings.CutPrefix(x.input.Title, "Draft: ")
	n, problem := x.open(Ticket{
		Title: title, Body: x.afterQuickActions(x.input.Description), Source: source, Branch: x.input.SourceBranch, Base: x.input.TargetBranch, Draft: draft,
	})
	if problem != "" {
		x.fail(http.StatusConflict, problem)
		return
	}
	x.answer(x.gitlabRequest(n, x.Tickets[n-1]))
}
