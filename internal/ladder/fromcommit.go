package ladder

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"apnea/internal/fault"
	"apnea/internal/ladder/cases"
	"apnea/internal/ladder/rules"
	"apnea/internal/text"
)

// FromCommitRequest asks for cases from the user's history.
type FromCommitRequest struct {
	Where
	Revs []string `json:"revs" arg:"REV" help:"commits, or ranges such as HEAD~10..HEAD"`
	Slug string   `json:"slug,omitempty" flag:"slug" help:"the case's name (default: from the commit's subject)"`
	CaseFlags
	Hide    []string `json:"hide,omitempty" flag:"hide" help:"a folder or pattern of further files that are tests"`
	Writer  string   `json:"writer,omitempty" flag:"writer" help:"a profile that writes each prompt as an issue, in two paid turns"`
	NoCheck bool     `json:"no_check,omitempty" flag:"no-check" help:"leave the proof to case check, or to the first run"`
}

// Skipped is a commit that gave no case.
type Skipped struct {
	Commit string `json:"commit"`
	Reason string `json:"reason"`
	Log    string `json:"log"`
}

// caseMaker makes the cases of one request.
type caseMaker struct {
	*store
	req    FromCommitRequest
	recipe cases.Recipe
	writer rules.Climber
	known  *cases.Known
	result Cases
	// kept counts the cases that were there before.
	kept int
	// fellBack lists the cases that the usual commands could not run, and
	// firstFailure says why for the first.
	fellBack     []string
	firstFailure string
}

// CaseFromCommit makes and proves a case of each commit. Of several commits, it
// skips those that give no sound case.
func (h Host) CaseFromCommit(ctx context.Context, req FromCommitRequest) (Cases, error) {
	m, commits, err := h.newCaseMaker(ctx, req)
	if err != nil {
		return Cases{}, err
	}
	for _, id := range commits {
		log, err := m.addCase(ctx, id)
		if fault.Is(err, cases.BadCommit) || fault.Is(err, Unproven) {
			err = m.skip(id, fault.From(err), log, len(commits) == 1)
		}
		if err != nil {
			return Cases{}, err
		}
	}
	result := m.result
	if len(result.Cases) == 0 {
		return result, fault.New(cases.BadCommit, "none of the %d commits gives a case; name others, or see --check and --hide", len(commits)).
			With(fault.Details{Evidence: text.Head(strings.Join(result.Warnings, "\n"))})
	}
	if m.fellBack != nil {
		result.Warnings = append(result.Warnings, fmt.Sprintf("the usual commands did not work for %s, so simpler ones are used: %s", text.List(m.fellBack), text.Line(m.firstFailure, 300)))
	}
	result.Pin = &result.Cases[0].Pin
	verb := "Made"
	if m.kept > 0 {
		verb = "Made or kept"
	}
	result.setSummary(verb, m.commandLine("create", "NAME", "--climber", "HARNESS:MODEL"))
	if req.Writer == "" && req.Prompt == "" {
		result.Lines = append(result.Lines, "Each prompt.md is a commit's message and the names that its tests use; with --writer PROFILE, an agent writes an issue instead.")
	}
	return result, nil
}

func (h Host) newCaseMaker(ctx context.Context, req FromCommitRequest) (m *caseMaker, commits []string, err error) {
	m = &caseMaker{req: req, recipe: req.toRecipe(req.Slug)}
	m.recipe.Hide = req.Hide
	m.store, err = h.findStore(ctx, req.Where)
	if err != nil {
		return nil, nil, err
	}
	for _, rev := range req.Revs {
		found, err := m.catalog.History.Commits(ctx, rev)
		if err != nil {
			return nil, nil, err
		}
		commits = appendMissing(commits, found)
	}
	if len(commits) == 0 || len(commits) > 1 && req.Slug+req.Prompt != "" {
		return nil, nil, fault.New(fault.Usage, "name at least one commit, and with --slug or --prompt exactly one")
	}
	if err := cmp.Or(m.chooseWriter(), m.place.Create()); err != nil {
		return nil, nil, err
	}
	m.known = m.catalog.Known(ctx, cmp.Or(req.Version, cases.FirstVersion))
	return m, commits, nil
}

// skip keeps the log of a commit that gave no case, and refuses it if it is the only one.
func (m *caseMaker) skip(commit string, refusal *fault.Error, log string, only bool) error {
	file, err := m.writeProofFile(fmt.Sprintf("skipped-%.12s.log", commit), refusal.Message+"\n\n"+log)
	if err != nil {
		return err
	}
	m.result.Skipped = append(m.result.Skipped, Skipped{Commit: commit, Reason: refusal.Message, Log: file})
	if log != "" {
		refusal.Message += "; the log is " + file
	}
	if only {
		return refusal
	}
	m.result.Warnings = append(m.result.Warnings, "skipped: "+refusal.Message)
	return nil
}

// addCase returns the log of the proof, if it came that far.
func (m *caseMaker) addCase(ctx context.Context, id string) (log string, err error) {
	if old := m.known.MadeFrom(id); old != nil && slices.Contains([]string{"", old.Slug}, m.req.Slug) {
		return "", m.keepCase(ctx, old)
	}
	commit, err := m.catalog.History.ReadCommit(ctx, id)
	if err != nil {
		return "", err
	}
	split, err := m.catalog.History.Split(ctx, commit, m.recipe)
	if err != nil {
		return "", err
	}
	if other := m.known.Overlapping(split); other != nil && m.req.Slug == "" {
		return "", fault.New(cases.BadCommit, "commit %.12s has the change that %s has; to make a case of it all the same, give it a --slug", id, other.Pin)
	}
	draft, p, err := m.findSoundDraft(ctx, split)
	if err != nil {
		return p.log, err
	}
	defer draft.Discard()
	if m.req.Writer != "" {
		if err := m.writePrompt(ctx, draft, split); err != nil {
			return p.log, err
		}
	}
	if !m.req.NoCheck {
		if err := m.saveProof(ctx, draft.Case, p); err != nil {
			return p.log, err
		}
	}
	c, err := draft.Publish(ctx)
	if err != nil {
		return p.log, err
	}
	m.known.Add(c, commit)
	m.result.Cases = append(m.result.Cases, m.describeCase(c, p))
	return p.log, nil
}

// keepCase reports a case that was made from this commit before.
func (m *caseMaker) keepCase(ctx context.Context, c *cases.Case) error {
	if !m.req.NoCheck {
		if err := m.requireProof(ctx, c, false); err != nil {
			return err
		}
	}
	digest, err := c.Digest(ctx)
	p, _ := m.savedProof(digest)
	m.kept++
	m.result.Cases = append(m.result.Cases, m.describeCase(c, p))
	m.result.Warnings = append(m.result.Warnings, fmt.Sprintf("%s was made from this commit before, and is left as it is", c.Pin))
	return err
}

// findSoundDraft tries the ways to run the commit's tests until one runs them.
func (m *caseMaker) findSoundDraft(ctx context.Context, split *cases.Split) (_ *cases.Draft, failed proof, _ error) {
	for _, spec := range split.Specs {
		draft, err := m.catalog.DraftOf(ctx, split, spec, m.recipe)
		if err != nil || m.req.NoCheck {
			return draft, failed, err
		}
		p, err := m.prove(ctx, draft.Case, true)
		if err == nil && p.Flaw == "" {
			if failed.Flaw != "" {
				m.fellBack = append(m.fellBack, draft.String())
				m.firstFailure = cmp.Or(m.firstFailure, failed.Flaw)
			}
			return draft, p, nil
		}
		draft.Discard()
		if err != nil {
			return nil, failed, err
		}
		failed = worthReporting(failed, p)
		if !p.cannotRun {
			break
		}
	}
	return nil, failed, fault.New(Unproven, "commit %.12s gives no sound case: %s", split.ID, failed.Flaw).
		With(fault.Details{Evidence: text.Tail(failed.log)}).Try(m.commandLine("case", "from-commit", split.ID, "--no-check"))
}
