package panes

import (
	"context"
	"encoding/json"
	"errors"
	"hash/crc64"
	"time"

	"apnea/internal/harness"
	"apnea/internal/secret"
	"apnea/internal/state"
)

// reactionTime is how long a program takes to show that it got a key, or is at work.
const reactionTime = 300 * time.Millisecond

func (v visible) Probe(ctx context.Context, p state.Pane) (Status, error) {
	f := v.file(p)
	r, s, err := f.status()
	if err != nil || r.Place == nil || s.Activity == Gone {
		return s, err
	}
	s.Attach = v.mux.attach(*r.Place)
	seen, err := v.readScreen(ctx, r)
	switch {
	case s.Activity == Unstarted && err != nil:
		return Status{Activity: Gone}, ctx.Err()
	case s.Activity == Exited && err == nil && s.Report.Class == "":
		s.Report = v.screenReport(r, seen, r.Exit.At)
		s.Report.Usage = r.Exit.Report.Usage
	case s.Activity.Over(), errors.Is(err, errNotOurs):
		// The lock has the last word on whether the agent lives.
	case err != nil:
		return Status{}, err
	case seen.asks:
		s.Activity = Dialog
	case !seen.busy && r.Prompted != nil:
		since, err := v.quietSince(ctx, f, r, seen)
		if err != nil || since.IsZero() {
			return s, err
		}
		if seen.foreign {
			return foreignStatus(s, seen, time.Since(since)), nil
		}
		s.Activity = Idle
		s.IdleFor = time.Since(since)
		s.Report = v.screenReport(r, seen, since)
		s.Prompted = r.Prompted.At
	}
	return s, nil
}

// foreignStatus is that of a preset which rests without its input box. It may be
// starting, but after a while it must be asking something.
func foreignStatus(s Status, seen paneScreen, still time.Duration) Status {
	const longestStart = 10 * time.Second
	if still > longestStart && seen.withoutPadding() != "" {
		s.Activity = Dialog
	}
	return s
}

func (v visible) screenReport(r record, seen paneScreen, at time.Time) harness.Report {
	var earlier string
	if r.Prompted != nil {
		earlier = r.Prompted.Screen
	}
	report := harness.Screen{Harness: r.Launch.Command.Harness, Text: seen.text}.Report(earlier, at)
	report.LastWords = secret.Mask(report.LastWords, v.Env)
	return report
}

// firstSeen is when a screen was first seen as it is now.
type firstSeen struct {
	Screen uint64    `json:"screen"`
	At     time.Time `json:"at"`
}

// quietSince returns when the screen last changed, or the zero time if it is
// changing now. That time is only a cache: losing it only restarts the count.
func (v visible) quietSince(ctx context.Context, f file, r record, seen paneScreen) (time.Time, error) {
	name := f.beside(".seen")
	now := firstSeen{crc64.Checksum([]byte(seen.text), crc64.MakeTable(crc64.ISO)), time.Now()}
	var first firstSeen
	if data, err := f.dir.Read(name); err == nil && json.Unmarshal(data, &first) == nil &&
		first.Screen == now.Screen && first.At.After(r.Prompted.At) {
		return first.At, nil
	}
	if err := pause(ctx, reactionTime); err != nil {
		return time.Time{}, err
	}
	if again, err := v.readScreen(ctx, r); err != nil || again != seen {
		return time.Time{}, ctx.Err()
	}
	if data, err := json.Marshal(now); err == nil {
		_ = f.dir.WriteNoSync(name, data)
	}
	return now.At, nil
}
