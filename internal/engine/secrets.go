package engine

import (
	"fmt"
	"slices"
	"strings"

	"apnea/internal/fault"
	"apnea/internal/project"
	"apnea/internal/secret"
	"apnea/internal/state"
	"apnea/internal/text"
	"apnea/internal/vcs"
	"apnea/internal/workcopy"
)

// reportSecrets sends the phase back to the coder, if the policy allows that and
// it adds a secret that the coder has not been told of.
func (tx *Tx) reportSecrets(s vcs.Snapshot) error {
	r := tx.Run
	if !r.MayReportSecrets(tx.policy()) {
		return nil
	}
	secrets, err := tx.workcopy().Secrets(tx.ctx, s)
	files := r.UnreportedSecrets(secrets)
	if err != nil || len(files) == 0 {
		return err
	}
	places := tx.describeSecrets(s, files)
	log := r.RoundFile("secrets.log")
	err = tx.store.WriteWithBackup(log, "The phase adds what looks like a secret, and cannot be committed with it:\n\n"+places+"\n\n"+
		"Take it out: read it from the environment, use a plain placeholder, or ignore the file. If it is in a commit of your own, undo that commit "+
		"and keep its files. If a line holds no real secret, as a test's may not, add the comment `"+secret.AllowMark+"` to that line.\n")
	if err != nil {
		return err
	}
	if err := tx.save(r.ReportSecrets(files, log)); err != nil {
		return err
	}
	return fault.New(VerifyFailed, "the phase adds what looks like a secret; see %s", log).With(fault.Details{Paths: files, VerifyLog: log, Evidence: places})
}

// describeSecrets lists where the secrets in the given files are, and not what.
func (tx *Tx) describeSecrets(s vcs.Snapshot, files []string) string {
	const most = 50
	// The same search has just worked, and this one only adds detail.
	found, _ := workcopy.FindSecrets(tx.ctx, tx.project.Repo(), tx.Run.Phase.Base, workcopy.TreeOf(s))
	var lines []string
	for _, place := range found {
		if slices.Contains(files, place.Path) && len(lines) < most {
			lines = append(lines, fmt.Sprint("- ", place))
		}
	}
	return strings.Join(lines, "\n")
}

// requireDecided refuses a commit while a file needs a decision, and adds what
// only the working copy can tell about it.
func (tx *Tx) requireDecided(s vcs.Snapshot, secrets []string) error {
	err := tx.Run.RequireDecided(secrets)
	if err == nil {
		return nil
	}
	refusal := fault.From(err)
	var restore []string
	switch refusal.Code {
	case state.SecretFile:
		refusal.Evidence = tx.describeSecrets(s, refusal.Paths)
	case state.DirtyOverlap:
		for _, file := range refusal.Paths {
			if command := tx.copies.RestoreCommand(file); command != "" {
				restore = append(restore, command)
			}
		}
	}
	// What is in a commit of the coder's can be left out only once that is undone.
	committed, _ := tx.workcopy().CommittedPaths(tx.ctx, s) // Without them there is only one way less.
	if slices.ContainsFunc(refusal.Paths, func(file string) bool { return slices.Contains(committed, file) }) {
		refusal.Allowed = []string{state.ChoiceInclude}
		if way := tx.project.Repo().WayBack(tx.ctx, project.Branch(tx.Run), tx.Run.Phase.Base.Head); way != "" {
			restore = slices.Insert(restore, 0, way)
		}
	}
	if len(restore) > 0 {
		leaveOut := []string{"apnea", "commit"}
		for _, file := range refusal.Paths {
			leaveOut = append(leaveOut, "--exclude", file)
		}
		refusal = refusal.Try(strings.Join(append(restore, text.Command(leaveOut...)), " && "))
	}
	return refusal
}
