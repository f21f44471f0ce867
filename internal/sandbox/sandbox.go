// Package sandbox confines agents, checks and git hooks. It has one policy, and
// a back end for each system that holds as much of that policy as it can.
package sandbox

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"apnea/internal/fault"
	"apnea/internal/proc"
	"apnea/internal/text"
)

// Backend is a way to confine a process.
type Backend string

// The back ends.
const (
	Namespaces Backend = "namespaces"
	Landlock   Backend = "landlock"
	Seatbelt   Backend = "seatbelt"
	None       Backend = "none"
)

// GuardsRepository reports whether a confined command is unable to change git's
// configuration and hooks, and so to have something run outside later.
func (b Backend) GuardsRepository() bool { return b == Namespaces || b == Seatbelt }

// The refusals of this package.
const (
	// Unavailable is the mode "require" where no back end works.
	Unavailable fault.Code = "no_sandbox"
	// SetupFailed is a back end that passed its self-test, and then could not
	// confine a command. The command was not run.
	SetupFailed fault.Code = "sandbox_failed"
	// Breached is a change to files that the back end could not guard.
	Breached fault.Code = "sandbox_breached"
)

// BackendVariable names the only back end to try.
const BackendVariable = "APNEA_SANDBOX_BACKEND"

// Sandbox makes policies. It costs nothing until it is asked for its back end
// or for a policy, which runs the self-test once.
type Sandbox struct {
	self      string
	env       proc.Env
	settings  Settings
	logins    Login
	workspace Workspace
	choice    func() choice
	spare     *spareSlot
}

// choice is the outcome of the self-test.
type choice struct {
	backend Backend
	// why says what kept a better back end from being chosen.
	why string
}

// New takes apnea's own executable, the user's environment, and the logins of
// all agent clients.
func New(self string, env proc.Env, settings Settings, logins Login) *Sandbox {
	s := &Sandbox{self: self, env: env, settings: settings, logins: logins, spare: &spareSlot{ready: make(chan *spareKeeper, 1)}}
	s.choice = sync.OnceValue(s.choose)
	return s
}

// In returns the sandbox for a workspace. It shares the self-test with s.
func (s *Sandbox) In(w Workspace) *Sandbox {
	placed := *s
	placed.workspace = w
	return &placed
}

// Backend returns the back end that holds. The nil sandbox has none.
func (s *Sandbox) Backend() Backend {
	if s == nil {
		return None
	}
	return s.choice().backend
}

// Env returns the user's environment.
func (s *Sandbox) Env() proc.Env { return s.env }

// Refusal returns an error if the user requires a sandbox and there is none.
func (s *Sandbox) Refusal() error {
	if s.settings.Mode != Require || s.Backend() != None {
		return nil
	}
	return fault.New(Unavailable, "a sandbox is required, and none works here (%s); mend that, or use --sandbox auto", s.choice().why)
}

// Describe says in one line which back end holds, why no better one does, and
// what it cannot hold.
func (s *Sandbox) Describe() string {
	chosen := s.choice()
	line := string(chosen.backend)
	if chosen.why != "" {
		line += " (" + chosen.why + ")"
	}
	var gaps []string
	switch chosen.backend {
	case None:
		line += "; checks and hooks are not confined, and presets get no shell of their own"
		if s.settings.Hosts != nil {
			line += "; sandbox.hosts does not hold"
		}
	case Landlock:
		gaps = landlockGaps(s.settings)
	case Seatbelt:
		gaps = []string{"keep tool caches apart from yours", "end a process that leaves its group"}
	case Namespaces:
	}
	if len(gaps) > 0 {
		line += "; it cannot " + strings.Join(gaps, ", or ")
	}
	return line
}

func (s *Sandbox) choose() choice {
	if s.settings.Mode == Off {
		return choice{None, "it is switched off"}
	}
	only := Backend(s.env.Get(BackendVariable))
	var reasons []string
	if only != "" {
		reasons = append(reasons, BackendVariable+" is "+text.Line(string(only), 40))
	}
	for _, backend := range systemBackends() {
		if only != "" && only != backend {
			continue
		}
		err := s.selfTest(backend)
		if err == nil {
			return choice{backend, strings.Join(reasons, "; ")}
		}
		if setup, ok := errors.AsType[*setupError](err); ok {
			err = setup.cause
		}
		reasons = append(reasons, fmt.Sprintf("no %s: %s", backend, text.Line(err.Error(), 160)))
	}
	return choice{None, strings.Join(reasons, "; ")}
}

// selfTest confines a shell that writes to a private copy of a folder. The
// write must work where the back end makes such copies, and must never reach
// the folder itself.
func (s *Sandbox) selfTest(backend Backend) error {
	policy := s.basePolicy(backend)
	policy.Area.sweep()
	folder, err := policy.Area.newScratch()
	if err != nil {
		return err
	}
	defer folder.remove()
	policy.add(Scratch, folder.path)
	probe := filepath.Join(folder.path, "probe")
	script := `true >"$0"`
	if backend != Namespaces {
		script = "! " + script
	}
	err = policy.Run(context.Background(), proc.Cmd{Argv: []string{"/bin/sh", "-c", script, probe}, Dir: "/", Timeout: time.Minute})
	if _, leaked := os.Lstat(probe); leaked == nil {
		return errors.New("a write got through")
	}
	if _, ran := errors.AsType[*proc.ExitError](err); ran && backend == Namespaces {
		return fmt.Errorf("%s cannot hold an overlay; set XDG_STATE_HOME to a folder on a local disk", policy.Area)
	}
	return err
}
