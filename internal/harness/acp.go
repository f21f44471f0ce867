package harness

import (
	"os"
	"slices"
	"strings"

	"apnea/internal/acp"
	"apnea/internal/proc"
	"apnea/internal/sandbox"
)

// acpAgent is a client that apnea knows only through the Agent Client Protocol.
type acpAgent struct {
	name string
	// programs are the names that it is installed under, the plainest first.
	programs, arguments string
	// folders hold its login and its sessions, from the user's home. guarded is as in clientHome.
	folders, guarded string
	keys             string
	hosts            string
	anyVendor        bool
}

func acpAgents() []acpAgent {
	return []acpAgent{{
		name: "copilot", programs: "copilot", arguments: "--acp",
		folders: ".copilot", guarded: "config.json? settings.json? mcp-config.json copilot-instructions.md? hooks/ agents? skills?",
		keys: "COPILOT_GITHUB_TOKEN", hosts: "*.githubcopilot.com api.github.com",
	}, {
		name: "cursor", programs: "cursor-agent agent", arguments: "acp",
		folders: ".cursor .config/cursor", guarded: "mcp.json hooks.json? extensions? rules? commands? skills?",
		keys: "CURSOR_API_KEY", hosts: "*.cursor.sh *.cursor.com",
	}, {
		name: "goose", programs: "goose", arguments: "acp",
		folders: ".config/goose .local/share/goose .local/state/goose", guarded: "config.yaml? .goosehints? recipes?", anyVendor: true,
	}, {
		name: "qwen", programs: "qwen", arguments: "--acp",
		folders: ".qwen", guarded: "settings.json QWEN.md extensions/ commands/ .env? skills? agents?",
		keys: "DASHSCOPE_API_KEY", hosts: "*.qwen.ai *.aliyuncs.com", anyVendor: true,
	}, {
		name: "kimi", programs: "kimi", arguments: "acp",
		folders: ".kimi", guarded: "config.toml? mcp.json? skills?",
		keys: "KIMI_API_KEY MOONSHOT_API_KEY", hosts: "*.kimi.com *.moonshot.ai *.moonshot.cn",
	}, {
		name: "droid", programs: "droid", arguments: "exec --output-format acp",
		folders: ".factory", guarded: "settings.json mcp.json? hooks? droids? commands? skills? bin?",
		keys: "FACTORY_API_KEY", hosts: "*.factory.ai",
	}}
}

// KnownNames lists every agent that needs no configuration: the presets, then those
// that speak the protocol.
func KnownNames() []string {
	names := Names()
	for _, agent := range acpAgents() {
		names = append(names, agent.name)
	}
	return names
}

func acpAgentNamed(name string) (acpAgent, bool) {
	for _, agent := range acpAgents() {
		if agent.name == name || strings.Fields(agent.programs)[0] == name {
			return agent, true
		}
	}
	return acpAgent{}, false
}

// program returns the name that the agent has on PATH, or else its plainest.
func (a acpAgent) program(env proc.Env) (name string, found bool) {
	names := strings.Fields(a.programs)
	for _, name := range names {
		if _, err := env.Find("", name); err == nil {
			return name, true
		}
	}
	return names[0], false
}

// isInstalled does not take just any program for an agent: "goose" is also a tool for
// databases, and "agent" could be anything.
func (a acpAgent) isInstalled(env proc.Env) bool {
	name, found := a.program(env)
	if found && (name == "goose" || name == "agent") {
		_, err := os.Stat(a.home(env).folders[0])
		return err == nil
	}
	return found
}

func (a acpAgent) home(env proc.Env) clientHome {
	home := clientHome{guarded: a.guarded, hosts: strings.Fields(a.hosts), anyVendor: a.anyVendor}
	for folder := range strings.FieldsSeq(a.folders) {
		home.folders = append(home.folders, sandbox.Locate(env, "", folder))
	}
	return home
}

func (a acpAgent) preset() preset {
	return preset{name: a.name, home: a.home, keys: strings.Fields(a.keys)}
}

// SpeaksACP reports whether the profile's headless agent is driven through the protocol.
func (p Profile) SpeaksACP() bool {
	_, known := acpAgentNamed(p.Harness)
	return len(p.OneShot) == 0 && (len(p.ACP) > 0 || known)
}

func (p Profile) acpCommand(r request) Command {
	turn := &acp.Turn{Session: r.Continues, Effort: p.Effort, Leave: acp.Leave{Anything: r.full || r.confined, Root: r.Root, Outbox: r.Outbox, EditsTree: r.isCoder()}}
	if r.isCoder() {
		turn.Leave.Commands = r.verifyLines()
	}
	if !strings.Contains(strings.Join(p.ACP, " "), "{model}") {
		turn.Model = p.Model
	}
	c := Command{Argv: p.fill(p.ACP), ACP: turn, Advice: strings.TrimSpace(r.advice() + " " + endSoon)}
	if agent, known := acpAgentNamed(p.Harness); known && len(p.ACP) == 0 {
		program, _ := agent.program(r.Env)
		c.Argv = slices.Concat([]string{program}, strings.Fields(agent.arguments))
	}
	return c
}
