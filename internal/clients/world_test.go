//go:build agents

package clients

import (
	"fmt"
	"net"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"

	"apnea/internal/disk"
	"apnea/internal/testenv"

	"github.com/stretchr/testify/require"
)

// programs is the folder with apnea, node and the clients.
var programs = os.Getenv("APNEA_TEST_PROGRAMS")

func TestMain(m *testing.M) {
	links, err := net.Interfaces()
	for _, link := range links {
		if link.Flags&net.FlagUp != 0 && link.Flags&net.FlagLoopback == 0 {
			err = fmt.Errorf("%s is up", link.Name)
		}
	}
	if err != nil || programs == "" {
		fmt.Fprintln(os.Stderr, "real clients run only with no network: use scripts/test-agents;", err)
		os.Exit(2)
	}
	os.Exit(m.Run())
}

// world is a repository whose user has all five clients, set up for the mock.
type world struct {
	*testing.T
	*testenv.World
	repo string
	// store is where a seat with no run around it keeps its files.
	store string
	model *model
	heard *overheard
}

func newWorld(t *testing.T, flavour testenv.Flavour) *world {
	t.Parallel()
	// Codex's own sandbox leaves /tmp writable, which would hide its limits.
	root, err := os.MkdirTemp("/var/tmp", "apnea")
	require.NoError(t, err)
	t.Cleanup(func() { _ = disk.RemoveTree(root) })
	place, err := testenv.At(root)
	require.NoError(t, err)
	w := &world{T: t, World: place}
	w.repo = w.Repo(t, flavour)
	w.store = filepath.Join(w.repo, ".git", "apnea", "checkouts", "main")
	if flavour == testenv.JJ {
		w.store = filepath.Join(w.repo, ".jj", "apnea", "checkouts", "main")
	}
	w.model = &model{root: w.repo}
	w.heard = &overheard{next: w.model}
	server := httptest.NewServer(w.heard)
	t.Cleanup(server.Close)
	const key = "an-invented-key-for-the-mock"
	w.Env = w.Env.With("PATH="+programs+":"+w.Env.Get("PATH"), "SHELL="+filepath.Join(w.Root, "tools", "bash"),
		"ANTHROPIC_BASE_URL="+server.URL+"/claude", "ANTHROPIC_API_KEY="+key, "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1",
		"MOCK_KEY="+key, "GEMINI_API_KEY="+key, "GOOGLE_GEMINI_BASE_URL="+server.URL+"/gemini", "GEMINI_MODEL=gemini-2.5-pro", "PI_OFFLINE=1",
		"OPENCODE_DISABLE_MODELS_FETCH=1", "OPENCODE_DISABLE_AUTOUPDATE=1", "OPENCODE_DISABLE_DEFAULT_PLUGINS=1", "OPENCODE_DISABLE_LSP_DOWNLOAD=1",
		// The clients' own retries take minutes, and are not what is tested.
		"CLAUDE_CODE_MAX_RETRIES=0")
	home, err := disk.Open(w.Home)
	require.NoError(t, err)
	for name, content := range map[string]string{
		".claude.json": fmt.Sprintf(`{"hasCompletedOnboarding":true,"customApiKeyResponses":{"approved":[%q],"rejected":[]},`+
			`"projects":{%q:{"hasTrustDialogAccepted":true}}}`, key[len(key)-20:], w.repo),
		".codex/config.toml": fmt.Sprintf("model='mock-model'\nmodel_provider='mock'\ncheck_for_update_on_startup=false\n"+
			"[projects.%q]\ntrust_level='trusted'\n"+
			"[model_providers.mock]\nname='mock'\nbase_url='%s/codex/v1'\nenv_key='MOCK_KEY'\nwire_api='responses'\nstream_max_retries=0\n", w.repo, server.URL),
		".gemini/settings.json": `{"security":{"auth":{"selectedType":"gemini-api-key"}},"general":{"maxAttempts":1}}`,
		".pi/agent/models.json": fmt.Sprintf(`{"providers":{"mock":{"baseUrl":"%s/pi/v1","api":"openai-completions","apiKey":%q,`+
			`"models":[{"id":"mock-model","cost":{"input":1,"output":1,"cacheRead":0,"cacheWrite":0}}]}}}`, server.URL, key),
		".pi/agent/settings.json": `{"defaultProvider":"mock","defaultModel":"mock-model","retry":{"enabled":false}}`,
		".config/opencode/opencode.json": fmt.Sprintf(`{"model":"mock/mock-model","provider":{"mock":{"npm":"@ai-sdk/openai-compatible",`+
			`"options":{"baseURL":"%s/opencode/v1","apiKey":%q},"models":{"mock-model":{"cost":{"input":1,"output":1}}}}}}`, server.URL, key),
	} {
		require.NoError(t, home.WriteNoSync(name, []byte(content)))
	}
	return w
}
