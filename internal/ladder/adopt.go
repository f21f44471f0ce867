package ladder

import (
	"context"
	"fmt"

	"apnea/internal/fault"
	"apnea/internal/ladder/board"
	"apnea/internal/ladder/rules"
	"apnea/internal/project"
	"apnea/internal/reply"
	"apnea/internal/setup"
)

// NoAnswer refuses to adopt from a ladder on which nobody has solved a case.
const NoAnswer fault.Code = "no_answer"

// AdoptRequest asks for a ladder's answer to be put to use.
type AdoptRequest struct {
	Ref
	Project bool `json:"project,omitempty" flag:"project" help:"make it the coder of this repository alone"`
}

// Adopted says who codes from now on.
type Adopted struct {
	reply.Summary `json:"-"`
	Coder         string `json:"coder"`
	Escalate      string `json:"escalate,omitempty"`
	// Profile is the name that the coder has in the configuration.
	Profile string       `json:"profile"`
	Notes   []string     `json:"notes"`
	Answer  board.Answer `json:"answer"`
}

// Adopt makes the recommended climber the coder, and a stronger one its escalate.
func (h Host) Adopt(ctx context.Context, req AdoptRequest) (Adopted, error) {
	return withLadderResult(ctx, h, req.Ref, func(c *ladderState) (Adopted, error) {
		answer := c.buildBoard().Recommend()
		if answer.Recommended == "" {
			return Adopted{}, fault.New(NoAnswer, "no climber of ladder %q has solved a case, so there is none to adopt", c.doc.Name).
				Try(c.commandLine("board", c.doc.ID))
		}
		coder := setup.Coder{Profile: profileName(c.doc), Agent: answer.Recommended, Escalate: answer.Escalate, ProjectOnly: req.Project}
		notes, err := setup.SetCoder(project.Host{Dir: h.Dir, Env: c.Env, Self: h.Self}, coder)
		if err != nil {
			return Adopted{}, err
		}
		message := "The coder is now " + coder.Agent
		if coder.Escalate != "" {
			message += ", and it escalates to " + coder.Escalate
		}
		return Adopted{
			Summary: plainSummary(message, "", nil, append(answer.Sentences(), notes...)...),
			Coder:   coder.Agent, Escalate: coder.Escalate, Profile: coder.Profile, Notes: notes, Answer: answer,
		}, nil
	})
}

// profileName is the ladder's own, so that adopting again replaces only what this
// ladder wrote.
func profileName(doc *rules.Ladder) string { return fmt.Sprintf("ladder-%.8s", doc.ID) }
