package cases

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"apnea/internal/disk"
	"apnea/internal/fault"
	"apnea/internal/ladder/files"
	"apnea/internal/ladder/rules"
	"apnea/internal/state"
	"apnea/internal/text"
)

// The parts of a case's folder.
const (
	specFile     = "case.json"
	promptFile   = "prompt.md"
	solutionFile = "solution.patch"
	testsFile    = "tests.json"
	workspaceDir = "workspace"
	hiddenDir    = "hidden"
)

// Catalog is the cases of a store.
type Catalog struct {
	// Dir is looked in first, and gets the new cases.
	Dir string
	// Fallback, if set, has further cases.
	Fallback string
	// History holds the commits that cases name as their base.
	History *History
}

// Case is one variant of a case, ready to be run.
type Case struct {
	rules.Pin
	Dir string
	Task
	Grading
	// Base is a full commit id, or "" where workspace/ has the starting files.
	Base string
	// Variants lists this variant and its siblings.
	Variants []string
	// Tests is tests.json, by the name of the check.
	Tests   map[string]TestList
	spec    Spec
	history *History
}

func (s Catalog) caseFolder(pin rules.Pin) (string, error) {
	for _, name := range []string{pin.Slug, pin.Version} {
		if name == "" || name[0] == '.' || strings.ContainsFunc(name, func(r rune) bool { return r == '/' || unicode.IsControl(r) }) {
			return "", fault.New(NoCase, "%q cannot be a case's slug or version, which are the names of folders", name)
		}
	}
	for _, root := range s.rootFolders() {
		dir := filepath.Join(root, pin.Slug, pin.Version)
		if _, err := os.Lstat(dir); err == nil {
			return dir, nil
		}
	}
	return filepath.Join(s.Dir, pin.Slug, pin.Version), nil
}

func (s Catalog) rootFolders() []string {
	if s.Fallback == "" {
		return []string{s.Dir}
	}
	return []string{s.Dir, s.Fallback}
}

// Load reads a case. With no variant named, it takes base or else the first.
func (s Catalog) Load(ctx context.Context, pin rules.Pin) (*Case, error) {
	dir, err := s.caseFolder(pin)
	if err != nil {
		return nil, err
	}
	c := &Case{Pin: pin, Dir: dir, history: s.History}
	if err := c.read(ctx); err != nil {
		return nil, err
	}
	return c, nil
}

// read fills the case in from its folder.
func (c *Case) read(ctx context.Context) error {
	data, err := disk.ReadFile(filepath.Join(c.Dir, specFile))
	if errors.Is(err, fs.ErrNotExist) {
		return fault.New(NoCase, "there is no case %s@%s: %s is missing", c.Slug, c.Version, filepath.Join(c.Dir, specFile)).
			Try("apnea ladder case list")
	} else if err != nil {
		return err
	}
	c.spec, err = parseSpec(data)
	if err != nil {
		return c.refuseFile(specFile, err)
	}
	if err := cmp.Or(c.applyVariant(), c.readTests()); err != nil {
		return err
	}
	c.Base = c.spec.Base
	if c.Base != "" && !state.IsObjectID(c.Base) {
		c.Base, err = c.history.Resolve(ctx, c.Base)
	}
	return err
}

func (c *Case) refuseFile(file string, err error) error {
	file = filepath.Join(c.Dir, file)
	return fault.New(BadCase, "%s: %v", file, err).With(fault.Details{File: file})
}

// applyVariant chooses the variant, and adds its prompt and checks to the case's.
func (c *Case) applyVariant() error {
	c.Variants = slices.Sorted(maps.Keys(c.spec.Variants))
	if c.Variant == "" {
		c.Variant = c.Variants[max(0, slices.Index(c.Variants, rules.BaseVariant))]
	}
	variant, found := c.spec.Variants[c.Variant]
	if !found {
		return fault.New(NoCase, "case %s@%s has no variant %q; it has %s", c.Slug, c.Version, c.Variant, text.List(c.Variants))
	}
	prompt, err := disk.ReadFile(filepath.Join(c.Dir, promptFile))
	goal := strings.TrimSpace(text.Decode(prompt))
	if goal == "" && (err == nil || errors.Is(err, fs.ErrNotExist)) {
		err = errors.New("it is missing or empty; write the goal in it")
	}
	if err != nil {
		return c.refuseFile(promptFile, err)
	}
	c.Task = Task{
		Prompt: strings.TrimSpace(goal + "\n\n" + variant.Prompt), Setup: c.spec.Setup, Workflow: c.spec.Workflow,
		Timeout: cmp.Or(time.Duration(c.spec.TimeoutMS)*time.Millisecond, defaultTimeout),
	}
	c.Grading = c.spec.Grading
	c.Checks = slices.Concat(c.Checks, variant.Checks)
	return nil
}

// Start returns the files that a climber begins with.
func (c *Case) Start(ctx context.Context) files.Tree {
	if c.Base != "" {
		return c.history.Tree(ctx, c.Base, nil)
	}
	return files.Folder(filepath.Join(c.Dir, workspaceDir))
}

// Hidden returns the files that go over a result before it is graded.
func (c *Case) Hidden() files.Tree { return files.Folder(filepath.Join(c.Dir, hiddenDir)) }

// Solution returns the path of the known solution, and its size, or 0 if there
// is none.
func (c *Case) Solution() (string, int64) {
	file := filepath.Join(c.Dir, solutionFile)
	if info, err := os.Stat(file); err == nil {
		return file, info.Size()
	}
	return file, 0
}

// Slugs lists the cases.
func (s Catalog) Slugs() []string { return s.listFolders(".") }

// Versions lists a case's versions, oldest first: v2 comes before v10.
func (s Catalog) Versions(slug string) []string {
	numbers := func(version string) (list []int) {
		for digits := range strings.FieldsFuncSeq(version, func(r rune) bool { return r < '0' || r > '9' }) {
			n, _ := strconv.Atoi(digits)
			list = append(list, n)
		}
		return list
	}
	versions := s.listFolders(slug)
	slices.SortStableFunc(versions, func(a, b string) int { return slices.Compare(numbers(a), numbers(b)) })
	return versions
}

// Find is Load for a pin that may lack its version, and then takes the latest.
func (s Catalog) Find(ctx context.Context, pin rules.Pin) (*Case, error) {
	if pin.Version == "" {
		versions := s.Versions(pin.Slug)
		if len(versions) == 0 {
			return nil, fault.New(NoCase, "there is no case %q in %s", pin.Slug, s.Dir).Try("apnea ladder case list")
		}
		pin.Version = versions[len(versions)-1]
	}
	return s.Load(ctx, pin)
}

// listFolders lists the folders, and the links, in one folder of the catalog.
func (s Catalog) listFolders(parent string) (names []string) {
	for _, root := range s.rootFolders() {
		entries, _ := os.ReadDir(filepath.Join(root, parent)) // What cannot be listed has no cases.
		for _, entry := range entries {
			if !entry.Type().IsRegular() && entry.Name()[0] != '.' {
				names = append(names, entry.Name())
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}
