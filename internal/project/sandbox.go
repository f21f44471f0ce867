package project

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"path"
	"path/filepath"

	"apnea/internal/config"
	"apnea/internal/fault"
	"apnea/internal/harness"
	"apnea/internal/sandbox"
	"apnea/internal/state"
	"apnea/internal/text"
	"apnea/internal/vcs"
)

// SandboxMode is the mode under a run's options. Full access has no sandbox,
// unless one is required.
func SandboxMode(cfg *config.Config, options state.Options) sandbox.Mode {
	mode := cmp.Or(sandbox.Mode(options.Sandbox), cfg.Sandbox.Mode, sandbox.Auto)
	if options.Access == string(harness.Full) && mode != sandbox.Require {
		return sandbox.Off
	}
	return mode
}

// NewSandbox returns the sandbox under a run's options, for no checkout yet.
func (h Host) NewSandbox(cfg *config.Config, options state.Options) *sandbox.Sandbox {
	settings := cfg.Sandbox
	settings.Mode = SandboxMode(cfg, options)
	return sandbox.New(h.Self, h.Env, settings, harness.Logins(h.Env))
}

// givenSandbox stands for the mode of a sandbox that no configuration replaces.
const givenSandbox sandbox.Mode = "given"

// UseSandbox has every run in the checkout use this sandbox, with its workspace.
func (p *Project) UseSandbox(box *sandbox.Sandbox) {
	p.sandbox = box
	p.sandboxMode = givenSandbox
}

// Sandbox returns the checkout's sandbox for the run with this key. Its Backend
// says what holds, and ForChecks().Run confines any command as a check is confined.
func (p *Project) Sandbox(cfg *config.Config, options state.Options, runKey string) *sandbox.Sandbox {
	if p.sandboxMode == givenSandbox {
		return p.sandbox
	}
	// The self-test is kept for as long as it stays true.
	if mode := SandboxMode(cfg, options); p.sandbox == nil || p.sandboxMode != mode {
		p.sandbox = p.NewSandbox(cfg, options)
		p.sandboxMode = mode
	}
	return p.sandbox.In(p.Workspace(runKey))
}

// Confinement is the back end that a run has. It runs no self-test, unless the run
// has never needed one in its present mode.
func (p *Project) Confinement(cfg *config.Config, r *state.Run) sandbox.Backend {
	known := sandbox.Backend(r.Options.Confinement)
	if known == "" || known == sandbox.None || SandboxMode(cfg, r.Options) == sandbox.Off {
		return p.Sandbox(cfg, r.Options, r.Key()).Backend()
	}
	return known
}

// Workspace describes the checkout to a sandbox.
func (p *Project) Workspace(runKey string) sandbox.Workspace {
	git, jj := vcs.Folders(p.Root, p.Backend)
	return sandbox.Workspace{
		Tree: p.Root, Git: git, JJ: jj, Store: vcs.SharedFolder(p.Root, p.Backend), Run: runKey,
		Guarded: []string{config.GlobalPath(p.Env)},
	}
}

// RequireSandbox refuses options under which a required sandbox would not hold.
func RequireSandbox(box *sandbox.Sandbox, cfg *config.Config, options state.Options) error {
	if options.Access == string(harness.Full) && SandboxMode(cfg, options) == sandbox.Require {
		return fault.New(sandbox.Unavailable, "a sandbox is required, and --access full has none; use --access edit, or add --sandbox off")
	}
	return box.Refusal()
}

// ExplainDenial words the stop for a failure that names something denied.
func (p *Project) ExplainDenial(failure string, denial sandbox.Denial) string {
	if denial.Key == "" {
		return failure + " on a write to " + text.Line(denial.Value, 300) + ". The sandbox keeps version control read-only, " +
			"so change what makes that write, as with `apnea amend package`, or go on with --sandbox off"
	}
	return failure + ", and the sandbox is the likely cause: it keeps back " + text.Line(denial.Value, 300) +
		". To allow it, add " + text.Plain(denial.Setting()) + " to " + cmp.Or(config.GlobalPath(p.Env), "your global configuration") + ", and go on"
}

// PushHookChanged is the refusal to push with a hook that the run may have written.
const PushHookChanged fault.Code = "push_hook_changed"

// PushHooksFile records what a push would have run when the run began. There is
// none if it would have run nothing.
func PushHooksFile(r *state.Run) string { return path.Join(r.Dir(), "push-hooks.json") }

// SealPushHooks returns a digest of each file that says what a push would run now,
// by its path from the checkout's root.
func (p *Project) SealPushHooks(ctx context.Context) (map[string]string, error) {
	files, err := vcs.PushHookFiles(ctx, p.Repo())
	marks := map[string]string{}
	for file, mark := range (sandbox.Seal{Roots: files, ByContent: true}).Taken().Marks {
		name, _ := filepath.Rel(p.Root, file) // Both are absolute.
		marks[name] = mark
	}
	return marks, err
}

// RequireSamePushHooks refuses a push whose hooks, which run outside the sandbox,
// are not those that the run began with.
func (p *Project) RequireSamePushHooks(ctx context.Context, r *state.Run) error {
	now, err := p.SealPushHooks(ctx)
	if err != nil || len(now) == 0 || !r.Options.PushHooksKnown {
		return err
	}
	var atStart sandbox.Seal
	data, err := p.Store.Read(PushHooksFile(r))
	if err == nil {
		_ = json.Unmarshal(data, &atStart.Marks) // A damaged record vouches for nothing.
	} else if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	changed := atStart.Differences(sandbox.Seal{Marks: now})
	if len(changed) == 0 {
		return nil
	}
	refusal := fault.New(PushHookChanged, "the push would run a hook outside the sandbox, and %s changed since the run began; read that, then confirm", text.List(changed)).
		With(fault.Details{Paths: changed}).Try("apnea pr --i-am-human")
	refusal.NeedsPerson = true
	return refusal
}
