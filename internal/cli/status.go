package cli

import (
	"github.com/spf13/cobra"

	"apnea/internal/ops"
)

func (a *app) statusCommand() *cobra.Command { return bind(a, ops.Status()) }

func (a *app) lookCommands() []*cobra.Command { return nil }

func (a *app) shellCommands() []*cobra.Command { return nil }

func (a *app) addCompletions(*cobra.Command) {}
