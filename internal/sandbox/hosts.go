package sandbox

import (
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"
)

// Hosts lists what may be reached: names, addresses and "*.example.com", each
// with or without a port. A nil list allows everything, an empty one nothing.
type Hosts []string

// ValidHost reports whether an entry has one of the forms that Hosts takes.
func ValidHost(entry string) bool {
	name, port := splitHost(entry)
	if _, err := strconv.ParseUint(port, 10, 16); err != nil && port != "" {
		return false
	}
	if _, err := netip.ParseAddr(name); err == nil {
		return true
	}
	name = strings.TrimPrefix(name, "*.")
	return name != "" && strings.Trim(name, "abcdefghijklmnopqrstuvwxyz0123456789-_.") == ""
}

// Allows reports whether the list covers an address, or all that another list's
// entry covers.
func (h Hosts) Allows(address string) bool {
	name, port := splitHost(address)
	return h == nil || slices.ContainsFunc(h, func(entry string) bool {
		allowedName, allowedPort := splitHost(entry)
		if allowedPort != "" && allowedPort != port {
			return false
		}
		if suffix, wild := strings.CutPrefix(allowedName, "*"); wild {
			return strings.HasSuffix(name, suffix)
		}
		return name == allowedName || isLoopback(name) && isLoopback(allowedName)
	})
}

// loopbackPorts lists the entries that name a port of this machine. Tools pass
// by a proxy for those, so each needs a way of its own.
func (h Hosts) loopbackPorts() []int {
	var ports []int
	for _, entry := range h {
		name, port := splitHost(entry)
		number, err := strconv.Atoi(port)
		if err == nil && isLoopback(name) && !slices.Contains(ports, number) {
			ports = append(ports, number)
		}
	}
	return ports
}

func splitHost(address string) (name, port string) {
	name, port, err := net.SplitHostPort(address)
	if err != nil {
		name = strings.Trim(address, "[]")
	}
	return strings.TrimSuffix(strings.ToLower(name), "."), port
}

func isLoopback(name string) bool { return name == "localhost" || name == "127.0.0.1" || name == "::1" }
