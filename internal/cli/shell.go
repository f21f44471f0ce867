package cli

import (
	"github.com/spf13/cobra"

	"apnea/internal/ops"
)

func (a *app) shellCommands() []*cobra.Command {
	return []*cobra.Command{bind(a, ops.Setup()), bind(a, ops.PR())}
}

func (a *app) addCompletions(*cobra.Command) {}
