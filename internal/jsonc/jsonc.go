// Package jsonc parses JSON as people write it, with comments and trailing commas.
package jsonc

import (
	"fmt"
	"strings"

	"github.com/tailscale/hujson"

	"apnea/internal/text"
)

// maxContainers bounds the parser's recursion, which has no limit of its own.
const maxContainers = 100_000

// Parse returns the document's syntax tree. An error reads on from the name of
// the document, as in "x.json is not valid JSON".
func Parse(doc string) (hujson.Value, error) {
	if strings.Count(doc, "[")+strings.Count(doc, "{") > maxContainers {
		return hujson.Value{}, fmt.Errorf("has more than %d lists and objects", maxContainers)
	}
	// A comment on the last line needs a line end.
	root, err := hujson.Parse([]byte(strings.TrimRight(doc, "\n") + "\n"))
	if err != nil {
		return root, fmt.Errorf("is not valid JSON: %s", text.Line(strings.TrimPrefix(err.Error(), "hujson: "), 200))
	}
	return root, nil
}
