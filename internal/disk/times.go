package disk

import (
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// Times returns when a file was last written, and when it last changed in any
// way, a rename included.
func (d *Dir) Times(name string) (written, changed time.Time, err error) {
	f, err := d.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return written, changed, err
	}
	defer f.Close()
	var stat unix.Stat_t
	err = unix.Fstat(int(f.Fd()), &stat)
	return time.Unix(stat.Mtim.Unix()), time.Unix(stat.Ctim.Unix()), err
}
