package state

import (
	"regexp"
	"slices"
	"strings"

	"apnea/internal/text"
)

// SendBack is rework that apnea itself asks of the coder.
type SendBack struct {
	// Log holds what the coder is told.
	Log string `json:"log"`
	// Pinned and Review are the approval that stands while the coder looks for
	// another subject. They are empty for any other rework.
	Pinned string `json:"pinned,omitempty"`
	Review string `json:"review,omitempty"`
}

// mostSubjectTries is how often the coder may offer another subject.
const mostSubjectTries = 2

// SentBack returns the log that the coder's due rework answers, if apnea asked for
// that rework itself, and whether all that is wanted is another subject.
func (r *Run) SentBack() (log string, forSubject bool) {
	back := r.Phase.SendBack
	if back.Log == "" || back.Log != r.Cause.Log {
		return "", false
	}
	return back.Log, back.Pinned != "" && back.Review == r.Phase.Review
}

func (r *Run) sendBack(back SendBack, reason string) Event {
	r.Phase.SendBack = back
	r.Phase.JustChecked = false
	r.Rework = KindCode
	r.Cause.Log = back.Log
	r.LastError = reason + "; see " + back.Log
	e := r.newEvent(EventSentBack)
	e.Text = reason
	e.Log = back.Log
	return e
}

// MayReportSecrets reports whether the coder hears of secrets before a review is
// paid for. Otherwise they come up at the commit.
func (r *Run) MayReportSecrets(p Policy) bool {
	return p.VerifyBeforeReview && r.Step == CodeReview && r.Round(KindCode) < r.LastRound(KindCode, p.RoundCap)
}

// UnreportedSecrets picks the secret files that the coder has not heard of. One
// that has the user's own work in it is not the coder's to mend.
func (r *Run) UnreportedSecrets(secrets []string) []string {
	return slices.DeleteFunc(r.undecidedSecrets(secrets), func(file string) bool {
		return r.Held[file].Why == Overlap || slices.Contains(r.Phase.ReportedSecrets, file)
	})
}

// ReportSecrets makes code rework due for these files.
func (r *Run) ReportSecrets(files []string, log string) Event {
	r.Phase.ReportedSecrets = union(r.Phase.ReportedSecrets, files)
	// The earlier tree must not show in a diff either.
	r.Phase.Secrets = union(r.Phase.Secrets, files)
	return r.sendBack(SendBack{Log: log}, "what looks like a secret is in "+text.List(files))
}

// MayAskForSubject reports whether the coder gets a try at a subject that a hook
// has refused. Otherwise that is for the caller.
func (r *Run) MayAskForSubject(p Policy) bool {
	return p.Retry && r.Phase.SubjectTries < mostSubjectTries
}

// AskForSubject makes a turn of the coder's due, which costs the phase no round.
func (r *Run) AskForSubject(hook, log string) Event {
	r.Phase.SubjectTries++
	gate := r.Gate(KindCode)
	setKey(&r.Granted, gate, r.Granted[gate]+1)
	return r.sendBack(SendBack{Log: log, Pinned: r.Pinned, Review: r.Phase.Review}, "the "+hook+" hook refused the commit's subject")
}

// acceptSubject goes back to the commit. If the coder has changed files too, the
// commit finds that the tree is not the approved one.
func (r *Run) acceptSubject(subject string) {
	r.Step = Committing
	r.Cause = Cause{}
	r.Pinned = r.Phase.SendBack.Pinned
	r.Phase.Verified.Round = r.Round(KindCode)
	if subject != "" {
		r.Phase.Subject = subject
	}
}

// withTrailer adds a trailer as git does: to the block of trailers that ends the
// message, or else as a paragraph of its own.
func withTrailer(message, trailer string) string {
	message = strings.TrimSpace(message)
	if start := strings.LastIndex(message, "\n\n"); start >= 0 && isTrailerBlock(message[start+2:]) {
		return message + "\n" + trailer
	}
	return message + "\n\n" + trailer
}

// isTrailerBlock follows git-interpret-trailers(1).
func isTrailerBlock(paragraph string) bool {
	trailerLine := regexp.MustCompile(`^[A-Za-z0-9-]+ *:`)
	var trailers, others int
	var byGit bool
	for line := range strings.Lines(paragraph) {
		switch {
		case strings.HasPrefix(line, "Signed-off-by: "), strings.HasPrefix(line, "(cherry picked from commit "):
			byGit = true
			trailers++
		case trailerLine.MatchString(line):
			trailers++
		case line[0] == '#', trailers > 0 && (line[0] == ' ' || line[0] == '\t'):
		default:
			others++
		}
	}
	return trailers > 0 && (others == 0 || byGit && 3*trailers >= others)
}
