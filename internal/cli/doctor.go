package cli

import (
	"apnea/internal/engine"
	"apnea/internal/ops"

	"github.com/spf13/cobra"
)

func (a *app) doctorCommands() []*cobra.Command {
	return []*cobra.Command{bind(a, ops.Op[engine.DoctorRequest, engine.DoctorResult]{Run: (*engine.Engine).Doctor, Doc: ops.Doc{
		Use: "doctor", Short: "Check all that a run needs, and say how to mend what is missing",
		Long: "It looks at the repository, git and jj, your identity, the configuration, each role's program,\n" +
			"tmux, Herdr and the state. It calls no model, so it does not test a login.",
		Example: "apnea doctor\napnea doctor --json",
	}})}
}
