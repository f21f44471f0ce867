package files

import (
	"archive/tar"
	"cmp"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"io/fs"
)

// Pack writes the tree as a gzipped tar, whose checksum shows damage on the way.
func (t Tree) Pack(w io.Writer) error {
	zipped, _ := gzip.NewWriterLevel(w, gzip.BestSpeed) // The level is valid.
	archive := tar.NewWriter(zipped)
	err := t(func(f File) error {
		header := &tar.Header{Name: f.Name, Mode: int64(f.Mode.Perm()), Size: f.Size, Format: tar.FormatGNU}
		if f.Mode == Link {
			target, err := io.ReadAll(f.Body)
			header.Typeflag = tar.TypeSymlink
			header.Linkname = string(target)
			header.Size = 0
			return cmp.Or(err, archive.WriteHeader(header))
		}
		if err := archive.WriteHeader(header); err != nil {
			return err
		}
		_, err := io.CopyN(archive, f.Body, f.Size)
		return err
	})
	if err != nil {
		return err
	}
	return cmp.Or(archive.Close(), zipped.Close())
}

// Archive is the tree that Pack wrote. It can be read once, and only a reading
// that ends with no error was whole.
func Archive(r io.Reader) Tree {
	return func(visit func(File) error) error {
		zipped, err := gzip.NewReader(r)
		if err != nil {
			return fmt.Errorf("read archive: %w", err)
		}
		zipped.Multistream(false)
		for archive := tar.NewReader(zipped); ; {
			header, err := archive.Next()
			if errors.Is(err, io.EOF) {
				_, err = io.Copy(io.Discard, zipped)
				return err
			}
			if err != nil {
				return fmt.Errorf("read archive: %w", err)
			}
			f := File{Name: header.Name, Mode: modeOf(fs.FileMode(header.Mode)), Size: header.Size, Body: archive}
			if header.Typeflag == tar.TypeSymlink {
				f = Bytes(header.Name, header.Linkname)
				f.Mode = Link
			} else if header.Typeflag != tar.TypeReg {
				continue
			}
			if err := visit(f); err != nil {
				return err
			}
		}
	}
}

// Under returns the tree with its files in a folder.
func (t Tree) Under(folder string) Tree {
	return func(visit func(File) error) error {
		return t(func(f File) error {
			f.Name = folder + "/" + f.Name
			return visit(f)
		})
	}
}

// Of is the tree of the given files. It can be read once.
func Of(list ...File) Tree {
	return func(visit func(File) error) error {
		for _, f := range list {
			if err := visit(f); err != nil {
				return err
			}
		}
		return nil
	}
}

// Join is the files of several trees, one tree after the other.
func Join(trees ...Tree) Tree {
	return func(visit func(File) error) error {
		for _, tree := range trees {
			if err := tree(visit); err != nil {
				return err
			}
		}
		return nil
	}
}
