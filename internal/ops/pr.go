package ops

import (
	"cmp"
	"context"
	"strings"
	"time"

	"apnea/internal/fault"
	"apnea/internal/forge"
	"apnea/internal/reply"
)

// PR is `apnea pr`.
func PR() Op[PRRequest, PRResult] {
	return define((*Session).pr, Doc{
		Use: "pr", Short: "Push a finished run's branch, and open or update its pull request",
		Long: "It works through gh or glab, and answers the comments that `apnea revise` took up.\n" +
			"With --follow it goes on revising and pushing until the pull request is merged or closed.\n" +
			"It never forces a push, and never merges.",
		Example: "apnea pr\napnea pr --draft --base develop\napnea pr --follow --max-cost 20\napnea pr --dry-run",
	})
}

// PRRequest asks for a pull request.
type PRRequest struct {
	Base      string         `json:"-" flag:"base" help:"the branch to merge into; default: the one that the run built on"`
	Draft     bool           `json:"-" flag:"draft" help:"open it as a draft"`
	DryRun    bool           `json:"-" flag:"dry-run" help:"print the commands, and push nothing"`
	Follow    bool           `json:"-" flag:"follow" help:"answer failed checks, comments and conflicts until it is merged or closed"`
	MaxRounds *int64         `json:"-" flag:"max-rounds" help:"with --follow, stop after this many rounds of fixes; default: 5"`
	Poll      *time.Duration `json:"-" flag:"poll" help:"with --follow, the shortest pause between looks; default: 30s"`
	Limits
	Human
}

// PRResult says how far it got.
type PRResult struct {
	reply.Summary `json:"-"`
	forge.Published
}

func (s *Session) pr(ctx context.Context, req PRRequest) (PRResult, error) {
	publish := forge.PublishRequest{Base: req.Base, Draft: req.Draft, DryRun: req.DryRun, Person: s.vouching(req.Human)}
	if req.Follow {
		return s.follow(ctx, req, publish)
	}
	if req.MaxRounds != nil || req.Poll != nil || req.Limits != (Limits{}) {
		return PRResult{}, fault.New(fault.Usage, "--max-rounds, --poll and the limits are for --follow")
	}
	p, err := s.Project()
	if err != nil {
		return PRResult{}, err
	}
	published, err := forge.Publish(ctx, p, publish)
	result := PRResult{Published: published}
	result.Message = cmp.Or(strings.Join(published.Done, ", and "), published.URL+" is up to date")
	if published.URL != "" && !strings.Contains(result.Message, published.URL) {
		result.Message += ": " + published.URL
	}
	result.Lines = append(published.Remarks, published.Commands...)
	return result, err
}

func (s *Session) follow(ctx context.Context, req PRRequest, publish forge.PublishRequest) (PRResult, error) {
	if req.DryRun {
		return PRResult{}, fault.New(fault.Usage, "give --follow or --dry-run, not both")
	}
	rounds, poll := int64(5), 30*time.Second
	if err := cmp.Or(copyPositive("--max-rounds", req.MaxRounds, &rounds), copyPositive("--poll", req.Poll, &poll)); err != nil {
		return PRResult{}, err
	}
	reviser, err := s.newReviser(ctx, RunRequest{StartRequest: StartRequest{Choices: Choices{Limits: req.Limits}}})
	if err != nil {
		return PRResult{}, err
	}
	follower := forge.Follower{Reviser: *reviser, Publish: publish, Rounds: int(rounds), Poll: poll}
	published, err := follower.Follow(ctx)
	if err != nil {
		return PRResult{}, keepFollowing(err)
	}
	return PRResult{Summary: reply.Summary{Message: published.URL + " is " + published.State}, Published: published}, nil
}

// keepFollowing has the ways on lead back to the command that stopped.
func keepFollowing(err error) error {
	refusal := fault.From(err)
	if refusal.Code == fault.Interrupted {
		refusal.Ways = []string{"apnea pr --follow"}
	}
	for i, way := range refusal.Ways {
		if strings.HasPrefix(way, "apnea pr") && !strings.Contains(way, "--follow") {
			refusal.Ways[i] += " --follow"
		}
	}
	return refusal
}
