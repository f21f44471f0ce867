package workcopy

import (
	"context"
	"io"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"

	"apnea/internal/text"
	"apnea/internal/vcs"
)

// Secrets lists the new files of the phase that look like credentials, those
// in the coder's own commits included.
func (t Tracker) Secrets(ctx context.Context, s vcs.Snapshot) ([]string, error) {
	base := t.Run.Phase.Base
	added, err := t.AddedPaths(ctx, base.ID, s.Tree)
	if err != nil {
		return nil, err
	}
	committed, err := t.Repo.AddedBetween(ctx, base.Head, s.Head)
	if err != nil {
		return nil, err
	}
	secrets := slices.DeleteFunc(append(added, committed...), func(file string) bool {
		return !isSecretName(file) && !holdsPrivateKey(filepath.Join(t.Root, file))
	})
	// A commit keeps a key that the working copy no longer has.
	keys, err := t.Repo.AddedWith(ctx, base.Head, s.Head, keyHeader)
	secrets = append(secrets, keys...)
	slices.Sort(secrets)
	return slices.Compact(secrets), err
}

// keyHeader matches the first line of a private key: alone on a line, or as a
// service account's JSON has it. Both git and Go read the expression.
const keyHeader = `(^[[:space:]]*|"private_key".*)-----BEGIN [A-Z0-9 ]*PRIVATE KEY`

func isSecretName(file string) bool {
	name := strings.ToLower(path.Base(file))
	if name == ".env" || strings.HasPrefix(name, ".env.") {
		return !slices.Contains([]string{".example", ".sample", ".template", ".dist", ".defaults"}, path.Ext(name))
	}
	return slices.Contains([]string{"id_rsa", "id_dsa", "id_ecdsa", "id_ed25519"}, name) ||
		slices.Contains([]string{".p12", ".pfx", ".ppk"}, path.Ext(name))
}

func holdsPrivateKey(file string) bool {
	f, err := os.OpenFile(file, os.O_RDONLY|syscall.O_NOFOLLOW|syscall.O_NONBLOCK, 0)
	if err != nil {
		return false
	}
	defer f.Close()
	head, _ := io.ReadAll(io.LimitReader(f, 16<<10))
	content := text.Decode(head)
	return strings.Contains(content, "PRIVATE KEY") && regexp.MustCompilePOSIX(keyHeader).MatchString(content)
}
