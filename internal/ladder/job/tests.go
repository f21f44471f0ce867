package job

import (
	"cmp"
	"io"
	"slices"
	"strings"

	"apnea/internal/disk"
	"apnea/internal/ladder/cases"
	"apnea/internal/ladder/files"
	"apnea/internal/ladder/report"
	"apnea/internal/source"
)

// restoredTests is what restoreTests did.
type restoredTests struct {
	// hidden lists the files that it put in, and undone the patch's files that it undid.
	hidden, undone []string
}

// restoreTests puts in the hidden files, and undoes what the patch did to tests:
// to those that the case starts with and, where it has hidden ones, to new ones that
// could switch the others off or clash with them.
func (j *activeJob) restoreTests(touched []string) (done restoredTests, err error) {
	root, err := disk.Open(j.pathOf(workFolder))
	if err != nil {
		return done, err
	}
	defer root.Close()
	original, inline, err := j.restoreOriginals(root, touched)
	err = cmp.Or(err, j.archiveFolder(hiddenFolder)(func(f files.File) error {
		done.hidden = append(done.hidden, f.Name)
		name, isInline := strings.CutSuffix(f.Name, cases.InlineTests)
		if !isInline {
			return files.Place(root, f)
		}
		tests, err := io.ReadAll(f.Body)
		inline[name] = string(tests)
		return err
	}))
	for name, tests := range inline {
		err = cmp.Or(err, replaceInlineTests(root, name, tests))
	}
	hidden := setOf(done.hidden)
	for _, name := range touched {
		added := !original[name] && !hidden[name] && len(hidden) > 0 && j.isGuarded(name) && j.canInterfere(name)
		if added {
			err = cmp.Or(err, removeIfReachable(root, name))
		}
		if added || original[name] || hidden[name] {
			done.undone = append(done.undone, name)
		}
	}
	for _, name := range j.Grading.Remove {
		err = cmp.Or(err, removeIfReachable(root, name))
	}
	return done, err
}

// isGuarded reports whether a file is not the climber's to change.
func (j *activeJob) isGuarded(name string) bool {
	return !j.Grading.KeepTests && (source.IsTest(name) || j.Grading.IsByTest() && source.IsRunnerSettings(name))
}

// canInterfere reports whether a new test could change the grade. One that cannot may
// well be code that only has a test's name. It cannot where the report tells it from
// the required tests by its file, as Python's and Jest's do.
func (j *activeJob) canInterfere(name string) bool {
	switch {
	case !j.Grading.IsByTest() || source.IsInTestFolder(name) || source.IsRunnerSettings(name):
		return true
	case source.LanguageOf(name) == source.JavaScript:
		return slices.ContainsFunc(j.Grading.Checks, func(check cases.Check) bool { return check.Report == report.JUnit })
	default:
		return source.LanguageOf(name) != source.Python
	}
}

// restoreOriginals puts back the guarded files that the patch touched, and returns
// their names. It also returns the tests that each touched Rust file started with.
func (j *activeJob) restoreOriginals(root *disk.Dir, touched []string) (restored map[string]bool, inline map[string]string, err error) {
	restored = map[string]bool{}
	inline = map[string]string{}
	guardsInline := !j.Grading.KeepTests && slices.ContainsFunc(j.Grading.Checks, func(check cases.Check) bool { return check.Report == report.Cargo })
	if !guardsInline && !slices.ContainsFunc(touched, j.isGuarded) {
		return restored, inline, nil
	}
	isTouched := setOf(touched)
	err = j.archiveFolder(startFolder)(func(f files.File) error {
		switch {
		case !isTouched[f.Name]:
		case j.isGuarded(f.Name):
			restored[f.Name] = true
			return files.Place(root, f)
		case guardsInline && source.LanguageOf(f.Name) == source.Rust:
			content, err := io.ReadAll(f.Body)
			_, inline[f.Name] = source.SplitRust(string(content))
			return err
		}
		return nil
	})
	return restored, inline, err
}

// replaceInlineTests gives a Rust file these tests in place of its own. If the file
// cannot be read, they do not run, and so are not seen to pass.
func replaceInlineTests(root *disk.Dir, name, tests string) error {
	content, err := root.Read(name)
	if err != nil {
		return nil
	}
	code, _ := source.SplitRust(string(content))
	return files.Place(root, files.Bytes(name, code+tests))
}

// removeIfReachable removes a file, unless the patch has turned its folder into a
// link that leads out of the copy.
func removeIfReachable(root *disk.Dir, name string) error {
	if !root.Exists(name) {
		return nil
	}
	return root.RemoveAll(name)
}

func setOf(names []string) map[string]bool {
	set := make(map[string]bool, len(names))
	for _, name := range names {
		set[name] = true
	}
	return set
}
