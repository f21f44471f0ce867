package job

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"apnea/internal/ladder/cases"
	"apnea/internal/ladder/rules"
	"apnea/internal/source"
	"apnea/internal/text"
	"apnea/internal/verify"
)

// gradePatch rates the patch in a fresh copy of the starting files, with the
// patch applied and then the hidden files put in.
func (j *activeJob) gradePatch(ctx context.Context) (result Result, err error) {
	err = j.writeOutput(GradeLog, func(log io.Writer) error {
		if err := j.prepareCopy(ctx, log, func() error { return disableConversions(j.pathOf(workFolder, ".git")) }); err != nil {
			return err
		}
		touched, err := j.applyPatch(ctx)
		if err != nil {
			return err
		}
		tests, err := j.restoreTests(touched)
		if err != nil {
			return fmt.Errorf("put in the hidden files: %w", err)
		}
		result.Ignored = tests.undone
		if result.Ignored != nil {
			fmt.Fprintf(log, "##### changes to these tests were undone: %s\n\n", text.List(result.Ignored))
		}
		result.Unloaded, err = j.load(ctx, touched, tests.hidden, log)
		if err != nil || result.Unloaded != "" {
			return err
		}
		result.Loaded = true
		return j.runChecks(ctx, log, &result)
	})
	return result, err
}

// applyPatch applies the order's or the climber's patch, and returns the paths that it touched.
func (j *activeJob) applyPatch(ctx context.Context) (touched []string, err error) {
	patch := j.pathOf(outputFolder, PatchFile)
	if info, err := os.Stat(patch); err != nil || info.Size() == 0 {
		return nil, nil
	}
	out, err := j.runGit(ctx, j.pathOf(workFolder, ".git"), j.pathOf(workFolder), nil, "apply", "--whitespace=nowarn", "--numstat", "-z", "--apply", patch)
	if err != nil {
		return nil, fmt.Errorf("the patch does not apply to the starting files: %w", err)
	}
	for line := range strings.SplitSeq(out, "\x00") {
		if columns := strings.SplitN(line, "\t", 3); len(columns) == 3 {
			touched = append(touched, columns[2])
		}
	}
	return touched, nil
}

// load returns why the result cannot be checked, or "".
func (j *activeJob) load(ctx context.Context, touched, hidden []string, log io.Writer) (unloaded string, err error) {
	if slices.ContainsFunc(slices.Concat(touched, hidden), source.IsManifest) {
		failure, err := j.repeatSetup(ctx, touched, log)
		if failure != "" {
			return "setup failed with the changed dependencies: " + failure, nil
		} else if err != nil {
			return "", err
		}
	}
	if j.Grading.Load == "" {
		return "", nil
	}
	outcome, err := j.runScript(ctx, "load", verify.Job{Blocks: []string{j.Grading.Load}, Log: log})
	if err != nil || outcome.Passed {
		return "", err
	}
	return "load failed: " + text.Line(outcome.Outputs[0], 300) + describeDenial(outcome), nil
}

func (j *activeJob) runChecks(ctx context.Context, log io.Writer, result *Result) error {
	for _, check := range j.Grading.Checks {
		passed, err := j.runCheck(ctx, check, log, result)
		if err != nil {
			return err
		}
		result.Rating = cmp.Or(result.Rating, rules.Flawless)
		if !passed {
			result.Rating = result.Rating.Capped(check.Cap)
			result.Failed = append(result.Failed, check.Name)
		}
	}
	return nil
}

func (j *activeJob) runCheck(ctx context.Context, check cases.Check, log io.Writer, result *Result) (passed bool, err error) {
	script := verify.Job{Blocks: []string{check.Run}, Log: log}
	if check.Report != "" {
		if err := j.prepareReports(check, &script); err != nil {
			return false, err
		}
	}
	outcome, err := j.runScript(ctx, text.Line(check.Name, 100), script)
	if err != nil {
		return false, err
	}
	passed = outcome.Passed
	if check.Report != "" {
		passed = j.judgeReports(check, outcome.Passed, log, result)
	}
	if !passed && outcome.Denial != nil {
		result.Denied = append(result.Denied, "the check "+check.Name+describeDenial(outcome))
	}
	return passed, nil
}
