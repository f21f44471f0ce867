package config

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tailscale/hujson"

	"apnea/internal/fault"
	"apnea/internal/harness"
	"apnea/internal/proc"
	"apnea/internal/state"
)

// Edit is what setup would make of a file.
type Edit struct {
	// Data is nil when the file needs no change.
	Data []byte
	// Malformed means that the old content is dropped, and should be kept aside.
	Malformed bool
}

// addition is a member for one of the top-level objects.
type addition struct {
	section, name string
	value         json.RawMessage
}

// SetupGlobal adds a profile for each agent on PATH and a profile for each role
// that has none. It returns the configuration as it will then be.
func SetupGlobal(env proc.Env, name string, old []byte, force bool) (Edit, *Config, error) {
	c, malformed := defaults(), false
	if err := c.apply(name, old, true); err != nil {
		if !force {
			return Edit{}, nil, err
		}
		c, old, malformed = defaults(), nil, true
	}
	var additions []addition
	for _, preset := range harness.Installed(env) {
		if _, exists := c.Profiles[preset]; !exists {
			c.Profiles[preset] = harness.Profile{Name: preset, Harness: preset}
			additions = append(additions, addition{"profiles", preset, pair("harness", preset)})
		}
	}
	cast, err := c.Cast(env, nil)
	if err != nil {
		return Edit{}, nil, err
	}
	for _, role := range state.Workers() {
		if p, found := cast[role]; found && c.Roles[role] == "" {
			c.Roles[role] = p.Name
			additions = append(additions, addition{"roles", string(role), pair("profile", p.Name)})
		}
	}
	data, err := extend(name, old, additions)
	return Edit{data, malformed}, c, err
}

// SetupProject copies c's roles into a project's file, where it has none.
func (c *Config) SetupProject(name string, old []byte, force bool) (Edit, error) {
	project, malformed := defaults(), false
	project.Profiles = maps.Clone(c.Profiles)
	if err := project.apply(name, old, false); err != nil {
		if !force {
			return Edit{}, err
		}
		project, old, malformed = defaults(), nil, true
	}
	var additions []addition
	for _, role := range state.Workers() {
		if _, defined := c.Profiles[c.Roles[role]]; defined && project.Roles[role] == "" {
			additions = append(additions, addition{"roles", string(role), pair("profile", c.Roles[role])})
		}
	}
	data, err := extend(name, old, additions)
	return Edit{data, malformed}, err
}

func pair(key, value string) json.RawMessage {
	return fmt.Appendf(nil, "{%s: %s}", []byte(hujson.String(key)), []byte(hujson.String(value)))
}

// extend adds members to a valid file and keeps every byte of it, comments too.
func extend(name string, old []byte, additions []addition) ([]byte, error) {
	if len(additions) == 0 && old != nil {
		return nil, nil
	}
	root, err := parse(name, old)
	if err != nil {
		return nil, err
	}
	for _, a := range additions {
		if root.Find("/"+a.section) == nil {
			appendMember(root.Value.(*hujson.Object), 1, a.section, &hujson.Object{})
		}
		value, err := hujson.Parse(a.value)
		if err != nil {
			return nil, fmt.Errorf("add %s.%s: %w", a.section, a.name, err)
		}
		appendMember(root.Find("/"+a.section).Value.(*hujson.Object), 2, a.name, value.Value)
	}
	return root.Pack(), nil
}

// appendMember leaves a comment on the last line with the member it was beside.
func appendMember(object *hujson.Object, depth int, name string, value hujson.ValueTrimmed) {
	margin := func(depth int) []byte { return []byte("\n" + strings.Repeat("  ", depth)) }
	before := slices.Concat(bytes.TrimRight(object.AfterExtra, " \t\n"), margin(depth))
	object.Members = append(object.Members, hujson.ObjectMember{
		Name:  hujson.Value{BeforeExtra: before, Value: hujson.String(name)},
		Value: hujson.Value{BeforeExtra: []byte(" "), Value: value},
	})
	object.AfterExtra = margin(depth - 1)
}

const primerBegin, primerEnd = "<!-- apnea:begin -->", "<!-- apnea:end -->"

// WithPrimer returns an AGENTS.md with the primer between apnea's two markers.
// Every other byte stays, and so does the kind of line end.
func WithPrimer(name, old, primer string) (string, error) {
	newline := "\n"
	if strings.Contains(old, "\r\n") {
		newline = "\r\n"
	}
	section := strings.ReplaceAll(primerBegin+"\n"+strings.TrimSpace(primer)+"\n"+primerEnd, "\n", newline)
	begins, ends := markers(old, "apnea:begin"), markers(old, "apnea:end")
	switch {
	case strings.ContainsRune(old, 0):
		return "", fault.New(fault.BadFile, "%s is not UTF-8 text; save it as UTF-8 and run this again", name)
	case len(begins) == 1 && len(ends) == 1 && begins[0][0] < ends[0][0]:
		return old[:begins[0][0]] + section + old[ends[0][1]:], nil
	case len(begins)+len(ends) > 0:
		return "", fault.New(fault.BadFile, "%s needs one %s and after it one %s, or neither; correct the markers and run this again", name, primerBegin, primerEnd)
	case old == "":
		return section + newline, nil
	}
	return strings.TrimSuffix(old, newline) + newline + newline + section + newline, nil
}

// markers returns the start and end of each HTML comment that is alone on its
// line and begins with the word.
func markers(doc, word string) (spans [][2]int) {
	at := 0
	for line := range strings.Lines(doc) {
		comment := strings.Trim(line, " \t\r\n\uFEFF")
		inner, opens := strings.CutPrefix(comment, "<!--")
		if opens && strings.HasSuffix(inner, "-->") && strings.HasPrefix(strings.TrimSpace(inner), word) {
			start := at + strings.Index(line, comment)
			spans = append(spans, [2]int{start, start + len(comment)})
		}
		at += len(line)
	}
	return spans
}
