package engine

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"slices"
	"time"

	"apnea/internal/state"
	"apnea/internal/text"
	"apnea/internal/vcs"
	"apnea/internal/verify"
	"apnea/internal/workcopy"
)

// checkJob is one run of checks, with one log.
type checkJob struct {
	// blocks have to pass, and trials are only tried.
	blocks, trials []string
	log            string
	// tree is what they are to see, if that is not the working copy.
	tree state.Tree
	// isCommit says that tree is the one that the phase would commit. What the
	// checks write then goes into the working copy, as if they had run there.
	isCommit bool
	// timeout shortens the configured one.
	timeout time.Duration
}

// phaseJob is a phase's own blocks and then the project's checks, each once.
func phaseJob(r *state.Run, blocks []string, lastPhase bool) checkJob {
	gating, trials := r.SplitProjectChecks(lastPhase)
	isOwn := func(command string) bool { return slices.Contains(blocks, command) }
	return checkJob{blocks: slices.Concat(blocks, slices.DeleteFunc(gating, isOwn)), trials: slices.DeleteFunc(trials, isOwn), log: r.VerifyLog()}
}

// jobOnCommitTree is phaseJob on the tree that a commit of a snapshot would hold.
func (tx *Tx) jobOnCommitTree(s vcs.Snapshot, blocks []string, lastPhase bool) (checkJob, error) {
	job := phaseJob(tx.Run, blocks, lastPhase)
	commitTree, err := tx.workcopy().CommitTree(tx.ctx, s)
	if err == nil && commitTree != s.Tree {
		job.tree = state.Tree{ID: commitTree, Head: s.Head}
		job.isCommit = true
	}
	return job, err
}

// jobDuringTurn shows a coder what the gate will see, so that the user's half-done
// work does not fail its checks. Where no snapshot can be taken, as inside a client's
// own sandbox, they run in the working copy.
func (tx *Tx) jobDuringTurn(blocks []string) checkJob {
	lastPhase := tx.Run.ReviewsWholeRun()
	if len(tx.Run.LeftOutFiles()) > 0 {
		if s, err := tx.project.Repo().Snapshot(tx.ctx, ""); err == nil {
			job, _ := tx.jobOnCommitTree(s, blocks, lastPhase)
			return job
		}
	}
	return phaseJob(tx.Run, blocks, lastPhase)
}

func (tx *Tx) runCheckJob(job checkJob) (verify.Outcome, error) {
	if _, err := tx.store.SetAside(job.log); err != nil {
		return verify.Outcome{}, err
	}
	log, err := tx.store.Create(job.log)
	if err != nil {
		return verify.Outcome{}, err
	}
	configured := tx.config.Timeout("verify")
	root := tx.project.Root
	// The blocks are an agent's code, so they get an agent's standing. They hold
	// the lock, so that no other command starts before they are all gone.
	run := verify.Job{
		Blocks: job.blocks, Trials: job.trials, Dir: root, Env: tx.project.Env.With("APNEA_RUN_ID="+tx.Run.Key(), "PWD="+root),
		Timeout: min(configured, cmp.Or(job.timeout, configured)), Hold: []*os.File{tx.store.LockFile()}, Log: log,
	}
	var outcome verify.Outcome
	if job.tree.ID == "" {
		outcome, err = tx.runConfined(run)
	} else {
		outcome, err = tx.runInReplica(job, run)
	}
	return outcome, cmp.Or(err, log.Close())
}

func (tx *Tx) runInReplica(job checkJob, run verify.Job) (verify.Outcome, error) {
	p := tx.project
	leftOut := tx.Run.LeftOutFiles()
	tracker := tx.workcopy()
	began := time.Now()
	replica, err := workcopy.MakeReplica(tx.ctx, p.Repo(), p.Root, p.Replicas(), job.tree.ID, job.tree.Head)
	if err != nil {
		return verify.Outcome{}, err
	}
	defer replica.Remove()
	run.Dir = replica.Root
	run.Env = replica.Env(run.Env).With("PWD=" + replica.Root)
	run.Writable = replica.Root
	if err := introduceReplica(run.Log, replica.Root, job, leftOut); err != nil {
		return verify.Outcome{}, err
	}
	outcome, err := tx.runConfined(run)
	if err != nil || !job.isCommit {
		return outcome, err
	}
	return outcome, replica.CarryBack(tx.ctx, func(file string) bool { return tracker.MayReplace(file, began) })
}

func introduceReplica(log io.Writer, folder string, job checkJob, leftOut []string) error {
	holds := "another tree than the working copy"
	if job.isCommit {
		holds = "just what would be committed, and so not the working copy's " + text.List(leftOut)
	}
	_, err := fmt.Fprintf(log, "These checks run in %s, which holds %s.\n\n", folder, holds)
	return err
}
