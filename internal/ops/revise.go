package ops

import (
	"context"
	"strings"

	"apnea/internal/fault"
	"apnea/internal/forge"
	"apnea/internal/reply"
	"apnea/internal/state"
)

// Revise is `apnea revise`.
func Revise() Op[ReviseRequest, RunResult] {
	return define((*Session).revise, Doc{
		Use: "revise [TEXT...]", Short: "Reopen a finished run, for your request or its pull request's feedback",
		Long: "The text becomes further phases, which are verified, reviewed and committed as any other.\n" +
			"With no text it takes the pull request's failed checks, unanswered comments and conflicts.\n" +
			"It pushes nothing: `apnea pr` does that, and posts the answers.",
		Example: "apnea revise \"also limit by API key\"\napnea revise\napnea revise --run split-the-parser --file notes.md",
	})
}

// ReviseRequest reopens a finished run.
type ReviseRequest struct {
	Words      []string `json:"-" arg:"TEXT"`
	File       string   `json:"-" flag:"file" help:"read the text from this file"`
	AllowDirty bool     `json:"-" flag:"allow-dirty" help:"go on with uncommitted changes, and keep them out of the commits"`
	PauseAt    []string `json:"-" flag:"pause-at" help:"stop once the plan is approved, or before each commit: plan, commit or plan,commit"`
	Choices
}

func (s *Session) newReviser(ctx context.Context, req RunRequest) (*forge.Reviser, error) {
	drive, err := s.readRun(ctx, req)
	if err != nil {
		return nil, err
	}
	e, err := s.newEngine(state.Unattended())
	s.driving = &state.Driving{Unattended: true, Pauses: drive.Pauses}
	return &forge.Reviser{Engine: e, Drive: drive}, err
}

func (s *Session) revise(ctx context.Context, req ReviseRequest) (RunResult, error) {
	reviser, err := s.newReviser(ctx, RunRequest{StartRequest: StartRequest{Choices: req.Choices}, PauseAt: req.PauseAt})
	if err != nil {
		return RunResult{}, err
	}
	reviser.AllowDirty = req.AllowDirty
	revised := forge.Revised{Changed: true}
	if len(req.Words) == 0 && req.File == "" {
		revised, err = reviser.FromPullRequest(ctx)
	} else {
		revised.Run, err = s.reviseWithText(ctx, reviser, req)
	}
	if err != nil {
		return RunResult{}, err
	}
	result := s.describeFinished(revised.Run)
	if !revised.Changed {
		result.Message = "nothing to take up from " + revised.URL
		result.Lines = []string{revised.Checks}
	}
	if revised.Changed && revised.Run.Phase.Skipped {
		result.Lines = append(result.Lines, "the planner added no phase; read why: "+s.qualifyCommand(revised.Run, "apnea show plan"))
	}
	if revised.Changed && revised.URL != "" {
		result.Guide.Command = s.qualifyCommand(revised.Run, "apnea pr")
	}
	return result, nil
}

// pointToPR names `apnea pr` next while the run's pull request lacks its last commit.
func (s *Session) pointToPR(r *state.Run, guide *reply.Guide) {
	if url, pushed, _ := forge.Known(s.project, r); url != "" && pushed != r.Phase.Base.Head {
		guide.Command = s.qualifyCommand(r, "apnea pr")
	}
}

func (s *Session) reviseWithText(ctx context.Context, reviser *forge.Reviser, req ReviseRequest) (*state.Run, error) {
	wanted := strings.Join(req.Words, " ")
	var err error
	if req.File != "" && wanted != "" {
		return nil, fault.New(fault.Usage, "give the text either as words or with --file, not both")
	}
	if req.File != "" {
		if wanted, err = s.readUsersFile(req.File); err != nil {
			return nil, err
		}
	}
	if wanted, err = checkText("text", wanted); err != nil {
		return nil, err
	}
	return reviser.WithText(ctx, wanted)
}
