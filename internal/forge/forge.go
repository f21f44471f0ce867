// Package forge connects a run to GitHub and GitLab: the issue that it starts
// from, its pull request, and the checks and comments that come back. Every
// request goes through the user's gh or glab, which hold the login.
package forge

import "context"

// service is one project on GitHub or GitLab.
type service interface {
	project(ctx context.Context) (hosted, error)
	issue(ctx context.Context, number int) (issue, error)
	// viewer is the account that the client is logged in with.
	viewer(ctx context.Context) (user, error)
	access(ctx context.Context, u user) (access, error)

	// pullsFrom lists the pull requests of a branch, open or not.
	pullsFrom(ctx context.Context, source hosted, branch string) ([]pull, error)
	pull(ctx context.Context, number int) (pull, error)
	openPull(ctx context.Context, p newPull) (pull, error)
	setDescription(ctx context.Context, number int, description string) error
	// descriptionLimit is in characters.
	descriptionLimit() int
	// inert returns a text in which the forge finds no command to run.
	inert(text string) string

	// checks lists the checks of the pull request's head, and of no other commit.
	checks(ctx context.Context, p pull) ([]check, error)
	threads(ctx context.Context, number int) ([]thread, error)
	reply(ctx context.Context, number int, t thread, text string) error
}

// hosted is a project as its forge describes it.
type hosted struct {
	id            int64
	path          string
	defaultBranch string
	// parent is the path of the project that this one is a fork of, or "".
	parent string
}

type user struct {
	id   int64
	name string
	bot  bool
}

// access is whether a user may write to the project.
type access int

const (
	unknownAccess access = iota
	readAccess
	writeAccess
)

type issue struct {
	title, body, url string
	closed           bool
	comments         []comment
}

type comment struct {
	id     int64
	author user
	body   string
}

// thread is a comment with its replies.
type thread struct {
	// id is unique within a pull request.
	id, url string
	// path and line say which code it is about, if any.
	path     string
	line     int
	resolved bool
	comments []comment
}

type pullState string

const (
	pullOpen   pullState = "open"
	pullMerged pullState = "merged"
	pullClosed pullState = "closed"
)

type pull struct {
	number           int
	url, description string
	state            pullState
	// head is a commit, and base a branch.
	head, base string
	// conflicts is false also while the forge has not worked it out.
	conflicts bool
	// pipeline is the one that GitLab last started, perhaps for an older head.
	pipeline *gitlabPipeline
}

type newPull struct {
	source, target                   hosted
	branch, base, title, description string
	draft                            bool
}

type checkState string

const (
	checkPassed  checkState = "passed"
	checkPending checkState = "pending"
	checkFailed  checkState = "failed"
	// The last two are final, and no change to the code would help.
	checkCancelled checkState = "cancelled"
	checkHeld      checkState = "waiting for a person"
)

type check struct {
	name, url string
	state     checkState
	// summary is what the check says of itself.
	summary string
	// logPath is the request that returns its log, or "".
	logPath string
}
