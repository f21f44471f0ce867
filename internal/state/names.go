package state

import (
	"encoding/json"
	"strconv"
	"strings"
	"unicode/utf8"
)

// A file's name is any bytes, but a JSON string is UTF-8. A name that is not is
// saved in Go's quoted form, as is one that would look so.

// Names is a list of files that is saved without loss.
type Names []string

// Holds is the held files by name, saved without loss.
type Holds map[string]Hold

func quoteName(name string) string {
	if utf8.ValidString(name) && !strings.HasPrefix(name, `"`) {
		return name
	}
	return strconv.Quote(name)
}

func unquoteName(saved string) string {
	if name, err := strconv.Unquote(saved); err == nil && saved[0] == '"' {
		return name
	}
	return saved
}

func (n Names) renamed(rename func(string) string) []string {
	names := make([]string, len(n))
	for i, name := range n {
		names[i] = rename(name)
	}
	return names
}

// MarshalJSON implements json.Marshaler.
func (n Names) MarshalJSON() ([]byte, error) { return json.Marshal(n.renamed(quoteName)) }

// UnmarshalJSON implements json.Unmarshaler.
func (n *Names) UnmarshalJSON(data []byte) error {
	err := json.Unmarshal(data, (*[]string)(n))
	*n = n.renamed(unquoteName)
	return err
}

func (h Holds) renamed(rename func(string) string) map[string]Hold {
	holds := make(map[string]Hold, len(h))
	for name, hold := range h {
		holds[rename(name)] = hold
	}
	return holds
}

// MarshalJSON implements json.Marshaler.
func (h Holds) MarshalJSON() ([]byte, error) { return json.Marshal(h.renamed(quoteName)) }

// UnmarshalJSON implements json.Unmarshaler.
func (h *Holds) UnmarshalJSON(data []byte) error {
	err := json.Unmarshal(data, (*map[string]Hold)(h))
	*h = h.renamed(unquoteName)
	return err
}
