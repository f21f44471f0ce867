package cases

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"apnea/internal/evidence"
	"apnea/internal/fault"
	"apnea/internal/ladder/files"
	"apnea/internal/ladder/rules"
)

// FirstVersion is the version of a new case.
const FirstVersion = "v1"

// Recipe is what a user says about a new case. The rest is guessed, or left out.
type Recipe struct {
	Slug, Version       string
	Prompt, Setup, Load string
	Checks              []string
	// Hide lists patterns of further paths that count as tests.
	Hide []string
}

func (r Recipe) applyTo(s *Spec) error {
	s.Setup = cmp.Or(r.Setup, s.Setup)
	s.Load = cmp.Or(r.Load, s.Load)
	if len(r.Checks) > 0 {
		s.Checks = nil
	}
	for _, run := range r.Checks {
		s.Checks = append(s.Checks, Check{Run: run})
	}
	s.Checks = append([]Check{}, s.Checks...)
	if err := s.normalize(); err != nil {
		return fault.New(fault.Usage, "%v", err)
	}
	return nil
}

func (r Recipe) isHidden(name string) bool {
	return evidence.IsTest(name) || slices.ContainsFunc(r.Hide, func(pattern string) bool {
		whole, _ := path.Match(pattern, name)
		base, _ := path.Match(pattern, path.Base(name))
		return whole || base || strings.HasPrefix(name, path.Clean(pattern)+"/")
	})
}

// New starts a case whose files the user will fill in.
func (s Catalog) New(ctx context.Context, r Recipe) (*Case, error) {
	var spec Spec
	if err := r.applyTo(&spec); err != nil {
		return nil, err
	}
	prompt := cmp.Or(r.Prompt, "Describe here what the climber must do.")
	return s.writeCase(ctx, r, files.Of(files.Bytes(specFile, files.Pretty(spec)), files.Bytes(promptFile, prompt+"\n")), workspaceDir, hiddenDir)
}

// writeCase writes a draft and renames it, so that the case appears whole. It
// refuses to replace one.
func (s Catalog) writeCase(ctx context.Context, r Recipe, content files.Tree, folders ...string) (*Case, error) {
	pin := rules.Pin{Slug: r.Slug, Version: cmp.Or(r.Version, FirstVersion)}
	dir, err := s.caseFolder(pin)
	if err != nil || strings.ContainsAny(pin.Slug+pin.Version, "@:") {
		return nil, fault.New(fault.Usage, "%q cannot name a case; a slug or version has no /, @ or :, and no dot at its start", pin.Slug+" "+pin.Version)
	}
	if _, err := os.Lstat(dir); err == nil {
		return nil, fault.New(BadCase, "%s exists already; choose another slug, or another --version", dir)
	}
	draft := filepath.Join(s.Dir, fmt.Sprintf(".draft-%d", os.Getpid()))
	defer os.RemoveAll(draft)
	err = cmp.Or(os.RemoveAll(draft), content.CopyTo(draft))
	for _, folder := range folders {
		err = cmp.Or(err, os.MkdirAll(filepath.Join(draft, folder), 0o777))
	}
	if err == nil {
		err = cmp.Or(os.MkdirAll(filepath.Dir(dir), 0o777), os.Rename(draft, dir))
	}
	if err != nil {
		return nil, fmt.Errorf("write case %s: %w", pin, err)
	}
	return s.Load(ctx, pin)
}

// Discard removes a case that was just made.
func (c *Case) Discard() error {
	defer os.Remove(filepath.Dir(c.Dir))
	return os.RemoveAll(c.Dir)
}

// FromCommit makes a case whose base is the commit's first parent, whose hidden
// files are the tests that it changed, and whose solution is the rest. If this
// commit's case exists already, that is returned, and is not fresh.
func (s Catalog) FromCommit(ctx context.Context, commit string, r Recipe) (c *Case, fresh bool, err error) {
	about, err := s.History.runGit(ctx, "log", "-1", "--no-show-signature", "--encoding=UTF-8", "--format=%P%n%B", commit, "--")
	if err != nil {
		return nil, false, err
	}
	parents, message, _ := strings.Cut(about, "\n")
	parent, _, _ := strings.Cut(parents, " ")
	if parent == "" {
		return nil, false, fault.New(BadCommit, "commit %.12s has no parent to start from; name a later one, or deepen a shallow clone", commit)
	}
	slugs := []string{r.Slug}
	if r.Slug == "" {
		slugs = []string{slugOf(message), fmt.Sprintf("%s-%.7s", slugOf(message), commit)}
	}
	// The first slug that is free wins. If none is, writeCase refuses the last.
	for _, slug := range slugs {
		r.Slug = slug
		old, err := s.Load(ctx, rules.Pin{Slug: r.Slug, Version: cmp.Or(r.Version, FirstVersion)})
		if err == nil && old.spec.Commit == commit {
			return old, false, nil
		} else if fault.Is(err, NoCase) {
			break
		}
	}
	r.Prompt = cmp.Or(r.Prompt, withoutTrailers(message))
	content, err := s.History.splitCommit(ctx, Spec{Base: parent, Commit: commit}, r)
	if err != nil {
		return nil, false, err
	}
	c, err = s.writeCase(ctx, r, content)
	return c, true, err
}

func slugOf(message string) string {
	subject, _, _ := strings.Cut(strings.ToLower(message), "\n")
	slug := ""
	for word := range strings.FieldsFuncSeq(subject, func(r rune) bool { return !isAlphanumeric(r) }) {
		if len(slug)+len(word) > 32 {
			break
		}
		slug += "-" + word
	}
	return cmp.Or(strings.TrimPrefix(slug, "-"), "commit")
}

func withoutTrailers(message string) string {
	return regexp.MustCompile(`\n(\n\w+(-\w+)+: .*)+$`).ReplaceAllString(strings.TrimSpace(message), "")
}

// splitCommit divides a commit into hidden tests and a solution, and returns the
// files of its case.
func (h *History) splitCommit(ctx context.Context, spec Spec, r Recipe) (files.Tree, error) {
	diff := []string{"diff-tree", "-r", "--no-renames", "--ignore-submodules", spec.Base, spec.Commit}
	changes, err := h.runGit(ctx, append(diff, "--name-status", "-z")...)
	if err != nil {
		return nil, err
	}
	hidden := map[string]bool{}
	changed := map[string]bool{}
	diff = append(diff, "--patch", "--binary", "--")
	for pair := range slices.Chunk(strings.FieldsFunc(changes, func(r rune) bool { return r == 0 }), 2) {
		status := pair[0]
		name := pair[1]
		switch {
		case !h.isPublic(name):
			// It is no part of the case at all.
		case !r.isHidden(name):
			changed[name] = true
			continue
		case status == "D":
			spec.Remove = append(spec.Remove, name)
		default:
			hidden[name] = true
		}
		diff = append(diff, ":(exclude,literal)"+name)
	}
	switch {
	case len(changed) == 0:
		return nil, fault.New(BadCommit, "commit %.12s changes nothing but tests, so there is nothing to solve", spec.Commit)
	case len(hidden) == 0 && len(r.Checks) == 0:
		return nil, fault.New(BadCommit, "commit %.12s changes no test; name its tests with --hide PATTERN, or a check with --check COMMAND", spec.Commit)
	case strings.TrimSpace(r.Prompt) == "":
		return nil, fault.New(BadCommit, "commit %.12s has no message to use as the goal; give one with --prompt TEXT", spec.Commit)
	}
	patch, err := h.runGit(ctx, diff...)
	if err != nil {
		return nil, err
	}
	tests, err := h.fillInCommands(ctx, &spec, r, hidden)
	if err != nil {
		return nil, err
	}
	if names := newNames(patch, tests); names != nil {
		r.Prompt += "\n\nThe tests expect these new names:\n\n" + strings.Join(names, "\n")
	}
	// A climber that could rewrite the Makefile would decide its own grade.
	hidden["Makefile"] = hidden["Makefile"] || spec.Checks[0].Run == makeTest && !changed["Makefile"]
	return files.Join(
		files.Of(files.Bytes(specFile, files.Pretty(spec)), files.Bytes(promptFile, r.Prompt+"\n"), files.Bytes(solutionFile, patch)),
		h.Tree(ctx, spec.Commit, func(name string) bool { return hidden[name] }).Under(hiddenDir),
	), nil
}

// fillInCommands gives the spec its commands, and returns the text of the hidden files.
func (h *History) fillInCommands(ctx context.Context, spec *Spec, r Recipe, hidden map[string]bool) (map[string]string, error) {
	root := map[string]string{}
	tests := map[string]string{}
	err := h.Tree(ctx, spec.Commit, func(name string) bool { return hidden[name] || path.Dir(name) == "." })(func(f files.File) error {
		start, err := io.ReadAll(io.LimitReader(f.Body, rules.MaxDocument))
		if hidden[f.Name] {
			tests[f.Name] = string(start)
		} else {
			root[f.Name] = string(start)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	spec.guessTests(root, tests)
	if len(spec.Checks)+len(r.Checks) == 0 {
		return nil, fault.New(BadCommit, "it is not clear how the tests of commit %.12s are run; say so with --check COMMAND", spec.Commit)
	}
	return tests, r.applyTo(spec)
}
