package engine

import (
	"errors"
	"io/fs"

	"apnea/internal/fault"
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
func (tx *txn) pinnedPackage() (string, error) {
	r := tx.run
	content, err := tx.store.Text(r.Package)
	details := fault.Details{File: r.Package}
	switch {
	case r.Package == "" || errors.Is(err, fs.ErrNotExist):
		return "", fault.New(PackageInvalid, "the package of phase %d is missing", r.Phase).With(details).Try(rewritePackage)
	case store.Hash([]byte(content)) != r.Facts.Phase.Package.Hash:
		return "", fault.New(PackageChanged, "%s changed after it was accepted, so its checks are not run; undo the edit, or take it with `apnea amend package`", r.Package).
			With(details).Try("apnea amend package --i-am-human", rewritePackage)
	}
	return content, tx.refusePackage(r.Facts.Phase.Package.Problem)
}

// checks returns the verify blocks of the package that was accepted.
func (tx *txn) checks() ([]string, error) {
	content, err := tx.pinnedPackage()
	if err != nil {
		return nil, err
	}
	pack := parse(state.KindPackage, content)
	return pack.doc.Checks, tx.refusePackage(pack.problem)
}

func (tx *txn) refusePackage(problem string) error {
	if problem == "" {
		return nil
	}
	return fault.New(PackageInvalid, "%s cannot be used: %s", tx.run.Package, problem).With(fault.Details{File: tx.run.Package}).Try(rewritePackage)
}
