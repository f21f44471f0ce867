package config

import (
	"math"
	"slices"
	"strings"

	"apnea/internal/jsonc"
)

// readText reads a string that is not blank.
func readText(value jsonc.Value) string {
	return value.TextThat("a string that is not empty", func(s string) bool { return strings.TrimSpace(s) != "" })
}

// readPositive reads a finite number above 0.
func readPositive(value jsonc.Value) float64 {
	number := value.Number()
	if number <= 0 || math.IsInf(number, 0) {
		value.Refuse("must be a number above 0")
	}
	return number
}

// readStrings reads a list of strings that can be passed to a program.
func readStrings(value jsonc.Value) []string {
	list := value.Strings()
	if slices.ContainsFunc(list, func(s string) bool { return strings.ContainsRune(s, 0) }) {
		value.Refuse("must not contain a NUL character")
	}
	return list
}

// readCommand reads a program and its arguments.
func readCommand(value jsonc.Value) []string {
	argv := readStrings(value)
	if len(argv) == 0 || strings.TrimSpace(argv[0]) == "" {
		value.Refuse("must start with the program to run")
	}
	return argv
}
