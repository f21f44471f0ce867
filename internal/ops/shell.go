package ops

import "apnea/internal/engine"

// Setup is `apnea setup`.
func Setup() Op[engine.SetupRequest, engine.SetupResult] {
	return define((*engine.Engine).Setup, Doc{
		Use: "setup", Short: "Write profiles for the agents on PATH",
		Long:    "apnea works with no configuration; this gives you a file to edit. What the file says already is kept.",
		Example: "apnea setup\napnea setup --project --agents-md",
	})
}

// Show is `apnea show`.
func Show() Op[engine.ShowRequest, engine.ShowResult] {
	return define((*engine.Engine).Show, Doc{
		Use: "show WHAT", Short: "Print a plan, package, review, verify log or the PR description",
		Long:    "WHAT is plan, plan-review, package, result, review, verify or pr. Without flags it is the latest one.",
		Example: "apnea show plan\napnea show review --phase 2 --round 1\napnea show pr",
	})
}

// PR is `apnea pr`.
func PR() Op[engine.PRRequest, engine.PRResult] {
	return define((*engine.Engine).PR, Doc{
		Use: "pr", Short: "Push a finished run's branch, and open a pull request",
		Long:    "It opens the request through gh or glab, or prints the command for that. No other command pushes.",
		Example: "apnea pr\napnea pr --draft --base develop\napnea pr --dry-run",
	})
}

// Diff is `apnea diff`.
func Diff() Op[engine.DiffRequest, engine.DiffResult] {
	return define((*engine.Engine).Diff, Doc{
		Use: "diff", Short: "Print the work as a patch: the phase in hand, or else the whole run",
		Long:    "Your own dirty files, what the checks made, and new secrets are left out.",
		Example: "apnea diff\napnea diff --phase 1\napnea diff --all | git apply --stat",
	})
}

// Doctor is `apnea doctor`.
func Doctor() Op[engine.DoctorRequest, engine.DoctorResult] {
	return define((*engine.Engine).Doctor, Doc{
		Use: "doctor", Short: "Check all that a run needs, and say how to mend what is missing",
		Long: "It looks at the repository, git and jj, your identity, the configuration, each role's program,\n" +
			"tmux, Herdr and the state. It calls no model, so it does not test a login.",
		Example: "apnea doctor\napnea doctor --json",
	})
}
