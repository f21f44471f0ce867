package vcs

import (
	"strings"

	"apnea/internal/fault"
	"apnea/internal/text"
)

// The refusals of this package.
const (
	NoRepository     fault.Code = "no_repository"
	MissingProgram   fault.Code = "vcs_missing"
	OldProgram       fault.Code = "vcs_too_old"
	ProgramFailed    fault.Code = "vcs_failed"
	NoIdentity       fault.Code = "no_identity"
	StaleWorkspace   fault.Code = "stale_workspace"
	BadBranch        fault.Code = "bad_branch"
	WrongBranch      fault.Code = "wrong_branch"
	Conflict         fault.Code = "conflict"
	Underway         fault.Code = "operation_in_progress"
	SubmoduleEdit    fault.Code = "submodule_edit"
	NestedRepository fault.Code = "nested_repository"
	SkippedFile      fault.Code = "skipped_file"
	GitLocked        fault.Code = "git_locked"
	SignerTimeout    fault.Code = "signer_timeout"
	NoCommit         fault.Code = "no_commit"
	NoRemote         fault.Code = "no_remote"
	NotWorktree      fault.Code = "not_worktree"
)

// refusePaths puts the paths into the message's one %s, and returns nil if
// there are none.
func refusePaths(code fault.Code, paths []string, message string) error {
	if len(paths) == 0 {
		return nil
	}
	return fault.New(code, message, text.List(paths)).With(fault.Details{Paths: paths})
}

func refuseConflicts(paths []string) error {
	return refusePaths(Conflict, paths, "there are unresolved conflicts in %s; resolve them first")
}

func refuseNested(paths []string) error {
	return refusePaths(NestedRepository, paths,
		"%s is a repository inside this one, so its files cannot be reviewed or committed; ignore it, move it away, or remove its .git or .jj folder")
}

// refuseUnderway refuses an unfinished git operation in the given git folder.
func refuseUnderway(dir string) error {
	for _, op := range []struct{ marker, verb string }{
		{"rebase-apply/applying", "am"},
		{"rebase-merge", "rebase"},
		{"rebase-apply", "rebase"},
		{"MERGE_HEAD", "merge"},
		{"CHERRY_PICK_HEAD", "cherry-pick"},
		{"REVERT_HEAD", "revert"},
		{"sequencer/todo", "cherry-pick"},
	} {
		if exists(dir, op.marker) {
			return fault.New(Underway, "a git %s is under way, perhaps with conflicts; finish or abort it first", op.verb).
				Try("git "+op.verb+" --continue", "git "+op.verb+" --abort")
		}
	}
	return nil
}

func refuseBranch(branch, found string, back ...string) error {
	way := text.Command(back...)
	return fault.New(WrongBranch, "this run works on %s, but %s; go back with `%s`", branch, found, way).Try(way)
}

func refuseIdentity(program, setter string) error {
	ways := []string{setter + ` user.name "Your Name"`, setter + " user.email you@example.com"}
	return fault.New(NoIdentity, "%s has no name and e-mail address to commit with; set them with `%s`",
		program, strings.Join(ways, "` and `")).Try(ways...)
}
