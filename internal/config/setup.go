package config

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tailscale/hujson"

	"apnea/internal/harness"
	"apnea/internal/jsonc"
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

// addition is a member that setup adds to a section, such as "profiles".
type addition struct {
	section, name string
	value         json.RawMessage
}

// SetupGlobal adds a profile for each agent on PATH and a profile for each role
// that has none. It returns the configuration as it will then be.
func SetupGlobal(env proc.Env, name string, old []byte, force bool) (Edit, *Config, error) {
	c := defaultConfig()
	err := c.applyFile(name, old, globalFile)
	malformed := err != nil
	if malformed {
		if !force {
			return Edit{}, nil, err
		}
		c = defaultConfig()
		old = nil
	}
	var additions []addition
	for _, preset := range harness.Installed(env) {
		if _, exists := c.Profiles[preset]; !exists {
			c.Profiles[preset] = harness.Profile{Name: preset, Harness: preset}
			additions = append(additions, addition{"profiles", preset, objectWithOneMember("harness", preset)})
		}
	}
	cast, err := c.Cast(env, nil)
	if err != nil {
		return Edit{}, nil, err
	}
	for _, role := range state.Workers() {
		if p, found := cast[role]; found && c.Roles[role] == "" {
			c.Roles[role] = p.Name
			additions = append(additions, addition{"roles", string(role), objectWithOneMember("profile", p.Name)})
		}
	}
	data, err := addMembers(name, old, additions)
	return Edit{Data: data, Malformed: malformed}, c, err
}

// SetupProject copies c's roles into a project's file, where it has none.
func (c *Config) SetupProject(name string, old []byte, force bool) (Edit, error) {
	project := defaultConfig()
	project.Profiles = maps.Clone(c.Profiles)
	err := project.applyFile(name, old, projectFile)
	malformed := err != nil
	if malformed {
		if !force {
			return Edit{}, err
		}
		project = defaultConfig()
		old = nil
	}
	var additions []addition
	for _, role := range state.Workers() {
		if _, defined := c.Profiles[c.Roles[role]]; defined && project.Roles[role] == "" {
			additions = append(additions, addition{"roles", string(role), objectWithOneMember("profile", c.Roles[role])})
		}
	}
	data, err := addMembers(name, old, additions)
	return Edit{Data: data, Malformed: malformed}, err
}

func objectWithOneMember(key, value string) json.RawMessage {
	return fmt.Appendf(nil, "{%s: %s}", []byte(hujson.String(key)), []byte(hujson.String(value)))
}

// addMembers adds members to a valid file and keeps every byte of it, comments too.
func addMembers(name string, old []byte, additions []addition) ([]byte, error) {
	if len(additions) == 0 && old != nil {
		return nil, nil
	}
	root, err := jsonc.SyntaxTree(blankAsEmptyObject(old))
	if err != nil {
		return nil, refuseSyntax(name, err)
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

// appendMember adds a member on a line of its own. A comment at the end of the
// object stays beside the member that it followed.
func appendMember(object *hujson.Object, depth int, name string, value hujson.ValueTrimmed) {
	newlineAndIndent := func(depth int) []byte { return []byte("\n" + strings.Repeat("  ", depth)) }
	before := slices.Concat(bytes.TrimRight(object.AfterExtra, " \t\n"), newlineAndIndent(depth))
	object.Members = append(object.Members, hujson.ObjectMember{
		Name:  hujson.Value{BeforeExtra: before, Value: hujson.String(name)},
		Value: hujson.Value{BeforeExtra: []byte(" "), Value: value},
	})
	object.AfterExtra = newlineAndIndent(depth - 1)
}
