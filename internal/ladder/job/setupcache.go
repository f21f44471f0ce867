package job

import (
	"archive/tar"
	"bufio"
	"bytes"
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"apnea/internal/ladder/files"
	"apnea/internal/sandbox"
)

// The cache holds an archive for each setup that has run: the workspace, the job's
// tools, and what the setup added to the tools' caches. Every job gets its own
// copy, in which the path of the job that made it is replaced with its own.

// The limits of the cache.
const (
	setupLifetime = 7 * 24 * time.Hour
	maxSetupBytes = 8 << 30
	// maxRelocated is the size of the largest file in which the path is replaced.
	maxRelocated = 16 << 20
	// originEntry is the archive's first entry, which links to the job's folder.
	originEntry = "origin"
)

func (j *activeJob) setupCacheFolder() string {
	return filepath.Join(sandbox.Locate(j.Env, "XDG_STATE_HOME", ".local/state"), "apnea", "setups")
}

// setupProducts returns the folders that a setup may change, by their name in the archive.
func (j *activeJob) setupProducts() map[string]string {
	folders := map[string]string{workFolder: j.pathOf(workFolder), toolsFolder: j.pathOf(toolsFolder)}
	if policy := j.sandbox.ForChecks(); policy != nil {
		folders["caches"] = policy.Layer
	}
	return folders
}

// setupEntry names the archive by all that a setup's result depends on. That is
// every starting file, since a setup may build from them.
func (j *activeJob) setupEntry(usesPython bool) (string, error) {
	start, err := j.archiveFolder(startFolder).Hash()
	key := sha256.New()
	// Paths of one length can be replaced even in a binary file.
	fmt.Fprintln(key, start, len(j.dir), usesPython, j.sandbox.Backend(), j.Env.Get("PATH"), j.Task.Setup)
	for _, program := range []string{"go", "cargo", "node", "python3"} {
		file, _ := j.Env.Find("/", program)
		if info, err := os.Stat(file); err == nil {
			fmt.Fprintln(key, program, info.Size(), info.ModTime().Unix())
		}
	}
	return filepath.Join(j.setupCacheFolder(), fmt.Sprintf("%.16x.tar", key.Sum(nil))), err
}

// restoreSetup returns the cache's entry for this setup, and whether there was one
// to put back.
func (j *activeJob) restoreSetup(usesPython bool) (entry string, restored bool, err error) {
	entry, err = j.setupEntry(usesPython)
	if err != nil {
		return "", false, err
	}
	archive, err := os.Open(entry)
	if err != nil {
		return entry, false, nil
	}
	defer archive.Close()
	_ = os.Chtimes(entry, time.Time{}, time.Now()) // It only keeps the entry for longer.
	children, err := os.ReadDir(j.pathOf(workFolder))
	for _, child := range children {
		if child.Name() != ".git" {
			err = cmp.Or(err, os.RemoveAll(j.pathOf(workFolder, child.Name())))
		}
	}
	if err == nil {
		err = j.unpackSetup(tar.NewReader(bufio.NewReaderSize(archive, 1<<20)))
	}
	if err != nil {
		// The next try then runs the setup itself.
		return entry, false, errors.Join(fmt.Errorf("put back the cached setup: %w", err), os.Remove(entry))
	}
	return entry, true, nil
}

func (j *activeJob) unpackSetup(archive *tar.Reader) error {
	origin, err := archive.Next()
	if err != nil {
		return err
	}
	folders := j.setupProducts()
	for {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		folder, name, _ := strings.Cut(header.Name, "/")
		if folders[folder] == "" || !filepath.IsLocal(name) {
			return fmt.Errorf("%q does not belong in it", header.Name)
		}
		target := filepath.Join(folders[folder], name)
		switch header.Typeflag {
		case tar.TypeDir:
			err = os.MkdirAll(target, 0o777)
		case tar.TypeSymlink:
			err = os.Symlink(strings.ReplaceAll(header.Linkname, origin.Linkname, j.dir), target)
		default:
			err = unpackFile(target, header, archive, origin.Linkname, j.dir)
		}
		if err != nil {
			return err
		}
	}
}

// unpackFile keeps the file's time, by which build tools know what is up to date.
func unpackFile(target string, header *tar.Header, body io.Reader, oldPath, newPath string) error {
	if header.Size <= maxRelocated {
		content := make([]byte, header.Size)
		if _, err := io.ReadFull(body, content); err != nil {
			return err
		}
		body = bytes.NewReader(bytes.ReplaceAll(content, []byte(oldPath), []byte(newPath)))
	}
	file, err := os.OpenFile(target, os.O_WRONLY|os.O_CREATE|os.O_EXCL, fs.FileMode(header.Mode).Perm())
	if err != nil {
		return err
	}
	_, err = io.Copy(file, body)
	return cmp.Or(err, file.Close(), os.Chtimes(target, time.Time{}, header.ModTime))
}

// saveSetup fills an entry. If it cannot, the next job only runs the setup again.
func (j *activeJob) saveSetup(entry string) {
	file, err := os.CreateTemp(filepath.Dir(entry), "partial-")
	if err != nil {
		return
	}
	defer os.Remove(file.Name())
	buffered := bufio.NewWriterSize(file, 1<<20)
	archive := tar.NewWriter(buffered)
	err = archive.WriteHeader(&tar.Header{Name: originEntry, Typeflag: tar.TypeSymlink, Linkname: j.dir})
	for name, folder := range j.setupProducts() {
		err = cmp.Or(err, packFolder(archive, name, folder))
	}
	if cmp.Or(err, archive.Close(), buffered.Flush(), file.Sync(), file.Close()) == nil {
		_ = os.Rename(file.Name(), entry)
	}
	trimSetups(filepath.Dir(entry))
}

func packFolder(archive *tar.Writer, name, folder string) error {
	return filepath.WalkDir(folder, func(path string, entry fs.DirEntry, err error) error {
		if path == folder && errors.Is(err, fs.ErrNotExist) {
			return nil
		} else if err != nil {
			return err
		}
		inside, _ := filepath.Rel(folder, path) // The walk stays within the folder.
		if inside == ".git" {
			return fs.SkipDir
		}
		return packEntry(archive, name+"/"+inside, path, entry)
	})
}

// packEntry leaves out what is no folder, file or link.
func packEntry(archive *tar.Writer, name, path string, entry fs.DirEntry) error {
	info, err := entry.Info()
	if err != nil {
		return err
	}
	header := &tar.Header{Name: name, Mode: int64(info.Mode().Perm()), ModTime: info.ModTime(), Format: tar.FormatPAX}
	switch {
	case entry.IsDir():
		header.Typeflag = tar.TypeDir
		return archive.WriteHeader(header)
	case entry.Type() == files.Link:
		header.Typeflag = tar.TypeSymlink
		header.Linkname, err = os.Readlink(path)
		return cmp.Or(err, archive.WriteHeader(header))
	case !entry.Type().IsRegular():
		return nil
	}
	header.Size = info.Size()
	return files.Visit("", path, func(f files.File) error {
		if err := archive.WriteHeader(header); err != nil {
			return err
		}
		_, err := io.Copy(archive, f.Body)
		return err
	})
}

// trimSetups removes the entries that were used longest ago.
func trimSetups(folder string) {
	entries, _ := os.ReadDir(folder) // What cannot be listed cannot be trimmed.
	var archives []fs.FileInfo
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil {
			archives = append(archives, info)
		}
	}
	slices.SortFunc(archives, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	var total int64
	for _, archive := range archives {
		total += archive.Size()
		if total > maxSetupBytes || time.Since(archive.ModTime()) > setupLifetime {
			_ = os.Remove(filepath.Join(folder, archive.Name()))
		}
	}
}
