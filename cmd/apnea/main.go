// Command apnea takes a goal through plan, review, code and checks to commits.
package main

import (
	"context"
	"os"

	"apnea/internal/cli"
	"apnea/internal/panes"
	"apnea/internal/sandbox"
)

func main() {
	if len(os.Args) > 1 && os.Args[1] == panes.LauncherArg {
		os.Exit(panes.Launcher(context.Background(), os.Args[2:], os.Environ()))
	}
	if len(os.Args) == 2 && os.Args[1] == sandbox.KeeperArg {
		os.Exit(sandbox.Keeper())
	}
	if status, asked := panes.VerifyOutside(os.Args[1:], os.Environ(), os.Stdout, os.Stderr); asked {
		os.Exit(status)
	}
	os.Exit(cli.Main(os.Args[1:], cli.Process{Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr, Env: os.Environ()}))
}
