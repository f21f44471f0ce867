//go:build !darwin

package disk

import "path/filepath"

// TruePath returns an absolute path with no link in it.
func TruePath(path string) (string, error) { return filepath.EvalSymlinks(path) }
