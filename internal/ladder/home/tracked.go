package home

import (
	"path"
	"slices"
	"strings"

	"apnea/internal/ladder/ledger"
	"apnea/internal/state"
)

// storeEntries lists what a store holds, in the order in which it is moved. A job
// is queued before its folder arrives, or the folder would be swept away. Ladders
// come last, so that no other worktree sees one without its runs and pays again.
func storeEntries() []string {
	return []string{
		ledger.CasesFolder, ledger.RunsFolder, ledger.GroupsFolder, ledger.ProgressFolder,
		ledger.QueueFile, ledger.JobsFolder, ledger.LaddersFolder,
	}
}

// trackedNames holds each file of .apnea/ladders that the repository tracks, and
// each folder above one. The names are in lower case, since file systems may
// ignore the difference.
type trackedNames map[string]bool

func trackedInStore(paths []string) trackedNames {
	tracked := trackedNames{}
	for _, file := range paths {
		name, inside := strings.CutPrefix(strings.ToLower(file), state.Folder+"/"+storeName+"/")
		for ; inside && name != "."; name = path.Dir(name) {
			tracked[name] = true
		}
	}
	return tracked
}

func (t trackedNames) has(name string) bool { return t[strings.ToLower(name)] }

// hasResults reports whether the repository tracks what running a ladder writes.
// Such a team wants the whole store in the working tree.
func (t trackedNames) hasResults() bool {
	return slices.ContainsFunc([]string{ledger.RunsFolder, ledger.ProgressFolder, ledger.QueueFile, ledger.JobsFolder}, t.has)
}
