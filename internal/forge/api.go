package forge

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"apnea/internal/fault"
	"apnea/internal/proc"
	"apnea/internal/text"
)

// The refusals that come from a forge.
const (
	RequestFailed fault.Code = "forge_failed"
	RateLimited   fault.Code = "forge_rate_limited"
	NotLoggedIn   fault.Code = "forge_login"
)

// The limits on what a forge may send. docs/pull-requests.md states them.
const (
	maxReply       = 16 << 20
	pageSize       = 100
	maxPages       = 30
	maxLog         = 4 << 20
	requestTimeout = 2 * time.Minute
)

// api makes requests to one host.
type api struct {
	client, host string
	// run runs the client, and writes its standard output to out.
	run func(ctx context.Context, argv []string, input []byte, out io.Writer) error
}

func (m machine) api(client, host string) api {
	env := m.env.Without("GH_FORCE_TTY", "CLICOLOR_FORCE", "GH_DEBUG", "GLAB_DEBUG_HTTP", "DEBUG").
		With("NO_COLOR=1", "GH_PROMPT_DISABLED=1", "GH_NO_UPDATE_NOTIFIER=1", "GLAB_CHECK_UPDATE=false")
	return api{client: client, host: host, run: func(ctx context.Context, argv []string, input []byte, out io.Writer) error {
		_, err := proc.Output(ctx, proc.Cmd{
			Argv: argv, Dir: m.dir, Env: env, Stdin: bytes.NewReader(input), Stdout: out, Group: proc.Tethered, Timeout: requestTimeout,
		})
		return err
	}}
}

// service returns the project at path on this host.
func (a api) service(path string) service {
	if a.client == glab {
		return newGitLab(a, path)
	}
	return &github{api: a, path: path}
}

// statusError is a request that the forge answered with an error.
type statusError struct {
	status  int
	refusal *fault.Error
}

func (e *statusError) Error() string { return e.refusal.Message }
func (e *statusError) Unwrap() error { return e.refusal }

// hasStatus is false for a rate limit, which GitHub also reports as 403.
func hasStatus(err error, statuses ...int) bool {
	failed, ok := errors.AsType[*statusError](err)
	return ok && slices.Contains(statuses, failed.status)
}

func (a api) argv(method, path string, flags ...string) []string {
	return slices.Concat([]string{a.client, "api", "--hostname", a.host, "--method", method}, flags, []string{path})
}

// explain turns a client's failure into a refusal. Both clients exit 1 whatever
// the status, and print it as "HTTP n".
func (a api) explain(path string, err error) error {
	if missing, ok := errors.AsType[*proc.MissingError](err); ok {
		return fault.New(RequestFailed, "%v; apnea reaches %s through it, so install it and log in", missing, a.host)
	}
	exit, ok := errors.AsType[*proc.ExitError](err)
	if !ok {
		return err
	}
	status := 0
	if match := regexp.MustCompile(`HTTP (\d{3})`).FindStringSubmatch(exit.Stderr); match != nil {
		status, _ = strconv.Atoi(match[1])
	}
	const ghNeedsLogin = 4
	switch {
	case status == 429, strings.Contains(strings.ToLower(exit.Stderr), "rate limit"):
		return fault.New(RateLimited, "%s is limiting requests; run the same command again later", a.host)
	case status == 401, exit.Code == ghNeedsLogin:
		login := text.Command(a.client, "auth", "login", "--hostname", a.host)
		return fault.New(NotLoggedIn, "%s is not logged in to %s; log in with `%s`", a.client, a.host, login).Try(login)
	}
	return &statusError{status, fault.New(RequestFailed, "the request for %s on %s failed: %s", path, a.host, text.Tail(exit.Error()))}
}

// boundedBuffer stops a client that sends more than maxReply.
type boundedBuffer struct {
	data []byte
	full bool
}

func (b *boundedBuffer) Write(p []byte) (int, error) {
	if len(b.data)+len(p) > maxReply {
		b.full = true
		return 0, io.ErrShortWrite
	}
	b.data = append(b.data, p...)
	return len(p), nil
}

func request[Reply any](ctx context.Context, a api, argv []string, input []byte) (Reply, error) {
	var reply Reply
	var out boundedBuffer
	path := argv[len(argv)-1]
	err := a.run(ctx, argv, input, &out)
	if out.full {
		return reply, fault.New(RequestFailed, "the reply to %s on %s is larger than the limit of 16 MiB", path, a.host)
	}
	if err != nil {
		return reply, a.explain(path, err)
	}
	if err := json.Unmarshal(out.data, &reply); err != nil {
		return reply, fault.New(RequestFailed, "the reply to %s on %s cannot be read: %s", path, a.host, text.Line(err.Error(), 200))
	}
	return reply, nil
}

func get[Reply any](ctx context.Context, a api, path string) (Reply, error) {
	return request[Reply](ctx, a, a.argv("GET", path), nil)
}

// send passes the body on standard input, where no length and no leading "@"
// means anything to the client. glab sets no content type by itself.
func send[Reply, Body any](ctx context.Context, a api, method, path string, body Body) (Reply, error) {
	input, err := json.Marshal(body)
	if err != nil {
		return *new(Reply), err
	}
	return request[Reply](ctx, a, a.argv(method, path, "--header", "Content-Type: application/json", "--input", "-"), input)
}

// list reads every page of a list.
func list[Item any](ctx context.Context, a api, path string) ([]Item, error) {
	return listWithin(ctx, a, path, func(page []Item) []Item { return page })
}

// listWithin is list for pages that wrap their items in an object. It asks for
// each page itself, since the clients' own paging has no bound, and prints
// something different in each.
func listWithin[Page, Item any](ctx context.Context, a api, path string, itemsOf func(Page) []Item) ([]Item, error) {
	separator := "?"
	if strings.Contains(path, "?") {
		separator = "&"
	}
	var all []Item
	for number := 1; number <= maxPages; number++ {
		page, err := get[Page](ctx, a, fmt.Sprintf("%s%sper_page=%d&page=%d", path, separator, pageSize, number))
		if err != nil {
			return nil, err
		}
		items := itemsOf(page)
		all = append(all, items...)
		if len(items) < pageSize {
			return all, nil
		}
		if len(items) > pageSize {
			break
		}
	}
	return nil, a.refuseLongList(path)
}

func (a api) refuseLongList(what string) error {
	return fault.New(RequestFailed, "the list %s on %s reaches the limit of %d pages of %d", what, a.host, maxPages, pageSize)
}

// log returns the end of a job's log.
func (a api) log(ctx context.Context, path string) (string, error) {
	// A recent gh refuses to print colour codes without this flag, and an older
	// one refuses the flag.
	var flags []string
	if a.client == gh {
		flags = []string{"--allow-escape-sequences"}
	}
	out := &proc.Clip{Tail: maxLog}
	err := a.run(ctx, a.argv("GET", path, flags...), nil, out)
	if exit, ok := errors.AsType[*proc.ExitError](err); ok && strings.Contains(exit.Stderr, "unknown flag") {
		err = a.run(ctx, a.argv("GET", path), nil, out)
	}
	return out.String(), a.explain(path, err)
}
