//go:build !(linux && amd64)

package main

import "log"

func main() { log.Fatal("trap needs Linux on x86-64") }
