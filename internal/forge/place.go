package forge

import (
	"context"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"time"

	"apnea/internal/fault"
	"apnea/internal/proc"
)

// The clients' names.
const (
	gh   = "gh"
	glab = "glab"
)

// place is a project's address, such as github.com and owner/name.
type place struct {
	host, path string
	// viaSSH says that host may be an alias from the user's ssh configuration.
	viaSSH bool
}

func (p place) is(other place) bool {
	return p.host == other.host && strings.EqualFold(p.path, other.path)
}

// parsePlace reads a remote's URL in any of git's forms. A folder is no place.
func parsePlace(remote string) (place, bool) {
	if !strings.Contains(remote, "://") {
		login, path, found := strings.Cut(remote, ":")
		if !found || strings.Contains(login, "/") {
			return place{}, false
		}
		remote = "ssh://" + login + "/" + path
	}
	u, err := url.Parse(remote)
	if err != nil {
		return place{}, false
	}
	p := place{
		host:   strings.ToLower(u.Hostname()),
		path:   strings.TrimSuffix(strings.Trim(u.Path, "/"), ".git"),
		viaSSH: strings.Contains(u.Scheme, "ssh"),
	}
	valid := regexp.MustCompile(`^\w[\w.-]* \w[\w.-]*(/\.?[\w-][\w.-]*)+$`).MatchString(p.host + " " + p.path)
	return p, valid
}

// parseIssue reads "12", "#12" or an issue's URL. Only a URL has a place.
func parseIssue(reference string) (place, int, error) {
	reference = strings.TrimSpace(reference)
	match := regexp.MustCompile(`^(?:#?|(https?://.+?)(?:/-)?/(?:issues|work_items)/)([1-9]\d{0,8})/?(?:[?#].*)?$`).FindStringSubmatch(reference)
	if match != nil {
		number, _ := strconv.Atoi(match[2]) // The pattern allows only what fits.
		if at, valid := parsePlace(match[1]); valid || match[1] == "" {
			return at, number, nil
		}
	}
	return place{}, 0, fault.New(fault.Usage, "--issue takes an issue's number or URL, not %q", reference)
}

// machine is where the clients run.
type machine struct {
	dir string
	env proc.Env
}

func (m machine) has(program string) bool {
	_, err := m.env.Find(m.dir, program)
	return err == nil
}

// ask runs a program that answers from its own configuration.
func (m machine) ask(ctx context.Context, argv ...string) (string, error) {
	out, err := proc.Output(ctx, proc.Cmd{Argv: argv, Dir: m.dir, Env: m.env, Group: proc.Tethered, Timeout: 10 * time.Second})
	return string(out), err
}

// withRealHost replaces an ssh alias, or a host that serves only ssh, with the
// host that serves the API.
func (m machine) withRealHost(ctx context.Context, p place) place {
	if !p.viaSSH || p.host == "github.com" || p.host == "gitlab.com" {
		return p
	}
	settings, _ := m.ask(ctx, "ssh", "-G", p.host) // Without ssh there are no aliases.
	for line := range strings.Lines(settings) {
		if name, found := strings.CutPrefix(line, "hostname "); found {
			p.host = strings.ToLower(strings.TrimSpace(name))
		}
	}
	if p.host == "ssh.github.com" || p.host == "altssh.gitlab.com" {
		_, p.host, _ = strings.Cut(p.host, ".")
	}
	return p
}

// clientFor goes by the host's name, and for any other host by which client is
// installed and logged in there.
func (m machine) clientFor(ctx context.Context, host string) string {
	switch {
	case strings.Contains(host, "github"):
		return gh
	case strings.Contains(host, "gitlab"):
		return glab
	case !m.has(glab):
		return gh
	case !m.has(gh):
		return glab
	}
	if _, err := m.ask(ctx, gh, "auth", "token", "--hostname", host); err != nil {
		return glab
	}
	return gh
}
