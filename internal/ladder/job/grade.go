package job

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"strings"

	"apnea/internal/disk"
	"apnea/internal/evidence"
	"apnea/internal/ladder/files"
	"apnea/internal/ladder/rules"
	"apnea/internal/text"
)

// gradePatch rates the patch in a fresh copy of the starting files, with the
// patch applied and then the hidden files put in.
func (j *activeJob) gradePatch(ctx context.Context) (result Result, err error) {
	err = j.writeOutput(GradeLog, func(log io.Writer) error {
		dir := j.pathOf(gradingFolder)
		if err := files.Destroy(dir); err != nil {
			return err
		}
		if err := j.prepareCopy(ctx, dir, log, func() error { return disableConversions(j.pathOf(gradingFolder, ".git")) }); err != nil {
			return err
		}
		touched, err := j.applyPatch(ctx, dir)
		if err != nil {
			return fmt.Errorf("the patch does not apply to the starting files: %w", err)
		}
		result.Ignored, err = j.restoreTests(dir, touched)
		if err != nil {
			return fmt.Errorf("put in the hidden files: %w", err)
		}
		if result.Ignored != nil {
			fmt.Fprintf(log, "##### changes to these tests were undone: %s\n\n", text.List(result.Ignored))
		}
		return j.runChecks(ctx, dir, log, &result)
	})
	return result, err
}

// applyPatch applies the run's patch, and returns the paths that it touched.
func (j *activeJob) applyPatch(ctx context.Context, dir string) (touched []string, err error) {
	patch := j.pathOf(outputFolder, PatchFile)
	if info, err := os.Stat(patch); err != nil || info.Size() == 0 {
		return nil, nil
	}
	out, err := j.runGit(ctx, j.pathOf(gradingFolder, ".git"), dir, nil, "apply", "--whitespace=nowarn", "--numstat", "-z", "--apply", patch)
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
func (j *activeJob) restoreTests(dir string, touched []string) (undone []string, err error) {
	root, err := disk.Open(dir)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	// tests says of each touched test whether the case has a version of its own.
	tests := map[string]bool{}
	for _, name := range touched {
		if evidence.IsTest(name) && !j.Grading.KeepTests {
			tests[name] = false
		}
	}
	if len(tests) > 0 {
		err = j.archiveFolder(startFolder)(func(f files.File) error {
			if _, found := tests[f.Name]; !found {
				return nil
			}
			tests[f.Name] = true
			return files.Place(root, f)
		})
	}
	hidden := map[string]bool{}
	err = cmp.Or(err, j.archiveFolder(hiddenFolder)(func(f files.File) error {
		hidden[f.Name] = true
		return files.Place(root, f)
	}))
	for _, name := range touched {
		restored, isTest := tests[name]
		added := isTest && !restored && !hidden[name] && len(hidden) > 0
		if added {
			err = cmp.Or(err, removeIfReachable(root, name))
		}
		if added || restored || hidden[name] {
			undone = append(undone, name)
		}
	}
	for _, name := range j.Grading.Remove {
		err = cmp.Or(err, removeIfReachable(root, name))
	}
	return undone, err
}

// removeIfReachable removes a file, unless the patch has turned its folder into a
// link that leads out of the copy.
func removeIfReachable(root *disk.Dir, name string) error {
	if !root.Exists(name) {
		return nil
	}
	return root.RemoveAll(name)
}

func (j *activeJob) runChecks(ctx context.Context, dir string, log io.Writer, result *Result) error {
	if j.Grading.Load != "" {
		outcome, err := j.runScript(ctx, dir, "load", j.Grading.Load, j.Task.Timeout, log)
		if err != nil {
			return err
		}
		if !outcome.Passed {
			result.Unloaded = "load failed: " + text.Line(outcome.Outputs[0], 300)
			return nil
		}
	}
	result.Loaded = true
	for _, check := range j.Grading.Checks {
		outcome, err := j.runScript(ctx, dir, text.Line(check.Name, 100), check.Run, j.Task.Timeout, log)
		if err != nil {
			return err
		}
		result.Rating = cmp.Or(result.Rating, rules.Flawless)
		if !outcome.Passed {
			result.Rating = result.Rating.Capped(check.Cap)
			result.Failed = append(result.Failed, check.Name)
		}
	}
	return nil
}
