package disk

import (
	"io/fs"
	"os"
	"runtime"
	"unsafe"

	"golang.org/x/sys/unix"
)

// TruePath returns an absolute path with no link in it, and in the letter case that
// the file system has. macOS takes a path in any case, but programs that compare one
// with their own working directory see that case.
func TruePath(path string) (string, error) {
	f, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer f.Close()
	name := make([]byte, unix.PathMax)
	var pinned runtime.Pinner
	pinned.Pin(&name[0])
	defer pinned.Unpin()
	if _, err := unix.FcntlInt(f.Fd(), unix.F_GETPATH, int(uintptr(unsafe.Pointer(&name[0])))); err != nil {
		return "", &fs.PathError{Op: "resolve", Path: path, Err: err}
	}
	return unix.ByteSliceToString(name), nil
}
