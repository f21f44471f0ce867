package vcs

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// indexFacts are the entries of an index that need care.
type indexFacts struct {
	conflicts, submodules []string
	// flagged holds the entries that are skip-worktree or assume-unchanged.
	flagged map[string]Version
	// runFiles means that the index has more of .apnea than the configuration.
	runFiles bool
}

func (g *gitRepo) index() string { return filepath.Join(g.dir, "index") }

// examineIndex examines the user's index.
func (g *gitRepo) examineIndex(ctx context.Context) (indexFacts, error) {
	facts := indexFacts{flagged: map[string]Version{}}
	data, err := os.ReadFile(g.index())
	if errors.Is(err, fs.ErrNotExist) || isPlainIndex(data) {
		return facts, nil
	}
	out, err := g.git(ctx, call{}, "ls-files", "-z", "--stage", "-v")
	for _, record := range records(out) {
		about, path, _ := strings.Cut(record, "\t")
		f := strings.Fields(about)
		if len(f) != 4 {
			return facts, fmt.Errorf("read git ls-files: unexpected %q", record)
		}
		if f[3] != "0" {
			facts.conflicts = append(facts.conflicts, path)
		} else if f[0] != "H" {
			facts.flagged[path] = version{f[1], f[2]}.exported()
		}
		if f[1] == modeGitlink {
			facts.submodules = append(facts.submodules, path)
		}
		facts.runFiles = facts.runFiles || isRunFile(path)
	}
	facts.conflicts = slices.Compact(facts.conflicts)
	return facts, err
}

// isPlainIndex saves a process for the usual index: version 2, SHA-1, in one file,
// with none of those entries. For anything else, git is asked. The layout is in
// gitformat-index(5).
func isPlainIndex(data []byte) bool {
	const (
		header   = 12
		checksum = 20
		// These are offsets within an entry.
		modeAt   = 24
		flagsAt  = 60
		nameAt   = 62
		nameMask = 0xfff
		gitlink  = 0o160000
	)
	if len(data) < header || string(data[:8]) != "DIRC\x00\x00\x00\x02" {
		return false
	}
	rest := data[header:]
	for range binary.BigEndian.Uint32(data[8:]) {
		if len(rest) < nameAt {
			return false
		}
		// Every flag lies above the name's length.
		length := int(binary.BigEndian.Uint16(rest[flagsAt:]))
		size := (nameAt + length + 8) &^ 7
		if length >= nameMask || size > len(rest) || binary.BigEndian.Uint32(rest[modeAt:]) == gitlink {
			return false
		}
		name := rest[nameAt : nameAt+length]
		if bytes.IndexByte(rest[nameAt:], 0) != length || length > 0 && name[0] == '.' && isRunFile(string(name)) {
			return false
		}
		rest = rest[size:]
	}
	// An extension that readers may ignore begins with a capital.
	for len(rest) > checksum+8 && rest[0] >= 'A' && rest[0] <= 'Z' {
		rest = rest[min(len(rest), 8+int(binary.BigEndian.Uint32(rest[4:]))):]
	}
	return len(rest) == checksum
}
