package job

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"strings"

	"apnea/internal/disk"
	"apnea/internal/ladder/cases"
	"apnea/internal/ladder/files"
	"apnea/internal/ladder/rules"
	"apnea/internal/text"
)

// grade rates the patch in a fresh copy: the start, the patch, the hidden files.
func (b *bench) grade(ctx context.Context) (result Result, err error) {
	err = b.output(GradeLog, func(log io.Writer) error {
		dir := b.path(graded)
		if err := files.Destroy(dir); err != nil {
			return err
		}
		if err := b.prepare(ctx, dir, log, func() error { return verbatim(b.path(graded, ".git")) }); err != nil {
			return err
		}
		touched, err := b.apply(ctx, dir)
		if err != nil {
			return fmt.Errorf("the patch does not apply to the starting files: %w", err)
		}
		if result.Ignored, err = b.restoreTests(dir, touched); err != nil {
			return fmt.Errorf("put in the hidden files: %w", err)
		}
		if result.Ignored != nil {
			fmt.Fprintf(log, "##### changes to these tests were undone: %s\n\n", text.List(result.Ignored))
		}
		return b.rate(ctx, dir, log, &result)
	})
	return result, err
}

// apply returns the paths that the patch touched.
func (b *bench) apply(ctx context.Context, dir string) (touched []string, err error) {
	patch := b.path(outputs, PatchFile)
	if info, err := os.Stat(patch); err != nil || info.Size() == 0 {
		return nil, nil
	}
	out, err := b.git(ctx, b.path(graded, ".git"), dir, nil, "apply", "--whitespace=nowarn", "--numstat", "-z", "--apply", patch)
	for line := range strings.SplitSeq(out, "\x00") {
		if columns := strings.SplitN(line, "\t", 3); len(columns) == 3 {
			touched = append(touched, columns[2])
		}
	}
	return touched, err
}

// restoreTests puts in the hidden files, and undoes what the patch did to tests:
// to those that the case starts with and, where it has hidden ones, to any. A
// new test file can switch the others off, or clash with them. It returns the
// paths that it undid.
func (b *bench) restoreTests(dir string, touched []string) (undone []string, err error) {
	root, err := disk.Open(dir)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	// tests says of each touched test whether the case has a version of its own.
	tests := map[string]bool{}
	for _, name := range touched {
		if cases.IsTest(name) && !b.Grading.KeepTests {
			tests[name] = false
		}
	}
	if len(tests) > 0 {
		err = b.part(startFolder)(func(f files.File) error {
			if _, found := tests[f.Name]; !found {
				return nil
			}
			tests[f.Name] = true
			return files.Place(root, f)
		})
	}
	hidden := map[string]bool{}
	err = cmp.Or(err, b.part(hiddenFolder)(func(f files.File) error {
		hidden[f.Name] = true
		return files.Place(root, f)
	}))
	for _, name := range touched {
		restored, isTest := tests[name]
		added := isTest && !restored && !hidden[name] && len(hidden) > 0
		if added {
			err = cmp.Or(err, remove(root, name))
		}
		if added || restored || hidden[name] {
			undone = append(undone, name)
		}
	}
	for _, name := range b.Grading.Remove {
		err = cmp.Or(err, remove(root, name))
	}
	return undone, err
}

// remove leaves a name alone that a patch has put out of reach.
func remove(root *disk.Dir, name string) error {
	if !root.Exists(name) {
		return nil
	}
	return root.RemoveAll(name)
}

func (b *bench) rate(ctx context.Context, dir string, log io.Writer, result *Result) error {
	if b.Grading.Load != "" {
		outcome, err := b.script(ctx, dir, "load", b.Grading.Load, b.Task.Timeout, log)
		if err != nil {
			return err
		}
		if !outcome.Passed {
			result.Unloaded = "load failed: " + text.Line(outcome.Outputs[0], 300)
			return nil
		}
	}
	result.Loaded = true
	for _, check := range b.Grading.Checks {
		outcome, err := b.script(ctx, dir, text.Line(check.Name, 100), check.Run, b.Task.Timeout, log)
		if err != nil {
			return err
		}
		if result.Rating = cmp.Or(result.Rating, rules.Flawless); !outcome.Passed {
			result.Rating, result.Failed = result.Rating.Capped(check.Cap), append(result.Failed, check.Name)
		}
	}
	return nil
}
