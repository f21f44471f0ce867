package cases

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"io"
	"io/fs"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"

	"apnea/internal/ladder/files"
	"apnea/internal/ladder/rules"
)

// Digest hashes what decides a run of this variant. The solution, the other
// variants and the layout of case.json are no part of that.
func (c *Case) Digest(ctx context.Context) (rules.Digest, error) {
	start := files.Of(files.Bytes("commit", c.Base))
	if c.Base == "" {
		start = c.Start(ctx).Under(workspaceDir)
	}
	task, err := hashOf(files.Pretty(c.Task), start)
	if err != nil {
		return rules.Digest{}, c.refuseFile(workspaceDir, err)
	}
	grading, err := hashOf(files.Pretty(c.Grading), c.Hidden())
	if err != nil {
		return rules.Digest{}, c.refuseFile(hiddenDir, err)
	}
	return rules.Digest{Task: task, Grading: grading}, nil
}

// digestLength is the number of hex digits that are kept of a hash.
const digestLength = 16

func hashOf(settings string, tree files.Tree) (string, error) {
	hash, err := files.Join(files.Of(files.Bytes("", settings)), tree).Hash()
	return hash[:digestLength], err
}

// Cache remembers digests by what stat says about a case's files.
type Cache map[string]cacheEntry

type cacheEntry struct {
	Stamp string `json:"stamp"`
	rules.Digest
}

// Digest is Case.Digest, and reads no file of a case that has not changed. It
// reports whether it added to the cache.
func (s Catalog) Digest(ctx context.Context, pin rules.Pin, cache Cache) (rules.Digest, bool, error) {
	stamp := s.statStamp(pin)
	if known := cache[pin.String()]; stamp != "" && known.Stamp == stamp {
		return known.Digest, false, nil
	}
	c, err := s.Load(ctx, pin)
	if err != nil {
		return rules.Digest{}, false, err
	}
	digest, err := c.Digest(ctx)
	// A base such as "main" is not cached, since it moves while no file of the case does.
	if err != nil || stamp == "" || c.Base != c.spec.Base {
		return digest, false, err
	}
	cache[pin.String()] = cacheEntry{stamp, digest}
	return digest, true, nil
}

// Settling is how long a changed case is hashed anew each time: a second edit
// within one tick of the file system's clock would leave the same stamp.
const Settling = time.Second

// statStamp hashes what stat says about a case's files. It returns "" if that could
// miss an edit: a file has only just changed, or a part of the case is a link.
func (s Catalog) statStamp(pin rules.Pin) string {
	dir, err := s.caseFolder(pin)
	if err != nil {
		return ""
	}
	h := sha256.New()
	settled := time.Now().Add(-Settling).UnixNano()
	err = files.Walk(dir, func(name string, entry fs.DirEntry) error {
		var st unix.Stat_t
		if err := unix.Lstat(filepath.Join(dir, name), &st); err != nil {
			return err
		}
		if st.Ctim.Nano() > settled || entry.Type() == files.Link && filepath.Dir(name) == "." {
			return fs.SkipAll
		}
		_, _ = io.WriteString(h, name)
		return binary.Write(h, binary.LittleEndian, []int64{0, st.Size, st.Ctim.Nano(), st.Mtim.Nano(), int64(st.Ino)})
	})
	if err != nil {
		return ""
	}
	return hex.EncodeToString(h.Sum(nil))[:digestLength]
}
