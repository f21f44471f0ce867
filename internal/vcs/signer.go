package vcs

import (
	"cmp"
	"context"
	"errors"
	"os"
	"strings"
	"time"

	"apnea/internal/fault"
	"apnea/internal/proc"
)

// longestSigning leaves time to type a passphrase or touch a key.
const longestSigning = time.Minute

func (o *objects) LimitSigning(limit time.Duration) { o.signingLimit = min(limit, longestSigning) }

func (o *objects) signingPatience() time.Duration { return cmp.Or(o.signingLimit, longestSigning) }

// boundSigner makes a git command that signs end in time, with its signer. On a
// terminal it stays in the foreground, where it can ask for a passphrase.
func (o *objects) boundSigner(cmd *proc.Cmd) {
	cmd.Timeout = o.signingPatience()
	terminal, err := os.Open("/dev/tty")
	if err != nil {
		cmd.Group = proc.Tethered
		return
	}
	_ = terminal.Close()
	cmd.Group = proc.Shared
	cmd.EndDaemons = true
}

func timedOut(err error) bool {
	exit, ok := errors.AsType[*proc.ExitError](err)
	return ok && exit.TimedOut
}

func (o *objects) refuseSlowSigner(setting string) error {
	return fault.New(SignerTimeout, "the program that signs commits (%s) gave no answer in %s, and is probably waiting for a passphrase or a touch; "+
		"unlock the key in ssh-agent or gpg-agent, then run the same command again", setting, o.signingPatience())
}

// watchSigner returns a context that ends, with the refusal as its cause, if a jj
// command takes too long where jj signs. jj then signs every snapshot too.
func (j *jjRepo) watchSigner(ctx context.Context) (context.Context, func()) {
	watched, cancel := context.WithCancelCause(ctx)
	timer := time.AfterFunc(j.signingPatience(), func() {
		if j.signs(watched) {
			cancel(j.refuseSlowSigner("signing.backend"))
		}
	})
	return watched, func() {
		timer.Stop()
		cancel(nil)
	}
}

func (j *jjRepo) signs(ctx context.Context) bool {
	out, _ := proc.Output(ctx, proc.Cmd{Argv: []string{"jj", "config", "get", noSnapshot, "signing.backend"}, Dir: j.root, Env: j.env})
	backend := strings.TrimSpace(string(out))
	return backend != "" && backend != "none"
}
