package sandbox

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"unsafe"

	"golang.org/x/sys/unix"
)

// The versions of Landlock that brought what is used here.
const (
	abiRename      = 2
	abiTruncate    = 3
	abiTCP         = 4
	abiScopes      = 6
	abiUnixSockets = 9
)

const (
	readRights   = unix.LANDLOCK_ACCESS_FS_READ_FILE | unix.LANDLOCK_ACCESS_FS_EXECUTE
	socketRights = unix.LANDLOCK_ACCESS_FS_RESOLVE_UNIX
	// fileRights are those that apply to something which is not a folder.
	fileRights  = readRights | socketRights | unix.LANDLOCK_ACCESS_FS_WRITE_FILE | unix.LANDLOCK_ACCESS_FS_TRUNCATE
	writeRights = fileRights | unix.LANDLOCK_ACCESS_FS_REMOVE_DIR | unix.LANDLOCK_ACCESS_FS_REMOVE_FILE |
		unix.LANDLOCK_ACCESS_FS_MAKE_DIR | unix.LANDLOCK_ACCESS_FS_MAKE_REG | unix.LANDLOCK_ACCESS_FS_MAKE_SOCK |
		unix.LANDLOCK_ACCESS_FS_MAKE_FIFO | unix.LANDLOCK_ACCESS_FS_MAKE_SYM | unix.LANDLOCK_ACCESS_FS_REFER

	// landlockRuleNetPort and portRule are not in x/sys.
	landlockRuleNetPort = 2
)

type portRule struct{ rights, port uint64 }

// landlockVersion is zero or less where the kernel has no Landlock.
func landlockVersion() int {
	version, _, _ := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, 0, 0, unix.LANDLOCK_CREATE_RULESET_VERSION)
	return int(version)
}

// landlockGaps words what this kernel cannot hold of the policy.
func landlockGaps(settings Settings) []string {
	gaps := []string{"guard .git (compared after each turn instead)", "guard a client's settings", "keep tool caches apart from yours"}
	if len(settings.Hide) > 0 {
		gaps = append(gaps, "hide a path inside the tree")
	}
	version := landlockVersion()
	if version < abiUnixSockets {
		gaps = append(gaps, "block the sockets of Docker, tmux and ssh-agent")
	}
	if version < abiScopes {
		gaps = append(gaps, "block signals")
	}
	if settings.Hosts != nil && version < abiTCP {
		gaps = append(gaps, "hold sandbox.hosts against a program that ignores the proxy")
	} else if settings.Hosts != nil {
		gaps = append(gaps, "hold sandbox.hosts by more than TCP ports")
	}
	return gaps
}

// ruleset is a set of Landlock's rules, which can only allow.
type ruleset struct {
	descriptor uintptr
	handled    uint64
}

func (j *job) enterLandlock() error {
	version := landlockVersion()
	if version < abiRename {
		return errors.New("it needs Linux 5.19 or later, with Landlock enabled")
	}
	if err := unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0); err != nil {
		return fmt.Errorf("adopt orphans: %w", err)
	}
	attributes := j.landlockAttributes(version)
	descriptor, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, uintptr(unsafe.Pointer(&attributes)), unsafe.Sizeof(attributes), 0)
	if errno != 0 {
		return fmt.Errorf("make a Landlock ruleset: %w", errno)
	}
	set := ruleset{descriptor, attributes.Handled_access_fs}
	if err := set.allowAll(j.Layout.Rules); err != nil {
		return err
	}
	for _, port := range j.Ports {
		rule := portRule{attributes.Handled_access_net, uint64(port)}
		if rule.rights == 0 {
			break
		}
		if err := set.add(landlockRuleNetPort, unsafe.Pointer(&rule)); err != nil {
			return fmt.Errorf("allow port %d: %w", port, err)
		}
	}
	if _, _, errno := unix.Syscall(unix.SYS_LANDLOCK_RESTRICT_SELF, descriptor, 0, 0); errno != 0 {
		return fmt.Errorf("enter the Landlock ruleset: %w", errno)
	}
	return nil
}

// landlockAttributes names all that is denied unless a rule allows it.
func (j *job) landlockAttributes(version int) unix.LandlockRulesetAttr {
	attributes := unix.LandlockRulesetAttr{Handled_access_fs: writeRights | unix.LANDLOCK_ACCESS_FS_MAKE_CHAR | unix.LANDLOCK_ACCESS_FS_MAKE_BLOCK}
	if version < abiTruncate {
		attributes.Handled_access_fs &^= unix.LANDLOCK_ACCESS_FS_TRUNCATE
	}
	if version < abiUnixSockets {
		attributes.Handled_access_fs &^= socketRights
	}
	if version >= abiTCP && j.Ports != nil {
		attributes.Handled_access_net = unix.LANDLOCK_ACCESS_NET_CONNECT_TCP
	}
	if version >= abiScopes {
		attributes.Scoped = unix.LANDLOCK_SCOPE_ABSTRACT_UNIX_SOCKET | unix.LANDLOCK_SCOPE_SIGNAL
	}
	return attributes
}

// allowAll turns the policy's rules, which also deny, into ones that only allow.
func (set ruleset) allowAll(list rules) error {
	var hidden, guarded []string
	for _, rule := range list {
		if rule.Access == Hidden {
			hidden = append(hidden, rule.Path)
		}
		if rule.Access != Write && rule.Access != Cache && rule.Access != Private {
			guarded = append(guarded, rule.Path)
		}
	}
	err := set.allowAround("/", hidden, readRights)
	for _, rule := range list {
		switch {
		case err != nil, rule.Access == Hidden, rule.Access == Private:
		case rule.Whole:
			err = set.allow(rule.Path, writeRights)
		case rule.Access == Write, rule.Access == Cache:
			err = set.allowAround(rule.Path, guarded, writeRights)
		default:
			err = set.allowAround(rule.Path, hidden, readRights|socketRights)
		}
	}
	return err
}

// allowAround allows a path. If an exception lies below it, it allows the
// folder's present entries one by one instead.
func (set ruleset) allowAround(path string, exceptions []string, rights uint64) error {
	inside := slices.DeleteFunc(slices.Clone(exceptions), func(exception string) bool { return !within(exception, path) })
	if len(inside) == 0 {
		return set.allow(path, rights)
	}
	if slices.Contains(inside, path) {
		return nil
	}
	entries, _ := os.ReadDir(path) // What cannot be listed stays denied.
	for _, entry := range entries {
		if entry.Type() == fs.ModeSymlink {
			continue
		}
		if err := set.allowAround(filepath.Join(path, entry.Name()), inside, rights); err != nil {
			return err
		}
	}
	return nil
}

func (set ruleset) allow(path string, rights uint64) error {
	descriptor, err := unix.Open(path, unix.O_PATH|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		// It has gone since it was listed, or the user cannot reach it anyway.
		return nil
	}
	defer unix.Close(descriptor)
	var info unix.Stat_t
	if unix.Fstat(descriptor, &info) != nil {
		return nil
	}
	if info.Mode&unix.S_IFMT != unix.S_IFDIR {
		rights &= fileRights
	}
	rule := unix.LandlockPathBeneathAttr{Allowed_access: rights & set.handled, Parent_fd: int32(descriptor)}
	if err := set.add(unix.LANDLOCK_RULE_PATH_BENEATH, unsafe.Pointer(&rule)); err != nil && !errors.Is(err, unix.EBADFD) {
		return fmt.Errorf("allow %s: %w", path, err)
	}
	return nil
}

func (set ruleset) add(kind uintptr, rule unsafe.Pointer) error {
	if _, _, errno := unix.Syscall6(unix.SYS_LANDLOCK_ADD_RULE, set.descriptor, kind, uintptr(rule), 0, 0, 0); errno != 0 {
		return errno
	}
	return nil
}
