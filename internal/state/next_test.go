package state

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"apnea/internal/fault"
)

func runAt(step Step, changes ...func(*Run)) *Run {
	r, _ := Start(Seed{Slug: "x"})
	r.Begin(Tree{})
	r.Step = step
	for _, change := range changes {
		change(r)
	}
	return r
}

func withAgent(r *Run) {
	r.Turn = &Turn{Delivery: Interactive, Pane: Pane{ID: "proc:1"}, Attempt: Attempt{Mode: Headless}}
}

func endedWith(why Why) func(*Run) {
	return func(r *Run) {
		withAgent(r)
		r.End(Ending{Why: why}, Usage{}, time.Unix(0, 0))
	}
}

func outOfTime(r *Run) {
	r.Options.MaxMillis = 1
	r.Spent.Millis = 5
}

func TestNextUnderEachPolicy(t *testing.T) {
	t.Parallel()
	pausing := func(r *Run) { r.Driving.Pauses = []Pause{PausePlan, PauseCommit} }
	atCap := func(r *Run) {
		r.Rework = KindCode
		r.Rounds[r.Gate(KindCode)] = 2
	}
	for name, c := range map[string]struct {
		run                       *Run
		byStep, unattended, asked Verb
	}{
		"no run":               {nil, DoStart, DoStart, DoStart},
		"done":                 {runAt(Done), DoNothing, DoNothing, DoNothing},
		"planning":             {runAt(Planning), DoDispatch, DoDispatch, DoHalt},
		"an agent at work":     {runAt(Coding, withAgent, outOfTime), DoWait, DoWait, DoWait},
		"dispatched by hand":   {runAt(Coding, func(r *Run) { r.Turn = &Turn{Delivery: ByHand} }), DoWait, DoDispatch, DoHalt},
		"code handed in":       {runAt(CodeReview), DoDispatch, DoVerify, DoHalt},
		"code checked":         {runAt(CodeReview, (*Run).StillVerified), DoDispatch, DoDispatch, DoHalt},
		"checks took the time": {runAt(CodeReview, (*Run).StillVerified, outOfTime), DoRaise, DoRaise, DoHalt},
		"agent gone":           {runAt(Coding, endedWith(Gone)), DoDispatch, DoDispatch, DoHalt},
		"agent blocked":        {runAt(Coding, endedWith(Blocked)), DoDispatch, DoHalt, DoHalt},
		"a retry over budget":  {runAt(Planning, endedWith(Malformed), outOfTime), DoRaise, DoRaise, DoHalt},
		"at the cap":           {runAt(Coding, atCap), DoGrant, DoGrant, DoHalt},
		"stalled":              {runAt(CodeReview, func(r *Run) { r.Phase.IdleReworks = 2 }), DoDispatch, DoHalt, DoHalt},
		"approved":             {runAt(Committing, outOfTime), DoCommit, DoCommit, DoHalt},
		"approved, to pause":   {runAt(Committing, pausing), DoCommit, DoHalt, DoHalt},
		"a commit under way":   {runAt(Committing, pausing, func(r *Run) { r.Commit = &Intent{} }), DoCommit, DoCommit, DoCommit},
	} {
		asked := Unattended()
		asked.StopAsked = true
		for i, policy := range []Policy{StepByStep(Manual), Unattended(), asked} {
			policy = policy.Configured(2, Options{})
			next := c.run.Next(policy)
			assert.Equal(t, []Verb{c.byStep, c.unattended, c.asked}[i], next.Verb, "%s, policy %d", name, i)
			if next.Kind != "" && next.Verb != DoWait {
				_, err := c.run.Admit(Request{Kind: next.Kind, Redeliver: next.Redeliver}, policy)
				assert.Equal(t, next.Verb == DoDispatch, err == nil, "Admit agrees with Next: %s, policy %d", name, i)
			}
		}
	}
}

func TestAPauseOrAStallStopsTheRunOnce(t *testing.T) {
	t.Parallel()
	policy := Unattended().Configured(2, Options{})
	for want, r := range map[fault.Code]*Run{
		Paused:  runAt(Committing, func(r *Run) { r.Drive([]Pause{PauseCommit}) }),
		Stalled: runAt(CodeReview, func(r *Run) { r.Phase.IdleReworks = 2 }),
	} {
		reason := r.Next(policy).Refusal
		require.Equal(t, want, reason.Code)
		require.Equal(t, reason, r.Next(policy).Refusal, "asking changes nothing")
		r.Halt(reason)
		assert.Nil(t, r.Next(policy).Refusal)
	}
}

func TestEveryRetryHasAnEnd(t *testing.T) {
	t.Parallel()
	policy := Unattended().Configured(2, Options{})
	for why, want := range map[Why]int{
		Gone: 1, Unchanged: 1, Stopped: 2, RateLimited: 32, Malformed: 2, Incomplete: 2, LoggedOut: 0, Missing: 0, TimedOut: 0, Blocked: 0, Tainted: 0,
	} {
		r, retries := runAt(Planning, endedWith(why)), 0
		for ; retries < 100 && r.Next(policy).Verb == DoDispatch; retries++ {
			admitted, err := r.Admit(Request{Kind: KindPlan, Redeliver: true}, policy)
			require.NoError(t, err)
			r.Dispatch(admitted, Handover{Mode: Headless, Pane: Pane{ID: "proc:1"}})
			r.End(Ending{Why: why}, Usage{}, time.Unix(0, 0))
		}
		assert.Equal(t, want, retries, why)
		r.Drive(nil)
		assert.Equal(t, DoDispatch, r.Next(policy).Verb, "%s, once a person starts the driver again", why)
	}
}

func TestALimitIsWaitedForLongerEachTime(t *testing.T) {
	t.Parallel()
	now := time.Unix(1e9, 0)
	waits := func(named time.Duration) (seconds []int) {
		for n := 1; n <= 8; n++ {
			seconds = append(seconds, int(retryTime(n, now, now.Add(named)).Sub(now).Seconds()))
		}
		return seconds
	}
	assert.Equal(t, []int{15, 30, 60, 120, 240, 480, 900, 900}, waits(-time.Hour))
	assert.Equal(t, []int{1, 1, 1, 120, 240, 480, 900, 900}, waits(time.Second))
	assert.Equal(t, []int{3600, 3600, 3600, 3600, 3600, 3600, 3600, 3600}, waits(time.Hour))
}

func TestAFinishedPhaseIsRemembered(t *testing.T) {
	t.Parallel()
	r := runAt(CodeReview, withAgent)
	r.Phase.Base = Tree{ID: "tree", Head: "parent"}
	r.Phase.Package.Title = "Add a cache"
	r.Turn.Artifact = "review.md"
	r.Accept(Result{Verdict: Approved, Nits: "Rename it."})
	r.Land("commit", "feat: cache", false, Tree{ID: "later", Head: "commit"})
	assert.Equal(t, []PastPhase{{
		Commit: Commit{Phase: 1, ID: "commit", Subject: "feat: cache", Base: "tree"}, Title: "Add a cache", Tree: "later", BaseCommit: "parent",
		Findings: []Finding{{Round: 1, Text: "Rename it.", Artifact: "review.md"}},
	}}, r.Phases)
	assert.Equal(t, Phase{Number: 2, Base: Tree{ID: "later", Head: "commit"}}, r.Phase)
}
