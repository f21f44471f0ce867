package cases

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"apnea/internal/fault"
	"apnea/internal/ladder/files"
	"apnea/internal/ladder/report"
	"apnea/internal/ladder/rules"
	"apnea/internal/source"
)

// FirstVersion is the version of a new case.
const FirstVersion = "v1"

// Recipe is what a user says about a new case. The rest is guessed, or left out.
type Recipe struct {
	Slug, Version       string
	Prompt, Setup, Load string
	Checks              []string
	// Report is the format that the checks write, if their runner is no known one.
	Report report.Format
	// Hide lists patterns of further paths that count as tests.
	Hide []string
}

func (r Recipe) applyTo(s *Spec) error {
	if r.Report != "" && len(r.Checks) == 0 {
		return fault.New(fault.Usage, "--report names the format that a --check writes; give that too")
	}
	s.Setup = cmp.Or(r.Setup, s.Setup)
	s.Load = cmp.Or(r.Load, s.Load)
	if len(r.Checks) > 0 {
		s.Checks = nil
	}
	for _, run := range r.Checks {
		check := checkOf(run)
		check.Report = cmp.Or(check.Report, r.Report)
		s.Checks = append(s.Checks, check)
	}
	s.Checks = append([]Check{}, s.Checks...)
	if err := s.normalize(); err != nil {
		return fault.New(fault.Usage, "%v", err)
	}
	return nil
}

func (r Recipe) isHidden(name string) bool {
	return source.IsTest(name) || source.IsRunnerSettings(name) || slices.ContainsFunc(r.Hide, func(pattern string) bool {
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
	draft, err := s.writeDraft(ctx, r, files.Of(files.Bytes(specFile, files.Pretty(spec)), files.Bytes(promptFile, prompt+"\n")), workspaceDir, hiddenDir)
	if err != nil {
		return nil, err
	}
	defer draft.Discard()
	return draft.Publish(ctx)
}

// Draft is a case that can be run, but is not in the catalog yet.
type Draft struct {
	*Case
	catalog Catalog
	// destination is the folder that it will have.
	destination string
}

// DraftOf writes the case of a commit, with one of its specs.
func (s Catalog) DraftOf(ctx context.Context, split *Split, spec Spec, r Recipe) (*Draft, error) {
	if r.Slug == "" {
		r.Slug = slugOf(split.Message)
		if slices.Contains(s.Versions(r.Slug), cmp.Or(r.Version, FirstVersion)) {
			r.Slug = fmt.Sprintf("%s-%.7s", r.Slug, split.ID)
		}
	}
	return s.writeDraft(ctx, r, files.Join(
		files.Of(files.Bytes(specFile, files.Pretty(spec)), files.Bytes(promptFile, split.Prompt(cmp.Or(r.Prompt, split.Message))), files.Bytes(solutionFile, split.Patch)),
		split.hiddenFiles(ctx).Under(hiddenDir),
	))
}

// writeDraft refuses a name that is taken.
func (s Catalog) writeDraft(ctx context.Context, r Recipe, content files.Tree, folders ...string) (*Draft, error) {
	pin := rules.Pin{Slug: r.Slug, Version: cmp.Or(r.Version, FirstVersion)}
	destination, err := s.caseFolder(pin)
	if err != nil || strings.ContainsAny(pin.Slug+pin.Version, "@:") {
		return nil, fault.New(fault.Usage, "%q cannot name a case; a slug or version has no /, @ or :, and no dot at its start", pin.Slug+" "+pin.Version)
	}
	if _, err := os.Lstat(destination); err == nil {
		return nil, fault.New(BadCase, "%s exists already; choose another slug, or another --version", destination)
	}
	dir := filepath.Join(s.Dir, fmt.Sprintf(".draft-%d", os.Getpid()))
	err = cmp.Or(os.RemoveAll(dir), content.CopyTo(dir))
	for _, folder := range folders {
		err = cmp.Or(err, os.MkdirAll(filepath.Join(dir, folder), 0o777))
	}
	draft := &Draft{Case: &Case{Pin: pin, Dir: dir, history: s.History}, catalog: s, destination: destination}
	if err == nil {
		err = draft.read(ctx)
	}
	if err != nil {
		draft.Discard()
		return nil, fmt.Errorf("write case %s: %w", pin, err)
	}
	return draft, nil
}

// SetPrompt replaces the goal.
func (d *Draft) SetPrompt(ctx context.Context, prompt string) error {
	return cmp.Or(files.Of(files.Bytes(promptFile, prompt)).CopyTo(d.Dir), d.read(ctx))
}

// Publish renames the draft, so that the case appears whole.
func (d *Draft) Publish(ctx context.Context) (*Case, error) {
	if err := cmp.Or(os.MkdirAll(filepath.Dir(d.destination), 0o777), os.Rename(d.Dir, d.destination)); err != nil {
		return nil, fmt.Errorf("write case %s: %w", d.Pin, err)
	}
	return d.catalog.Load(ctx, d.Pin)
}

// Discard removes a draft that was not published. What it cannot remove is no case.
func (d *Draft) Discard() { _ = os.RemoveAll(d.Dir) }

func slugOf(message string) string {
	subject, _, _ := strings.Cut(strings.ToLower(message), "\n")
	slug := ""
	for word := range strings.FieldsFuncSeq(subject, func(r rune) bool { return (r < 'a' || r > 'z') && (r < '0' || r > '9') }) {
		if len(slug)+len(word) > 32 {
			break
		}
		slug += "-" + word
	}
	return cmp.Or(strings.TrimPrefix(slug, "-"), "commit")
}
