package forge

import (
	"context"

	"apnea/internal/project"
	"apnea/internal/text"
	"apnea/internal/vcs"
)

// Issue is an issue as the start of a run.
type Issue struct {
	Goal, Slug, URL string
	// Remarks are what the user should know about it.
	Remarks []string
}

// ReadIssue takes an issue's number or URL. The user chose it, so its body counts
// whoever wrote it. Its comments count only if their authors are trusted.
func ReadIssue(ctx context.Context, p *project.Project, reference string) (Issue, error) {
	at, number, err := parseIssue(reference)
	if err != nil {
		return Issue{}, err
	}
	l, err := linkForIssue(ctx, p, at)
	if err != nil {
		return Issue{}, err
	}
	found, err := l.service.issue(ctx, number)
	if err != nil {
		return Issue{}, err
	}
	trust, err := l.trust(p)
	if err != nil {
		return Issue{}, err
	}
	trusted, err := trust.filter(ctx, found.comments)
	if err != nil {
		return Issue{}, err
	}
	result := Issue{Goal: issueGoal(found, trusted), Slug: vcs.Slug(found.title), URL: text.Line(found.url, 300)}
	if found.closed {
		result.Remarks = append(result.Remarks, "the issue is closed already")
	}
	if report := trust.report(); report != "" {
		result.Remarks = append(result.Remarks, report)
	}
	return result, nil
}

func linkForIssue(ctx context.Context, p *project.Project, at place) (*link, error) {
	if at.host == "" {
		l, err := findLink(ctx, p)
		if err != nil {
			return nil, err
		}
		return l, l.connect(ctx)
	}
	l := &link{machine: machine{dir: p.Root, env: p.Env}, at: at}
	l.service = l.machine.api(l.machine.clientFor(ctx, at.host), at.host).service(at.path)
	return l, nil
}
