package engine

import (
	"bytes"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"apnea/internal/vcs"
)

// secrets lists the new files of the phase that look like credentials, those
// in the coder's own commits included.
func (tx *txn) secrets(s vcs.Snapshot) ([]string, error) {
	base := tx.run.Facts.Base
	changes, err := tx.changes(base.ID, s.Tree)
	if err != nil {
		return nil, err
	}
	added := pathsOf(changes, true)
	if s.Head != base.Head {
		committed, err := tx.vcs().AddedBetween(tx.ctx, base.Head, s.Head)
		if err != nil {
			return nil, err
		}
		added = append(added, committed...)
		slices.Sort(added)
	}
	return slices.DeleteFunc(slices.Compact(added), func(file string) bool {
		return !secretName(file) && !holdsPrivateKey(filepath.Join(tx.root, file))
	}), nil
}

func secretName(file string) bool {
	name := strings.ToLower(path.Base(file))
	if name == ".env" || strings.HasPrefix(name, ".env.") {
		return !slices.Contains([]string{".example", ".sample", ".template", ".dist", ".defaults"}, path.Ext(name))
	}
	return slices.Contains([]string{"id_rsa", "id_dsa", "id_ecdsa", "id_ed25519"}, name) ||
		slices.Contains([]string{".p12", ".pfx", ".ppk"}, path.Ext(name))
}

// holdsPrivateKey looks for a key's PEM header at the start of a line, or as a
// service account's JSON has it.
func holdsPrivateKey(file string) bool {
	f, err := os.OpenFile(file, os.O_RDONLY|syscall.O_NOFOLLOW|syscall.O_NONBLOCK, 0)
	if err != nil {
		return false
	}
	defer f.Close()
	head, _ := io.ReadAll(io.LimitReader(f, 16<<10))
	for line := range bytes.Lines(head) {
		before, label, found := bytes.Cut(line, []byte("-----BEGIN "))
		label, _, _ = bytes.Cut(label, []byte("-----"))
		opens := len(before) == 0 || bytes.Contains(before, []byte(`"private_key"`))
		if found && opens && bytes.Contains(label, []byte("PRIVATE KEY")) {
			return true
		}
	}
	return false
}
