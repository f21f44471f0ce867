package ops

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"

	"apnea/internal/fault"
	"apnea/internal/forge"
	"apnea/internal/narrate"
	"apnea/internal/project"
	"apnea/internal/queue"
	"apnea/internal/reply"
	"apnea/internal/state"
	"apnea/internal/text"
)

// describeQueue is the table for the morning: a line for each goal, and below them
// what each stopped goal needs.
func describeQueue(rows []queue.Row) QueueResult {
	result := QueueResult{Summary: reply.Summary{Message: "the queue is empty"}, Goals: append([]queue.Row{}, rows...)}
	if len(rows) == 0 {
		return result
	}
	var table strings.Builder
	columns := tabwriter.NewWriter(&table, 0, 0, 2, ' ', 0)
	fmt.Fprintln(columns, "#\tgoal\tstatus\tcommits\ttook\tresult")
	counts := map[queue.Status]int{}
	var total state.Usage
	var needs []string
	for _, row := range rows {
		counts[row.Status]++
		total = total.Plus(row.Usage)
		fmt.Fprintf(columns, "%d\t%s\t%s\t%d\t%s\t%s\n", row.Number, text.Line(row.Slug, 48), statusOf(row), row.Commits, narrate.Spent(row.Usage), cmp.Or(row.URL, row.Branch))
		if row.Status == queue.NeedsYou {
			needs = append(needs, fmt.Sprintf("%d: %s", row.Number, row.Stop.Reason), "   "+wayOnFor(row))
		}
	}
	_ = columns.Flush() // It writes to memory.
	for line := range strings.Lines(table.String()) {
		result.Lines = append(result.Lines, strings.TrimRight(line, " \n"))
	}
	result.Lines = append(result.Lines, needs...)
	var parts []string
	for _, status := range []queue.Status{queue.Done, queue.Running, queue.NeedsYou, queue.Held, queue.Waiting, queue.Abandoned} {
		if counts[status] > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", counts[status], text.Spaced(status)))
		}
	}
	result.Message = text.Join("; ", "the queue has "+text.Count(len(rows), "goal")+": "+strings.Join(parts, ", "), narrate.Spent(total))
	return result
}

func statusOf(row queue.Row) string {
	switch {
	case row.Status == queue.Running:
		return "running: " + text.Spaced(row.Step)
	case row.Status == queue.Held:
		return fmt.Sprintf("held by %d", row.After)
	case row.Status == queue.Waiting && row.Step != "":
		return "waiting: " + text.Spaced(row.Step)
	case row.Status == queue.Waiting && row.After != 0:
		return fmt.Sprintf("waiting: after %d", row.After)
	}
	return text.Spaced(row.Status)
}

func wayOnFor(row queue.Row) string {
	switch {
	case row.Step == "", row.Stop.Code == state.Budget && strings.HasPrefix(row.Stop.Reason, "the queue"):
		return "apnea queue run"
	case row.Stop.Code == forge.CIChanged, row.Stop.Code == project.PushHookChanged:
		return text.Command("apnea", "pr", "--i-am-human", "--run", row.Slug)
	case row.Step == state.Done:
		return text.Command("apnea", "pr", "--run", row.Slug)
	}
	return text.Command("apnea", "status", "--run", row.Slug)
}

// Elsewhere is what goes on beside the checkout's own run.
type Elsewhere struct {
	Queue      []queue.Row         `json:"queue,omitempty"`
	Unfinished []project.ListedRun `json:"unfinished_runs,omitempty"`
}

// addElsewhere shows the queue, and for a checkout with no work of its own, the
// unfinished runs of its worktrees.
func (s *Session) addElsewhere(result *StatusResult, isIdle bool) {
	if s.project == nil || s.project.Run != "" {
		return
	}
	if rows, err := queue.Of(s.project).Rows(); err != nil {
		result.Lines = append(result.Lines, fault.From(err).Message)
	} else if len(rows) > 0 {
		table := describeQueue(rows)
		result.Queue = rows
		result.Lines = slices.Concat(result.Lines, []string{table.Message}, table.Lines)
	}
	if !isIdle {
		return
	}
	result.Unfinished = slices.DeleteFunc(s.project.Unfinished(), func(l project.ListedRun) bool {
		return slices.ContainsFunc(result.Queue, func(row queue.Row) bool { return row.Slug == l.Slug && row.Step != "" })
	})
	for _, listed := range result.Unfinished {
		stands := "waits for you"
		if listed.Status == project.Running {
			stands = "is running"
		}
		result.Lines = append(result.Lines, fmt.Sprintf("%s %s, at %s, in %s", listed.Slug, stands, cmp.Or(string(listed.Step), "an unreadable state"), listed.Worktree))
	}
	switch {
	case result.HasState:
	case len(result.Unfinished) > 0:
		result.Message = "there is no run here, but " + result.Unfinished[0].Slug + " is unfinished in another checkout"
		result.Guide.Command = text.Command("apnea", "status", "--run", result.Unfinished[0].Slug)
	case len(result.Queue) > 0:
		result.Message = result.Lines[0]
		result.Lines = result.Lines[1:]
		result.Guide.Command = ""
	}
}
