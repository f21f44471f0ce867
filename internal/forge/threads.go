package forge

import (
	"context"
	"fmt"
	"slices"
	"strings"
)

// An answer ends with a hidden line that names what it answers. The account is
// the user's own, so nothing else tells apnea's comments from theirs, and after
// a crash nothing else shows that the answer was posted.
const (
	markStart = "<!-- apnea answers "
	markEnd   = " -->"
)

// answerKey names a thread as far as one comment. A later comment in the same
// thread is a new request.
func answerKey(t thread, last comment) string { return fmt.Sprintf("%s/%d", t.id, last.id) }

func marked(answer, key string) string { return answer + "\n\n" + markStart + key + markEnd }

// answeredKey returns what a comment of apnea's answers, and "" for any other
// comment, even one that quotes apnea's.
func answeredKey(c comment) string {
	body := strings.TrimSpace(c.body)
	lastLine := body[strings.LastIndexByte(body, '\n')+1:]
	key, starts := strings.CutPrefix(lastLine, markStart)
	key, ends := strings.CutSuffix(key, markEnd)
	if !starts || !ends {
		return ""
	}
	return key
}

// conversation is every thread of a pull request.
type conversation struct {
	threads []thread
	// answered holds the keys of apnea's answers.
	answered map[string]bool
}

// readConversation believes a mark only from the user or someone trusted, so
// that a stranger cannot make a request look answered.
func readConversation(ctx context.Context, t *trust, number int) (conversation, error) {
	threads, err := t.service.threads(ctx, number)
	if err != nil {
		return conversation{}, err
	}
	var marks []comment
	for _, th := range threads {
		marks = append(marks, slices.DeleteFunc(slices.Clone(th.comments), func(c comment) bool { return answeredKey(c) == "" })...)
	}
	result := conversation{threads: threads, answered: map[string]bool{}}
	if len(marks) == 0 {
		return result, nil
	}
	viewer, err := t.service.viewer(ctx)
	// An app's token, as in a workflow, may not ask who it is, and posts as a bot.
	isApp := hasStatus(err, 403)
	if err != nil && !isApp {
		return result, err
	}
	for _, c := range marks {
		believed := c.author == viewer || isApp && c.author.bot
		if !believed {
			found, err := t.accessOf(ctx, c.author)
			if err != nil {
				return result, err
			}
			believed = found == writeAccess
		}
		if believed {
			result.answered[answeredKey(c)] = true
		}
	}
	return result, nil
}

// openThread is a thread that waits for an answer, with its trusted comments and
// apnea's earlier answers.
type openThread struct {
	thread
	key string
}

func (c conversation) unanswered(ctx context.Context, t *trust) ([]openThread, error) {
	var open []openThread
	for _, th := range c.threads {
		if th.resolved {
			continue
		}
		written := slices.DeleteFunc(slices.Clone(th.comments), func(one comment) bool {
			return answeredKey(one) != "" || strings.TrimSpace(visibleText(one.body)) == ""
		})
		trusted, err := t.filter(ctx, written)
		if err != nil {
			return nil, err
		}
		if len(trusted) == 0 {
			continue
		}
		key := answerKey(th, trusted[len(trusted)-1])
		if c.answered[key] {
			continue
		}
		shown, err := t.withEarlierAnswers(ctx, th)
		if err != nil {
			return nil, err
		}
		th.comments = shown
		open = append(open, openThread{th, key})
	}
	return open, nil
}

// withEarlierAnswers returns all that trusted accounts wrote in a thread.
func (t *trust) withEarlierAnswers(ctx context.Context, th thread) ([]comment, error) {
	var shown []comment
	for _, one := range th.comments {
		found, err := t.accessOf(ctx, one.author)
		if err != nil {
			return nil, err
		}
		if found == writeAccess {
			shown = append(shown, one)
		}
	}
	return shown, nil
}

// find returns the thread that a key is about, unless it was deleted.
func (c conversation) find(key string) (thread, bool) {
	at := slices.IndexFunc(c.threads, func(t thread) bool { return strings.HasPrefix(key, t.id+"/") })
	if at < 0 {
		return thread{}, false
	}
	return c.threads[at], true
}
