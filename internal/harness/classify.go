package harness

import (
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode"
	"unicode/utf8"
)

// errorLines is how far from the end of plain output an error is looked for.
// Further up, such words are more likely the subject of the agent's work.
const errorLines = 8

func pattern(expr string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?im)` + expr) })
}

var (
	loginWords = pattern(`not (logged|signed) in|(run|use) \W?(/|\w+ )login|(log|sign) ?in again|failed to authenticate|` +
		`authentication[_ ](error|failed|required)|(invalid|incorrect|missing|no)[_ ](x-)?api[_ -]key|api key (is )?(not valid|invalid|missing)|` +
		`token (has )?(expired|been revoked)|set an auth method|invalid auth method|missing environment variable|` +
		`\b401 unauthorized|(^|\b(status|error|code|http)\W{1,4})40[12]\b[^.]`)
	creditWords = pattern(`credit balance is too low|insufficient[_ ](quota|credits?|balance|funds)|out of credits?|` +
		`exceeded your current quota|quota exceeded\. check your plan|payment required`)
	barredWords = pattern(`(organi[sz]ation|account|workspace) (has been|is|was) (disabled|suspended|deactivated)|has disabled .{0,40}access|` +
		`does not have access to (claude|codex|gemini)|(plan|subscription) (does not|doesn.t) (include|support)|usage_not_included|` +
		`not (included|available) (in|on|with) your .{0,20}plan|to use codex with your .{0,20}plan`)
	// capWords are limits on spending, which only a person lifts, whatever the status.
	capWords    = pattern(`(spend(ing)?|billing|budget)[_ ](hard[_ ])?(cap|limit)|your specified .{0,20}usage limits|account_deactivated`)
	outageWords = pattern(`at capacity|high demand|overloaded|temporarily unavailable|service unavailable|bad gateway|gateway time-?out|` +
		`\binternal server error|\bserver_error|(\b(api error|status|http)\W{1,4}|^(error: )?)5(0[0234]|2[0-4])\b[^.:]|"code\W+50[0234]\b|` +
		`connection (error|lost|dropped|failed|was (lost|reset|closed))|(unable to|cannot|can.t) (connect to|reach) (the )?api|` +
		`upstream connect error|could not resolve host|readtimeout|connecttimeout|stream disconnected|error sending request|fetch failed|socket hang up|socket connection was closed|request timed out|` +
		`\b(econnreset|enotfound|eai_again|etimedout|enetunreach)\b`)
	limitWords = pattern(`(rate|usage|session|weekly|daily|hour)[_ -]limit(s? (was |has been |is )?(reached|exceeded|hit)|_error|_exceeded|ed\b)|` +
		`(hit|reached|exceeded) (your|the|a) [\w -]{0,30}limit|limit reached|too many requests|resource[_ ]exhausted|exhausted your|` +
		`throttlingexception|out of (extra )?usage|continuing automatically|quota exceeded|overloaded_error|rate[ -]limit.{0,80}(try again|retry|resets)|\bretry-after: ?\d|` +
		`(^|\b(status|error|code|http|rejected)\W{1,4})[45]29\b`)
	// notAboutTheService are lines of a failed test, which may name any error, and
	// refusals of a request that no wait makes smaller.
	notAboutTheService = pattern(`^.*(assert|\bexpected\b|request too large).*$|^\W*(fail|not ok)\b.*$`)
	// otherLimits are limits that waiting does not lift.
	otherLimits = pattern(`(context|token|turn|recursion|size|length|memory|time|step|output)( window)? limit`)
)

// errorStems has a part of every phrase in the patterns.
const errorStems = `40 29 50 52 limit log sign auth key token credit insufficient quota payment many exhaust overload retry missing
	throttl resolve timeout again usage continuing disabled suspended deactivated access plan subscription cap demand unavailable gateway server connect reach
	request fetch socket econn enot eai_ etimed enet`

// classify reads a client's error. status is the HTTP status, where known.
func classify(message string, status int, now time.Time) (Class, time.Time) {
	// Most attempts succeed, and should not pay for compiling the patterns.
	if status == 0 && !mentions(message, strings.Fields(errorStems)...) {
		return "", time.Time{}
	}
	tooLarge := mentions(message, "request too large")
	message = notAboutTheService().ReplaceAllString(message, "")
	if status == 429 && tooLarge {
		status = 0
	}
	at, broke := retryTime(message, now), creditWords().MatchString(message)
	switch {
	case status == 401, status == 402, (broke || capWords().MatchString(message)) && at.IsZero(), barredWords().MatchString(message):
		return Auth, time.Time{}
	case status == 429, status == 529, broke, limitWords().MatchString(otherLimits().ReplaceAllString(message, "")):
		return RateLimited, at
	case loginWords().MatchString(message):
		return Auth, time.Time{}
	case status >= 500, status == 408, outageWords().MatchString(message):
		return Outage, at
	case afterSpan().MatchString(message):
		// Some clients drop the status, and only a limit says when to try again.
		return RateLimited, at
	}
	return "", time.Time{}
}

// mentions ignores letter case; the phrases are in lower case.
func mentions(s string, phrases ...string) bool {
	s = strings.ToLower(s)
	return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(s, phrase) })
}

func isWordy(r rune) bool { return r < utf8.RuneSelf && r > ' ' || unicode.IsLetter(r) }

// lastLines returns the last n lines that hold more than space and frames.
func lastLines(s string, n int) string {
	var lines []string
	for line := range strings.Lines(s) {
		if line = strings.TrimSpace(line); strings.ContainsFunc(line, isWordy) {
			lines = append(lines, line)
		}
	}
	return strings.Join(lines[max(0, len(lines)-n):], "\n")
}
