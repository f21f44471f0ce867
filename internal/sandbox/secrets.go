package sandbox

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"apnea/internal/proc"
)

// The usual credential stores, and the folders with the sockets of Docker and
// of password managers.
const (
	secretsInHome = `.ssh .aws .azure .gnupg .kube .docker .netrc .git-credentials .git-credential-cache .pypirc .pgpass
		.vault-token .password-store .gem/credentials .terraform.d/credentials.tfrc.json .1password .colima .lima .orbstack .rd
		.mozilla .thunderbird .var/app snap/firefox snap/chromium .local/share/keyrings .local/share/kwalletd
		.local/share/containers/podman/machine .cache/git/credential .cache/huggingface/token
		Library/Keychains Library/Cookies Library/Safari Library/Containers/com.docker.docker`
	secretsInConfig = `gh glab-cli hub gcloud op git/credentials containers/auth.json github-copilot rclone herdr
		google-chrome chromium BraveSoftware microsoft-edge vivaldi opera mozilla`
	secretsInApplicationSupport = "Google/Chrome Chromium Firefox BraveSoftware Arc glab-cli"

	// movedSecrets are variables that name such a store or socket.
	movedSecrets = `GNUPGHOME GH_CONFIG_DIR GLAB_CONFIG_DIR DOCKER_CONFIG KUBECONFIG NETRC CLOUDSDK_CONFIG PASSWORD_STORE_DIR
		AWS_SHARED_CREDENTIALS_FILE AWS_WEB_IDENTITY_TOKEN_FILE GOOGLE_APPLICATION_CREDENTIALS SSH_AUTH_SOCK HERDR_SOCKET_PATH`

	secretVariables = `GITHUB_TOKEN GH_TOKEN GH_ENTERPRISE_TOKEN GITHUB_ENTERPRISE_TOKEN GITHUB_PAT GITHUB_PERSONAL_ACCESS_TOKEN
		HOMEBREW_GITHUB_API_TOKEN GITLAB_TOKEN GITLAB_ACCESS_TOKEN GITLAB_PRIVATE_TOKEN GLAB_TOKEN GL_TOKEN OAUTH_TOKEN CI_JOB_TOKEN
		GITEA_TOKEN FORGEJO_TOKEN BITBUCKET_TOKEN ACTIONS_RUNTIME_TOKEN ACTIONS_ID_TOKEN_REQUEST_TOKEN
		SSH_AUTH_SOCK SSH_AGENT_PID GPG_AGENT_INFO GIT_ASKPASS SSH_ASKPASS DBUS_SESSION_BUS_ADDRESS`
)

func (p *Policy) hideSecrets(env proc.Env) {
	p.addIn(Hidden, home(env), secretsInHome)
	p.addIn(Hidden, Locate(env, "XDG_CONFIG_HOME", ".config"), secretsInConfig)
	p.addIn(Hidden, filepath.Join(home(env), "Library", "Application Support"), secretsInApplicationSupport)
	p.addIn(Hidden, Locate(env, "CARGO_HOME", ".cargo"), "credentials credentials.toml")
	for variable := range strings.FieldsSeq(movedSecrets) {
		p.add(Hidden, filepath.SplitList(env.Get(variable))...)
	}
	tmuxSocket, _, _ := strings.Cut(env.Get("TMUX"), ",")
	p.add(Hidden, tmuxSocket, filepath.Join(env.Get("TMUX_TMPDIR"), "tmux-"+strconv.Itoa(os.Getuid())))
	p.add(Hidden, usualDockerSocket, dockerSocket(env))
	p.Unset = strings.Fields(secretVariables)
}

const usualDockerSocket = "/var/run/docker.sock"

func dockerSocket(env proc.Env) string {
	if path, isSocket := strings.CutPrefix(env.Get("DOCKER_HOST"), "unix://"); isSocket {
		return filepath.Clean(path)
	}
	return usualDockerSocket
}
