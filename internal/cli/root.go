package cli

import (
	"github.com/spf13/cobra"

	"apnea/internal/ops"
)

func (a *app) root() *cobra.Command {
	root := &cobra.Command{
		Use: "apnea", Version: versionName(), SilenceErrors: true, SilenceUsage: true,
		Short: "Take a goal through plan, review, code and checks to commits, with AI coding agents",
		Long: "apnea takes a goal through plan, plan review, and for each phase package, code, verify, review and\n" +
			"commit, to a PR description. Agents do the work; apnea runs the checks and commits with git or jj.\n\n" +
			"Exit status: 0 done, 1 refused or failed, 2 usage, 3 still waiting, 4 a person is needed.",
		Example: indent("apnea demo\napnea run \"add rate limiting to the API\"\napnea status"),
	}
	root.SetIn(a.Stdin)
	root.SetOut(a.Stdout)
	root.SetErr(a.Stderr)
	flags := root.PersistentFlags()
	flags.BoolVar(&a.json, "json", false, "answer with one line of JSON")
	flags.StringVarP(&a.dir, "directory", "C", ".", "work as if started in `DIR`")
	flags.StringVar(&a.run, "run", "", "work on the run called `SLUG`, or the only one whose name begins so")

	group := func(id, title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: id, Title: title})
		for _, cmd := range commands {
			cmd.GroupID = id
			root.AddCommand(cmd)
		}
	}
	runs := bind(a, ops.Runs())
	runs.AddCommand(bind(a, ops.Prune()))
	group("run", "Unattended:", a.runCommand(), a.reviseCommand(), a.prCommand(), a.queueCommand(), a.demoCommand(), runs)
	group("look", "Look:", a.statusCommand(), a.watchCommand(), a.logCommand(), bind(a, ops.Show()), a.diffCommand(), a.reportCommand())
	group("steer", "Steer:", bind(a, ops.Note()), a.amendCommand(), bind(a, ops.Approve()), bind(a, ops.Reject()),
		bind(a, ops.Confirm()), bind(a, ops.Grant()), bind(a, ops.Undo()), bind(a, ops.Finish()), bind(a, ops.Stop()), a.abandonCommand())
	group("step", "Step by step:", bind(a, ops.Start()), bind(a, ops.Dispatch()), bind(a, ops.Wait()),
		bind(a, ops.Verify()), bind(a, ops.Commit()), bind(a, ops.Resume()))
	root.AddCommand(bind(a, ops.Setup()), bind(a, ops.Doctor()), a.mcpCommand(), a.manCommand(), a.ladderCommand())
	a.addCompletions(root)
	return root
}
