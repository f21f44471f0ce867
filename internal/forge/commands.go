package forge

import (
	"cmp"
	"context"
	"net/url"
	"strings"

	"apnea/internal/fault"
	"apnea/internal/proc"
	"apnea/internal/project"
	"apnea/internal/state"
	"apnea/internal/text"
	"apnea/internal/vcs"
)

const bodyFile = "pr-body.md"

// byCommands publishes where apnea cannot ask the forge: in a dry run, with no
// client, or with a remote whose URL names no project. The client's own command
// then opens the pull request, or is left for the user to run.
func (pub *publication) byCommands(ctx context.Context) error {
	d := description{body: pub.body}
	if closes := pub.run.Lineage.Closes; closes != "" {
		d.footer = "Closes " + closes
	}
	if pub.link.client == glab {
		d.body = withoutQuickActions(d.body)
	}
	// This also fits glab's argument, at four bytes a character.
	body := d.within(map[string]int{gh: (&github{}).descriptionLimit(), glab: 30_000}[pub.link.client])
	if err := pub.known.dir.WriteNoSync(bodyFile, []byte(body+"\n")); err != nil {
		return err
	}
	if pub.DryRun {
		pub.did("nothing was pushed; these commands would do it")
		pub.result.Commands = []string{pub.pushLine()}
		if pub.known.URL == "" {
			pub.result.Commands = append(pub.result.Commands, pub.createLine())
		}
		return nil
	}
	remoteHead, err := pub.chooseRemoteBranch(ctx)
	if err != nil {
		return err
	}
	if err := pub.push(ctx, remoteHead); err != nil {
		return err
	}
	if pub.known.Description == "" {
		pub.known.Description = body
	}
	if !pub.link.machine.has(pub.link.client) {
		pub.did("%s is not installed, so open the pull request yourself", pub.link.client)
		pub.result.Commands = []string{pub.createLine()}
		return pub.known.save()
	}
	return pub.create(ctx, body)
}

func (pub *publication) create(ctx context.Context, body string) error {
	m := pub.link.machine
	out, err := proc.Output(ctx, proc.Cmd{Argv: pub.createArgv(body), Dir: m.dir, Env: m.env, Group: proc.Tethered, Timeout: requestTimeout})
	said, verb := string(out), "opened"
	if err != nil {
		// Both clients exit 1 whatever is wrong.
		if said = err.Error(); !strings.Contains(said, "already exists") {
			return cmp.Or[error](ctx.Err(), fault.New(PRFailed, "pushed %s to %s, but %s", pub.result.Branch, pub.result.Remote, text.Tail(said)).Try("apnea pr"))
		}
		verb = "found"
	}
	for word := range strings.FieldsSeq(text.Tail(said)) {
		if strings.HasPrefix(word, "https://") || strings.HasPrefix(word, "http://") {
			pub.known.URL = word
		}
	}
	pub.result.URL = pub.known.URL
	pub.did("%s %s", verb, cmp.Or(pub.result.URL, "a pull request"))
	return pub.known.save()
}

func (pub *publication) pushLine() string {
	local, remote := project.Branch(pub.run), pub.link.push.Name
	switch {
	case local != pub.result.Branch:
		return text.Command("git", "push", remote, local+":"+pub.result.Branch)
	case pub.project.Backend == state.JJ:
		return text.Command("jj", "git", "push", "--remote", remote, "--bookmark", local)
	}
	return text.Command("git", "push", remote, local)
}

// createArgv gives glab the description, which it takes only as an argument.
func (pub *publication) createArgv(body string) []string {
	argv := []string{gh, "pr", "create", "--head", pub.result.Branch, "--title", pub.result.Title, "--body-file", pub.known.dir.Path(bodyFile)}
	baseFlag := "--base"
	if pub.link.client == glab {
		argv = []string{glab, "mr", "create", "--yes", "--source-branch", pub.result.Branch, "--title", pub.result.Title}
		baseFlag = "--target-branch"
	}
	if base := cmp.Or(pub.Base, pub.nameOnRemote(pub.run.Lineage.From.Branch)); base != "" {
		argv = append(argv, baseFlag, base)
	}
	if !vcs.Has(pub.project.Root, state.Git) {
		argv = append(argv, "--repo", withoutLogin(pub.link.push.URL))
	}
	if pub.Draft {
		argv = append(argv, "--draft")
	}
	if pub.link.client == glab {
		argv = append(argv, "--description", body)
	}
	return argv
}

// createLine is createArgv for a person to paste, with the description left in its file.
func (pub *publication) createLine() string {
	argv := pub.createArgv("")
	if pub.link.client == glab {
		return text.Command(argv[:len(argv)-1]...) + ` "$(` + text.Command("cat", pub.known.dir.Path(bodyFile)) + `)"`
	}
	return text.Command(argv...)
}

func withoutLogin(remote string) string {
	u, err := url.Parse(remote)
	if err != nil || !strings.HasPrefix(u.Scheme, "http") {
		return remote
	}
	u.User = nil
	return u.String()
}
