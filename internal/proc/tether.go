package proc

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"syscall"
	"time"
)

// tether is a shell that ends a command's process group when the pipe from apnea
// closes, which the kernel does even after a KILL. It starts before the command,
// so there is no moment at which the command could be orphaned.
type tether struct {
	shell *exec.Cmd
	// line is apnea's end of the pipe.
	line *os.File
}

const ignoreSignals = "trap '' HUP INT QUIT TERM TSTP TTIN TTOU\n"

// killingScript is for a tether that leads the command's group.
func killingScript(members family) string {
	return ignoreSignals + "read _\n" + members.killScript() + "kill -s KILL 0"
}

// interruptingScript is for a tether that stays outside the group, so that it can
// see the group end. The first line on the pipe names the group.
func interruptingScript(members family, grace time.Duration) string {
	const polls = 50 * time.Millisecond
	return ignoreSignals + fmt.Sprintf(`read group || exit
read _
kill -s INT -- "-$group"
kill -s CONT -- "-$group"
left=%d
while [ "$left" -gt 0 ] && kill -s 0 -- "-$group"; do
	sleep %g
	left=$((left - 1))
done
kill -s KILL -- "-$group"
`, grace/polls, polls.Seconds()) + members.killScript()
}

// startTether starts the shell, which keeps the given files open while it lives.
func startTether(script string, hold []*os.File) (*tether, error) {
	r, w, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer r.Close()
	shell := &exec.Cmd{
		Path: "/bin/sh", Args: []string{"sh", "-c", script}, Env: []string{}, Dir: "/",
		Stdin: r, ExtraFiles: hold, SysProcAttr: &syscall.SysProcAttr{Setpgid: true},
	}
	// When an agent runs apnea and its turn ends, this shell must outlive the
	// agent's family, or its own group would be left running.
	if err := noFamily.start(shell); err != nil {
		return nil, errors.Join(fmt.Errorf("start a process group: %w", err), w.Close())
	}
	return &tether{shell: shell, line: w}, nil
}

func (t *tether) pid() int { return t.shell.Process.Pid }

// announceGroup makes the command tell the tether its process group before it
// does anything else.
func (t *tether) announceGroup(cmd *exec.Cmd) {
	cmd.Args = append([]string{"sh", "-c", `echo $$ >&3 && exec "$@" 3>&-`, "sh", cmd.Path}, cmd.Args[1:]...)
	cmd.Path = "/bin/sh"
	cmd.ExtraFiles = []*os.File{t.line}
}

// trigger makes the tether act as it does when apnea dies.
func (t *tether) trigger() { _ = t.line.Close() }

// kill ends the tether, and the group if it leads one.
func (t *tether) kill() {
	_ = syscall.Kill(-t.pid(), syscall.SIGKILL)
	t.wait()
}

func (t *tether) wait() {
	t.trigger()
	_ = t.shell.Wait()
}
