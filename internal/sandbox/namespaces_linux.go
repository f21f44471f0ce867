package sandbox

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// askForNamespaces has the keeper start as the first process of new namespaces,
// as the same user, with the capabilities that it needs to furnish them.
func askForNamespaces(attributes *syscall.SysProcAttr, ownNetwork bool) {
	attributes.Cloneflags = unix.CLONE_NEWUSER | unix.CLONE_NEWNS | unix.CLONE_NEWPID | unix.CLONE_NEWIPC
	if ownNetwork {
		attributes.Cloneflags |= unix.CLONE_NEWNET
	}
	if os.Geteuid() != 0 {
		attributes.UidMappings = []syscall.SysProcIDMap{{ContainerID: os.Geteuid(), HostID: os.Geteuid(), Size: 1}}
		attributes.GidMappings = []syscall.SysProcIDMap{{ContainerID: os.Getegid(), HostID: os.Getegid(), Size: 1}}
		attributes.AmbientCaps = []uintptr{unix.CAP_SYS_ADMIN, unix.CAP_NET_ADMIN, unix.CAP_NET_BIND_SERVICE, unix.CAP_DAC_OVERRIDE}
		return
	}
	attributes.UidMappings = everyID("/proc/self/uid_map")
	attributes.GidMappings = everyID("/proc/self/gid_map")
	setgroups, _ := os.ReadFile("/proc/self/setgroups")
	attributes.GidMappingsEnableSetgroups = strings.HasPrefix(string(setgroups), "allow")
}

// everyID maps each id that exists here to itself, which only root may do.
func everyID(mapFile string) []syscall.SysProcIDMap {
	data, _ := os.ReadFile(mapFile) // With no map, the start fails and says so.
	var ranges []syscall.SysProcIDMap
	for line := range strings.Lines(string(data)) {
		var first, outside, size int
		if _, err := fmt.Sscan(line, &first, &outside, &size); err == nil {
			ranges = append(ranges, syscall.SysProcIDMap{ContainerID: first, HostID: first, Size: size})
		}
	}
	return ranges
}

// enterNamespaces builds the file system that the command sees.
func (j *job) enterNamespaces(line *os.File) error {
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""); err != nil {
		return fmt.Errorf("mount in a user namespace: %w", err)
	}
	// The pane's terminal is not in the new /dev/pts, and programs ask for its name.
	terminal, _ := os.Readlink("/proc/self/fd/0")
	// Each source is taken while the host's files are still in view, and writable.
	sources := make([]int, len(j.Mounts))
	for i, m := range j.Mounts {
		var err error
		if sources[i], err = m.source(); err != nil {
			return fmt.Errorf("prepare %s: %w", m.Path, err)
		}
	}
	console := -1
	if strings.HasPrefix(terminal, "/dev/pts/") {
		console, _ = cloneTree(terminal)
	}
	if err := setReadOnly(unix.AT_FDCWD, "/", unix.AT_RECURSIVE); err != nil {
		return fmt.Errorf("make the file system read-only: %w", err)
	}
	if err := j.attachAll(sources); err != nil {
		return err
	}
	if err := cmp.Or(furnishDevices(console), mountProc()); err != nil {
		return err
	}
	if j.JJGuard != "" {
		if err := cmp.Or(os.Mkdir(guardFolder, 0o755), os.WriteFile(guardFolder+"/jj", []byte(j.JJGuard), 0o755)); err != nil {
			return err
		}
	}
	return listenInside(line, j.Ports)
}

// source returns a mount that is not yet attached, or -1 for a hidden file,
// which is made later.
func (m mount) source() (int, error) {
	switch {
	case m.Access == Hidden && !m.Folder:
		return -1, nil
	case m.Access == Hidden:
		return newMount("tmpfs", "mode=700")
	case m.Access == Private:
		var original unix.Stat_t
		if err := unix.Stat(m.Path, &original); err != nil {
			return -1, err
		}
		return newMount("tmpfs", fmt.Sprintf("mode=%o", original.Mode&^unix.S_IFMT))
	case m.Upper != "":
		// overlayfs refuses a folder with a mount below it. That one stays
		// read-only, and a failure then names it.
		if overlay, err := m.overlay(); err == nil {
			return overlay, nil
		}
	}
	tree, err := cloneTree(m.Path)
	if err != nil || m.Access == Write {
		return tree, err
	}
	return tree, setReadOnly(tree, "", unix.AT_EMPTY_PATH|unix.AT_RECURSIVE)
}

// overlay names its folders by descriptor, since a comma or a colon in a path
// would be read as a separator. It is volatile, or else unmounting it would
// flush the whole disk.
func (m mount) overlay() (int, error) {
	var failure error
	name := func(path string) string {
		descriptor, err := unix.Open(path, unix.O_PATH|unix.O_CLOEXEC, 0)
		failure = cmp.Or(failure, err)
		return "/proc/self/fd/" + strconv.Itoa(descriptor)
	}
	lower := name(m.Path)
	if m.Earlier != "" {
		lower = name(m.Earlier) + ":" + lower
	}
	options := []string{"userxattr", "volatile", "lowerdir=" + lower, "upperdir=" + name(m.Upper), "workdir=" + name(m.Work)}
	if failure != nil {
		return -1, failure
	}
	return newMount("overlay", options...)
}

func (j *job) attachAll(sources []int) error {
	for i, m := range j.Mounts {
		if sources[i] < 0 {
			continue
		}
		if err := attach(sources[i], m.Path, m.Folder); err != nil {
			return fmt.Errorf("mount %s: %w", m.Path, err)
		}
	}
	for _, l := range j.Layout.Links {
		if err := cmp.Or(os.MkdirAll(filepath.Dir(l.Path), 0o777), os.Symlink(l.Target, l.Path)); err != nil && !errors.Is(err, fs.ErrExist) {
			return err
		}
	}
	// This comes last, since a hidden folder may have had to take a mount point.
	for i, m := range j.Mounts {
		if m.Access != Hidden {
			continue
		}
		if err := m.seal(sources[i]); err != nil {
			return fmt.Errorf("hide %s: %w", m.Path, err)
		}
	}
	return nil
}

// seal makes a hidden folder read-only, and covers a hidden file with an empty one.
func (m mount) seal(source int) error {
	if !m.Folder {
		const empty = "/dev/.empty"
		if err := os.WriteFile(empty, nil, 0o600); err != nil {
			return err
		}
		var err error
		if source, err = cloneTree(empty); err != nil {
			return err
		}
		if err := attach(source, m.Path, false); err != nil {
			return err
		}
	}
	return setReadOnly(source, "", unix.AT_EMPTY_PATH)
}

func furnishDevices(console int) error {
	if console >= 0 {
		if err := attach(console, "/dev/console", false); err != nil {
			return fmt.Errorf("mount the terminal: %w", err)
		}
	}
	for name, target := range map[string]string{
		"ptmx": "pts/ptmx", "fd": "/proc/self/fd", "stdin": "fd/0", "stdout": "fd/1", "stderr": "fd/2",
	} {
		_ = os.Symlink(target, "/dev/"+name) // The user may have let the host's own in.
	}
	terminals, err := newMount("devpts", "ptmxmode=666", "mode=620")
	if err == nil {
		err = cmp.Or(attach(terminals, "/dev/pts", true), os.MkdirAll("/dev/shm", 0o777))
	}
	if err != nil {
		return fmt.Errorf("mount /dev/pts: %w", err)
	}
	return nil
}

// mountProc shows only the sandbox's processes. A container that masks parts of
// its /proc is refused a new one, and then keeps the old, read-only.
func mountProc() error {
	if unix.Mount("proc", "/proc", "proc", unix.MS_NOSUID|unix.MS_NODEV|unix.MS_NOEXEC, "") != nil || os.Geteuid() != 0 {
		return nil
	}
	// The kernel lets root write these by its user id alone.
	for _, path := range []string{"/proc/sys", "/proc/sysrq-trigger", "/proc/irq", "/proc/bus"} {
		source, err := mount{Path: path, Access: Read}.source()
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err = cmp.Or(err, unix.MoveMount(source, "", unix.AT_FDCWD, path, unix.MOVE_MOUNT_F_EMPTY_PATH)); err != nil {
			return fmt.Errorf("guard %s: %w", path, err)
		}
	}
	return nil
}

// attach makes the mount point if it is missing, as it is in an empty folder.
func attach(source int, path string, folder bool) error {
	move := func() error { return unix.MoveMount(source, "", unix.AT_FDCWD, path, unix.MOVE_MOUNT_F_EMPTY_PATH) }
	err := move()
	switch {
	case !errors.Is(err, fs.ErrNotExist):
		return err
	case folder:
		err = os.MkdirAll(path, 0o777)
	default:
		err = cmp.Or(os.MkdirAll(filepath.Dir(path), 0o777), os.WriteFile(path, nil, 0o600))
	}
	if err != nil {
		return err
	}
	return move()
}

func cloneTree(path string) (int, error) {
	return unix.OpenTree(unix.AT_FDCWD, path, unix.OPEN_TREE_CLONE|unix.OPEN_TREE_CLOEXEC|unix.AT_RECURSIVE|unix.AT_SYMLINK_NOFOLLOW)
}

func setReadOnly(descriptor int, path string, flags uint) error {
	return unix.MountSetattr(descriptor, path, flags, &unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY})
}

// newMount takes options of the forms "flag" and "key=value".
func newMount(kind string, options ...string) (int, error) {
	context, err := unix.Fsopen(kind, unix.FSOPEN_CLOEXEC)
	if err != nil {
		return -1, err
	}
	defer unix.Close(context)
	for _, option := range slices.Concat([]string{"source=" + kind}, options) {
		if key, value, hasValue := strings.Cut(option, "="); hasValue {
			err = cmp.Or(err, unix.FsconfigSetString(context, key, value))
		} else {
			err = cmp.Or(err, unix.FsconfigSetFlag(context, key))
		}
	}
	if err != nil {
		return -1, err
	}
	if err := unix.FsconfigCreate(context); err != nil {
		return -1, err
	}
	return unix.Fsmount(context, unix.FSMOUNT_CLOEXEC, 0)
}

// listenInside opens these ports on the sandbox's own loopback, and passes the
// listeners out, where their connections are served.
func listenInside(line *os.File, ports []int) error {
	for i, port := range ports {
		listener, err := unix.Socket(unix.AF_INET, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
		if err == nil && i == 0 {
			err = raiseLoopback(listener)
		}
		if err == nil {
			err = cmp.Or(
				unix.Bind(listener, &unix.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}, Port: port}),
				unix.Listen(listener, unix.SOMAXCONN),
			)
		}
		if err == nil {
			err = unix.Sendmsg(int(line.Fd()), []byte{0}, unix.UnixRights(listener), nil, 0)
		}
		if err != nil {
			return fmt.Errorf("listen on port %d in a network namespace: %w", port, err)
		}
	}
	return nil
}

func raiseLoopback(socket int) error {
	request, err := unix.NewIfreq("lo")
	if err != nil {
		return err
	}
	request.SetUint16(unix.IFF_UP | unix.IFF_LOOPBACK | unix.IFF_RUNNING)
	return unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, request)
}
