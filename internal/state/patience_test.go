package state

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func endedRun(why Why) *Run {
	return &Run{Pending: &Dispatch{Artifact: "plan.md"}, Facts: Facts{Attempt: Attempt{Ended: &Ending{Why: why}}}}
}

func TestEveryRetryHasAnEnd(t *testing.T) {
	t.Parallel()
	for why, want := range map[Why]int{
		Gone: 1, Unchanged: 1, Stopped: 2, RateLimited: 32, LoggedOut: 0, Missing: 0, TimedOut: 0, Blocked: 0, Tainted: 0, Malformed: 0,
	} {
		var p Patience
		r, retries := endedRun(why), 0
		for ; retries < 100; retries++ {
			if why == RateLimited {
				p.RetryAt(r, time.Unix(0, 0), time.Time{})
			}
			if !p.Retries(r) {
				break
			}
		}
		assert.Equal(t, want, retries, why)
		r.Pending.Artifact = "another.md"
		assert.Equal(t, want > 0, p.Retries(r), "%s in the next turn", why)
	}
}

func TestALimitIsWaitedForLongerEachTime(t *testing.T) {
	t.Parallel()
	now := time.Unix(1e9, 0)
	waits := func(named time.Duration) (seconds []int) {
		var p Patience
		for range 8 {
			seconds = append(seconds, int(p.RetryAt(endedRun(RateLimited), now, now.Add(named)).Sub(now).Seconds()))
		}
		return seconds
	}
	assert.Equal(t, []int{15, 30, 60, 120, 240, 480, 900, 900}, waits(-time.Hour))
	assert.Equal(t, []int{1, 1, 1, 120, 240, 480, 900, 900}, waits(time.Second))
	assert.Equal(t, []int{3600, 3600, 3600, 3600, 3600, 3600, 3600, 3600}, waits(time.Hour))
}

func TestOnlyIdlenessAndTheDeadlineDisturbAnAgent(t *testing.T) {
	t.Parallel()
	deadline := time.Unix(1e9, 0)
	early, at := deadline.Add(-time.Millisecond), new(deadline.UnixMilli())
	busy, idle := Sight{Busy: true}, Sight{Idle: true, IdleFor: time.Minute}
	for name, c := range map[string]struct {
		d     Dispatch
		now   time.Time
		sight Sight
		want  Ruling
	}{
		"silent at work":      {Dispatch{}, early, busy, KeepWaiting},
		"idle for 59 s":       {Dispatch{}, early, Sight{Idle: true, IdleFor: 59 * time.Second}, KeepWaiting},
		"idle for a minute":   {Dispatch{}, early, idle, Nudge},
		"never prompted":      {Dispatch{}, early, Sight{Idle: true, Unprompted: true}, Nudge},
		"nudged already":      {Dispatch{NudgedAt: at}, early, idle, KeepWaiting},
		"late at work":        {Dispatch{}, deadline, busy, Extend},
		"extended already":    {Dispatch{Extended: true}, deadline, busy, GiveUp},
		"late and idle":       {Dispatch{NudgedAt: at}, deadline, idle, Nudge},
		"past the last grace": {Dispatch{FinalGrace: true}, deadline, idle, GiveUp},
		"late in a dialog":    {Dispatch{}, deadline, Sight{}, GiveUp},
	} {
		c.d.Deadline = at
		assert.Equal(t, c.want, c.d.Rule(c.now, c.sight), name)
	}
	r := endedRun(Gone)
	r.Extend(deadline, time.Second)
	assert.Equal(t, deadline.Add(2*time.Minute).UnixMilli(), *r.Pending.Deadline)
}
