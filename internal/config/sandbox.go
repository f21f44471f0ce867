package config

import (
	"slices"
	"strings"

	"apnea/internal/jsonc"
	"apnea/internal/sandbox"
	"apnea/internal/text"
)

// readSandbox lets a project's file tighten the user's settings, and never
// loosen them.
func (c *Config) readSandbox(section jsonc.Value, scope fileScope) {
	settings := &c.Sandbox
	for _, member := range section.Members("mode", "write", "read", "hide", "env", "hosts") {
		if scope == projectFile && slices.Contains([]string{"write", "read", "env"}, member.Name) {
			member.Refuse("would loosen the sandbox, which a project's file may not do; move it to your global configuration")
		}
		switch member.Name {
		case "mode":
			mode := jsonc.OneOf(member, sandbox.Modes()...)
			if scope == projectFile && mode == sandbox.Off {
				member.Refuse("would switch the sandbox off, which a project's file may not do; use --sandbox off, or your global configuration")
			}
			if scope == globalFile || settings.Mode.Looser(mode) {
				settings.Mode = mode
			}
		case "write":
			settings.Write = readPaths(member)
		case "read":
			settings.Read = readPaths(member)
		case "hide":
			settings.Hide = append(settings.Hide, readPaths(member)...)
		case "env":
			settings.Env = readVariableNames(member)
		case "hosts":
			settings.Hosts = readHosts(member, settings.Hosts)
		}
	}
}

func readPaths(value jsonc.Value) []string {
	paths := readStrings(value)
	for _, path := range paths {
		otherUsersHome := strings.HasPrefix(path, "~") && path != "~" && !strings.HasPrefix(path, "~/")
		if strings.TrimSpace(path) == "" || otherUsersHome || strings.HasPrefix(path, "$") || strings.Contains(path, "*") {
			value.Refuse("has %q; write a plain path, which may begin with ~/, with no variable or wildcard", text.Line(path, 60))
		}
	}
	return paths
}

func readVariableNames(value jsonc.Value) []string {
	names := readStrings(value)
	for _, name := range names {
		if name == "" || strings.ContainsAny(name, "=$* ") {
			// The entry is not repeated, since it may hold a secret's value.
			value.Refuse(`must list the names of variables, such as ["GITHUB_TOKEN"], with no values or wildcards`)
		}
	}
	return names
}

// readHosts refuses a host that an earlier list does not allow.
func readHosts(value jsonc.Value, earlier sandbox.Hosts) sandbox.Hosts {
	hosts := sandbox.Hosts{}
	for _, host := range readStrings(value) {
		switch {
		case !sandbox.ValidHost(host):
			value.Refuse("has %q; write a name such as example.com or *.example.com, with a port if you like, and no scheme or path", text.Line(host, 60))
		case !earlier.Allows(host):
			value.Refuse("has %q, which your global `sandbox.hosts` does not allow; add it there, or remove it here", host)
		}
		hosts = append(hosts, host)
	}
	return hosts
}
