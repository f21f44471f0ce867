package ladder

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"apnea/internal/fault"
	"apnea/internal/ladder/board"
	"apnea/internal/ladder/cases"
	"apnea/internal/ladder/job"
	"apnea/internal/ladder/rules"
	"apnea/internal/text"
)

// WriterFailed refuses a case for which the writer gave no prompt.
const WriterFailed fault.Code = "writer_failed"

const writerSetting = `Change no file. The working tree has a finished change, with its tests, that is not committed; %s.
A developer who has only the commit before it, and who will not see these tests, is to make the same change from an issue.`

const issueRules = `The issue says what is wrong or missing, and how the program must behave, as its user would put it. It states every behaviour,
name, signature, message and format that the changed tests rely on. It does not say where the fault lies or how to mend it, quotes
no line of the change or of the tests, and does not mention the tests.`

func draftingGoal(split *cases.Split) string {
	return text.Join("\n\n", "Write an issue.", writerSettingFor(split), issueRules,
		"The change's own message, which may give too much away:", quoted(split.Message), appendedNote(split),
		"The body of your result is the issue, a title and then its text, and nothing else: not the account of your work that the example shows.")
}

func checkingGoal(split *cases.Split, issue string) string {
	return text.Join("\n\n", "Check an issue against the tests.", writerSettingFor(split), issueRules,
		"This is the issue:", quoted(issue), appendedNote(split),
		"Go through each new or changed assertion. Could a right solution, written from the issue alone, fail it? Does the issue give the fix away? "+
			"If neither, the body of your result is the one word "+approval+". Otherwise it is the whole issue, mended, and nothing else.")
}

const approval = "APPROVED"

func writerSettingFor(split *cases.Split) string {
	return fmt.Sprintf(writerSetting, "`git status` and `git diff` show it, and its tests are in "+cmp.Or(text.List(split.TestFiles()), "the files that it changes"))
}

func appendedNote(split *cases.Split) string {
	if split.Contract == "" {
		return ""
	}
	return "This will be added below the issue:\n\n" + quoted(split.Contract)
}

func quoted(words string) string { return "> " + strings.ReplaceAll(words, "\n", "\n> ") }

func (m *caseMaker) chooseWriter() (err error) {
	if m.req.Writer == "" {
		return nil
	}
	if m.req.Prompt != "" {
		return fault.New(fault.Usage, "a case has a --prompt or a --writer; give one of them")
	}
	m.writer, err = rules.ParseClimber(m.req.Writer)
	if err != nil {
		return err
	}
	cfg, err := m.config()
	if err == nil && len(cfg.Ladder.Executor) == 0 {
		_, err = job.Profile(cfg, m.writer)
	}
	return err
}

// writePrompt has one turn write the issue, and a fresh one check and mend it.
func (m *caseMaker) writePrompt(ctx context.Context, draft *cases.Draft, split *cases.Split) error {
	issue, err := m.askWriter(ctx, draft.Case, "writes", draftingGoal(split))
	if err != nil {
		return err
	}
	checked, err := m.askWriter(ctx, draft.Case, "checks", checkingGoal(split, issue))
	if err != nil {
		return err
	}
	firstLine, _, _ := strings.Cut(checked, "\n")
	if !strings.EqualFold(strings.Trim(firstLine, "#*`.! \r"), approval) {
		issue = checked
	}
	if line := quotedFromSolution(issue, split); line != "" {
		m.result.Warnings = append(m.result.Warnings, fmt.Sprintf("%s keeps the commit's message, since the writer's issue quotes the solution: %s", draft.Pin, text.Line(line, 80)))
		return nil
	}
	return draft.SetPrompt(ctx, split.Prompt(issue))
}

func (m *caseMaker) askWriter(ctx context.Context, c *cases.Case, verb, goal string) (answer string, err error) {
	m.reportProgress(fmt.Sprintf("%s %s the prompt of %s", m.writer, verb, c.Pin))
	order := m.newOrder(ctx, job.Ask)
	order.Climber = m.writer
	asked := *c
	asked.Prompt = goal
	patch, _ := c.Solution()
	err = m.withTempDir(func(dir string) error {
		result, err := m.runJob(ctx, order.WithCase(ctx, &asked, patch), dir)
		answer = strings.TrimSpace(result.Answer)
		if err != nil {
			return err
		}
		if answer == "" {
			return fault.New(WriterFailed, "the writer, %s, gave no prompt for %s: %s; mend that and run the same command again", m.writer, c.Pin, cmp.Or(result.Setback, "its result is empty")).
				With(fault.Details{Evidence: text.Tail(job.Log(dir, job.AgentLog))})
		}
		m.reportProgress(text.Join(" ", "that took", board.Time(result.Usage), board.Cost(result.Usage)))
		return nil
	})
	return answer, err
}

// quotedFromSolution returns a line of the solution's code that the issue has, or "".
// A line that is short, or that the prompt has in any case, gives nothing away.
func quotedFromSolution(issue string, split *cases.Split) string {
	const shortest = 30
	for line := range strings.Lines(split.AddedCode) {
		line = strings.TrimRight(strings.TrimSpace(line), " {:;,")
		if len(line) >= shortest && strings.Contains(issue, line) && !strings.Contains(split.Contract, line) {
			return line
		}
	}
	return ""
}
