// Package crash tests that the real binary survives a kill or a full disk at
// every point. Nothing in the binary helps: wrappers on PATH strike around each
// git and jj call, and the tracer in ./trap strikes at system calls.
package crash

// Op is a kind of system call that changes the disk.
type Op string

// The operations.
const (
	Create Op = "create"
	Write  Op = "write"
	Sync   Op = "sync"
	Rename Op = "rename"
	Link   Op = "link"
)

// Call is one line of the tracer's log. A sync is logged when it has ended, and
// any other call when it begins.
type Call struct {
	Program string `json:"program"`
	// Main is set for the traced command's own threads.
	Main bool   `json:"main,omitempty"`
	Op   Op     `json:"op"`
	Path string `json:"path"`
	To   string `json:"to,omitempty"`
	// Names lists the object ids in a JSON file that is being renamed.
	Names []string `json:"names,omitempty"`
	// Struck marks a call at which the tracer killed, or which it made fail.
	Struck bool `json:"struck,omitempty"`
}
