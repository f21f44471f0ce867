package harness

import (
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"apnea/internal/disk"
	"apnea/internal/proc"
	"apnea/internal/sandbox"
	"apnea/internal/state"
)

// commonKeys are the API keys that a client which serves many vendors may use,
// and rareKeys further ones.
const (
	commonKeys = `ANTHROPIC_API_KEY OPENAI_API_KEY GEMINI_API_KEY OPENROUTER_API_KEY OPENCODE_API_KEY
		XAI_API_KEY GROQ_API_KEY MISTRAL_API_KEY DEEPSEEK_API_KEY`
	rareKeys = `ANTHROPIC_OAUTH_TOKEN AZURE_OPENAI_API_KEY GOOGLE_GENERATIVE_AI_API_KEY CEREBRAS_API_KEY FIREWORKS_API_KEY
		TOGETHER_API_KEY AI_GATEWAY_API_KEY ZAI_API_KEY MOONSHOT_API_KEY KIMI_API_KEY MINIMAX_API_KEY COPILOT_GITHUB_TOKEN CURSOR_API_KEY`
)

// clientHome is what a client keeps outside the repository, and logs in with.
type clientHome struct {
	// folders hold its login and its sessions. They stay the real ones: a login
	// that is refreshed in a copy is no longer valid in the original.
	folders []string
	// guarded names what, in the first folder, would run or be obeyed later, outside
	// the sandbox. A missing one is made empty, as a folder if its name ends in "/",
	// unless it ends in "?".
	guarded string
	// throwAway names folders there that it writes, and whose content it runs.
	throwAway string
	// conversations names the folder there in which the user's own "continue" looks.
	conversations string
	// readOnly, copied and hidden are further paths, with that treatment.
	readOnly, copied, hidden []string
	// settings is the file that says which provider it uses.
	settings string
	// variables hold logins, beside the preset's keys. anyVendor marks a client that
	// may use every vendor's key.
	variables []string
	anyVendor bool
	// hosts are those of its service.
	hosts []string
}

// cloud is a provider whose login also opens much else.
type cloud struct {
	// words mark its use, in lower case.
	words     []string
	variables string
	rules     func(proc.Env) []sandbox.Rule
}

func clouds() []cloud {
	readable := func(paths ...string) (rules []sandbox.Rule) {
		for _, path := range paths {
			if filepath.IsAbs(path) {
				rules = append(rules, sandbox.Rule{Path: path, Access: sandbox.Read})
			}
		}
		return rules
	}
	return []cloud{{
		words:     []string{"bedrock"},
		variables: "AWS_ACCESS_KEY_ID AWS_SECRET_ACCESS_KEY AWS_SESSION_TOKEN AWS_BEARER_TOKEN_BEDROCK",
		rules: func(env proc.Env) []sandbox.Rule {
			folder := sandbox.Locate(env, "", ".aws")
			return append(readable(folder, env.Get("AWS_SHARED_CREDENTIALS_FILE"), env.Get("AWS_WEB_IDENTITY_TOKEN_FILE")),
				sandbox.Rule{Path: filepath.Join(folder, "sso", "cache"), Access: sandbox.Write})
		},
	}, {
		words: []string{"vertex"},
		rules: func(env proc.Env) []sandbox.Rule {
			return readable(sandbox.Locate(env, "CLOUDSDK_CONFIG", ".config/gcloud"), env.Get("GOOGLE_APPLICATION_CREDENTIALS"))
		},
	}, {
		words: []string{"foundry", "azure"},
		rules: func(env proc.Env) []sandbox.Rule { return readable(sandbox.Locate(env, "", ".azure")) },
	}}
}

// Logins lists what any client logs in with, for the sandbox to keep from all
// but that client.
func Logins(env proc.Env) sandbox.Login {
	all := sandbox.Login{Variables: strings.Fields(commonKeys + " " + rareKeys)}
	for _, name := range KnownNames() {
		client := presetNamed(name)
		home := client.home(env)
		all.Paths = slices.Concat(all.Paths, home.folders, home.readOnly, home.copied)
		all.Variables = slices.Concat(all.Variables, client.keys, home.variables)
	}
	for name := range strings.FieldsSeq(".local/share/amp .claude.json.backup") {
		all.Paths = append(all.Paths, sandbox.Locate(env, "", name))
	}
	for _, provider := range clouds() {
		all.Variables = append(all.Variables, strings.Fields(provider.variables)...)
	}
	return all
}

// needs says what the profile's agent must have in a sandbox.
func (p Profile) needs(client preset, s Seat) sandbox.Agent {
	env := s.Sandbox.Env()
	home := clientHome{anyVendor: true}
	if client.home != nil {
		home = client.home(env)
	}
	agent := sandbox.Agent{
		Edits: s.Role == state.Coder, Outbox: s.Outbox,
		Rules: home.rules(env, s.Sandbox.Backend()),
		Keeps: slices.Concat(client.keys, home.variables),
		Hosts: slices.DeleteFunc(home.hosts, func(host string) bool { return host == "" }),
	}
	if home.conversations != "" && s.Sandbox.Backend() == sandbox.Namespaces {
		folder := filepath.Join(home.folders[0], home.conversations)
		agent.Rules = append(agent.Rules, sandbox.Rule{Path: folder, Access: sandbox.Cache, MakeFolder: true, Owner: string(s.Role)})
	}
	settings, _ := disk.ReadFile(home.settings) // A client needs none.
	for _, name := range Logins(env).Variables {
		if home.anyVendor && !strings.HasPrefix(name, "AWS_") || strings.Contains(string(settings), name) {
			agent.Keeps = append(agent.Keeps, name)
		}
	}
	clues := strings.Join([]string{p.Provider, p.Model, string(settings), switchesOn(env, client)}, " ")
	for _, provider := range clouds() {
		if mentions(clues, provider.words...) {
			agent.Rules = append(agent.Rules, provider.rules(env)...)
			agent.Keeps = append(agent.Keeps, strings.Fields(provider.variables)...)
		}
	}
	return agent
}

// switchesOn names the variables that are set and turn a client to a cloud.
func switchesOn(env proc.Env, client preset) string {
	switches := map[string]string{
		"claude": "CLAUDE_CODE_USE_BEDROCK CLAUDE_CODE_USE_VERTEX CLAUDE_CODE_USE_FOUNDRY",
		"gemini": "GOOGLE_GENAI_USE_VERTEXAI",
	}
	on := slices.DeleteFunc(strings.Fields(switches[client.name]), func(name string) bool {
		return slices.Contains([]string{"", "0", "false"}, env.Get(name))
	})
	return strings.Join(on, " ")
}

func (h clientHome) rules(env proc.Env, backend sandbox.Backend) []sandbox.Rule {
	var rules []sandbox.Rule
	for _, folder := range h.folders {
		rules = append(rules, sandbox.Rule{Path: folder, Access: sandbox.Write, MakeFolder: true, Whole: true})
	}
	if backend == sandbox.Seatbelt && h.folders != nil {
		// On macOS the clients keep their logins in the keychain.
		rules = append(rules, sandbox.Rule{Path: sandbox.Locate(env, "", "Library/Keychains"), Access: sandbox.Write})
	}
	for name := range strings.FieldsSeq(h.guarded) {
		rules = append(rules, guardRule(h.folders[0], name))
	}
	for _, path := range h.readOnly {
		rules = append(rules, sandbox.Rule{Path: path, Access: sandbox.Read})
	}
	for _, path := range h.hidden {
		rules = append(rules, sandbox.Rule{Path: path, Access: sandbox.Hidden})
	}
	for _, path := range h.copied {
		rules = append(rules, sandbox.Rule{Path: path, Access: sandbox.Scratch, MakeFolder: true})
	}
	if backend == sandbox.Namespaces {
		for name := range strings.FieldsSeq(h.throwAway) {
			rules = append(rules, sandbox.Rule{Path: filepath.Join(h.folders[0], name), Access: sandbox.Scratch, MakeFolder: true})
		}
	}
	return rules
}

func guardRule(folder, name string) sandbox.Rule {
	rule := sandbox.Rule{Path: filepath.Join(folder, strings.TrimSuffix(name, "?")), Access: sandbox.Read}
	switch {
	case strings.HasSuffix(name, "?"):
	case strings.HasSuffix(name, "/"):
		rule.MakeFolder = true
	case strings.HasSuffix(name, ".json"):
		rule.MakeFile = new("{}\n")
	default:
		rule.MakeFile = new("")
	}
	return rule
}

// hostOf returns the host in an address, with its port if it names one.
func hostOf(address string) string {
	parsed, err := url.Parse(address)
	if err != nil {
		return ""
	}
	return parsed.Host
}
