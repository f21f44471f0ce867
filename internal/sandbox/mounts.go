package sandbox

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"apnea/internal/disk"
)

// mount is a rule as the namespaces back end carries it out.
type mount struct {
	Path   string
	Access Access
	Folder bool
	Owner  string
	// Upper takes the writes to a copy, and Work is overlayfs's own. Earlier is
	// the run's layer, where the copy reads it and does not add to it.
	Upper, Work, Earlier string
}

// planMounts leaves out each rule that changes nothing, since a mount takes time.
func planMounts(all rules) []mount {
	var kept rules
	for _, rule := range all {
		outer := kept.decide(rule.Path)
		switch {
		case rule.Access == outer.Access && rule.Access != Private:
			continue
		case rule.Access == Hidden && outer.Access == Private:
			continue
		case outer.Access == Write:
			// A mount cannot be renamed, but the folders above it could be, and
			// then be replaced.
			kept = append(kept, between(outer.Path, rule.Path)...)
		}
		kept = append(kept, rule)
	}
	var mounts []mount
	for _, rule := range kept {
		if info, err := os.Lstat(rule.Path); err == nil {
			mounts = append(mounts, mount{Path: rule.Path, Access: rule.Access, Folder: info.IsDir(), Owner: rule.Owner})
		}
	}
	return mounts
}

// between returns writable rules for the folders on the way from outer to inner.
func between(outer, inner string) rules {
	var list rules
	for folder := filepath.Dir(inner); len(folder) > len(outer); folder = filepath.Dir(folder) {
		list = append(list, Rule{Path: folder, Access: Write})
	}
	slices.Reverse(list)
	return list
}

// copies are the folders on disk behind one sandbox's overlays.
type copies struct {
	scratch *lockedFolder
	// layer is set if this sandbox adds to the run's caches. Only one overlay at
	// a time may write to a folder, so a second sandbox reads that layer, and
	// writes to its scratch folder.
	layer *lockedFolder
}

// prepareCopies makes the folders for each mount that is a copy.
func (p *Policy) prepareCopies(mounts []mount) (*copies, error) {
	scratch, err := p.Area.newScratch()
	if err != nil {
		return nil, err
	}
	c := &copies{scratch: scratch}
	if p.FillsLayer && os.MkdirAll(p.Layer, 0o700) == nil {
		c.layer, _ = lockFolder(p.Layer)
		_ = os.Chtimes(p.Layer, time.Time{}, time.Now()) // The sweep goes by this.
	}
	for i := range mounts {
		m := &mounts[i]
		if !m.Access.isCopy() || !m.Folder {
			continue
		}
		m.Upper = filepath.Join(scratch.path, "upper"+strconv.Itoa(i))
		m.Work = filepath.Join(scratch.path, "work"+strconv.Itoa(i))
		if lasting := filepath.Join(p.Layer, digest(m.Path+m.Owner)); m.Access == Cache && (c.layer != nil || m.Owner != "") {
			m.Upper = lasting
		} else if m.Access == Cache && exists(lasting) {
			m.Earlier = lasting
		}
		err := cmp.Or(os.MkdirAll(m.Upper, 0o777), os.Mkdir(m.Work, 0o700))
		if err == nil && m.Path == filepath.Join(p.Tree, ".apnea") {
			err = shieldFromClean(m.Upper)
		}
		if err != nil {
			c.remove()
			return nil, fmt.Errorf("make the sandbox's copy of %s: %w", m.Path, err)
		}
	}
	return c, nil
}

// shieldFromClean puts an empty repository into a copy. `git clean` would fail
// on removing the copy's folder, which is a mount, but it leaves a folder with a
// repository in it alone.
func shieldFromClean(upper string) error {
	repository := filepath.Join(upper, "outbox", ".git")
	return cmp.Or(
		os.MkdirAll(filepath.Join(repository, "objects"), 0o777),
		os.Mkdir(filepath.Join(repository, "refs"), 0o777),
		os.WriteFile(filepath.Join(repository, "HEAD"), []byte("ref: refs/heads/main\n"), 0o666),
	)
}

func (c *copies) locks() []*os.File {
	if c.layer == nil {
		return []*os.File{c.scratch.lock}
	}
	return []*os.File{c.scratch.lock, c.layer.lock}
}

func (c *copies) remove() {
	if c.layer != nil {
		c.layer.release()
	}
	c.scratch.remove()
}

// saveFromCopy gives a file the content that it got inside a copy, if any.
func saveFromCopy(mounts []mount, path string) error {
	real, _ := trace(path)
	for _, m := range slices.Backward(mounts) {
		if m.Upper == "" || !within(real, m.Path) {
			continue
		}
		// The command wrote this folder, so no link in it may lead out.
		upper, err := disk.Open(m.Upper)
		if err != nil {
			return err
		}
		defer upper.Close()
		name := real[len(m.Path)+1:]
		if info, err := upper.Lstat(name); err != nil || !info.Mode().IsRegular() {
			return nil
		}
		folder, err := disk.Open(filepath.Dir(real))
		if err != nil {
			return err
		}
		defer folder.Close()
		return folder.CopyFrom(upper, name, filepath.Base(real))
	}
	return nil
}
