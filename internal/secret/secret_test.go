package secret

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// These are put together here, so that no scanner takes this file for a leak.
const (
	token = "ghp" + "_Zq8Lm2Xv7Rt4Yb9Nc3Kd6Fh1Jw5Gs0PaUe2T"
	key   = "-----BEGIN RSA PRIVATE" + " KEY-----\nMIIEowIBAAKCAQEAu7Zq8Lm2Xv7Rt4Yb9Nc3Kd6Fh1Jw5Gs0PaUe2TzLq8Vm2Xv7\nRt4Yb9Nc3Kd6Fh1Jw5Gs0PaUe2T\n-----END RSA PRIVATE KEY-----"
)

func TestEveryRuleOfGitleaksIsUsable(t *testing.T) {
	set := rules()
	require.Greater(t, len(set.Rules), 200)
	for _, r := range set.Rules {
		if r.Regex == nil {
			require.Equal(t, "pkcs12-file", r.ID, "a rule for a name alone belongs in IsCredentialFile")
			continue
		}
		require.NotEmpty(t, r.Keywords, r.ID)
		require.NotNil(t, r.Regex.compiled())
		for _, a := range append(r.Allowlists, set.Allowlist) {
			for _, p := range append(a.Paths, a.Regexes...) {
				require.NotNil(t, p.compiled())
			}
		}
	}
}

func TestFind(t *testing.T) {
	for _, c := range []struct{ path, text, rule string }{
		{"a.go", "x\nconst token = \"" + token + "\"\ny", "github-pat"},
		{"a.go", "token =\r\n  " + token + "\r\n", "github-pat"},
		{"a.go", token + " // " + AllowMark, ""},
		{"a.go", token + "\n// " + AllowMark, "github-pat"},
		{"a.go", "ghp_" + strings.Repeat("x", 36), ""},
		{"a.sh", "AWS=AKIA" + "Z7QW3RT5YU2IOP4K", "aws-access-token"},
		{"a.sh", "AWS=AKIA" + "IOSFODNN7EXAMPLE", ""},
		{"a.txt", "one\ntwo\n" + key, "private-key"},
		{"vendor/github.com/a/b/x.go", token, "github-pat"},
		{"go.sum", `key = "Zq8Lm2Xv7Rt4` + `Yb9Nc3Kd"`, ""},
		{".npmrc", "//registry.example/:_authToken=abcdef", "npmrc-token"},
		{".npmrc", "//registry.example/:_authToken=${NPM_TOKEN}", ""},
		{"db.txt", "postgres://admin:" + "S3cr3tPassw0rd9x@db.example/x", "password-in-url"},
		{"db.txt", "postgres://admin:postgres_password@db/x", ""},
		{"main.tf", `password = "k3j9x0q7` + `w1"`, "hashicorp-tf-password"},
	} {
		var rules []string
		for _, found := range Find(c.path, c.text) {
			rules = append(rules, found.Rule)
		}
		require.Equal(t, c.rule, strings.Join(rules, ","), c.text)
	}
}

func TestCredentialFiles(t *testing.T) {
	for file := range strings.FieldsSeq(".env a/.ENV.local prod.env .netrc home/.aws/credentials id_rsa cert.p12") {
		require.True(t, IsCredentialFile(file), file)
	}
	for file := range strings.FieldsSeq(".env.example example.env .env.prod.sample env.go .env.d.ts credentials id_rsa.pub my.netrc.md") {
		require.False(t, IsCredentialFile(file), file)
	}
}

func TestMaskingIsTheSameInAnyPieces(t *testing.T) {
	env := []string{
		"DEPLOY_TOKEN=an ordinary phrase", "MYSQL_PWD=another long phrase", "CACHE_KEY=short", "GIT_AUTHOR_NAME=A long author name", "SSH_AUTH_SOCK=/tmp/agent.socket",
		"DATABASE_URL=postgres://app:correct-horse-battery@db/app",
	}
	const kept = "short, A long author name, /tmp/agent.socket\n"
	text := kept + "an ordinary phrase another long phrase\npostgres://app:correct-horse-battery@db/app\n" + key + "\nlast " + token
	const wanted = kept + "[masked] [masked]\npostgres://app:[masked]@db/app\n[masked]\nlast [masked]"
	require.Equal(t, wanted, Mask(text, env))
	for _, size := range []int{1, 7, 100} {
		var out strings.Builder
		w := NewWriter(&out, env)
		for at := 0; at < len(text); at += size {
			_, err := w.Write([]byte(text[at:min(len(text), at+size)]))
			require.NoError(t, err)
		}
		require.NoError(t, w.Flush())
		require.Equal(t, wanted, out.String())
	}
}

func BenchmarkFind(b *testing.B) {
	source, err := os.ReadFile("../vcs/git.go")
	require.NoError(b, err)
	b.SetBytes(int64(len(source)))
	for b.Loop() {
		Find("git.go", string(source))
	}
}
