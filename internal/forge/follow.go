package forge

import (
	"context"
	"slices"
	"strings"
	"time"

	"apnea/internal/driver"
	"apnea/internal/fault"
	"apnea/internal/state"
	"apnea/internal/text"
	"apnea/internal/vcs"
)

// RoundsUsed is the stop of a follower that has used its rounds.
const RoundsUsed fault.Code = "follow_cap"

const (
	// The pause between looks doubles while nothing changes, up to this many times
	// the first.
	longestPause    = 4
	mostFailedLooks = 6
	// slowChecks is how long a failed check waits for the others, so that one round
	// mends them all.
	slowChecks = 30 * time.Minute
)

// Follower sees a pull request through.
type Follower struct {
	Reviser
	Publish PublishRequest
	// Rounds bounds how often agents are set to work, and Poll is the first pause
	// between looks.
	Rounds int
	Poll   time.Duration

	run         *state.Run
	published   Published
	isPublished bool
	roundsUsed  int
	// redSince is when a failed check was first seen while others still ran.
	redSince time.Time
	// told is what the user last heard.
	told []string
}

// Follow publishes the run, and takes up what comes back, until the pull request is
// merged or closed.
func (f *Follower) Follow(ctx context.Context) (Published, error) {
	f.leaveCheckout = true
	run, err := f.Engine.Project.LoadRun()
	if err != nil {
		return Published{}, err
	}
	f.run = run
	pause, failures := f.Poll, 0
	for {
		changed, err := f.step(ctx)
		switch {
		case err == nil:
			failures = 0
		case f.published.URL == "" || !mayPass(err) || failures == mostFailedLooks-1:
			return f.published, asStop(err)
		case !fault.Is(err, RateLimited):
			failures++
			fallthrough
		default:
			f.tell("trying again later: " + fault.From(err).Message)
		}
		if err == nil && f.published.State != string(pullOpen) {
			return f.published, nil
		}
		if changed {
			pause = f.Poll
		}
		if err == nil && !f.isPublished {
			continue
		}
		select {
		case <-ctx.Done():
			return f.published, ctx.Err()
		case <-time.After(pause):
			pause = min(2*pause, longestPause*f.Poll)
		}
	}
}

// mayPass recognises an outage, which is worth another try.
func mayPass(err error) bool {
	refusal := fault.From(err)
	return !refusal.NeedsPerson && slices.Contains([]fault.Code{RequestFailed, RateLimited, PRFailed, vcs.ProgramFailed}, refusal.Code)
}

func asStop(err error) error {
	if fault.Is(err, Diverged) {
		fault.From(err).NeedsPerson = true
	}
	return err
}

// step publishes what is not yet published, or else looks once and takes up what it finds.
func (f *Follower) step(ctx context.Context) (changed bool, err error) {
	p := f.Engine.Project
	if err := p.Refind(f.run); err != nil {
		return false, err
	}
	r, err := p.LoadRun()
	if err != nil {
		return false, err
	}
	if isReopened(r) {
		f.isPublished = false
		if r, err = driver.Drive(ctx, f.Engine, f.Drive); err != nil {
			return false, err
		}
	}
	// The user may have revised it meanwhile.
	if r.Phase.Base != f.run.Phase.Base || len(r.Lineage.Revisions) != len(f.run.Lineage.Revisions) {
		f.isPublished = false
	}
	f.run = r
	if !f.isPublished {
		changed = true
		if err := f.publish(ctx); err != nil && !fault.Is(err, Diverged) || f.isPublished && f.published.State != string(pullOpen) {
			return true, err
		}
	}
	found, err := look(ctx, p, r, false)
	if err != nil {
		return changed, err
	}
	f.published.URL = found.pull.url
	f.published.State = string(found.pull.state)
	if found.pull.state != pullOpen {
		return true, nil
	}
	changed = f.tell(append(found.remarks, describeChecks(found.checks))...) || changed
	f.waitForOtherChecks(&found)
	if !found.needsWork() {
		f.isPublished = true
		return changed, nil
	}
	return true, f.work(ctx, found)
}

func (f *Follower) publish(ctx context.Context) error {
	published, err := Publish(ctx, f.Engine.Project, f.Publish)
	if err != nil {
		return err
	}
	if published.State == "" {
		return fault.New(NoPullRequest, "%s, but apnea cannot follow it: that needs gh or glab, and a remote on GitHub or GitLab", strings.Join(published.Done, ", and "))
	}
	for _, line := range slices.Concat(published.Done, published.Remarks) {
		f.Engine.Notice("%s", line)
	}
	f.published = published
	f.isPublished = true
	// A person's word holds for the commits that they could see.
	f.Publish.Person = state.Vouching{}
	return nil
}

// waitForOtherChecks puts off failed checks while others run, unless there is a
// comment to answer anyway. After a merge of the base, they all run again.
func (f *Follower) waitForOtherChecks(found *news) {
	if len(found.failed) == 0 || f.redSince.IsZero() {
		f.redSince = time.Time{}
		if len(found.failed) > 0 {
			f.redSince = time.Now()
		}
	}
	othersRun := len(withState(found.checks, checkPending)) > 0 && time.Since(f.redSince) < slowChecks
	if othersRun && len(found.threads) == 0 || found.pull.conflicts && len(found.incoming) > 0 {
		found.failed = nil
	}
}

func (f *Follower) work(ctx context.Context, found news) error {
	// Catching up with others' commits costs nothing.
	isFree := f.isPublished && !found.pull.conflicts && len(found.failed)+len(found.threads) == 0
	if !isFree && f.roundsUsed == f.Rounds {
		refusal := fault.New(RoundsUsed, "%s has more to take up after %s; look at it, then follow it further", found.pull.url, text.Count(f.Rounds, "round")).
			Try("apnea pr --follow")
		refusal.NeedsPerson = true
		return refusal
	}
	f.isPublished = false
	f.redSince = time.Time{}
	f.Publish.Person = state.Vouching{}
	_, err := f.takeUp(ctx, found)
	// A forge that fails before any agent is called uses no round.
	if !isFree && !fault.Is(err, RateLimited) && !fault.Is(err, RequestFailed) {
		f.roundsUsed++
	}
	return err
}

// tell says what has changed since the last look, and reports whether anything has.
func (f *Follower) tell(lines ...string) (changed bool) {
	for _, line := range lines {
		if !slices.Contains(f.told, line) {
			f.Engine.Notice("%s", line)
			changed = true
		}
	}
	f.told = lines
	return changed
}
