package vcs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync"

	"apnea/internal/fault"
	"apnea/internal/proc"
	"apnea/internal/secret"
	"apnea/internal/text"
)

// misleadingVariables lists variables that would point git at another repository, or
// change how it reads paths and writes patches. apnea may be started by a hook.
func misleadingVariables() []string {
	return []string{
		"GIT_DIR", "GIT_WORK_TREE", "GIT_COMMON_DIR", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_NAMESPACE",
		"GIT_PREFIX", "GIT_CONFIG", "GIT_EXTERNAL_DIFF", "GIT_DIFF_OPTS", "GIT_QUARANTINE_PATH",
		"GIT_LITERAL_PATHSPECS", "GIT_GLOB_PATHSPECS", "GIT_NOGLOB_PATHSPECS", "GIT_ICASE_PATHSPECS",
	}
}

// call is how one git command differs from the usual.
type call struct {
	// index replaces the user's index.
	index  string
	stdin  io.Reader
	stdout io.Writer
	hold   *scratch
	env    []string
	// signs marks a command that calls the signer. It must be one that can be
	// killed at any point.
	signs bool
}

// git runs a command with settings that make its result exact and durable.
func (o *objects) git(ctx context.Context, c call, args ...string) (string, error) {
	argv := []string{"git", "-c", "core.fsync=objects,reference", "-c", "core.fsyncMethod=fsync", "-c", "core.fsmonitor=false"}
	env := slices.Concat(o.where, c.env, []string{"LANGUAGE=en", "GIT_OPTIONAL_LOCKS=0", "GIT_NO_REPLACE_OBJECTS=1"})
	// An agent can write hooks that lie in the tree, and moving a ref or writing the
	// index would run them outside the sandbox. These few have to see the setting.
	if !slices.Contains([]string{"config", "rev-parse", "push", "worktree"}, subcommand(args)) {
		argv = append(argv, "-c", "core.hooksPath="+os.DevNull)
	}
	if c.index != "" {
		argv = append(argv, "-c", "core.splitIndex=false")
		env = append(env, "GIT_INDEX_FILE="+c.index)
	}
	cmd := proc.Cmd{
		Argv: append(argv, args...), Dir: o.root, Env: o.env.With(env...),
		Stdin: c.stdin, Stdout: c.stdout, Hold: c.hold.lockFiles(),
	}
	if c.signs {
		o.boundSigner(&cmd)
	}
	out, err := proc.Output(ctx, cmd)
	if c.signs && timedOut(err) {
		return "", o.refuseSlowSigner("commit.gpgSign")
	}
	return string(out), asRefusal("git", args, err)
}

// gitLine runs a git command that prints one line.
func (o *objects) gitLine(ctx context.Context, c call, args ...string) (string, error) {
	out, err := o.git(ctx, c, args...)
	return strings.TrimSuffix(out, "\n"), err
}

// failure is a git or jj command that ran and failed. It is both a refusal and
// the exit error.
type failure struct {
	refusal *fault.Error
	exit    *proc.ExitError
}

func (f *failure) Error() string   { return f.refusal.Message }
func (f *failure) Unwrap() []error { return []error{f.refusal, f.exit} }

// subcommand returns the first argument that is not a setting.
func subcommand(args []string) string {
	for len(args) > 2 && args[0] == "-c" {
		args = args[2:]
	}
	return args[0]
}

// asRefusal turns a command's error into a refusal.
func asRefusal(program string, args []string, err error) error {
	if missing, ok := errors.AsType[*proc.MissingError](err); ok {
		return fault.New(MissingProgram, "%v; install it", missing)
	}
	exit, ok := errors.AsType[*proc.ExitError](err)
	if !ok {
		return err
	}
	what := program + " " + subcommand(args)
	// For a ref, an index or its output, git reports a failed write without its cause.
	if stderrMentions(err, "no space left on device", "out of diskspace", "quota exceeded",
		"couldn't write", "write new index", "write new_index", "write index", "unknown write failure") {
		return fault.New(fault.DiskFull, "the disk is full (%s could not write); make room and run the same command again", what)
	}
	words := cmp.Or(text.Tail(secret.Mask(exit.Stderr, nil)), fmt.Sprintf("exit status %d", exit.Code))
	return &failure{fault.New(ProgramFailed, "%s failed; mend the cause and run the same command again: %s", what, words), exit}
}

// stderrMentions reports whether a failed command printed any of these lower-case phrases.
// It is for the failures to which git and jj give no exit status of their own.
func stderrMentions(err error, phrases ...string) bool {
	exit, ok := errors.AsType[*proc.ExitError](err)
	return ok && slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(strings.ToLower(exit.Stderr), phrase) })
}

// exitedWith reports whether a command ran and ended with this status.
func exitedWith(err error, code int) bool {
	exit, ok := errors.AsType[*proc.ExitError](err)
	return ok && exit.Code == code
}

// runConcurrently runs the jobs at once, and returns the error of the first in order.
func runConcurrently(jobs ...func() error) error {
	errs := make([]error, len(jobs))
	var wg sync.WaitGroup
	for i := 1; i < len(jobs); i++ {
		wg.Go(func() { errs[i] = jobs[i]() })
	}
	errs[0] = jobs[0]()
	wg.Wait()
	return cmp.Or(errs...)
}

// records splits output in which each item ends with a NUL.
func records(out string) []string {
	return strings.FieldsFunc(out, func(r rune) bool { return r == 0 })
}

// requireVersion refuses a program whose --version output is below the given.
func requireVersion(program, output string, major, minor int) error {
	var have [2]int
	number := strings.TrimLeftFunc(output, func(r rune) bool { return r < '0' || r > '9' })
	_, _ = fmt.Sscanf(number, "%d.%d", &have[0], &have[1])
	if slices.Compare(have[:], []int{major, minor}) < 0 {
		return fault.New(OldProgram, "apnea needs %s %d.%d or later, and found %q; upgrade it", program, major, minor, text.Line(output, 60))
	}
	return nil
}

// memo remembers the last few answers to a question whose answer never changes.
type memo[K comparable, V any] struct {
	mu    sync.Mutex
	known map[K]V
}

func (m *memo[K, V]) get(key K, ask func() (V, error)) (V, error) {
	if value, ok := m.peek(key); ok {
		return value, nil
	}
	value, err := ask()
	if err == nil {
		m.put(key, value)
	}
	return value, err
}

func (m *memo[K, V]) peek(key K) (V, bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	value, ok := m.known[key]
	return value, ok
}

func (m *memo[K, V]) put(key K, value V) {
	const most = 8
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.known == nil || len(m.known) >= most {
		m.known = map[K]V{}
	}
	m.known[key] = value
}
