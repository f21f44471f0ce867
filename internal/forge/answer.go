package forge

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"apnea/internal/state"
	"apnea/internal/text"
)

// answerRule tells the planner how to say what becomes of each comment.
const answerRule = "The plan ends with a section `## Answers` that has one line for each comment. `%[1]s: phase 4` names the phases that settle it. " +
	"Where nothing should change, or it only asks something, write `%[1]s: declined: ` and the reason or the answer, which is posted to its author as it stands. " +
	"If nothing at all should change, add no phase."

// answer replies once to each thread that a revision took.
func (pub *publication) answer(ctx context.Context) error {
	revisions := pub.run.Lineage.Revisions
	waiting := revisions[min(pub.known.Answered, len(revisions)):]
	if !slices.ContainsFunc(waiting, func(r state.Revision) bool { return len(r.Threads) > 0 }) {
		return nil
	}
	trust, err := pub.link.trust(pub.project)
	if err != nil {
		return err
	}
	talk, err := readConversation(ctx, trust, pub.known.Number)
	if err != nil {
		return err
	}
	for i := pub.known.Answered; i < len(revisions); i++ {
		planFile, phases := pub.run.RevisionWork(i)
		plan, _ := pub.project.Store.ReadText(planFile) // Without it, each answer names every commit.
		for n, key := range revisions[i].Threads {
			t, exists := talk.find(key)
			if !exists || talk.answered[key] {
				continue
			}
			words := answerText(state.PlannedAnswer(plan, state.ThreadLabel(pub.run.ThreadsBefore(i)+n)), pub.run, phases)
			if err := pub.link.service.reply(ctx, pub.known.Number, t, marked(pub.link.outgoing(words), key)); err != nil {
				return err
			}
			pub.result.Answered++
		}
	}
	if pub.result.Answered > 0 {
		pub.did("answered %s", text.Count(pub.result.Answered, "thread"))
	}
	pub.known.Answered = len(revisions)
	return pub.known.save()
}

// answerText names the commits that settle a comment, or gives the planner's reason.
func answerText(planned string, r *state.Run, phases []state.PastPhase) string {
	if declined := regexp.MustCompile("(?i)^(declined?|no change)\\b[\\s*_`:,.—–-]*").FindString(planned); declined != "" {
		return strings.TrimSuffix("No change: "+planned[len(declined):], ": ")
	}
	lead := text.Join("\n\n", planned, "Taken up in:")
	inPhases := regexp.MustCompile(`(?i)^(?:(?:fixed|done|addressed|settled) )?(?:in |by )?phases? \d[\d.]*(?:(?:,| and|, and) (?:phase )?\d[\d.]*)*`).FindString(planned)
	numbers := regexp.MustCompile(`\d+(\.\d+)*`).FindAllString(inPhases, -1)
	named := slices.DeleteFunc(slices.Clone(phases), func(p state.PastPhase) bool {
		return !slices.Contains(numbers, cmp.Or(r.Planned(p.Phase).Number, strconv.Itoa(p.Phase)))
	})
	if len(named) > 0 {
		phases = named
		lead = "Addressed in:"
	}
	var commits strings.Builder
	for _, phase := range phases {
		if phase.ID != "" {
			fmt.Fprintf(&commits, "\n- %s %s", phase.ID, text.Line(phase.Subject, 200))
		}
	}
	switch {
	case commits.Len() > 0:
		return lead + "\n" + commits.String()
	case planned != "" && inPhases == "":
		return "No change: " + planned
	}
	return "No change: the work on this led to no commit, or its commit was taken back."
}
