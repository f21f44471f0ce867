package ladder

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"

	"apnea/internal/disk"
	"apnea/internal/fault"
	"apnea/internal/ladder/cases"
	"apnea/internal/ladder/files"
	"apnea/internal/ladder/rules"
	"apnea/internal/text"
)

// Unproven refuses a case whose base passes, or whose solution does not.
const Unproven fault.Code = "case_unproven"

// proofsFolder has each proof under the hash of its case, so that none outlives an
// edit, and the logs of proofs and of skipped commits.
const proofsFolder = "proofs"

func (s *store) proofFile(digest rules.Digest) string {
	return filepath.Join(s.place.Dir, proofsFolder, digest.Task+"-"+digest.Grading+".json")
}

// savedProof reports false for a case that has not been proven as it is now.
func (s *store) savedProof(digest rules.Digest) (p proof, found bool) {
	data, err := disk.ReadFile(s.proofFile(digest))
	found = err == nil && json.Unmarshal(data, &p) == nil
	return p, found
}

func (s *store) saveProof(ctx context.Context, c *cases.Case, p proof) error {
	digest, err := c.Digest(ctx)
	if err != nil {
		return err
	}
	p.Patch = solutionHash(c)
	_, err = s.writeProofFile(filepath.Base(s.proofFile(digest)), files.Pretty(p))
	return err
}

// writeProofFile returns the file's path as the user knows it.
func (s *store) writeProofFile(name, content string) (string, error) {
	dir, err := disk.Create(filepath.Join(s.place.Dir, proofsFolder))
	if err != nil {
		return "", err
	}
	defer dir.Close()
	return s.place.Visible(dir.Path(name)), dir.WriteAtomic(name, []byte(content))
}

func solutionHash(c *cases.Case) string {
	file, _ := c.Solution()
	patch, _ := os.ReadFile(file) // A case may have none.
	return fmt.Sprintf("%.8x", sha256.Sum256(patch))
}

// proveAndSave returns a refusal if the case is not sound.
func (s *store) proveAndSave(ctx context.Context, c *cases.Case, record bool) (proof, error) {
	p, err := s.prove(ctx, c, record)
	if err != nil {
		return p, err
	}
	log, err := s.writeProofFile(fmt.Sprintf("%s-%.4x.log", c.Slug, sha256.Sum256([]byte(c.String()))), p.log)
	if err := cmp.Or(err, s.saveProof(ctx, c, p)); err != nil || p.Flaw == "" {
		return p, err
	}
	return p, fault.New(Unproven, "case %s is not sound: %s; the log is %s", c.Pin, p.Flaw, log).
		With(fault.Details{File: s.place.Visible(c.Dir), Evidence: text.Tail(p.log)})
}

// requireProof proves a case that is not known to be sound as it is now. Only a case
// with a solution is refused: without one, a person may mean to rate what passes.
func (s *store) requireProof(ctx context.Context, c *cases.Case, allowUnsound bool) error {
	digest, err := c.Digest(ctx)
	if err != nil || len(c.Checks) == 0 {
		return err
	}
	if p, found := s.savedProof(digest); found && p.Flaw == "" && p.Patch == solutionHash(c) {
		return nil
	}
	_, err = s.proveAndSave(ctx, c, !c.HasCurrentTests())
	if _, size := c.Solution(); fault.Is(err, Unproven) && (allowUnsound || size == 0) {
		s.reportProgress("warning: " + err.Error())
		return nil
	}
	return err
}

// flawWarnings names the rungs whose cases failed their last proof.
func (c *ladderState) flawWarnings(digests map[rules.Pin]rules.Digest) (warnings []string) {
	for _, rung := range c.doc.Rungs {
		if p, _ := c.savedProof(digests[rung.Pin]); p.Flaw != "" {
			warnings = appendMissing(warnings, []string{fmt.Sprintf("case %s is not sound: %s", rung.Pin, p.Flaw)})
		}
	}
	return warnings
}
