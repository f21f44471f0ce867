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
	places := describeSecrets(tx.secretsIn(s, files))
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

// secretsIn returns where the secrets in the given files are.
func (tx *Tx) secretsIn(s vcs.Snapshot, files []string) []workcopy.Secret {
	// The same search has just worked, and this one only adds detail.
	found, _ := tx.workcopy().SecretPlaces(tx.ctx, s)
	return slices.DeleteFunc(found, func(place workcopy.Secret) bool { return !slices.Contains(files, place.Path) })
}

func describeSecrets(places []workcopy.Secret) string {
	const most = 50
	var lines []string
	for _, place := range places[:min(len(places), most)] {
		lines = append(lines, fmt.Sprint("- ", place))
	}
	return strings.Join(lines, "\n")
}

// requireDecided refuses a commit while a file needs a decision, and adds the way on
// that only the working copy can tell.
func (tx *Tx) requireDecided(s vcs.Snapshot, secrets []string) error {
	err := tx.Run.RequireDecided(secrets)
	if err == nil {
		return nil
	}
	refusal := fault.From(err)
	steps := tx.undoCodersCommits(s, refusal.Paths)
	if len(steps) > 0 {
		refusal.Allowed = []string{state.ChoiceInclude}
	}
	leaveOut := refusal.Paths
	if refusal.Code == state.SecretFile {
		places := tx.secretsIn(s, refusal.Paths)
		refusal.Evidence = describeSecrets(places)
		// A file whose secret is only in those commits is fine once they are undone.
		leaveOut = slices.DeleteFunc(slices.Clone(leaveOut), func(file string) bool {
			return !slices.ContainsFunc(places, func(place workcopy.Secret) bool { return place.Path == file && !place.Committed })
		})
	}
	if restore := tx.copies.RestoreCommand(refusal.Paths); restore != "" && refusal.Code == state.DirtyOverlap {
		steps = append(steps, restore)
	}
	if len(steps) == 0 {
		return refusal
	}
	commit := []string{"apnea", "commit"}
	for _, file := range leaveOut {
		commit = append(commit, "--exclude", file)
	}
	return refusal.Try(strings.Join(append(steps, text.Command(commit...)), " && "))
}

// undoCodersCommits returns the commands that take back the phase's commits and keep
// their files, if any of the given files is in one. Only then can it be left out.
func (tx *Tx) undoCodersCommits(s vcs.Snapshot, files []string) []string {
	r := tx.Run
	committed, _ := tx.workcopy().CommittedPaths(tx.ctx, s) // Without them there is only one way less.
	committed = slices.DeleteFunc(slices.Clone(files), func(file string) bool { return !slices.Contains(committed, file) })
	if len(committed) == 0 {
		return nil
	}
	wayBack := tx.project.Repo().WayBack(tx.ctx, project.Branch(r), r.Phase.Base.Head)
	switch {
	case wayBack == "":
		return nil
	case r.VCS == state.JJ:
		return []string{wayBack}
	}
	// Left in the index, they would go into the user's next commit.
	unstage := []string{"git", "reset", "-q", "--"}
	for _, file := range committed {
		unstage = append(unstage, ":(top,literal)"+file)
	}
	return []string{wayBack, text.Command(unstage...)}
}
