package cli

import (
	"context"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"apnea/internal/config"
	"apnea/internal/harness"
	"apnea/internal/ops"
	"apnea/internal/query"
	"apnea/internal/sandbox"
	"apnea/internal/state"
	"apnea/internal/text"
)

// addCompletions does its work only when a shell asks for a completion.
func (a *app) addCompletions(root *cobra.Command) {
	root.PersistentPreRun = func(cmd *cobra.Command, _ []string) {
		if cmd.Name() == cobra.ShellCompRequestCmd {
			a.complete(root)
		}
	}
}

func (a *app) complete(cmd *cobra.Command) {
	profiles := func() []string {
		if c, err := config.Load(a.Env, "", nil); err == nil {
			return c.Names()
		}
		return harness.KnownNames()
	}
	arguments := map[string]func() []string{
		"apnea dispatch": words(state.Kinds()...), "apnea show": query.Showable, "apnea reset-rounds": a.fromSession(gates),
		"apnea run": words[string](), "apnea start": words[string](), "apnea note": words[string](), "apnea commit": words[string](),
	}
	flags := map[string]func() []string{
		"agent": profiles, "planner": profiles, "coder": profiles, "reviewer": profiles,
		"mode": words(state.Modes()...), "role": words(state.Workers()...), "access": words(harness.Edit, harness.Full),
		"sandbox": words(sandbox.Modes()...),
		"rework":  words(state.KindCode, state.KindPackage), "pause-at": words("plan", "commit", "plan,commit"),
		"run": a.fromSession(slugs),
	}
	if list, ok := arguments[cmd.CommandPath()]; ok {
		cmd.ValidArgsFunction = func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
			if len(args) > 0 {
				return nil, cobra.ShellCompDirectiveNoFileComp
			}
			return offering(list)(cmd, args, typed)
		}
	}
	cmd.LocalFlags().VisitAll(func(flag *pflag.Flag) {
		if list, ok := flags[flag.Name]; ok && flag.Value.Type() != "bool" {
			_ = cmd.RegisterFlagCompletionFunc(flag.Name, offering(list)) // Each flag is visited once.
		}
	})
	for _, child := range cmd.Commands() {
		a.complete(child)
	}
}

// offering leaves out what needs quoting: a completion script may expand it,
// and some names come from files.
func offering(list func() []string) cobra.CompletionFunc {
	return func(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
		return slices.DeleteFunc(list(), func(word string) bool { return text.Command(word) != word }), cobra.ShellCompDirectiveNoFileComp
	}
}

func words[S ~string](values ...S) func() []string {
	return func() (list []string) {
		for _, value := range values {
			list = append(list, string(value))
		}
		return list
	}
}

func (a *app) fromSession(list func(*ops.Session) []string) func() []string {
	return func() []string {
		host, err := a.host()
		if err != nil {
			return nil
		}
		s := ops.NewSession(host)
		defer s.Close()
		return list(s)
	}
}

func gates(s *ops.Session) []string {
	if r, _ := s.FirstSeen(); r != nil {
		return r.Gates()
	}
	return []string{state.PlanGate}
}

func slugs(s *ops.Session) (list []string) {
	result, _ := ops.Runs().Run(s, context.Background(), ops.NoArguments{})
	for _, run := range result.Runs {
		list = append(list, run.Slug)
	}
	slices.Sort(list)
	return slices.Compact(list)
}
