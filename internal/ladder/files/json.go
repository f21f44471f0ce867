package files

import (
	"encoding/json"
	"strings"
)

// Pretty is v as a file that people will read and edit.
func Pretty[T any](v T) string {
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	_ = encoder.Encode(v) // Only plain data with finite numbers comes here.
	return out.String()
}
