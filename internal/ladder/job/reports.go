package job

import (
	"cmp"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"

	"apnea/internal/disk"
	"apnea/internal/ladder/cases"
	"apnea/internal/ladder/files"
	"apnea/internal/ladder/report"
	"apnea/internal/proc"
	"apnea/internal/sandbox"
	"apnea/internal/secret"
	"apnea/internal/verify"
)

const (
	reportFile = "report"
	// maxFailedTests and maxLoggedTests bound a run's record and its log.
	maxFailedTests = 1000
	maxLoggedTests = 50
)

// prepareReports gives a check a place for its report, and removes every report
// that is there already, since a patch may have brought one.
func (j *activeJob) prepareReports(check cases.Check, script *verify.Job) error {
	script.Env = proc.Env{report.Variable + "=" + j.pathOf(reportsFolder, reportFile)}
	script.Policy = j.sandbox.ForChecks().With(sandbox.Write, j.pathOf(reportsFolder))
	return cmp.Or(
		files.Destroy(j.pathOf(reportsFolder)),
		os.Mkdir(j.pathOf(reportsFolder), 0o777),
		j.visitReports(check, func(dir *disk.Dir, name string) error { return dir.RemoveAll(name) }),
	)
}

func (j *activeJob) visitReports(check cases.Check, visit func(dir *disk.Dir, name string) error) error {
	folder := reportsFolder
	pattern := reportFile
	if check.ReportFiles != "" {
		folder = workFolder
		pattern = path.Clean(check.ReportFiles)
	}
	dir, err := disk.Open(j.pathOf(folder))
	if err != nil {
		return err
	}
	defer dir.Close()
	names, err := fs.Glob(dir.FS(), pattern)
	for _, name := range names {
		err = cmp.Or(err, visit(dir, name))
	}
	return err
}

func (j *activeJob) readReports(check cases.Check) (*report.Tests, error) {
	tests := report.New(j.pathOf(workFolder))
	room := int64(report.MaxBytes)
	return tests, j.visitReports(check, func(dir *disk.Dir, name string) error {
		info, err := dir.Lstat(name)
		if err != nil || !info.Mode().IsRegular() {
			return err
		}
		room -= info.Size()
		if room < 0 {
			return fmt.Errorf("the reports are over the limit of %d MiB", report.MaxBytes>>20)
		}
		data, err := dir.ReadFile(name)
		return cmp.Or(err, tests.Read(check.Report, data))
	})
}

// judgeReports passes a check whose required tests were all seen to pass. Where none
// are recorded, it must exit with 0, pass some test and fail none.
func (j *activeJob) judgeReports(check cases.Check, exitedWell bool, log io.Writer, result *Result) bool {
	tests, err := j.readReports(check)
	if err != nil {
		fmt.Fprintf(log, "##### the report cannot be read: %v\n\n", err)
		clear(tests.Passed)
	}
	if j.ListsTests {
		if result.Passed == nil {
			result.Passed = map[string][]string{}
		}
		result.Passed[check.Name] = slices.Sorted(maps.Keys(tests.Passed))
	}
	required := j.Grading.Required[check.Name]
	failed := slices.DeleteFunc(slices.Clone(required), func(name string) bool { return tests.Passed[name] })
	passed := len(failed) == 0
	if len(required) == 0 {
		failed = slices.Sorted(maps.Keys(tests.Failed))
		passed = exitedWell && len(failed) == 0 && len(tests.Passed) > 0
	}
	result.FailedTests = append(result.FailedTests, failed[:min(len(failed), maxFailedTests-len(result.FailedTests))]...)
	fmt.Fprintf(log, "##### tests: %d passed, %d failed, %d required\n", len(tests.Passed), len(tests.Failed), len(required))
	for _, name := range failed[:min(len(failed), maxLoggedTests)] {
		fmt.Fprintf(log, "not seen to pass: %s\n", name)
	}
	for _, name := range slices.Sorted(maps.Keys(tests.Failed))[:min(len(tests.Failed), maxLoggedTests)] {
		fmt.Fprintf(log, "--- failed: %s\n%s\n", name, secret.Mask(tests.Failed[name], j.env))
	}
	fmt.Fprintln(log)
	return passed
}
