package vcs

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"apnea/internal/fault"
)

// remote returns the first of the preferred remotes that exists, or else origin,
// or else the only one.
func (o *objects) remote(ctx context.Context, preferred ...string) (Remote, error) {
	out, err := o.git(ctx, call{}, "remote")
	if err != nil {
		return Remote{}, err
	}
	names := strings.Fields(out)
	choices := append(preferred, "origin")
	if len(names) == 1 {
		choices = append(choices, names[0])
	}
	for _, name := range choices {
		if slices.Contains(names, name) {
			url, err := o.gitLine(ctx, call{}, "remote", "get-url", "--push", "--", name)
			return Remote{Name: name, URL: url}, err
		}
	}
	return Remote{}, fault.New(NoRemote, "there is no remote to push to (found: %s); add one named origin", cmp.Or(strings.Join(names, ", "), "none"))
}

func (o *objects) push(ctx context.Context, remote, branch, name string, flags ...string) error {
	_, err := o.online(ctx, slices.Concat([]string{"push", "--quiet"}, flags, []string{"--", remote, heads + branch + ":" + heads + name})...)
	return err
}
