package vcs

import (
	"context"
	"io"
	"strings"
	"time"

	"apnea/internal/fault"
	"apnea/internal/proc"
)

const (
	// noSnapshot makes jj use its last snapshot instead of taking a new one.
	noSnapshot = "--ignore-working-copy"
	// jjGrace is the time that jj has to finish after an interrupt. Ended between
	// its two writes, it would leave the workspace stale.
	jjGrace = 3 * time.Second
	// operationTag is an argument by which jj's log shows an operation to be ours.
	operationTag = "--config=ui.log-word-wrap=false"
	stale        = "jj workspace update-stale"
)

func (j *jjRepo) jj(ctx context.Context, s *scratch, args ...string) (string, error) {
	var out strings.Builder
	err := j.stream(ctx, s, &out, args...)
	return out.String(), err
}

func (j *jjRepo) stream(ctx context.Context, s *scratch, w io.Writer, args ...string) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	patient, cancel := proc.Linger(ctx, jjGrace)
	defer cancel()
	patient, stopWatching := j.watchSigner(patient)
	defer stopWatching()
	argv := []string{
		"jj", "--no-pager", "--color=never", "--quiet",
		"--config=fsmonitor.backend=none", operationTag,
	}
	ignoring, err := j.ignoringKeptOut(ctx)
	if err != nil {
		return err
	}
	cmd := proc.Cmd{Argv: append(argv, args...), Dir: j.root, Env: j.env.With(ignoring...), Stdout: w, Hold: s.lockFiles()}
	_, err = proc.Output(patient, cmd)
	// jj gives up, before it has done anything, if it loads the repository just as
	// another jj publishes an operation.
	for tries := 0; tries < 3 && stderrMentions(err, "sibling of the working copy's operation"); tries++ {
		_, err = proc.Output(patient, cmd)
	}
	if stderrMentions(err, stale) && s != nil && j.undoHalfSnapshot(patient, err) {
		_, err = proc.Output(patient, cmd)
	}
	if cause := context.Cause(patient); err != nil && fault.Is(cause, SignerTimeout) {
		return cause
	}
	if stderrMentions(err, stale) {
		return fault.New(StaleWorkspace, "the jj workspace is stale; run `%s`", stale).Try(stale)
	}
	return asRefusal("jj", args, err)
}

// undoHalfSnapshot mends a workspace that is stale only because a snapshot of
// ours reached jj's log and, on a full disk, not its record of the working copy.
// Taking that operation back touches no file; jj's own cure would fork the change.
func (j *jjRepo) undoHalfSnapshot(ctx context.Context, refusal error) bool {
	// Versions of jj differ in what they call an operation's command line, but each
	// shows it in its own log.
	const template = `if(self.snapshot() || self.description() == "untrack paths",` +
		` self.parents().map(|p| p.id().short(12)).join("+") ++ "\n" ++ builtin_op_log_compact)`
	out, err := j.jj(ctx, nil, "operation", "log", noSnapshot, "--no-graph", "--limit=1", "-T", template)
	parent, shown, _ := strings.Cut(out, "\n")
	if err != nil || !strings.Contains(shown, operationTag) || !stderrMentions(refusal, "since operation "+parent) {
		return false
	}
	_, err = j.jj(ctx, nil, "operation", "restore", noSnapshot, parent)
	// Within the same second the next snapshot would be the very commit that was
	// taken back, which jj refuses to make.
	time.Sleep(time.Until(time.Now().Truncate(time.Second).Add(time.Second)))
	return err == nil
}
