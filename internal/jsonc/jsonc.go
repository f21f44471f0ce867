// Package jsonc reads the JSON files that people and other programs write for
// apnea. It checks each value as it is read, and names the key of the first
// mistake.
package jsonc

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/tailscale/hujson"

	"apnea/internal/text"
)

// maxContainers bounds the recursion of the parser, which has no limit of its own.
const maxContainers = 100_000

// Dialect says what one kind of file accepts. The zero Dialect is standard JSON
// with exact keys, in which the last of two equal keys wins.
type Dialect struct {
	// HandWritten accepts comments, trailing commas, a byte-order mark and CRLF.
	HandWritten bool
	// AnyCase matches keys in any letter case.
	AnyCase bool
	// NullIsAbsent reads every null as a value that was left out.
	NullIsAbsent bool
	// UniqueKeys refuses a key that an object has twice.
	UniqueKeys bool
}

// Mistake is the first thing that is wrong with the values of a document.
type Mistake struct {
	// Key is a path such as "rungs[0].slug", or "" for the whole document.
	Key string
	// Problem continues a sentence that begins with the key: "must be a string".
	Problem string
}

func (m *Mistake) Error() string {
	if m.Key == "" {
		return "the top level " + m.Problem
	}
	return "`" + m.Key + "` " + m.Problem
}

// document is what all the values of one file share. It keeps the first
// mistake, so that a caller can read many values and check once.
type document struct {
	Dialect
	mistake *Mistake
}

// Read parses a document and returns its top-level value. An error continues a
// sentence that begins with the file's name: "is not valid JSON".
func (d Dialect) Read(data []byte) (Value, error) {
	parse := parseStandard
	if d.HandWritten {
		parse = SyntaxTree
	}
	root, err := parse(data)
	if err != nil {
		return Value{}, err
	}
	return Value{doc: &document{Dialect: d}}.childValue("", "", root.Value), nil
}

// SyntaxTree parses a hand-written document and keeps its comments and layout,
// for a caller that will edit it. Its errors read as those of Read do.
func SyntaxTree(data []byte) (hujson.Value, error) {
	// The parser needs a line end after a comment on the last line.
	source := strings.TrimRight(text.Decode(data), "\n") + "\n"
	containers := strings.Count(source, "[") + strings.Count(source, "{")
	if containers > maxContainers && !json.Valid([]byte(source)) {
		return hujson.Value{}, fmt.Errorf("has more than %d lists and objects", maxContainers)
	}
	root, err := hujson.Parse([]byte(source))
	return root, syntaxError(err)
}

// parseStandard lets encoding/json judge the syntax, which also bounds the depth.
func parseStandard(data []byte) (hujson.Value, error) {
	if !json.Valid(data) {
		return hujson.Value{}, syntaxError(json.Unmarshal(data, new(json.RawMessage)))
	}
	root, err := hujson.Parse(data)
	return root, syntaxError(err)
}

func syntaxError(cause error) error {
	if cause == nil {
		return nil
	}
	return fmt.Errorf("is not valid JSON: %s", text.Line(strings.TrimPrefix(cause.Error(), "hujson: "), 200))
}
