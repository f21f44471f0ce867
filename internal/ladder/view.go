package ladder

import (
	"context"
	"fmt"
	"os"
	"slices"
	"time"

	"apnea/internal/ladder/board"
	"apnea/internal/ladder/ledger"
	"apnea/internal/ladder/rules"
	"apnea/internal/reply"
	"apnea/internal/text"
)

// BoardRequest asks for the standings.
type BoardRequest struct {
	Ref
	HTML string `json:"html,omitempty" flag:"html" help:"write the board to this file, as one page with a chart"`
}

// Shown is a board.
type Shown struct {
	reply.Summary `json:"-"`
	board.Board
	HTML string `json:"html,omitempty"`
}

// Board launches nothing.
func (h Host) Board(ctx context.Context, req BoardRequest) (Shown, error) {
	shown, err := answer(ctx, h, req.Ref, func(c *climb) (Shown, error) { return c.show(ctx) })
	if err != nil || req.HTML == "" {
		return shown, err
	}
	shown.HTML, shown.Body = h.abs(req.HTML), ""
	shown.Message = "Wrote the board to " + text.Plain(req.HTML)
	return shown, os.WriteFile(shown.HTML, []byte(shown.Board.HTML()), 0o666)
}

func (c *climb) show(ctx context.Context) (Shown, error) {
	b := c.board()
	var err error
	if b.Buffer.Target, err = c.buffer(); err != nil {
		return Shown{}, err
	}
	var next string
	b.Idle, next = c.idle()
	b.Warnings = c.doubts(ctx)
	shown := Shown{Summary: summary("The board of "+b.Name, next, nil), Board: b}
	if c.DataOnly {
		return shown, nil
	}
	if shown.Body = b.Text(); next != "" {
		shown.Body += "next: " + next + "\n"
	}
	return shown, nil
}

func (c *climb) with(status rules.Status) []rules.Standing {
	return slices.DeleteFunc(slices.Clone(c.standings), func(s rules.Standing) bool { return s.Status != status })
}

// idle says why no job is running, or "" if one is, and what would go on.
func (c *climb) idle() (why, next string) {
	jobs, run := c.jobs(), c.command("run", c.doc.ID)
	_, unrated := rules.Slots(c.standings)
	buffer, _ := c.buffer() // Whoever acts on it reports a bad configuration.
	climbing, launchable := len(c.with(rules.Climbing)) > 0, len(rules.TopUp(c.standings, c.doc.Axis, buffer)) > 0
	switch limited := slices.IndexFunc(jobs, func(j *ledger.Job) bool { return j.NotBefore.After(time.Now()) }); {
	case slices.ContainsFunc(jobs, c.claimed):
		return "", ""
	case limited >= 0:
		return fmt.Sprintf("%s is rate limited until %s", jobs[limited].Climber, jobs[limited].NotBefore.Local().Format(time.DateTime)), run
	case len(jobs) > 0:
		return "no runner is at work on the " + text.Count(len(jobs), "job") + " in the queue", run
	case len(c.standings) == 0:
		return "the ladder has no climbers", c.command("edit", c.doc.ID, "--climber", "HARNESS:MODEL")
	case climbing && c.doc.Paused:
		return "the ladder is paused", c.command("run", c.doc.ID, "--enable")
	case climbing && buffer == 0:
		return "the buffer is 0, so nothing is launched", c.command("edit", c.doc.ID, "--buffer", "10")
	case launchable && !c.doc.AutoTopUp:
		return "more can be launched, and autoTopUp is off", run
	case launchable:
		return "more can be launched", run
	case unrated > 0:
		return "a person has yet to rate " + text.Count(unrated, "run"), c.command("queue", c.doc.ID)
	case len(c.with(rules.Blocked)) > 0:
		return "a climber is blocked", run
	case len(c.with(rules.Held)) > 0:
		return "a climber is held", c.command("release", c.doc.ID, c.with(rules.Held)[0].String())
	case climbing || len(c.with(rules.AwaitingReview)) > 0:
		return "runs of an edited case cannot be judged", c.command("regrade", c.doc.ID)
	}
	return "every climber has topped out or is walled", ""
}

// claimed reports whether a runner is at work on the job.
func (c *climb) claimed(j *ledger.Job) bool {
	held, _ := c.ledger.Held(claimOf(j)) // What cannot be opened is not held.
	return held
}
