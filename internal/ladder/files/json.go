package files

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"apnea/internal/jsonc"
	"apnea/internal/text"
)

// MaxDocument is the largest ladder, group or case.json.
const MaxDocument = 1 << 20

// Standard turns a document as people save it, perhaps with comments and
// trailing commas, into standard JSON.
func Standard(data []byte) ([]byte, error) {
	if len(data) > MaxDocument {
		return nil, errors.New("it is larger than the limit of 1 MiB")
	}
	if data = []byte(text.Decode(data)); json.Valid(data) {
		return data, nil
	}
	root, err := jsonc.Parse(string(data))
	if err != nil {
		return nil, fmt.Errorf("it %w", err)
	}
	root.Standardize()
	return root.Pack(), nil
}

// Strict reads such a document into v, and refuses a key that v lacks.
func Strict[T any](data []byte, v *T) error {
	data, err := Standard(data)
	if err != nil {
		return err
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	err = decoder.Decode(v)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		if wrong.Field == "" {
			return fmt.Errorf("it must be an object, and is a JSON %s", wrong.Value)
		}
		return fmt.Errorf("%s cannot be a JSON %s", wrong.Field, wrong.Value)
	}
	return err
}

// Pretty is v as a file that people will read and edit.
func Pretty[T any](v T) string {
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	_ = encoder.Encode(v) // Only plain data with finite numbers comes here.
	return out.String()
}
