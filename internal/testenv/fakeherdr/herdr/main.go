// Command herdr is the stand-in for Herdr, for tests of the whole binary.
package main

import (
	"os"

	"apnea/internal/testenv/fakeherdr"
)

func main() { os.Exit(fakeherdr.Main(os.Args[1:], os.Environ())) }
