package state

import (
	"slices"

	"apnea/internal/text"
)

// Finding is what a review said against a phase, or what an agent left for later.
type Finding struct {
	Round int `json:"round"`
	// Blocking marks the findings of a rejection, and Later what was left for later.
	// Anything else is a nit.
	Blocking bool `json:"blocking,omitempty"`
	Later    bool `json:"later,omitempty"`
	// Text is the start of it, and Artifact the document that has all of it.
	Text     string `json:"text"`
	Artifact string `json:"artifact"`
}

// These keep a long run's facts small, since every save writes them.
const (
	blockingFindingWidth = 600
	keptFindingWidth     = 2000
)

// addFindings keeps what an accepted artifact found. Those of a plan's review go
// with the phase that comes next.
func (r *Run) addFindings(kind Kind, artifact string, res Result) {
	if kind == KindCodeReview && res.Verdict != Approved {
		r.addFinding(Finding{Blocking: true, Text: text.Line(res.Body, blockingFindingWidth), Artifact: artifact})
	}
	if !SaysNothing(res.Nits) {
		r.addFinding(Finding{Text: text.Line(res.Nits, keptFindingWidth), Artifact: artifact})
	}
	r.addFinding(Finding{Later: true, Text: text.Line(res.Later, keptFindingWidth), Artifact: artifact})
}

func (r *Run) addFinding(finding Finding) {
	repeats := func(earlier Finding) bool {
		return !finding.Blocking && !earlier.Blocking && earlier.Text == finding.Text
	}
	if finding.Text != "" && !slices.ContainsFunc(r.Phase.Findings, repeats) {
		finding.Round = r.Round(KindCode)
		r.Phase.Findings = append(r.Phase.Findings, finding)
	}
}

// SaysNothing recognises a remark such as "None.", which is not worth keeping.
func SaysNothing(remark string) bool {
	const longest = 20
	return len(remark) < longest && (len(titleWords(remark)) == 0 ||
		slices.ContainsFunc([]string{"none", "nothing", "no", "n/a", "null", "no nits"}, func(empty string) bool { return sameTitle(remark, empty) }))
}

// KeptFinding is a finding that held up no commit, and so may still be open.
type KeptFinding struct {
	Phase int `json:"phase"`
	Finding
}

// KeptFindings lists the nits and what was left for later, oldest first, each once.
func (r *Run) KeptFindings() []KeptFinding {
	var kept []KeptFinding
	seen := map[string]bool{}
	add := func(phase int, findings []Finding) {
		for _, finding := range findings {
			if !finding.Blocking && !seen[finding.Text] {
				seen[finding.Text] = true
				kept = append(kept, KeptFinding{Phase: phase, Finding: finding})
			}
		}
	}
	for _, past := range r.Phases {
		add(past.Phase, past.Findings)
	}
	add(r.Phase.Number, r.Phase.Findings)
	return kept
}
