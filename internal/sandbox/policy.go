package sandbox

import (
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

// Workspace is a working tree, and the folders that belong to it. All paths are
// absolute.
type Workspace struct {
	Tree string
	// Git is git's common directory, and JJ is jj's repository folder, or "".
	Git, JJ string
	// Store holds apnea's own files for the repository.
	Store string
	// Run tells the tree's runs apart. Sandboxes of one run share their caches.
	Run string
	// Guarded lists further paths that nothing confined may change.
	Guarded []string
}

// notes is the folder that apnea keeps in the tree.
func (w Workspace) notes() string { return filepath.Join(w.Tree, ".apnea") }

// Login is what agents' clients log in with: files, folders and variables.
type Login struct{ Paths, Variables []string }

// Agent is what one agent needs beyond what every command gets.
type Agent struct {
	// Edits says that its changes to the working tree are to last.
	Edits  bool
	Outbox string
	// Rules open its client's own folders, Keeps names the variables that the
	// client logs in with, and Hosts names its service.
	Rules []Rule
	Keeps []string
	Hosts Hosts
}

// Policy is all that one confined command may do. It can be stored, and used by
// another process. The nil policy confines nothing.
type Policy struct {
	Backend Backend `json:"backend"`
	// Self is apnea's executable, which sets the sandbox up.
	Self  string `json:"self"`
	Area  area   `json:"area"`
	Tree  string `json:"tree,omitempty"`
	Store string `json:"store,omitempty"`
	Git   string `json:"git,omitempty"`
	Rules rules  `json:"rules"`
	// Visible and ProgramFolders stay readable even inside a Private folder.
	Visible        []string `json:"visible,omitempty"`
	ProgramFolders []string `json:"program_folders,omitempty"`
	// Layer is the folder with the run's changes to the caches. Only a policy
	// with FillsLayer adds to it.
	Layer      string `json:"layer,omitempty"`
	FillsLayer bool   `json:"fills_layer,omitempty"`
	// Saved lists files in a Scratch folder whose changes are to last.
	Saved []string `json:"saved,omitempty"`
	Hosts Hosts    `json:"hosts,omitzero"`
	Set   []string `json:"set,omitempty"`
	Unset []string `json:"unset,omitempty"`

	spare *spareSlot
}

func (p *Policy) add(access Access, paths ...string) {
	for _, path := range paths {
		if filepath.IsAbs(path) {
			p.Rules = append(p.Rules, Rule{Path: filepath.Clean(path), Access: access})
		}
	}
}

// addIn takes names, separated by spaces, in one folder.
func (p *Policy) addIn(access Access, folder, names string) {
	for name := range strings.FieldsSeq(names) {
		p.add(access, filepath.Join(folder, name))
	}
}

// With returns a copy that also gives this access to these paths.
func (p *Policy) With(access Access, paths ...string) *Policy {
	if p == nil {
		return nil
	}
	wider := *p
	wider.Rules = slices.Clone(p.Rules)
	wider.add(access, paths...)
	return &wider
}

// ShowsCopies reports whether the command sees a copy of the tree or of jj's
// files. Such a copy is out of date once the original has changed.
func (p *Policy) ShowsCopies() bool {
	return p != nil && p.Backend == Namespaces &&
		(p.Rules.decide(p.Tree).Access == Scratch || p.Rules.decide(filepath.Join(p.Tree, ".jj")).Access == Scratch)
}

// ForAgent returns an agent's policy, or nil where there is no sandbox.
func (s *Sandbox) ForAgent(agent Agent) *Policy {
	p := s.workspacePolicy(agent.Edits)
	if p == nil {
		return nil
	}
	p.Rules = append(p.Rules, agent.Rules...)
	p.Unset = without(p.Unset, agent.Keeps)
	if p.Hosts != nil {
		p.Hosts = append(slices.Clone(p.Hosts), agent.Hosts...)
	}
	p.add(Read, s.workspace.notes())
	p.add(Write, agent.Outbox)
	return s.withUserRules(p)
}

// ForChecks returns the policy for checks, and for any other command of the
// project's. It is nil where there is no sandbox.
func (s *Sandbox) ForChecks() *Policy {
	p := s.workspacePolicy(true)
	if p == nil {
		return nil
	}
	// A check may run `git clean -xfd`, which fails if it cannot delete these.
	p.add(Scratch, s.workspace.notes())
	p.spare = s.spare
	return s.withUserRules(p)
}

// ForHooks returns the policy for commit hooks, or nil where there is no
// sandbox. They may write git's objects and stash, and these files of git's.
func (s *Sandbox) ForHooks(files ...string) *Policy {
	p := s.workspacePolicy(true)
	if p == nil {
		return nil
	}
	w := s.workspace
	p.add(Scratch, w.notes())
	// git makes lock files and temporary ones at the top of its folder, beside
	// those that must not change.
	if p.Backend == Namespaces {
		p.add(Scratch, w.Git)
		p.Saved = files
	} else {
		p.Rules = append(p.Rules, Rule{Path: w.Git, Access: Write, Whole: true})
		p.addIn(Read, w.Git, "HEAD packed-refs commondir config.worktree info modules")
		for _, folder := range subfolders(filepath.Join(w.Git, "worktrees")) {
			p.addIn(Read, folder, "HEAD commondir config.worktree")
		}
	}
	p.addIn(Read, w.Git, "config hooks")
	p.addIn(Write, w.Git, "objects refs logs lfs")
	p.add(Read, subfolders(filepath.Join(w.Git, "refs"))...)
	p.addIn(Write, w.Git, "refs/notes")
	p.Rules = append(p.Rules, Rule{Path: filepath.Join(w.Git, "refs", "heads"), Access: Lockable, MakeFolder: true})
	return s.withUserRules(p)
}

// basePolicy lets a command read, and write to its own temp folder.
func (s *Sandbox) basePolicy(backend Backend) *Policy {
	p := &Policy{Backend: backend, Self: s.self, Area: areaOf(s.env), Hosts: s.settings.Hosts}
	p.add(Private, "/tmp", "/var/tmp", tempFolder(s.env))
	if runtime.GOOS == "darwin" {
		// Apple's tools take their temp and cache folders from the system, and
		// ignore TMPDIR.
		p.add(Write, "/dev", "/var/folders")
	} else {
		p.add(Private, "/dev", "/run", s.env.Get("XDG_RUNTIME_DIR"))
		p.addIn(Write, "/dev", "null zero full random urandom tty")
		// Name services, and the programs of NixOS and Guix.
		p.addIn(Read, "/run", "systemd/resolve systemd/userdb nscd resolvconf current-system booted-system wrappers opengl-driver")
	}
	if backend == Landlock {
		p.addIn(Write, "/dev", "ptmx pts shm")
	}
	p.Visible = []string{home(s.env), s.self, "/etc/resolv.conf"}
	p.ProgramFolders = filepath.SplitList(s.env.Get("PATH"))
	return p
}

// workspacePolicy is what agents, checks and hooks have in common.
func (s *Sandbox) workspacePolicy(edits bool) *Policy {
	if s.Backend() == None {
		return nil
	}
	w := s.workspace
	p := s.basePolicy(s.Backend())
	p.Tree = w.Tree
	p.Store = w.Store
	p.Git = w.Git
	p.Layer = p.Area.runFolder(w)
	p.FillsLayer = edits
	p.Visible = append(p.Visible, w.Tree, w.Git, w.JJ, w.Store)
	p.openCaches(s.env)
	p.hideSecrets(s.env)
	p.add(Hidden, s.logins.Paths...)
	p.Unset = without(slices.Concat(p.Unset, s.logins.Variables), s.settings.Env)
	p.add(Hidden, string(p.Area))
	p.add(Read, w.Guarded...)
	if edits {
		p.Rules = append(p.Rules, Rule{Path: w.Tree, Access: Write, Whole: true})
	} else {
		p.add(Scratch, w.Tree)
	}
	if !within(s.self, w.Tree) {
		p.add(Read, s.self)
	}
	p.guardRepository(w)
	return p
}

// guardRepository keeps version control readable and unchanged.
func (p *Policy) guardRepository(w Workspace) {
	p.add(Read, filepath.Join(w.Tree, ".git"), filepath.Join(w.Tree, ".jj"), w.Git)
	// Git LFS writes a temporary file even for `git status`.
	p.addIn(Scratch, w.Git, "lfs")
	if w.JJ != "" {
		// Every jj command records the working copy first, so jj gets a copy of
		// its files. git's refs stay read-only there: `git stash` would otherwise
		// move work into a stash that is thrown away.
		p.add(Scratch, filepath.Join(w.Tree, ".jj"), w.JJ, w.Git)
		p.addIn(Read, w.Git, "HEAD refs config hooks")
		p.addIn(Scratch, w.Git, "refs/jj")
	}
	p.add(Read, w.Store)
}

// withUserRules adds the configured paths last, so that they win.
func (s *Sandbox) withUserRules(p *Policy) *Policy {
	expand := func(path string) string {
		if path == "~" || strings.HasPrefix(path, "~/") {
			return filepath.Join(home(s.env), path[1:])
		}
		if !filepath.IsAbs(path) {
			return filepath.Join(p.Tree, path)
		}
		return filepath.Clean(path)
	}
	for _, path := range s.settings.Write {
		// A role that may not change the tree may not change a part of it either.
		if p.FillsLayer || !within(expand(path), p.Tree) {
			p.Rules = append(p.Rules, Rule{Path: expand(path), Access: Write, MakeFolder: namesFolder(path)})
		}
	}
	for _, path := range s.settings.Read {
		p.add(Read, expand(path))
	}
	for _, path := range s.settings.Hide {
		p.add(Hidden, expand(path))
	}
	return p
}

// namesFolder guesses what a path is meant to be, for when it does not exist. A
// socket whose server is down must not have a folder put in its place.
func namesFolder(path string) bool {
	hasExtension := strings.Contains(strings.TrimPrefix(filepath.Base(path), "."), ".")
	return strings.HasSuffix(path, "/") || !hasExtension && !within(path, "/dev") && !within(path, "/run") && !within(path, "/var/run")
}

func subfolders(folder string) []string {
	entries, _ := os.ReadDir(folder) // A folder that is not there has none.
	var paths []string
	for _, entry := range entries {
		if entry.IsDir() {
			paths = append(paths, filepath.Join(folder, entry.Name()))
		}
	}
	return paths
}

func without(names, removed []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return slices.Contains(removed, name) })
}
