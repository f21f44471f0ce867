//go:build !forges

package fakeforge

import "os"

// connect puts the stand-in in the client's place.
func (f *Forge) connect(client, program string) (host string, stop func(), err error) {
	return "forge.invalid", func() {}, os.Symlink(program, client)
}
