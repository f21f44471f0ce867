package forge

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"regexp"
	"strings"
)

// gitlab uses only `glab api`, which unlike `glab mr` needs no git checkout.
type gitlab struct {
	api api
	// root is the start of every request about the project.
	root string
}

func newGitLab(a api, path string) *gitlab {
	return &gitlab{api: a, root: "projects/" + url.PathEscape(path)}
}

func (g *gitlab) at(format string, args ...any) string { return g.root + fmt.Sprintf(format, args...) }

type gitlabUser struct {
	ID       int64  `json:"id"`
	Username string `json:"username"`
}

// user knows the account behind an access token by its name, since a note's
// author has no other mark of it.
func (u gitlabUser) user() user {
	isToken := strings.Contains(u.Username, "_bot") && regexp.MustCompile(`^(project|group)_\d+_bot`).MatchString(u.Username)
	return user{id: u.ID, name: u.Username, bot: isToken}
}

type gitlabNote struct {
	ID         int64      `json:"id"`
	Body       string     `json:"body"`
	Author     gitlabUser `json:"author"`
	System     bool       `json:"system"`
	Resolvable bool       `json:"resolvable"`
	Resolved   bool       `json:"resolved"`
	Position   struct {
		NewPath string `json:"new_path"`
		NewLine int    `json:"new_line"`
		OldLine int    `json:"old_line"`
	} `json:"position"`
}

// writtenComments leaves out the notes in which GitLab itself records events.
func writtenComments(notes []gitlabNote) []comment {
	var comments []comment
	for _, note := range notes {
		if !note.System {
			comments = append(comments, comment{id: note.ID, author: note.Author.user(), body: note.Body})
		}
	}
	return comments
}

type gitlabPull struct {
	IID          int             `json:"iid"`
	URL          string          `json:"web_url"`
	State        string          `json:"state"`
	Description  string          `json:"description"`
	SHA          string          `json:"sha"`
	TargetBranch string          `json:"target_branch"`
	SourceID     int64           `json:"source_project_id"`
	HasConflicts bool            `json:"has_conflicts"`
	MergeStatus  string          `json:"detailed_merge_status"`
	Pipeline     *gitlabPipeline `json:"head_pipeline"`
}

func (p gitlabPull) pull() pull {
	// "locked" is a merge under way, which may yet fail.
	result := pull{number: p.IID, url: p.URL, description: p.Description, state: pullOpen, head: p.SHA, base: p.TargetBranch, pipeline: p.Pipeline}
	if p.State == "merged" || p.State == "closed" {
		result.state = pullState(p.State)
	}
	switch p.MergeStatus {
	case "checking", "unchecked", "preparing": // has_conflicts is still the last head's.
	case "conflict", "need_rebase":
		result.conflicts = true
	default:
		result.conflicts = p.HasConflicts
	}
	return result
}

func (g *gitlab) project(ctx context.Context) (hosted, error) {
	found, err := get[struct {
		ID            int64  `json:"id"`
		Path          string `json:"path_with_namespace"`
		DefaultBranch string `json:"default_branch"`
		Parent        struct {
			Path string `json:"path_with_namespace"`
		} `json:"forked_from_project"`
	}](ctx, g.api, g.root)
	return hosted{id: found.ID, path: found.Path, defaultBranch: found.DefaultBranch, parent: found.Parent.Path}, err
}

func (g *gitlab) issue(ctx context.Context, number int) (issue, error) {
	found, err := get[struct {
		Title       string `json:"title"`
		Description string `json:"description"`
		URL         string `json:"web_url"`
		State       string `json:"state"`
	}](ctx, g.api, g.at("/issues/%d", number))
	if err != nil {
		return issue{}, err
	}
	notes, err := list[gitlabNote](ctx, g.api, g.at("/issues/%d/notes?sort=asc", number))
	return issue{title: found.Title, body: found.Description, url: found.URL, closed: found.State == "closed", comments: writtenComments(notes)}, err
}

func (g *gitlab) viewer(ctx context.Context) (user, error) {
	found, err := get[gitlabUser](ctx, g.api, "user")
	return found.user(), err
}

func (g *gitlab) access(ctx context.Context, u user) (access, error) {
	const developer = 30
	member, err := get[struct {
		Level int `json:"access_level"`
	}](ctx, g.api, g.at("/members/all/%d", u.id))
	switch {
	case hasStatus(err, 403):
		return unknownAccess, nil
	case hasStatus(err, 404):
		return readAccess, nil
	case member.Level >= developer:
		return writeAccess, err
	}
	return readAccess, err
}

func (g *gitlab) pullsFrom(ctx context.Context, source hosted, branch string) ([]pull, error) {
	found, err := list[gitlabPull](ctx, g.api, g.at("/merge_requests?source_branch=%s", url.QueryEscape(branch)))
	var pulls []pull
	for _, p := range found {
		if p.SourceID == source.id { // Another fork may have a branch of that name.
			pulls = append(pulls, p.pull())
		}
	}
	return pulls, err
}

func (g *gitlab) pull(ctx context.Context, number int) (pull, error) {
	found, err := get[gitlabPull](ctx, g.api, g.at("/merge_requests/%d", number))
	return found.pull(), err
}

// openPull asks the source hosted, which for a fork is not this one.
func (g *gitlab) openPull(ctx context.Context, p newPull) (pull, error) {
	if p.draft {
		p.title = "Draft: " + p.title
	}
	opened, err := send[gitlabPull](ctx, g.api, "POST", fmt.Sprintf("projects/%d/merge_requests", p.source.id), struct {
		Title        string `json:"title"`
		Description  string `json:"description"`
		SourceBranch string `json:"source_branch"`
		TargetBranch string `json:"target_branch"`
		TargetID     int64  `json:"target_project_id"`
	}{p.title, p.description, p.branch, p.base, p.target.id})
	return opened.pull(), err
}

func (g *gitlab) setDescription(ctx context.Context, number int, description string) error {
	_, err := send[struct{}](ctx, g.api, "PUT", g.at("/merge_requests/%d", number), map[string]string{"description": description})
	return err
}

// descriptionLimit is a quarter of GitLab's 1,048,576, which newer versions
// count in bytes.
func (g *gitlab) descriptionLimit() int { return 1 << 18 }

func (g *gitlab) inert(text string) string { return withoutQuickActions(text) }

// withoutQuickActions keeps GitLab from running a line such as "/merge". In
// prose a backslash does that and is not shown; in code a space does.
func withoutQuickActions(text string) string {
	var out strings.Builder
	for line, inCode := range markdownLines(strings.ReplaceAll(text, "\r", "")) {
		if strings.HasPrefix(line, "/") && inCode {
			out.WriteString(" ")
		} else if strings.HasPrefix(line, "/") {
			out.WriteString(`\`)
		}
		out.WriteString(line)
	}
	return out.String()
}

func (g *gitlab) threads(ctx context.Context, number int) ([]thread, error) {
	discussions, err := list[struct {
		ID    string       `json:"id"`
		Notes []gitlabNote `json:"notes"`
	}](ctx, g.api, g.at("/merge_requests/%d/discussions", number))
	var threads []thread
	for _, d := range discussions {
		if comments := writtenComments(d.Notes); len(comments) > 0 {
			first := d.Notes[0]
			threads = append(threads, thread{
				id: d.ID, path: first.Position.NewPath, line: cmp.Or(first.Position.NewLine, first.Position.OldLine),
				resolved: first.Resolvable && first.Resolved, comments: comments,
			})
		}
	}
	return threads, err
}

func (g *gitlab) reply(ctx context.Context, number int, t thread, text string) error {
	path := g.at("/merge_requests/%d/discussions/%s/notes", number, url.PathEscape(t.id))
	_, err := send[struct{}](ctx, g.api, "POST", path, map[string]string{"body": text})
	return err
}
