package artifact

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"apnea/internal/state"
)

// lines collects the parts of a section that apply.
type lines []string

func (l *lines) when(applies bool, format string, args ...any) {
	if applies {
		*l = append(*l, fmt.Sprintf(format, args...))
	}
}

// list makes the parts one Markdown list.
func (l lines) list() []string {
	if len(l) == 0 {
		return nil
	}
	return []string{"- " + strings.Join(l, "\n- ")}
}

func (t Task) setback() []string {
	var l lines
	if t.Setback != nil {
		l = append(l, adviceAfter(*t.Setback))
	}
	l.when(t.Rejected != "", "What it wrote is kept as `%s`.", t.abs(t.Rejected))
	l.when(t.Setback != nil && t.Kind == state.KindCode, "Its edits are still in the tree; go on from them.")
	return l
}

// adviceAfter tells the next attempt's agent what went wrong.
func adviceAfter(end state.Ending) string {
	switch end.Why {
	case state.Blocked:
		return "It ended with a question. Look for the answer in the user's notes; if there is none, the obstacle may be gone, so try again."
	case state.Tainted:
		return "Its review was discarded, because " + end.Message + ". Review the tree as it is now, and change nothing."
	case state.Malformed, state.Incomplete, state.Unchanged:
		return "It was not accepted: " + end.Message
	case state.Gone:
		return "It ended without writing the artifact. Nobody reads your replies or answers questions: only the file counts. " + end.Evidence
	default:
		return "It was cut short, through no fault of its own."
	}
}

func (t Task) instructions() []string {
	var l lines
	if t.WantsSubject {
		return []string{t.Objection, "The code is approved, so change no file. Find a subject for its commit that the hook accepts, " +
			"and give it in your result's front matter as `title: the subject`."}
	}
	reviewing := t.Kind.IsReview()
	l.when(t.Kind == state.KindPlan, "Plan the goal as a short series of small phases.")
	l.when(t.Kind == state.KindPlan && t.Phase > 1, "The phases before phase %d are committed. Keep them as they are, and revise only what follows.", t.Phase)
	l.when(t.Kind == state.KindPlanReview, "Decide whether the plan achieves the goal and can be built as it stands.")
	l.when(t.Kind == state.KindPackage, "Turn phase %d of the plan into a package that a coder can build from alone, with its checks.", t.Phase)
	l.when(t.Kind == state.KindCode && t.Package == "", "Do what the goal asks.")
	l.when(t.Kind == state.KindCode && t.Package != "", "Make the change that the package describes. Run `%s` until it passes. Do not commit.", t.Verify)
	l.when(t.Kind == state.KindCodeReview, "Decide whether the change does what the package asks and is fit to commit.")
	l.when(t.Kind == state.KindPR, "Describe the committed work as a pull request.")
	l.when(t.Kind.Role() != state.Coder, "Change no file other than your artifact.")
	l.when(t.CoderLimits != "", "%s", strings.TrimSpace(t.CoderLimits))
	l.when(t.Amendment != "", "The user asks for this change:\n\n%s", t.Amendment)
	l.when(t.Replanned, "The plan was revised after this phase began. Bring the package into line with it; code already written stays in the tree.")
	l.when(t.Objection != "", "This is rework. %s", t.Objection)
	l.when(t.FailedLog != "", "This is rework: the checks failed. Find the cause in `%s`, and mend it.", t.abs(t.FailedLog))
	l.when(t.Review != "" && !reviewing, "Settle every blocking finding in `%s` that is still open.", t.abs(t.Review))
	l.when(t.Previous != "" && t.Kind != state.KindCode, "Write the whole document again. It must differ from the previous version.")
	l.when(t.DiffEmpty, "The diff is empty: this phase changed nothing. Approve only if the package needs no change.")
	l.when(t.Reopened, "The tree changed after it was approved, so it needs a new review.")
	return l
}

// citations lists the documents that the task builds on, the most needed first.
func (t Task) citations() (cited []citation) {
	read := func(file, what string) {
		if file != "" && !slices.ContainsFunc(cited, func(c citation) bool { return c.file == file }) {
			cited = append(cited, citation{file, what})
		}
	}
	read(t.Package, "the phase's package")
	read(t.Diff, "the whole change of this phase")
	read(t.Since, "what changed since the last review")
	read(t.VerifyLog, "the output of the checks")
	read(t.FailedLog, "the failure to mend")
	read(t.PhasesAsked, "the review that asked for further phases")
	read(t.Review, "the latest review's findings")
	read(t.Previous, "the previous version of your artifact")
	read(t.Result, "the coder's account of its work")
	read(t.Rejected, "what the last attempt wrote")
	read(t.Plan, "the plan")
	read(t.RunDiff, "the whole change of the run")
	return cited
}

func (t Task) reading() []string {
	var l lines
	for _, cited := range t.citations() {
		l = append(l, fmt.Sprintf("`%s`: %s", t.abs(cited.file), cited.what))
	}
	l.when(t.Kind == state.KindCodeReview && t.VerifyLog == "", "The checks have not run in this round yet; apnea runs them before it commits.")
	l.when(len(l) == 0, "The repository's code and its own instructions.")
	return l.list()
}

func (t Task) committed() []string {
	var l lines
	for _, c := range t.Commits {
		l.when(c.ID != "", "Phase %d, %.12s: %s", c.Phase, c.ID, c.Subject)
		l.when(c.Kept, "Phase %d, in commits that the coder made itself: %s", c.Phase, c.Subject)
		l.when(c.Dropped, "Phase %d is not on the branch: the user dropped its commit, %s", c.Phase, c.Subject)
		l.when(c.ID == "" && !c.Kept && !c.Dropped, "Phase %d needed no commit of its own", c.Phase)
	}
	return l.list()
}

func (t Task) outside() []string {
	var l lines
	l.when(len(t.Own) > 0, "The user's own uncommitted work, to be left alone: %s", names(t.Own))
	l.when(len(t.Overlap) > 0, "The user's own uncommitted work, which the coder also changed; the diff shows both: %s", names(t.Overlap))
	l.when(len(t.Made) > 0, "Made by the checks, and left out of the commit: %s", names(t.Made))
	l.when(len(t.Secrets) > 0, "Seemingly secret, and kept out of the diff until the user decides. Review any source code among them in the working tree, and quote no secret: %s", names(t.Secrets))
	return l.list()
}

// names quotes file names, so that an odd one cannot pass for an instruction.
func names(files []string) string {
	const most = 50
	quoted := slices.Clone(files[:min(len(files), most)])
	for i, file := range quoted {
		quoted[i] = strconv.Quote(file)
	}
	if len(files) > most {
		quoted = append(quoted, fmt.Sprintf("and %d more", len(files)-most))
	}
	return strings.Join(quoted, ", ")
}

func (t Task) whereFilesAre() []string {
	var l lines
	l.when(t.Store != "" && !t.ByRealPath, "If `.apnea/` gets deleted, its files are still in `%s`.", t.Store)
	return l
}
