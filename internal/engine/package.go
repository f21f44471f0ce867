package engine

import (
	"errors"
	"io/fs"

	"apnea/internal/fault"
	"apnea/internal/project"
	"apnea/internal/state"
	"apnea/internal/store"
)

// Codes of refusals about a phase's package.
const (
	PackageChanged fault.Code = "package_changed"
	PackageInvalid fault.Code = "package_invalid"
)

const rewritePackage = "apnea amend package --note 'Write the package again, with checks.'"

// pinnedPackage returns the text of the package that was accepted. It does not
// parse it, which takes long for a large one.
func (tx *Tx) pinnedPackage() (string, error) {
	pinned := tx.Run.Phase.Package
	content, err := tx.project.Store.ReadText(pinned.Path)
	details := fault.Details{File: pinned.Path}
	switch {
	case pinned.Path == "" || errors.Is(err, fs.ErrNotExist):
		return "", fault.New(PackageInvalid, "the package of phase %d is missing", tx.Run.Phase.Number).With(details).Try(rewritePackage)
	case store.Hash([]byte(content)) != pinned.Hash:
		return "", fault.New(PackageChanged, "%s changed after it was accepted, so its checks are not run; undo the edit, or take it with `apnea amend package`", pinned.Path).
			With(details).Try("apnea amend package --i-am-human", rewritePackage)
	}
	return content, tx.refusePackage(pinned.Problem)
}

// packageChecks returns the verify blocks of the package that was accepted.
func (tx *Tx) packageChecks() ([]string, error) {
	content, err := tx.pinnedPackage()
	if err != nil {
		return nil, err
	}
	if tx.Run.Phase.Package.IsGoal {
		return tx.checksOfGoal()
	}
	pack := project.ParseDocument(state.KindPackage, content)
	return pack.Parsed.Checks, tx.refusePackage(pack.Problem)
}

func (tx *Tx) refusePackage(problem string) error {
	if problem == "" {
		return nil
	}
	file := tx.Run.Phase.Package.Path
	return fault.New(PackageInvalid, "%s cannot be used: %s", file, problem).With(fault.Details{File: file}).Try(rewritePackage)
}
