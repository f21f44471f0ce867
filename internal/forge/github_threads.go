package forge

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"strings"
)

// The kinds of thread on GitHub, as the start of a thread's id. Only the first
// takes replies of its own.
const (
	onCode         = "code-"
	inReview       = "review-"
	inConversation = "comment-"
)

// githubComment is a comment of any kind, or a review.
type githubComment struct {
	ID           int64      `json:"id"`
	User         githubUser `json:"user"`
	Body         string     `json:"body"`
	URL          string     `json:"html_url"`
	InReplyTo    int64      `json:"in_reply_to_id"`
	Path         string     `json:"path"`
	Line         int        `json:"line"`
	OriginalLine int        `json:"original_line"`
	State        string     `json:"state"`
}

func (c githubComment) comment() comment {
	return comment{id: c.ID, author: c.User.user(), body: c.Body}
}

func (c githubComment) thread(kind string) thread {
	return thread{
		id: kind + strconv.FormatInt(c.ID, 10), url: c.URL, path: c.Path, line: cmp.Or(c.Line, c.OriginalLine),
		comments: []comment{c.comment()},
	}
}

func (g *github) threads(ctx context.Context, number int) ([]thread, error) {
	threads, err := g.codeThreads(ctx, number)
	if err != nil {
		return nil, err
	}
	reviews, err := list[githubComment](ctx, g.api, g.at("/pulls/%d/reviews", number))
	if err != nil {
		return nil, err
	}
	for _, review := range reviews {
		// A review that approves, was dismissed or is still a draft asks for nothing.
		if review.State == "CHANGES_REQUESTED" || review.State == "COMMENTED" {
			threads = append(threads, review.thread(inReview))
		}
	}
	comments, err := list[githubComment](ctx, g.api, g.at("/issues/%d/comments", number))
	for _, c := range comments {
		threads = append(threads, c.thread(inConversation))
	}
	return threads, err
}

func (g *github) codeThreads(ctx context.Context, number int) ([]thread, error) {
	comments, err := list[githubComment](ctx, g.api, g.at("/pulls/%d/comments", number))
	if err != nil || len(comments) == 0 {
		return nil, err
	}
	resolved, err := g.resolvedThreads(ctx, number)
	if err != nil {
		return nil, err
	}
	var threads []thread
	position := map[int64]int{}
	for _, c := range comments {
		if at, known := position[c.InReplyTo]; known && c.InReplyTo != 0 {
			threads[at].comments = append(threads[at].comments, c.comment())
			continue
		}
		position[cmp.Or(c.InReplyTo, c.ID)] = len(threads)
		t := c.thread(onCode)
		t.resolved = resolved[strconv.FormatInt(c.ID, 10)]
		threads = append(threads, t)
	}
	return threads, nil
}

// Only GraphQL says whether a thread is resolved.
const resolvedQuery = `query($owner: String!, $name: String!, $number: Int!, $after: String) {
  repository(owner: $owner, name: $name) { pullRequest(number: $number) { reviewThreads(first: 100, after: $after) {
    pageInfo { hasNextPage endCursor }
    nodes { isResolved comments(first: 1) { nodes { fullDatabaseId } } }
  } } }
}`

type resolvedRequest struct {
	Query     string `json:"query"`
	Variables struct {
		Owner  string `json:"owner"`
		Name   string `json:"name"`
		Number int    `json:"number"`
		After  string `json:"after,omitempty"`
	} `json:"variables"`
}

type resolvedReply struct {
	Data struct {
		Repository struct {
			PullRequest struct {
				ReviewThreads struct {
					PageInfo struct {
						HasNextPage bool
						EndCursor   string
					}
					Nodes []struct {
						IsResolved bool
						Comments   struct {
							Nodes []struct{ FullDatabaseID string }
						}
					}
				}
			}
		}
	}
}

// resolvedThreads returns the ids of the comments that begin a resolved thread.
func (g *github) resolvedThreads(ctx context.Context, number int) (map[string]bool, error) {
	query := resolvedRequest{Query: resolvedQuery}
	query.Variables.Owner, query.Variables.Name, _ = strings.Cut(g.path, "/")
	query.Variables.Number = number
	resolved := map[string]bool{}
	for range maxPages {
		reply, err := send[resolvedReply](ctx, g.api, "POST", "graphql", query)
		if err != nil {
			return nil, err
		}
		page := reply.Data.Repository.PullRequest.ReviewThreads
		for _, node := range page.Nodes {
			for _, first := range node.Comments.Nodes {
				resolved[first.FullDatabaseID] = node.IsResolved
			}
		}
		if !page.PageInfo.HasNextPage {
			return resolved, nil
		}
		query.Variables.After = page.PageInfo.EndCursor
	}
	return nil, g.api.refuseLongList("of review threads")
}

// reply answers in the conversation where it cannot in the thread. That is so
// too while the user has a draft review: REST then refuses a reply with 422, and
// GraphQL would hide it in the draft.
func (g *github) reply(ctx context.Context, number int, t thread, text string) error {
	if first, found := strings.CutPrefix(t.id, onCode); found {
		_, err := send[struct{}](ctx, g.api, "POST", g.at("/pulls/%d/comments/%s/replies", number, first), map[string]string{"body": text})
		if !hasStatus(err, 422) {
			return err
		}
	}
	body := fmt.Sprintf("In reply to %s:\n\n%s", t.url, text)
	_, err := send[struct{}](ctx, g.api, "POST", g.at("/issues/%d/comments", number), map[string]string{"body": body})
	return err
}
