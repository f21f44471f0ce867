// Command herdr is the stand-in for Herdr, for tests of the whole binary.
package main

import (
	"apnea/internal/testenv/fakeherdr"
	"os"
)

func main() { os.Exit(fakeherdr.Main(os.Args[1:], os.Environ())) }
