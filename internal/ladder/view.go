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

// Board returns the standings, and launches nothing.
func (h Host) Board(ctx context.Context, req BoardRequest) (Shown, error) {
	var runs []board.Run
	shown, err := withLadderResult(ctx, h, req.Ref, func(c *ladderState) (Shown, error) {
		if req.HTML != "" {
			runs = c.runsToShow(ctx)
		}
		return c.showBoard(ctx)
	})
	if err != nil || req.HTML == "" {
		return shown, err
	}
	shown.HTML = h.absolutePath(req.HTML)
	shown.Body = ""
	shown.Message = "Wrote the board to " + text.Plain(req.HTML)
	return shown, os.WriteFile(shown.HTML, []byte(shown.Board.HTML(runs)), 0o666)
}

func (c *ladderState) showBoard(ctx context.Context) (Shown, error) {
	b := c.buildBoard()
	target, err := c.bufferTarget()
	if err != nil {
		return Shown{}, err
	}
	b.Buffer.Target = target
	var next string
	b.Idle, next = c.explainIdle()
	b.Warnings = c.collectWarnings(ctx)
	b.Suspects = c.findSuspects()
	b.Answer = b.Recommend()
	if next == "" && b.Idle != "" && b.Answer.Recommended != "" {
		next = c.commandLine("adopt", c.doc.ID)
	}
	shown := Shown{Summary: plainSummary("The board of "+b.Name, next, nil), Board: b}
	if c.DataOnly {
		return shown, nil
	}
	shown.Body = b.Text()
	if next != "" {
		shown.Body += "next: " + next + "\n"
	}
	return shown, nil
}

func (c *ladderState) standingsWith(status rules.Status) []rules.Standing {
	return slices.DeleteFunc(slices.Clone(c.standings), func(s rules.Standing) bool { return s.Status != status })
}

// explainIdle says why no job is running, or "" if one is, and the command
// that would go on.
func (c *ladderState) explainIdle() (why, next string) {
	jobs := c.relevantJobs()
	run := c.commandLine("run", c.doc.ID)
	_, unrated := rules.Slots(c.standings)
	buffer, _ := c.bufferTarget() // Whoever acts on it reports a bad configuration.
	climbing := len(c.standingsWith(rules.Climbing)) > 0
	launchable := len(rules.TopUp(c.standings, c.doc.Axis, buffer)) > 0
	limited := slices.IndexFunc(jobs, func(j *ledger.Job) bool { return j.NotBefore.After(time.Now()) })
	switch {
	case slices.ContainsFunc(jobs, c.isClaimed):
		return "", ""
	case limited >= 0:
		return fmt.Sprintf("%s is rate limited until %s", jobs[limited].Climber, jobs[limited].NotBefore.Local().Format(time.DateTime)), run
	case len(jobs) > 0:
		return "no runner is at work on the " + text.Count(len(jobs), "job") + " in the queue", run
	case len(c.standings) == 0:
		return "the ladder has no climbers", c.commandLine("edit", c.doc.ID, "--climber", "HARNESS:MODEL")
	case climbing && c.doc.Paused:
		return "the ladder is paused", c.commandLine("run", c.doc.ID, "--enable")
	case climbing && buffer == 0:
		return "the buffer is 0, so nothing is launched", c.commandLine("edit", c.doc.ID, "--buffer", "10")
	case launchable && !c.doc.AutoTopUp:
		return "more can be launched, and autoTopUp is off", run
	case launchable:
		return "more can be launched", run
	case unrated > 0:
		return "a person has yet to rate " + text.Count(unrated, "run"), c.commandLine("queue", c.doc.ID)
	case len(c.standingsWith(rules.Blocked)) > 0:
		return "a climber is blocked", run
	case len(c.standingsWith(rules.Held)) > 0:
		return "a climber is held", c.commandLine("release", c.doc.ID, c.standingsWith(rules.Held)[0].String())
	case climbing || len(c.standingsWith(rules.AwaitingReview)) > 0:
		return "runs of an edited case cannot be judged", c.commandLine("regrade", c.doc.ID)
	}
	if c.progress.AllRungs {
		return "every climber has been through every rung", ""
	}
	return "every climber has topped out or is walled", ""
}

// isClaimed reports whether a runner is at work on the job.
func (c *ladderState) isClaimed(j *ledger.Job) bool {
	held, _ := c.ledger.Held(claimLockName(j)) // What cannot be opened is not held.
	return held
}
