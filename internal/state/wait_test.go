package state

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestWaitingPolicy(t *testing.T) {
	t.Parallel()
	deadline := time.Unix(1e9, 0)
	early := deadline.Add(-time.Millisecond)
	headless, ended := Attempt{Mode: Headless}, Attempt{Ended: &Ending{Why: Gone}}
	for name, c := range map[string]struct {
		turn Turn
		seen Observation
		late bool
		want WaitDecision
	}{
		"nothing yet":                   {want: KeepWaiting},
		"renamed into place":            {seen: Observation{Artifact: ArtifactDone, ArrivedWhole: true}, want: TakeArtifact},
		"just written in place":         {seen: Observation{Artifact: ArtifactDone}, want: KeepWaiting},
		"written, and at rest":          {seen: Observation{Artifact: ArtifactDone, ArtifactAge: QuietTime}, want: TakeArtifact},
		"just written, at the deadline": {seen: Observation{Artifact: ArtifactDone}, late: true, want: KeepWaiting},
		"a question":                    {seen: Observation{Artifact: ArtifactBlocked, Agent: AgentOver}, want: TakeArtifact},
		"written after the ending":      {turn: Turn{Attempt: ended}, seen: Observation{Artifact: ArtifactDone, ArrivedWhole: true}, want: TakeArtifact},
		"ended":                         {turn: Turn{Attempt: ended}, seen: Observation{Agent: AgentOver}, want: AlreadyEnded},

		"headless, still running":    {turn: Turn{Attempt: headless}, seen: Observation{Agent: AgentWorking, Artifact: ArtifactDone, ArrivedWhole: true}, want: KeepWaiting},
		"headless, lingering":        {turn: Turn{Attempt: headless}, seen: Observation{Agent: AgentWorking, Artifact: ArtifactDone, ArtifactAge: ExitGrace}, want: CloseAgent},
		"headless, exited":           {turn: Turn{Attempt: headless}, seen: Observation{Agent: AgentOver, Artifact: ArtifactDone}, want: TakeArtifact},
		"exited with nothing":        {seen: Observation{Agent: AgentOver}, want: EndAttempt},
		"idle over a bad artifact":   {seen: Observation{Agent: AgentIdle, Artifact: ArtifactMalformed, ArtifactAge: QuietTime}, want: EndAttempt},
		"working on a bad artifact":  {seen: Observation{Agent: AgentWorking, Artifact: ArtifactMalformed, ArtifactAge: time.Hour}, want: KeepWaiting},
		"a bad artifact by hand":     {seen: Observation{Artifact: ArtifactMalformed, ArtifactAge: time.Hour}, want: KeepWaiting},
		"an error that just showed":  {seen: Observation{Agent: AgentIdle, ShowsFailure: true}, want: KeepWaiting},
		"at rest on an error":        {seen: Observation{Agent: AgentIdle, ShowsFailure: true, IdleFor: errorRest}, want: EndAttempt},
		"idle for a moment":          {seen: Observation{Agent: AgentIdle, IdleFor: time.Second}, want: KeepWaiting},
		"idle for long":              {seen: Observation{Agent: AgentIdle, IdleFor: time.Minute}, want: Nudge},
		"idle, and reminded already": {turn: Turn{NudgedAt: new(int64(1))}, seen: Observation{Agent: AgentIdle, IdleFor: time.Hour}, want: KeepWaiting},
		"never prompted":             {seen: Observation{Agent: AgentIdle, Unprompted: true}, want: Nudge},
		"asking":                     {seen: Observation{Agent: AgentAsking, IdleFor: time.Hour}, want: KeepWaiting},

		"late and working":       {seen: Observation{Agent: AgentWorking}, late: true, want: Extend},
		"late and working again": {turn: Turn{Extended: true}, seen: Observation{Agent: AgentWorking}, late: true, want: TimeOut},
		"late and idle":          {turn: Turn{NudgedAt: new(int64(1))}, seen: Observation{Agent: AgentIdle}, late: true, want: Nudge},
		"late after the grace":   {turn: Turn{FinalGrace: true}, seen: Observation{Agent: AgentIdle}, late: true, want: TimeOut},
		"late and asking":        {seen: Observation{Agent: AgentAsking}, late: true, want: TimeOut},
		"late and unreachable":   {seen: Observation{Agent: AgentUnreachable}, late: true, want: TimeOut},
	} {
		c.turn.Deadline = new(deadline.UnixMilli())
		c.seen.Now = early
		if c.late {
			c.seen.Now = deadline
		}
		assert.Equal(t, c.want, c.turn.Decide(c.seen), name)
	}
}

func TestAnExtensionIsAtLeastTwoMinutes(t *testing.T) {
	t.Parallel()
	now, r := time.Unix(1e9, 0), &Run{Turn: &Turn{}}
	r.Extend(now, time.Second)
	assert.Equal(t, now.Add(2*time.Minute).UnixMilli(), *r.Turn.Deadline)
}

func TestRedeliveryPolicy(t *testing.T) {
	t.Parallel()
	started := Turn{Delivery: Interactive}
	endedBy := func(why Why) Turn { return Turn{Delivery: Interactive, Attempt: Attempt{Ended: &Ending{Why: why}}} }
	for name, c := range map[string]struct {
		turn   Turn
		seen   Observation
		person Vouching
		want   RedeliveryDecision
	}{
		"complete":                     {turn: started, seen: Observation{Agent: AgentOver, Artifact: ArtifactDone}, want: AlreadyComplete},
		"complete after a timeout":     {turn: endedBy(TimedOut), seen: Observation{Agent: AgentOver, Artifact: ArtifactDone}, want: AlreadyComplete},
		"a discarded review":           {turn: endedBy(Tainted), seen: Observation{Agent: AgentOver, Artifact: ArtifactDone}, want: Redeliver},
		"by hand":                      {turn: Turn{Delivery: ByHand}, want: Redeliver},
		"delivery unknown":             {want: DeliveryUnknown},
		"delivery unknown, a terminal": {person: Vouching{Present: true}, want: Redeliver},
		"no probe, a terminal":         {turn: started, seen: Observation{Agent: AgentUnreachable}, person: Vouching{Present: true}, want: AgentUnknown},
		"no probe, a person's word":    {turn: started, seen: Observation{Agent: AgentUnreachable}, person: Vouching{Stated: true}, want: Redeliver},
		"gone, not yet recorded":       {turn: started, seen: Observation{Agent: AgentOver}, want: EndThenRedeliver},
		"gone":                         {turn: endedBy(Gone), seen: Observation{Agent: AgentOver}, want: Redeliver},
		"idle after its ending":        {turn: endedBy(Malformed), seen: Observation{Agent: AgentIdle}, want: Redeliver},
		"idle with a question":         {turn: started, seen: Observation{Agent: AgentIdle, Artifact: ArtifactBlocked}, want: Redeliver},
		"merely idle":                  {turn: started, seen: Observation{Agent: AgentIdle}, want: AgentStillThere},
		"working, whoever asks":        {turn: endedBy(Gone), seen: Observation{Agent: AgentWorking}, person: Vouching{Stated: true}, want: AgentStillThere},
		"asking":                       {turn: endedBy(Gone), seen: Observation{Agent: AgentAsking}, want: AgentStillThere},
	} {
		assert.Equal(t, c.want, c.turn.DecideRedelivery(c.seen, c.person), name)
	}
}
