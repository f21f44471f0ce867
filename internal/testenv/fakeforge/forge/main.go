// Command forge is the stand-in for gh and glab, and the means for a script to
// act on the mock.
package main

import (
	"os"

	"apnea/internal/testenv/fakeforge"
)

func main() { os.Exit(fakeforge.Main(os.Args, os.Environ())) }
