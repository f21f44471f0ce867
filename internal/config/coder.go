package config

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/tailscale/hujson"

	"apnea/internal/jsonc"
	"apnea/internal/state"
	"apnea/internal/text"
)

// WithProfile returns the global file with a profile that is a copy of an agent, and
// escalates to another or, for "", to none. It replaces a profile of that name.
func WithProfile(file string, old []byte, name, agent, escalate string) ([]byte, error) {
	c := defaultConfig()
	if err := c.applyFile(file, old, globalFile); err != nil {
		return nil, err
	}
	profile, err := c.Profile(agent)
	if err != nil {
		return nil, err
	}
	profile.Escalate = escalate
	value, _ := json.Marshal(profile) // It holds nothing that cannot be encoded.
	data, err := setMember(file, old, addition{"profiles", name, value})
	if err != nil {
		return nil, err
	}
	return data, defaultConfig().applyFile(file, data, globalFile)
}

// WithCoder returns a global or a project's file in which this profile is the coder.
func WithCoder(file string, old []byte, profile string) ([]byte, error) {
	return setMember(file, old, addition{"roles", string(state.Coder), objectWithOneMember("profile", profile)})
}

// NamesCoder reports whether a file chooses the coder.
func NamesCoder(data []byte) bool {
	root, err := jsonc.SyntaxTree(blankAsEmptyObject(data))
	return err == nil && findMember(findMember(&root, "roles"), string(state.Coder)) != nil
}

// setMember is addMembers for one member, which it replaces if it is there.
func setMember(file string, old []byte, a addition) ([]byte, error) {
	root, err := jsonc.SyntaxTree(blankAsEmptyObject(old))
	if err != nil {
		return nil, refuseSyntax(file, err)
	}
	section := findMember(&root, a.section)
	if root.Value.Kind() != '{' || section != nil && section.Value.Kind() != '{' {
		return nil, refuseSyntax(file, fmt.Errorf("must be an object, and so must its `%s`", a.section))
	}
	member := findMember(section, a.name)
	if member == nil {
		return addMembers(file, old, []addition{a})
	}
	value, err := hujson.Parse(a.value)
	if err != nil {
		return nil, fmt.Errorf("set %s.%s: %w", a.section, text.Line(a.name, 60), err)
	}
	member.Value = value.Value
	return root.Pack(), nil
}

// findMember returns nil for what is no object, or has no such member.
func findMember(parent *hujson.Value, name string) *hujson.Value {
	if parent == nil {
		return nil
	}
	object, isObject := parent.Value.(*hujson.Object)
	if !isObject {
		return nil
	}
	at := slices.IndexFunc(object.Members, func(member hujson.ObjectMember) bool { return member.Name.Value.(hujson.Literal).String() == name })
	if at < 0 {
		return nil
	}
	return &object.Members[at].Value
}
