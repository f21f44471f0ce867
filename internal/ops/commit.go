package ops

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"apnea/internal/engine"
	"apnea/internal/fault"
	"apnea/internal/project"
	"apnea/internal/reply"
	"apnea/internal/state"
)

// Commit is `apnea commit`.
func Commit() Op[CommitRequest, CommitResult] {
	return define((*Session).commit, Doc{
		Use: "commit [MESSAGE...]", Tool: toolCommit, Short: "Verify the approved phase and commit it, exactly once",
		Example: "apnea commit\napnea commit --done -m \"feat: limit requests per key\"\napnea commit --exclude .env",
	})
}

// CommitRequest asks for the approved phase to be committed.
type CommitRequest struct {
	Words   []string `json:"-" arg:"MESSAGE"`
	Message string   `json:"message,omitempty" flag:"message,m" help:"the commit's message; default: the package's title"`
	Done    bool     `json:"no_remaining_phases,omitempty" flag:"done" help:"this is the last phase"`
	NoHooks bool     `json:"-" flag:"no-hooks" help:"skip git's hooks"`
	Include []string `json:"include,omitempty" flag:"include" help:"commit this by-product, overlapping or secret path"`
	Exclude []string `json:"exclude,omitempty" flag:"exclude" help:"leave this overlapping or secret path out"`
	Human
}

// CommitResult is a phase that has ended.
type CommitResult struct {
	reply.Summary `json:"-"`
	Detail        string     `json:"vcs_detail"`
	Commit        string     `json:"commit,omitempty"`
	Transaction   *string    `json:"transaction"`
	VerifyLog     string     `json:"verify_log"`
	Step          state.Step `json:"step"`
	Phase         int        `json:"phase_index"`
	Next          []string   `json:"next"`
	Empty         bool       `json:"empty"`
	LeftOut       []string   `json:"left_out,omitempty"`
}

func (s *Session) commit(ctx context.Context, req CommitRequest) (CommitResult, error) {
	if req.Message != "" && len(req.Words) > 0 {
		return CommitResult{}, fault.New(fault.Usage, "give the message either as words or with -m, not both")
	}
	var done engine.Committed
	r, err := s.change(ctx, engine.Terms{Command: "commit"}, func(tx *engine.Tx) (err error) {
		done, err = tx.Commit(engine.CommitRequest{
			Message: strings.ReplaceAll(cmp.Or(req.Message, strings.Join(req.Words, " ")), "\x00", ""),
			Last:    req.Done, NoHooks: req.NoHooks, Include: req.Include, Exclude: req.Exclude, Person: s.vouching(req.Human),
		})
		return err
	})
	if err != nil {
		return CommitResult{}, err
	}
	result := CommitResult{
		Detail: "nothing to commit", Commit: done.ID, Transaction: state.OrNull(done.Transaction), VerifyLog: done.VerifyLog,
		Step: r.Step, Phase: r.Phase.Number, Empty: done.ID == "", LeftOut: r.HeldAs(state.Byproduct),
	}
	if !result.Empty {
		result.Detail = fmt.Sprintf("%s commit %.12s on %s", r.VCS, done.ID, project.Branch(r))
	}
	result.Summary = s.summary(r, "phase %d is done: %s", done.Phase, result.Detail)
	result.Lines = append(result.Lines, leftOutLines(result.LeftOut)...)
	result.Next = result.Guide.Legal
	return result, nil
}
