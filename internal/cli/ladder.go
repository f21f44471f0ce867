package cli

import "github.com/spf13/cobra"

func (a *app) ladderCommands() []*cobra.Command { return nil }
