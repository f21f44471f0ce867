// Package forge takes a finished run to GitHub or GitLab.
package forge

import (
	"cmp"
	"context"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"strings"
	"time"

	"apnea/internal/artifact"
	"apnea/internal/fault"
	"apnea/internal/proc"
	"apnea/internal/project"
	"apnea/internal/query"
	"apnea/internal/reply"
	"apnea/internal/state"
	"apnea/internal/text"
)

// PRFailed is a pull request that gh or glab did not open.
const PRFailed fault.Code = "pr_failed"

// PRRequest asks for a pull request.
type PRRequest struct {
	Base   string `json:"-" flag:"base" help:"the branch to merge into; default: the repository's main branch"`
	Draft  bool   `json:"-" flag:"draft" help:"open it as a draft"`
	DryRun bool   `json:"-" flag:"dry-run" help:"print the commands, and push nothing"`
}

// PRResult says how far it got. Commands are what is left for the user to run.
type PRResult struct {
	reply.Summary `json:"-"`
	Branch        string   `json:"branch"`
	Remote        string   `json:"remote"`
	Title         string   `json:"title"`
	Pushed        bool     `json:"pushed"`
	URL           string   `json:"url,omitempty"`
	Commands      []string `json:"commands,omitempty"`
}

// proposal is a pull request, ready for either client.
type proposal struct {
	PRRequest
	branch, title, body, bodyFile string
	// repo is set where the client cannot find it from a .git.
	repo string
}

// publisher is a project whose run is being published.
type publisher struct{ *project.Project }

// Publish pushes a finished run's branch and opens a pull request. No other
// operation sends anything to a remote.
func Publish(ctx context.Context, from *project.Project, req PRRequest) (PRResult, error) {
	e := publisher{from}
	p, err := e.propose(req)
	if err != nil {
		return PRResult{}, err
	}
	remote, err := e.Repo().Remote(ctx)
	if err != nil {
		return PRResult{}, err
	}
	if _, err := os.Lstat(filepath.Join(e.Root, ".git")); err != nil {
		p.repo = withoutLogin(remote.URL)
	}
	client, installed := e.forgeClient(remote.URL)
	result := PRResult{Branch: p.branch, Remote: remote.Name, Title: p.title}
	if req.DryRun {
		return result.leaving("nothing was pushed; these commands would do it", e.pushLine(remote.Name, p.branch), p.line(client)), nil
	}
	if err := e.Repo().Push(ctx, remote.Name, p.branch); err != nil {
		return PRResult{}, err
	}
	result.Pushed = true
	pushed := "pushed " + p.branch + " to " + remote.Name
	if !installed {
		return result.leaving(pushed+"; "+client+" is not installed, so open the pull request yourself", p.line(client)), nil
	}
	out, err := proc.Output(ctx, proc.Cmd{Argv: p.argv(client, p.body), Dir: e.Root, Env: e.Env, Group: proc.Tethered, Timeout: 2 * time.Minute})
	if err != nil {
		return PRResult{}, cmp.Or[error](ctx.Err(), fault.New(PRFailed, "%s, but %s", pushed, text.Tail(err.Error())).Try("apnea pr"))
	}
	for word := range strings.FieldsSeq(text.Tail(string(out))) {
		if strings.HasPrefix(word, "https://") || strings.HasPrefix(word, "http://") {
			result.URL = word
		}
	}
	result.Message = pushed + ", and opened " + cmp.Or(result.URL, "a pull request")
	return result, nil
}

func (r PRResult) leaving(message string, commands ...string) PRResult {
	r.Message = message
	r.Lines = commands
	r.Commands = commands
	return r
}

func (e publisher) propose(req PRRequest) (proposal, error) {
	r, err := e.LoadRun()
	if err != nil {
		return proposal{}, err
	}
	if err := e.RefuseAgent(r, "pr"); err != nil {
		return proposal{}, err
	}
	if r.Step != state.Done {
		return proposal{}, fault.New(state.WrongStep, "the run is at %s; a pull request needs it done", r.Step).With(fault.Details{Step: string(r.Step)})
	}
	content, err := e.Store.ReadText(r.Slot(state.KindPR))
	if err != nil {
		return proposal{}, fault.New(query.NotWritten, "the PR description cannot be read (%v); write it at %s", err, r.Slot(state.KindPR))
	}
	p := proposal{PRRequest: req, branch: project.Branch(r)}
	p.title, p.body = artifact.PullRequest(content)
	p.title = cmp.Or(p.title, text.Line(state.Subject(r.Goal), 72), r.Slug)
	p.bodyFile, err = e.Store.WriteExport(path.Join(r.Dir(), "pr-body.md"), []byte(p.body+"\n"))
	return p, err
}

// forgeClient goes by the remote's host, and for an unknown one by what is installed.
func (e publisher) forgeClient(remote string) (client string, installed bool) {
	host := remote
	if u, err := url.Parse(remote); err == nil {
		host = u.Host
	}
	host, _, _ = strings.Cut(strings.ToLower(host), ":")
	clients := []string{"gh", "glab"}
	if strings.Contains(host, "github") {
		clients = clients[:1]
	} else if strings.Contains(host, "gitlab") {
		clients = clients[1:]
	}
	for _, client := range clients {
		if _, err := e.Env.Find(e.Root, client); err == nil {
			return client, true
		}
	}
	return clients[0], false
}

func withoutLogin(remote string) string {
	u, err := url.Parse(remote)
	if err != nil || !strings.HasPrefix(u.Scheme, "http") {
		return remote
	}
	u.User = nil
	return u.String()
}

func (e publisher) pushLine(remote, branch string) string {
	if e.Backend == state.JJ {
		return text.Command("jj", "git", "push", "--remote", remote, "--bookmark", branch)
	}
	return text.Command("git", "push", remote, branch)
}

// argv gives glab the description, which it takes only as an argument.
func (p proposal) argv(client, description string) []string {
	const mostArgument = 100 << 10
	argv, base := []string{"gh", "pr", "create", "--head", p.branch, "--title", p.title, "--body-file", p.bodyFile}, "--base"
	if client == "glab" {
		argv, base = []string{"glab", "mr", "create", "--yes", "--source-branch", p.branch, "--title", p.title}, "--target-branch"
	}
	if p.Base != "" {
		argv = append(argv, base, p.Base)
	}
	if p.repo != "" {
		argv = append(argv, "--repo", p.repo)
	}
	if p.Draft {
		argv = append(argv, "--draft")
	}
	if client == "glab" {
		argv = append(argv, "--description", strings.ToValidUTF8(description[:min(len(description), mostArgument)], ""))
	}
	return argv
}

// line is argv for a person to paste, with the description left in its file.
func (p proposal) line(client string) string {
	argv := p.argv(client, "")
	if client == "glab" {
		return text.Command(argv[:len(argv)-1]...) + ` "$(` + text.Command("cat", p.bodyFile) + `)"`
	}
	return text.Command(argv...)
}
