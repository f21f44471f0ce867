package setup

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"apnea/internal/config"
	"apnea/internal/engine"
	"apnea/internal/fault"
	"apnea/internal/harness"
	"apnea/internal/panes"
	"apnea/internal/proc"
	"apnea/internal/project"
	"apnea/internal/reply"
	"apnea/internal/sandbox"
	"apnea/internal/state"
	"apnea/internal/store"
	"apnea/internal/text"
)

// Unhealthy is the doctor's refusal: something would stop a run.
const Unhealthy fault.Code = "unhealthy"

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
func Doctor(ctx context.Context, host project.Host) (DoctorResult, error) {
	x := examination{surroundings: surroundings{Host: host}, ctx: ctx, asked: map[string]func() (string, error){}}
	x.project, x.noProject = project.Open(host)
	if x.project != nil {
		defer x.project.Close()
	}
	run, options := x.checkRepository()
	if err := x.checkConfiguration(); err == nil {
		x.checkAgents(options)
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
	return diagnose(findings)
}

func diagnose(findings []Finding) (DoctorResult, error) {
	var lines, failing, fixes []string
	for _, f := range findings {
		lines = append(lines, fmt.Sprintf("%-6s %-13s %s", f.Status, f.Name, f.Detail))
		if f.Status == Failing {
			failing = append(failing, f.Name)
			fixes = append(fixes, f.Fix...)
		}
	}
	if len(failing) > 0 {
		return DoctorResult{}, fault.New(Unhealthy, "a run cannot go ahead until you mend: %s", strings.Join(failing, ", ")).
			With(fault.Details{Evidence: strings.Join(lines, "\n"), Ways: append(fixes, "apnea doctor")})
	}
	return DoctorResult{Summary: reply.Summary{Message: "all is ready for a run", Lines: lines}, Checks: findings}, nil
}

// examination gathers checks that can run side by side, since a client may take
// seconds to say its version.
type examination struct {
	surroundings
	cfg    *config.Config
	ctx    context.Context
	checks []func() Finding
	asked  map[string]func() (string, error)
}

func (x *examination) report(f Finding) { x.checks = append(x.checks, func() Finding { return f }) }

// askVersion asks each program once.
func (x *examination) askVersion(program, flag string) func() (string, error) {
	if x.asked[program] == nil {
		x.asked[program] = sync.OnceValues(func() (string, error) {
			out := &proc.Clip{Head: 1 << 10}
			err := proc.Run(x.ctx, proc.Cmd{
				Argv: []string{program, flag}, Dir: "/", Env: x.Env, Stdout: out, Stderr: out, Group: proc.Tethered, Timeout: time.Minute,
			})
			line, _, _ := strings.Cut(strings.TrimSpace(out.String()), "\n")
			line = text.Line(line, 120)
			if err != nil {
				return "", fmt.Errorf("%s; install it anew", strings.TrimSuffix(err.Error()+": "+line, ": "))
			}
			return line, nil
		})
	}
	return x.asked[program]
}

func (x *examination) checkProgram(name, program, flag, prefix, suffix string) {
	version := x.askVersion(program, flag)
	x.checks = append(x.checks, func() Finding {
		said, err := version()
		return finding(name, prefix+said+suffix, err)
	})
}

// checkRepository looks at the checkout, and returns what it found of the run.
func (x *examination) checkRepository() (Finding, state.Options) {
	if x.project == nil {
		x.report(finding("repository", "", x.noProject))
		x.checkProgram("git", "git", "--version", "", "")
		return Finding{}, state.Options{}
	}
	p := x.project
	saved, unreadable := p.Load()
	x.report(finding("repository", fmt.Sprintf("%s (%s)", p.Root, p.Backend), nil))
	for _, program := range slices.Compact([]string{"git", string(p.Backend)}) {
		x.checkProgram(program, program, "--version", "", "")
	}
	repo := p.Repo()
	x.checks = append(x.checks, func() Finding {
		return finding("commits", "an identity is set, and the versions are new enough", repo.Ready(x.ctx))
	})
	if saved == nil {
		return finding("state", "no run", unreadable), state.Options{}
	}
	r := saved.Run
	detail := fmt.Sprintf("%s is at %s", r.Slug, r.Step)
	if pid := p.Driver(); pid != 0 {
		detail += fmt.Sprintf(", driven by process %d", pid)
	}
	if r.Step == state.Done {
		return finding("state", detail, nil), state.Options{}
	}
	return finding("state", detail, x.requireConfirmed()), r.Options
}

// requireConfirmed foresees the refusal of a state that the repository tracks.
func (x *examination) requireConfirmed() (err error) {
	var tracked []string
	if x.project.Store.StateIsOutside() {
		tracked, err = x.project.Repo().TrackedOwnFiles(x.ctx)
	}
	if slices.Contains(tracked, store.StateFile) || x.project.Store.Unconfirmed() {
		return fault.New(engine.TrackedState, "the repository tracks state.json; read it and its package, then confirm it").Try("apnea resume --i-am-human")
	}
	return err
}

func (x *examination) checkConfiguration() (err error) {
	if x.project != nil {
		x.cfg, err = x.project.Config()
	} else {
		x.cfg, err = config.Load(x.Env, "", nil)
	}
	detail := config.GlobalPath(x.Env)
	if _, err := os.Stat(detail); err != nil {
		detail = "no global file, and none is needed"
	}
	x.report(finding("configuration", detail, err))
	return err
}

// checkAgents checks the roles as `apnea run` would fill them.
func (x *examination) checkAgents(o state.Options) {
	mode := project.Configure(state.Unattended(), x.cfg).ModeFor(o)
	roster := project.Roster{Config: x.cfg, Env: x.Env, Options: o, Seat: func(role state.Role, mode state.Mode) harness.Seat {
		return harness.Seat{Role: role, Root: x.Dir, Self: x.Self, Interactive: mode != state.Headless}
	}}
	if x.project != nil {
		roster = x.project.Roster(x.cfg, o)
	}
	x.checks = append(x.checks, func() Finding {
		box := x.NewSandbox(x.cfg, o)
		found := finding("sandbox", box.Describe(), project.RequireSandbox(box, x.cfg, o))
		if found.Status == Healthy && box.Backend() == sandbox.None {
			found.Status = Absent
		}
		return found
	})
	for _, role := range state.Workers() {
		if mode == state.Manual {
			x.report(finding(string(role), "started by hand", nil))
			continue
		}
		profile, command, err := roster.CheckRole(role, mode)
		if err != nil {
			x.report(finding(string(role), "", err))
			continue
		}
		who, caveats := profile.Name+": "+command.Argv[0], roster.Caveats(profile, mode)
		// Another program might take any argument for a prompt.
		if filepath.Base(command.Argv[0]) == command.Harness {
			x.checkProgram(string(role), command.Argv[0], "--version", who+", ", caveats)
		} else {
			x.report(finding(string(role), who+caveats, nil))
		}
	}
	for _, backend := range []state.Mode{state.Tmux, state.Herdr} {
		switch program, err := panes.Program(backend, x.Env); {
		case err == nil:
			x.checkProgram(string(backend), program, map[state.Mode]string{state.Tmux: "-V", state.Herdr: "--version"}[backend], "", "")
		case backend == mode:
			x.report(finding(string(backend), "", err))
		default:
			x.report(Finding{Name: string(backend), Status: Absent, Detail: "needed only for --mode " + string(backend)})
		}
	}
}
