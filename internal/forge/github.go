package forge

import (
	"context"
	"fmt"
	"net/url"
	"strings"

	"apnea/internal/fault"
)

// github uses the REST API wherever it can: there a bot's name has its "[bot]",
// and no list is nested in another.
type github struct {
	api  api
	path string
}

func (g *github) at(format string, args ...any) string {
	return "repos/" + g.path + fmt.Sprintf(format, args...)
}

type githubUser struct {
	Login string `json:"login"`
	Type  string `json:"type"`
}

func (u githubUser) user() user { return user{name: u.Login, bot: u.Type == "Bot"} }

type githubPull struct {
	Number   int    `json:"number"`
	URL      string `json:"html_url"`
	State    string `json:"state"`
	MergedAt string `json:"merged_at"`
	Body     string `json:"body"`
	// Mergeable is null until GitHub has worked it out.
	Mergeable *bool `json:"mergeable"`
	Head      struct {
		SHA string `json:"sha"`
	} `json:"head"`
	Base struct {
		Ref string `json:"ref"`
	} `json:"base"`
}

func (p githubPull) pull() pull {
	state := pullOpen
	if p.MergedAt != "" {
		state = pullMerged
	} else if p.State == "closed" {
		state = pullClosed
	}
	return pull{
		number: p.Number, url: p.URL, description: p.Body, state: state, head: p.Head.SHA, base: p.Base.Ref,
		conflicts: p.Mergeable != nil && !*p.Mergeable,
	}
}

func (g *github) project(ctx context.Context) (hosted, error) {
	repo, err := get[struct {
		FullName      string `json:"full_name"`
		DefaultBranch string `json:"default_branch"`
		Parent        struct {
			FullName string `json:"full_name"`
		} `json:"parent"`
	}](ctx, g.api, g.at(""))
	return hosted{path: repo.FullName, defaultBranch: repo.DefaultBranch, parent: repo.Parent.FullName}, err
}

func (g *github) issue(ctx context.Context, number int) (issue, error) {
	found, err := get[struct {
		Title       string    `json:"title"`
		Body        string    `json:"body"`
		URL         string    `json:"html_url"`
		State       string    `json:"state"`
		PullRequest *struct{} `json:"pull_request"`
	}](ctx, g.api, g.at("/issues/%d", number))
	if err != nil {
		return issue{}, err
	}
	if found.PullRequest != nil {
		return issue{}, fault.New(fault.Usage, "#%d of %s is a pull request; --issue takes an issue", number, g.path)
	}
	comments, err := list[githubComment](ctx, g.api, g.at("/issues/%d/comments", number))
	result := issue{title: found.Title, body: found.Body, url: found.URL, closed: found.State == "closed"}
	for _, c := range comments {
		result.comments = append(result.comments, c.comment())
	}
	return result, err
}

func (g *github) viewer(ctx context.Context) (user, error) {
	found, err := get[githubUser](ctx, g.api, "user")
	return found.user(), err
}

// access does not go by a comment's author_association, which calls a private
// member a contributor, and a member who may only read a member.
func (g *github) access(ctx context.Context, u user) (access, error) {
	found, err := get[struct {
		Permission string `json:"permission"`
	}](ctx, g.api, g.at("/collaborators/%s/permission", url.PathEscape(u.name)))
	switch {
	case hasStatus(err, 403): // Only those who may push can ask.
		return unknownAccess, nil
	case hasStatus(err, 404):
		return readAccess, nil
	case found.Permission == "admin", found.Permission == "write":
		return writeAccess, err
	}
	return readAccess, err
}

func githubHead(source hosted, branch string) string {
	owner, _, _ := strings.Cut(source.path, "/")
	return owner + ":" + branch
}

func (g *github) pullsFrom(ctx context.Context, source hosted, branch string) ([]pull, error) {
	found, err := list[githubPull](ctx, g.api, g.at("/pulls?state=all&head=%s", url.QueryEscape(githubHead(source, branch))))
	var pulls []pull
	for _, p := range found {
		pulls = append(pulls, p.pull())
	}
	return pulls, err
}

func (g *github) pull(ctx context.Context, number int) (pull, error) {
	found, err := get[githubPull](ctx, g.api, g.at("/pulls/%d", number))
	return found.pull(), err
}

func (g *github) openPull(ctx context.Context, p newPull) (pull, error) {
	opened, err := send[githubPull](ctx, g.api, "POST", g.at("/pulls"), struct {
		Title string `json:"title"`
		Body  string `json:"body"`
		Head  string `json:"head"`
		Base  string `json:"base"`
		Draft bool   `json:"draft"`
	}{p.title, p.description, githubHead(p.source, p.branch), p.base, p.draft})
	return opened.pull(), err
}

func (g *github) setDescription(ctx context.Context, number int, description string) error {
	_, err := send[struct{}](ctx, g.api, "PATCH", g.at("/pulls/%d", number), map[string]string{"body": description})
	return err
}

func (g *github) descriptionLimit() int { return 65536 }

func (g *github) inert(text string) string { return text }
