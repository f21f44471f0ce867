package harness

import (
	"bytes"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
	_ "time/tzdata"

	"apnea/internal/acp"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var now = time.Date(2030, time.March, 5, 12, 0, 0, 0, time.UTC)

func read(client string, output []byte, chunk int, log io.Writer) Report {
	r := NewReader(client, log)
	stream := r.Stream()
	for part := range slices.Chunk(output, chunk) {
		_, _ = stream.Write(part)
	}
	return r.Finish(now)
}

// samples visits what the real clients printed against a mock model. They are
// renewed by scripts/test-agents.
func samples(t *testing.T, pattern string, least int, visit func(t *testing.T, client, kind string, data []byte)) {
	t.Parallel()
	files, err := filepath.Glob(filepath.Join("testdata", pattern))
	require.NoError(t, err)
	require.GreaterOrEqual(t, len(files), least)
	for _, file := range files {
		data, err := os.ReadFile(file)
		require.NoError(t, err)
		client, kind, _ := strings.Cut(strings.TrimSuffix(filepath.Base(file), filepath.Ext(file)), "-")
		t.Run(client+"/"+kind, func(t *testing.T) { visit(t, client, kind, data) })
	}
}

func TestRealOutputIsClassified(t *testing.T) {
	samples(t, "*.out", 19, func(t *testing.T, client, kind string, data []byte) {
		report := read(client, data, len(data), io.Discard)
		assert.Equal(t, map[string]Class{"auth": Auth, "no-login": Auth, "rate_limited": RateLimited, "stalled": RateLimited, "outage": Outage, "offline": Outage}[kind], report.Class)
		assert.NotEmpty(t, report.LastWords)
		if kind == "rate_limited" && client != "codex" { // Codex drops the API's words.
			assert.Equal(t, now.Add(20*time.Second), report.RetryAt)
		}
		assert.Equal(t, report, read(client, data, 7, io.Discard))
		assert.Equal(t, report.Class, read(client, bytes.ReplaceAll(data, []byte("\n"), []byte("\r\n")), 4096, io.Discard).Class)
	})
}

func TestRealOutputGivesFiguresDenialsAndAReadableLog(t *testing.T) {
	samples(t, "*-denied.out", 5, func(t *testing.T, client, _ string, data []byte) {
		var log strings.Builder
		report := read(client, data, 4096, &log)
		assert.Equal(t, int64(4*120), report.Usage.Tokens)
		_, cost := Profile{Harness: client}.Reports()
		assert.Equal(t, cost, report.Usage.Cost > 0)
		require.Len(t, report.Denied, 1)
		assert.Contains(t, report.Denied[0], "--access full")
		assert.Contains(t, log.String(), "code-review.md\n")
		assert.NotContains(t, log.String(), `{"`)

		quoting := bytes.ReplaceAll(data, []byte("All done."), []byte("Error 429: usage limit reached."))
		assert.Empty(t, read(client, quoting, 4096, io.Discard).Class, "a turn that ended well only quotes")
	})
}

func TestRealScreens(t *testing.T) {
	samples(t, "*.screen", 13, func(t *testing.T, client, kind string, data []byte) {
		screen := Screen{Harness: client, Text: string(data)}
		assert.Equal(t, kind == "dialog", screen.Asks())
		assert.Equal(t, kind == "busy", screen.Busy())
		_, hasBox := screen.Input()
		assert.Equal(t, kind != "dialog", hasBox)
		if kind != "dialog" {
			assert.Equal(t, map[string]Class{"auth": Auth, "rate_limited": RateLimited}[kind], screen.Report("", now).Class)
		}
	})
}

func TestALimitsEnd(t *testing.T) {
	t.Parallel()
	for message, want := range map[string]time.Duration{
		"Rate limit reached. Please try again in 20 seconds.":               20 * time.Second,
		"Rate limit reached for tokens. Try again in 1m30.5s.":              90500 * time.Millisecond,
		"rate_limit_exceeded: try again in 250ms":                           250 * time.Millisecond,
		"You've hit your usage limit. Try again in 2 days 3 hours.":         51 * time.Hour,
		"You’ve hit your usage limit. Upgrade, or try again at 7:36 PM.":    7*time.Hour + 36*time.Minute,
		"You've hit your usage limit; try again at Mar 7th, 2030 12:05 AM.": 36*time.Hour + 5*time.Minute,
		"You've hit your limit · resets 3pm (Europe/Berlin)":                2 * time.Hour,
		"5-hour limit reached ∙ resets 9am":                                 21 * time.Hour,
		"Weekly limit reached · resets Mar 6 at 12pm":                       24 * time.Hour,
		"Usage limit reached, resets at 11:58":                              -2 * time.Minute,
		"Usage limit reached; resets at 2030-03-05T14:00:00+01:00":          time.Hour,
		"Claude AI usage limit reached|1898946000":                          time.Hour,
		"You're out of extra usage · resets 3pm (UTC)":                      3 * time.Hour,
		"Continuing automatically at 6:20pm · esc to cancel":                6*time.Hour + 20*time.Minute,
		"Internal error: Slow down, and try again in 20 seconds.":           20 * time.Second,
		"HTTP 429\nRetry-After: 7200":                                       2 * time.Hour,
		"You exceeded your current quota. Please retry in 41.5s.":           41500 * time.Millisecond,
		"You have exhausted your daily quota on this model.":                0,
		"exceeded retry limit, last status: 429 Too Many Requests":          0,
	} {
		report := read("", []byte("Working.\n\x1b[31m"+message+"\x1b[0m\r\n"), 64, io.Discard)
		assert.Equal(t, RateLimited, report.Class, message)
		assert.Equal(t, want == 0, report.RetryAt.IsZero(), message)
		if want != 0 {
			assert.Equal(t, want, report.RetryAt.Sub(now), message)
		}
	}
}

func TestOtherPlainOutput(t *testing.T) {
	t.Parallel()
	for message, want := range map[string]Class{
		"Credit balance is too low":                                    Auth,
		"429 You exceeded your current quota, please check your plan.": Auth,
		"Error: 401 Unauthorized":                                      Auth,
		"Invalid API key · Fix external API key":                       Auth,
		"429 You have reached your specified API usage limits.":        Auth,
		"You've hit your monthly spend limit.":                         Auth,
		"429 Your project has exceeded its spending cap.":              Auth,
		"API Error: 400 This organization has been disabled.":          Auth,
		"Your account does not have access to Claude Code.":            Auth,
		"To use Codex with your ChatGPT plan, upgrade to Plus.":        Auth,
		"API Error: 500 Something went wrong":                          Outage,
		"unexpected status 503 Service Unavailable":                    Outage,
		"Selected model is at capacity. Please try a different model.": Outage,
		"stream disconnected before completion":                        Outage,
		"API Error: Connection error.":                                 Outage,
		"TypeError: fetch failed":                                      Outage,
		"curl: (6) Could not resolve host: api.example.com":            Outage,
		"ThrottlingException: Too many tokens, please wait.":           RateLimited,
		"AssertionError: test_login expected 401 Unauthorized":         "",
		"FAIL test/api.js: got 500 Internal Server Error":              "",
		"429 Request too large on tokens per min: Limit 30000":         "",
		"I wrote 500 lines, and the handler now returns 503.":          "",
		"main.go:500: undefined: x":                                    "",
		"I added a rate limiter and a login page in 429 lines.":        "",
		"main.go:401: undefined: x":                                    "",
		"Context limit reached":                                        "",
		"What should happen once the rate limit is reached?":           "",
		"usage limit reached" + strings.Repeat("\nmore work", 20):      "",
	} {
		assert.Equal(t, want, read("", []byte(message), 64, io.Discard).Class, message)
	}
}

func TestClaudesCountdownIsALimitAndNoDialog(t *testing.T) {
	t.Parallel()
	idle, err := os.ReadFile(filepath.Join("testdata", "claude-idle.screen"))
	require.NoError(t, err)
	screen := Screen{Harness: "claude", Text: string(idle) + "  Continuing automatically at 6:20pm · esc to cancel\n"}
	assert.False(t, screen.Asks())
	report := screen.Report(string(idle), now)
	assert.Equal(t, RateLimited, report.Class)
	assert.Equal(t, now.Add(6*time.Hour+20*time.Minute), report.RetryAt)
}

func TestALimitEventMakesAnyErrorALimit(t *testing.T) {
	t.Parallel()
	output := `{"type":"rate_limit_event","rate_limit_info":{"status":"rejected","resetsAt":1898946000}}
{"type":"result","is_error":true,"result":"No more for now."}
`
	report := read("claude", []byte(output), 64, io.Discard)
	assert.Equal(t, RateLimited, report.Class)
	assert.True(t, now.Add(time.Hour).Equal(report.RetryAt))
}

func TestAnACPAgentsWordsDecideItsClass(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		said    string
		outcome acp.Outcome
		want    Class
	}{
		{"", acp.Outcome{Failure: "Who are you?", LoginNeeded: true}, Auth},
		{"", acp.Outcome{Failure: "Rate limit exceeded", LoginNeeded: true}, RateLimited},
		{"", acp.Outcome{Failure: "Request too large", Status: 429}, ""},
		{"Ran into this error: 503 Service Unavailable.", acp.Outcome{}, Outage},
		{"Which file?", acp.Outcome{}, ""},
	} {
		r := NewReader("", io.Discard)
		hear := r.Listener()
		hear.Said(c.said)
		hear.Ended(c.outcome)
		assert.Equal(t, c.want, r.Finish(now).Class, "%+v", c)
	}
}

func TestAWrappedPromptIsFoundInGeminisBox(t *testing.T) {
	t.Parallel()
	idle, err := os.ReadFile(filepath.Join("testdata", "gemini-idle.screen"))
	require.NoError(t, err)
	filled := strings.Replace(string(idle), "  Type your message or @path/to/file", "one\n   two\n   three\n   four\n   five\n▀▀▀▀", 1)
	typed, found := Screen{Harness: "gemini", Text: filled}.Input()
	require.True(t, found)
	assert.Equal(t, []string{"one", "two", "three", "four", "five"}, strings.Fields(typed))
}
