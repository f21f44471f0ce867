package ops

import (
	"context"

	"apnea/internal/setup"
)

// Setup is `apnea setup`.
func Setup() Op[setup.Request, setup.Result] {
	run := func(s *Session, _ context.Context, req setup.Request) (setup.Result, error) {
		return setup.Write(s.host.Host, req)
	}
	return define(run, Doc{
		Use: "setup", Short: "Write profiles for the agents on PATH",
		Long:    "apnea works with no configuration; this gives you a file to edit. What the file says already is kept.",
		Example: "apnea setup\napnea setup --project --agents-md",
	})
}

// Doctor is `apnea doctor`.
func Doctor() Op[NoArguments, setup.DoctorResult] {
	return define((*Session).doctor, Doc{
		Use: "doctor", Short: "Check all that a run needs, and say how to mend what is missing",
		Long: "It looks at the repository, git and jj, your identity, the configuration, each role's program,\n" +
			"tmux, Herdr and the state. It calls no model, so it does not test a login.",
		Example: "apnea doctor\napnea doctor --json",
	})
}

func (s *Session) doctor(ctx context.Context, _ NoArguments) (setup.DoctorResult, error) {
	result, err := setup.Doctor(ctx, s.host.Host)
	result.Guide = s.Guide()
	return result, err
}
