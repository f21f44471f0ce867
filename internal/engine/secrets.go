package engine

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

	"apnea/internal/state"
	"apnea/internal/text"
	"apnea/internal/vcs"
)

// secrets lists the new files of the phase that look like credentials, those
// in the coder's own commits included.
func (e *Engine) secrets(ctx context.Context, base state.Tree, s vcs.Snapshot) ([]string, error) {
	changes, err := e.vcs().Changes(ctx, base.ID, s.Tree)
	if err != nil {
		return nil, err
	}
	committed, err := e.vcs().AddedBetween(ctx, base.Head, s.Head)
	if err != nil {
		return nil, err
	}
	secrets := slices.DeleteFunc(append(pathsOf(changes, true), committed...), func(file string) bool {
		return !secretName(file) && !holdsPrivateKey(filepath.Join(e.root, file))
	})
	// A commit keeps a key that the working copy no longer has.
	keys, err := e.vcs().AddedWith(ctx, base.Head, s.Head, keyHeader)
	secrets = append(secrets, keys...)
	slices.Sort(secrets)
	return slices.Compact(secrets), err
}

// keyHeader matches the first line of a private key: alone on a line, or as a
// service account's JSON has it. Both git and Go read the expression.
const keyHeader = `(^[[:space:]]*|"private_key".*)-----BEGIN [A-Z0-9 ]*PRIVATE KEY`

func secretName(file string) bool {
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
