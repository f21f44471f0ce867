package cases

import (
	"cmp"
	"context"
	"io"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"apnea/internal/fault"
	"apnea/internal/ladder/files"
	"apnea/internal/ladder/rules"
	"apnea/internal/source"
	"apnea/internal/text"
)

// InlineTests ends the name of a hidden file that holds a Rust file's own tests.
const InlineTests = ".inline-tests"

// Commit is a commit that is to become a case.
type Commit struct {
	ID, Parent string
	// Message is the commit's own or, for a merge, those of the commits in Merged.
	Message string
	Merged  []string
}

// ReadCommit refuses a commit that has no parent.
func (h *History) ReadCommit(ctx context.Context, id string) (Commit, error) {
	log := []string{"log", "--no-show-signature", "--encoding=UTF-8", "-z"}
	about, err := h.runGit(ctx, append(log, "-1", "--format=%P%n%B", id, "--")...)
	if err != nil {
		return Commit{}, err
	}
	parents, message, _ := strings.Cut(strings.TrimSuffix(about, "\x00"), "\n")
	parent, _, isMerge := strings.Cut(parents, " ")
	c := Commit{ID: id, Parent: parent, Message: withoutTrailers(message)}
	if parent == "" {
		return c, fault.New(BadCommit, "commit %.12s has no parent to start from; name a later one, or deepen a shallow clone", id)
	}
	if !isMerge {
		return c, nil
	}
	merged, err := h.runGit(ctx, append(log, "--reverse", "--no-merges", "--format=%H%n%B", parent+".."+id, "--")...)
	var messages []string
	for entry := range strings.FieldsFuncSeq(merged, func(r rune) bool { return r == 0 }) {
		mergedID, message, _ := strings.Cut(entry, "\n")
		c.Merged = append(c.Merged, mergedID)
		messages = append(messages, withoutTrailers(message))
	}
	if subject, body, _ := strings.Cut(c.Message, "\n"); strings.HasPrefix(subject, "Merge ") {
		c.Message = text.Join("\n\n", slices.Compact(append([]string{strings.TrimSpace(body)}, messages...))...)
	}
	return c, err
}

func withoutTrailers(message string) string {
	return regexp.MustCompile(`\n(\n\w+(-\w+)+: .*)+$`).ReplaceAllString(strings.TrimSpace(message), "")
}

// Split is a commit divided into hidden tests and a solution.
type Split struct {
	Commit
	// Contract is what a prompt must say about the names that the tests use.
	Contract string
	Patch    string
	// AddedCode has the solution's new lines, without comments, tests and documentation.
	AddedCode string
	// Specs holds the ways to set up and run the tests, the likeliest first.
	Specs []Spec

	history *History
	// code, tests and removed list the changed files. inline has the tests that
	// lie in files of code.
	code, tests, removed []string
	inline               map[string]string
	// scripts lists further files to hide, which the checks run.
	scripts []string
}

// Split refuses a commit that has no tests, or nothing else.
func (h *History) Split(ctx context.Context, commit Commit, r Recipe) (*Split, error) {
	s := &Split{Commit: commit, history: h, inline: map[string]string{}}
	if err := s.sortFiles(ctx, r); err != nil {
		return nil, err
	}
	changed := func(name string) bool { return slices.Contains(s.code, name) || slices.Contains(s.tests, name) }
	before, inBase, err := h.readTexts(ctx, commit.Parent, changed)
	if err != nil {
		return nil, err
	}
	after, inCommit, err := h.readTexts(ctx, commit.ID, func(name string) bool { return describesBuild(name) || changed(name) })
	if err != nil {
		return nil, err
	}
	code, tests := s.separateChanges(before, after)
	if err := s.refuseUseless(code, len(tests) > 0, r); err != nil {
		return nil, err
	}
	s.Contract = source.Contract(code, tests)
	for _, change := range code {
		s.AddedCode += change.AddedCode()
	}
	p := project{names: slices.Sorted(maps.Keys(inCommit)), inBase: inBase, texts: after}
	if err := s.chooseCommands(p, r); err != nil {
		return nil, err
	}
	diff := []string{"diff-tree", "-r", "--no-renames", "--ignore-submodules", "--patch", "--binary", commit.Parent, commit.ID, "--"}
	for _, name := range slices.Concat(s.tests, s.removed, s.scripts, h.privateFolders()) {
		diff = append(diff, ":(exclude,literal)"+name)
	}
	s.Patch, err = h.runGit(ctx, diff...)
	return s, err
}

func (s *Split) sortFiles(ctx context.Context, r Recipe) error {
	changes, err := s.history.runGit(ctx, "diff-tree", "-r", "--no-renames", "--ignore-submodules", "--name-status", "-z", s.Parent, s.ID)
	for pair := range slices.Chunk(strings.FieldsFunc(changes, func(r rune) bool { return r == 0 }), 2) {
		status := pair[0]
		name := pair[len(pair)-1]
		switch {
		case !s.history.isPublic(name):
			// It is no part of the case at all.
		case !r.isHidden(name):
			s.code = append(s.code, name)
		case status == "D":
			s.removed = append(s.removed, name)
		default:
			s.tests = append(s.tests, name)
		}
	}
	return err
}

func describesBuild(name string) bool {
	return slices.Contains([]string{"package.json", "pyproject.toml", "setup.py", "setup.cfg", "tox.ini", "Makefile"}, path.Base(name)) ||
		source.IsRunnerSettings(name) || source.IsManifest(name) && path.Ext(name) == ".txt"
}

// maxSource is how much of a file is read to learn about it.
const maxSource = 4 * rules.MaxDocument

// readTexts returns the content of some of a commit's files, and the names of all.
func (h *History) readTexts(ctx context.Context, commit string, wanted func(string) bool) (texts map[string]string, names map[string]bool, err error) {
	texts = map[string]string{}
	names = map[string]bool{}
	keep := func(name string) bool {
		names[name] = true
		return wanted(name)
	}
	err = h.Tree(ctx, commit, keep)(func(f files.File) error {
		start, err := io.ReadAll(io.LimitReader(f.Body, maxSource))
		texts[f.Name] = string(start)
		return err
	})
	return texts, names, err
}

// separateChanges also parts each Rust file's own tests from its code.
func (s *Split) separateChanges(before, after map[string]string) (code, tests []source.Change) {
	for _, name := range s.tests {
		tests = append(tests, source.Change{Name: name, Before: before[name], After: after[name]})
	}
	for _, name := range s.code {
		change := source.Change{Name: name, Before: before[name], After: after[name]}
		if source.LanguageOf(name) == source.Rust && change.After != "" && len(change.After) < maxSource {
			own := source.Change{Name: name}
			change.Before, own.Before = source.SplitRust(change.Before)
			change.After, own.After = source.SplitRust(change.After)
			if own.Before != own.After {
				s.inline[name] = own.After
				tests = append(tests, own)
			}
			if slices.Equal(strings.Fields(change.Before), strings.Fields(change.After)) {
				continue
			}
		}
		code = append(code, change)
	}
	return code, tests
}

func (s *Split) refuseUseless(code []source.Change, hasTests bool, r Recipe) error {
	switch {
	case len(code) == 0:
		return fault.New(BadCommit, "commit %.12s changes nothing but tests, so there is nothing to solve", s.ID)
	case !hasTests && len(r.Checks) == 0:
		return fault.New(BadCommit, "commit %.12s changes no test; name its tests with --hide PATTERN, or a check with --check COMMAND", s.ID)
	case len(r.Checks) == 0 && !slices.ContainsFunc(code, func(c source.Change) bool { return !source.IsProse(c.Name) }):
		return fault.New(BadCommit, "commit %.12s changes nothing but tests and documentation, so there is nothing to solve", s.ID)
	case strings.TrimSpace(cmp.Or(r.Prompt, s.Message)) == "":
		return fault.New(BadCommit, "commit %.12s has no message to use as the goal; give one with --prompt TEXT", s.ID)
	}
	return nil
}

func (s *Split) chooseCommands(p project, r Recipe) error {
	suites := p.findSuites(s.TestFiles(), s.code)
	ways := waysToRun(suites)
	if ways == nil && len(r.Checks) == 0 {
		return fault.New(BadCommit, "it is not clear how the tests of commit %.12s are run; say so with --check COMMAND", s.ID)
	} else if ways == nil {
		ways = []commands{{}}
	}
	for _, way := range ways {
		spec := Spec{Base: s.Parent, Commit: s.ID, Setup: way.setup, Grading: Grading{Checks: way.checks, Remove: s.removed}}
		if err := r.applyTo(&spec); err != nil {
			return err
		}
		if !slices.ContainsFunc(s.Specs, func(known Spec) bool { return known.Setup == spec.Setup && slices.Equal(known.Checks, spec.Checks) }) {
			s.Specs = append(s.Specs, spec)
		}
	}
	for _, suite := range suites {
		for _, name := range suite.scripts {
			// One that the commit changed may be the very code under test.
			if !slices.Contains(s.code, name) || strings.Contains(name, "test") {
				s.scripts = append(s.scripts, name)
			}
		}
	}
	return nil
}

// TestFiles lists the files in which the commit changed tests.
func (s *Split) TestFiles() []string {
	return slices.Concat(s.tests, slices.Sorted(maps.Keys(s.inline)))
}

// hiddenFiles returns the tests as the commit left them.
func (s *Split) hiddenFiles(ctx context.Context) files.Tree {
	var inline []files.File
	for name, tests := range s.inline {
		inline = append(inline, files.Bytes(name+InlineTests, tests))
	}
	isHidden := func(name string) bool { return slices.Contains(s.tests, name) || slices.Contains(s.scripts, name) }
	return files.Join(files.Of(inline...), s.history.Tree(ctx, s.ID, isHidden))
}

// Prompt adds to a goal what no climber could guess.
func (s *Split) Prompt(goal string) string {
	var placement string
	if len(s.inline) > 0 {
		placement = "Tests will be appended to " + text.List(slices.Sorted(maps.Keys(s.inline))) + ", in place of the ones there."
	}
	return text.Join("\n\n", strings.TrimSpace(goal), s.Contract, placement) + "\n"
}
