package cases

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"

	"apnea/internal/disk"
	"apnea/internal/jsonc"
	"apnea/internal/ladder/files"
)

// TestList is one check's entry in tests.json.
type TestList struct {
	// RecordedFor identifies the command and the hidden files that gave these tests.
	RecordedFor string `json:"recorded_for"`
	// Dropped lists tests that decide nothing: flaky ones, and any that a person adds.
	Dropped    []string `json:"dropped"`
	FailToPass []string `json:"fail_to_pass"`
	PassToPass []string `json:"pass_to_pass"`
}

// required lists the tests that a run must be seen to pass.
func (l TestList) required() []string {
	dropped := slices.Sorted(slices.Values(l.Dropped))
	return slices.DeleteFunc(slices.Concat(l.FailToPass, l.PassToPass), func(name string) bool {
		_, found := slices.BinarySearch(dropped, name)
		return found
	})
}

// readTests reads tests.json, if there is one, and takes this variant's part of it.
func (c *Case) readTests() error {
	c.Tests = map[string]TestList{}
	data, err := disk.ReadFile(filepath.Join(c.Dir, testsFile))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err == nil {
		err = parseTests(data, c.Tests)
	}
	if err != nil {
		return c.refuseFile(testsFile, err)
	}
	c.Required = map[string][]string{}
	for _, check := range c.Checks {
		if required := c.Tests[check.Name].required(); check.Report != "" && len(required) > 0 {
			c.Required[check.Name] = required
		}
	}
	return nil
}

func parseTests(data []byte, lists map[string]TestList) error {
	root, err := jsonc.Dialect{HandWritten: true}.Read(data)
	if err != nil {
		return err
	}
	for _, entry := range root.Members() {
		var list TestList
		for _, member := range entry.Members("recorded_for", "dropped", "fail_to_pass", "pass_to_pass") {
			switch member.Name {
			case "recorded_for":
				list.RecordedFor = member.Text()
			case "dropped":
				list.Dropped = member.Strings()
			case "fail_to_pass":
				list.FailToPass = member.Strings()
			case "pass_to_pass":
				list.PassToPass = member.Strings()
			}
		}
		lists[entry.Name] = list
	}
	if mistake := root.Mistake(); mistake != nil {
		return mistake
	}
	return nil
}

func (c *Case) recordingMark(check Check) (string, error) { return hashOf(check.Run, c.Hidden()) }

// HasCurrentTests reports whether tests.json has each check that writes a report,
// as that check and the hidden files are now.
func (c *Case) HasCurrentTests() bool {
	return !slices.ContainsFunc(c.Checks, func(check Check) bool {
		if check.Report == "" {
			return false
		}
		mark, err := c.recordingMark(check)
		return err != nil || mark != c.Tests[check.Name].RecordedFor
	})
}

// RecordTests replaces some checks' entries in tests.json.
func (c *Case) RecordTests(ctx context.Context, lists map[string]TestList) error {
	all := maps.Clone(c.Tests)
	for _, check := range c.Checks {
		list, found := lists[check.Name]
		if !found {
			continue
		}
		mark, err := c.recordingMark(check)
		if err != nil {
			return err
		}
		all[check.Name] = TestList{mark, sortedList(list.Dropped), sortedList(list.FailToPass), sortedList(list.PassToPass)}
	}
	dir, err := disk.Open(c.Dir)
	if err != nil {
		return err
	}
	defer dir.Close()
	if err := dir.WriteAtomic(testsFile, []byte(files.Pretty(all))); err != nil {
		return err
	}
	return c.read(ctx)
}

// sortedList is never nil, so that it is written as a list.
func sortedList(names []string) []string {
	return append([]string{}, slices.Compact(slices.Sorted(slices.Values(names)))...)
}
