package engine

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"apnea/internal/config"
	"apnea/internal/fault"
	"apnea/internal/panes"
	"apnea/internal/proc"
	"apnea/internal/reply"
	"apnea/internal/state"
	"apnea/internal/text"
)

// Unhealthy is the doctor's refusal: something would stop a run.
const Unhealthy fault.Code = "unhealthy"

// DoctorRequest takes nothing.
type DoctorRequest struct{}

// DoctorResult is a set-up in which a run can go ahead.
type DoctorResult struct {
	reply.Summary `json:"-"`
	Checks        []Finding `json:"checks"`
}

// Finding is one thing that the doctor looked at. A problem's detail says how
// to mend it, and Fix holds the commands that do, where there are any.
type Finding struct {
	Name   string   `json:"name"`
	Status Health   `json:"status"`
	Detail string   `json:"detail"`
	Fix    []string `json:"fix,omitempty"`
}

// Health is how a check came out.
type Health string

// Only Failing stops a run. Absent is something optional.
const (
	Healthy Health = "ok"
	Absent  Health = "absent"
	Failing Health = "FAIL"
)

func finding(name, detail string, err error) Finding {
	if err == nil {
		return Finding{Name: name, Status: Healthy, Detail: detail}
	}
	refusal := fault.From(err)
	fix := slices.DeleteFunc(slices.Clone(refusal.Ways), func(way string) bool { return way == "apnea doctor" })
	return Finding{Name: name, Status: Failing, Detail: refusal.Message, Fix: fix}
}

// Doctor checks all that a run needs. It writes nothing, and asks an agent's
// program only for its version.
func (e *Engine) Doctor(ctx context.Context, _ DoctorRequest) (DoctorResult, error) {
	x := examination{Engine: e, ctx: ctx, asked: map[string]func() (string, error){}}
	run, options := x.repository()
	if err := x.configuration(); err == nil {
		x.agents(options)
	}
	findings := make([]Finding, len(x.checks))
	var wg sync.WaitGroup
	for i, check := range x.checks {
		wg.Go(func() { findings[i] = check() })
	}
	wg.Wait()
	if run.Name != "" {
		findings = append(findings, run)
	}
	if ctx.Err() != nil {
		return DoctorResult{}, ctx.Err()
	}
	return e.diagnose(findings)
}

func (e *Engine) diagnose(findings []Finding) (DoctorResult, error) {
	var lines, failing, fixes []string
	for _, f := range findings {
		lines = append(lines, fmt.Sprintf("%-6s %-13s %s", f.Status, f.Name, f.Detail))
		if f.Status == Failing {
			failing, fixes = append(failing, f.Name), append(fixes, f.Fix...)
		}
	}
	if len(failing) > 0 {
		return DoctorResult{}, fault.New(Unhealthy, "a run cannot go ahead until you mend: %s", strings.Join(failing, ", ")).
			With(fault.Details{Evidence: strings.Join(lines, "\n"), Ways: append(fixes, "apnea doctor")})
	}
	return DoctorResult{Summary: reply.Summary{Message: "all is ready for a run", Lines: lines, Guide: e.Guide()}, Checks: findings}, nil
}

// examination gathers checks that can run side by side, since a client may take
// seconds to say its version.
type examination struct {
	*Engine
	ctx    context.Context
	checks []func() Finding
	asked  map[string]func() (string, error)
}

func (x *examination) note(f Finding) { x.checks = append(x.checks, func() Finding { return f }) }

// version asks each program once.
func (x *examination) version(program, flag string) func() (string, error) {
	if x.asked[program] == nil {
		x.asked[program] = sync.OnceValues(func() (string, error) {
			out := &proc.Clip{Head: 1 << 10}
			err := proc.Run(x.ctx, proc.Cmd{
				Argv: []string{program, flag}, Dir: "/", Env: x.host.Env, Stdout: out, Stderr: out, Group: proc.Tethered, Timeout: time.Minute,
			})
			line, _, _ := strings.Cut(strings.TrimSpace(out.String()), "\n")
			if line = text.Line(line, 120); err != nil {
				return "", fmt.Errorf("%s; install it anew", strings.TrimSuffix(err.Error()+": "+line, ": "))
			}
			return line, nil
		})
	}
	return x.asked[program]
}

func (x *examination) program(name, program, flag, prefix, suffix string) {
	version := x.version(program, flag)
	x.checks = append(x.checks, func() Finding {
		said, err := version()
		return finding(name, prefix+said+suffix, err)
	})
}

// repository looks at the checkout, and returns what it found of the run.
func (x *examination) repository() (Finding, state.Options) {
	if err := x.locate(); err != nil {
		x.note(finding("repository", "", err))
		x.program("git", "git", "--version", "", "")
		return Finding{}, state.Options{}
	}
	saved, unreadable := x.load()
	x.note(finding("repository", fmt.Sprintf("%s (%s)", x.root, x.backend), nil))
	for _, program := range slices.Compact([]string{"git", string(x.backend)}) {
		x.program(program, program, "--version", "", "")
	}
	repo := x.vcs()
	x.checks = append(x.checks, func() Finding {
		return finding("commits", "an identity is set, and the versions are new enough", repo.Ready(x.ctx))
	})
	if saved == nil {
		return finding("state", "no run", unreadable), state.Options{}
	}
	r := saved.Run
	detail := fmt.Sprintf("%s is at %s", r.Slug, r.Step)
	if pid, _ := x.store.Driver(); pid != 0 { // Without it there is only less detail.
		detail += fmt.Sprintf(", driven by process %d", pid)
	}
	if r.Step == state.Done {
		return finding("state", detail, nil), state.Options{}
	}
	tracked, err := repo.TracksState(x.ctx)
	if tracked && r.Facts.Confirmed != x.checkout() {
		err = fault.New(TrackedState, "the repository tracks state.json; read it and its package, then confirm it").Try("apnea resume --i-am-human")
	}
	return finding("state", detail, err), r.Facts.Options
}

func (x *examination) configuration() (err error) {
	if x.store != nil {
		_, err = x.config()
	} else {
		x.cfg, err = config.Load(x.host.Env, "", nil)
	}
	detail := config.GlobalPath(x.host.Env)
	if _, err := os.Stat(detail); err != nil {
		detail = "no global file, and none is needed"
	}
	x.note(finding("configuration", detail, err))
	return err
}

// agents checks the roles as `apnea run` would fill them.
func (x *examination) agents(o state.Options) {
	mode := cmp.Or(o.Mode, x.cfg.Mode, state.Headless)
	for _, role := range state.Workers() {
		if mode == state.Manual {
			x.note(finding(string(role), "started by hand", nil))
			continue
		}
		profile, command, err := x.checkRole(o, role, mode)
		if err != nil {
			x.note(finding(string(role), "", err))
			continue
		}
		who, caveats := profile.Name+": "+command.Argv[0], x.caveats(profile, mode, o.Over(x.limits()))
		// Another program might take any argument for a prompt.
		if filepath.Base(command.Argv[0]) == command.Harness {
			x.program(string(role), command.Argv[0], "--version", who+", ", caveats)
		} else {
			x.note(finding(string(role), who+caveats, nil))
		}
	}
	for _, backend := range []state.Mode{state.Tmux, state.Herdr} {
		switch program, err := panes.Program(backend, x.host.Env); {
		case err == nil:
			x.program(string(backend), program, map[state.Mode]string{state.Tmux: "-V", state.Herdr: "--version"}[backend], "", "")
		case backend == mode:
			x.note(finding(string(backend), "", err))
		default:
			x.note(Finding{Name: string(backend), Status: Absent, Detail: "needed only for --mode " + string(backend)})
		}
	}
}
