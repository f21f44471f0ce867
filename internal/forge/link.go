package forge

import (
	"context"
	"slices"
	"strings"

	"apnea/internal/fault"
	"apnea/internal/project"
	"apnea/internal/secret"
	"apnea/internal/vcs"
)

// link is a repository's way to its forge.
type link struct {
	machine machine
	// push is the remote that branches go to, and base the one that they are merged
	// into. They differ for a fork.
	push, base vcs.Remote
	// at is where push is. It is zero for a remote that is on no forge, such as a folder.
	at     place
	client string
	others []vcs.Remote

	// The rest is set by connect.
	api            api
	service        service
	source, target hosted
}

// findLink asks nothing of the network.
func findLink(ctx context.Context, p *project.Project) (*link, error) {
	push, err := p.Repo().Remote(ctx)
	if err != nil {
		return nil, err
	}
	remotes, err := p.Repo().Remotes(ctx)
	if err != nil {
		return nil, err
	}
	if at := slices.IndexFunc(remotes, func(r vcs.Remote) bool { return r.Name == push.Name }); at >= 0 {
		push = remotes[at]
	}
	l := &link{machine: machine{dir: p.Root, env: p.Env}, push: push, base: push, others: remotes}
	l.at = l.placeOf(ctx, push)
	l.client = l.machine.clientFor(ctx, l.at.host)
	return l, nil
}

// placeOf goes by the URL as it is written, if git's insteadOf leads to a mirror
// in a folder.
func (l *link) placeOf(ctx context.Context, remote vcs.Remote) place {
	for _, url := range []string{remote.URL, remote.Written} {
		if at, valid := parsePlace(url); valid {
			return l.machine.withRealHost(ctx, at)
		}
	}
	return place{}
}

func (l *link) canConnect() bool { return l.at.host != "" && l.machine.has(l.client) }

// connect finds the project that pull requests go to. That is a fork's parent only
// if a remote names it: a private copy of a public project must not leak there.
func (l *link) connect(ctx context.Context) (err error) {
	if l.at.host == "" {
		return fault.New(RequestFailed, "the remote %s is not on GitHub or GitLab, so it has no issues or pull requests", l.push.Name)
	}
	l.api = l.machine.api(l.client, l.at.host)
	l.service = l.api.service(l.at.path)
	l.source, err = l.service.project(ctx)
	l.target = l.source
	if err != nil || l.source.parent == "" || l.push.Chosen {
		return err
	}
	parent := place{host: l.at.host, path: l.source.parent}
	for _, remote := range l.others {
		// The URL to push to is often disabled on such a remote.
		if l.placeOf(ctx, vcs.Remote{URL: remote.FetchURL}).is(parent) || l.placeOf(ctx, remote).is(parent) {
			l.base = remote
			l.service = l.api.service(parent.path)
			l.target, err = l.service.project(ctx)
			break
		}
	}
	return err
}

// outgoing is the one way by which an agent's text reaches the forge.
func (l *link) outgoing(text string) string {
	return l.service.inert(strings.TrimSpace(secret.Mask(text, l.machine.env)))
}

func (l *link) trust(p *project.Project) (*trust, error) {
	cfg, err := p.Config()
	if err != nil {
		return nil, err
	}
	return newTrust(l.service, l.at.host, cfg.TrustedCommenters), nil
}
