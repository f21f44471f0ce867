package secret

import (
	"path"
	"slices"
	"strings"
)

// IsCredentialFile reports whether a path is one at which programs keep credentials.
func IsCredentialFile(file string) bool {
	file = "/" + strings.ToLower(file)
	name := path.Base(file)
	if isEnvFile(name) {
		return true
	}
	endings := []string{
		"/id_rsa", "/id_dsa", "/id_ecdsa", "/id_ed25519", "/id_ecdsa_sk", "/id_ed25519_sk", ".p12", ".pfx", ".ppk", ".jks", ".kdbx",
		"/.netrc", "/_netrc", "/.pgpass", "/.git-credentials", "/.pypirc", "/.vault-token", "/.aws/credentials", "/.kube/config",
		"/.docker/config.json", "/.cargo/credentials.toml", "/.gem/credentials", "/application_default_credentials.json",
		"/config/master.key", ".tfstate", ".tfstate.backup",
	}
	return slices.ContainsFunc(endings, func(ending string) bool { return strings.HasSuffix(file, ending) })
}

// isEnvFile accepts .env, .env.local and prod.env, but not a model for one.
func isEnvFile(name string) bool {
	if !strings.HasPrefix(name, ".env.") && !strings.HasSuffix(name, ".env") {
		return false
	}
	words := strings.FieldsFunc(name, func(r rune) bool { return r == '.' || r == '-' || r == '_' })
	models := []string{"example", "sample", "template", "tmpl", "dist", "default", "defaults", "schema"}
	isModel := slices.ContainsFunc(words, func(word string) bool { return slices.Contains(models, word) })
	// .env.d.ts and its like are source code.
	return !isModel && !slices.Contains([]string{".ts", ".js", ".mjs", ".cjs"}, path.Ext(name))
}

// isSecretName reports whether a variable's name says that its value is a credential.
func isSecretName(name string) bool {
	words := strings.Split(strings.ToUpper(name), "_")
	if slices.Contains([]string{"FILE", "PATH", "DIR", "SOCK", "URL", "URI", "HOST", "NAME", "USER", "TYPE", "ID"}, words[len(words)-1]) {
		return false
	}
	if strings.HasSuffix(name, "_PWD") {
		return true
	}
	return slices.ContainsFunc(words, func(word string) bool {
		endsWith := func(ending string) bool { return strings.HasSuffix(word, ending) }
		return slices.Contains([]string{"KEY", "PASS", "PAT", "AUTH", "DSN", "COOKIE", "WEBHOOK"}, word) ||
			slices.ContainsFunc([]string{"TOKEN", "SECRET", "PASSWORD", "PASSWD", "PASSPHRASE", "APIKEY", "CREDENTIAL", "CREDENTIALS"}, endsWith)
	})
}
