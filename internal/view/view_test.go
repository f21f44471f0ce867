package view

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/charmbracelet/x/ansi"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"apnea/internal/state"
	"apnea/internal/text"
)

const hostile = "\x1b]0;x\a\x1b[2J$(a)`b`%F{red}#(c)\\w\u202e\r\x9b日本語🚀<script>\t"

// story is a run in phase 20 of 40, with hostile text wherever a file supplies it.
func story() Story {
	long := strings.Repeat(hostile+" ", 12)
	r, _ := state.Start(state.Seed{Slug: hostile, Goal: long})
	r.Step, r.Phase.Number, r.Plan.Count = state.Coding, 20, new(40)
	r.Turn = &state.Turn{Role: state.Coder, StartedAt: new(int64(10_000))}
	r.Turn.Agent, r.Spent = hostile, state.Usage{Tokens: 48_200, Cost: 0.314}
	r.Phases = []state.PastPhase{{Commit: state.Commit{Phase: 19, ID: hostile, Subject: long}}}
	return Story{
		Run: r, Now: time.UnixMilli(82_000), Cap: 5, Output: strings.Repeat(long+"\n", 4),
		Events: []state.Event{
			{At: 0, Type: state.EventStarted, Text: long},
			{At: 5000, Type: state.EventAccepted, Kind: state.KindCodeReview, Outcome: state.ChangesRequired, Artifact: "review", Agent: hostile},
		},
		Read:    func(string) string { return "---\nstatus: done\nverdict: CHANGES_REQUIRED\n---\n## Phase 20: " + long },
		Earlier: func(string) []string { return nil },
	}
}

func TestFrameFitsEveryTerminal(t *testing.T) {
	t.Parallel()
	s := story()
	for _, width := range []int{0, 1, 2, 7, 40, 79, 80, 119, 120, 121, 250} {
		for _, height := range []int{0, 1, 3, 6, 12, 24, 70} {
			for _, history := range []bool{true, false} {
				rows := Paint{}.Frame(s, width, height, history)
				size := fmt.Sprint(width, "x", height)
				require.LessOrEqual(t, len(rows), height, size)
				for _, row := range rows {
					require.LessOrEqual(t, ansi.StringWidth(row), width, size)
					require.Equal(t, text.Plain(row), row, size)
					require.False(t, strings.ContainsAny(row, "\n\t"), size)
				}
			}
		}
	}
}

func TestFrameShowsThePresent(t *testing.T) {
	t.Parallel()
	s := story()
	frame := func() string { return strings.Join(Paint{}.Frame(s, 100, 23, true), "\n") }
	for _, want := range []string{"1m22s, 48.2k tokens, ~$0.31", "coding · round 1 of 5", "1m12s", "● Phase 20", "✓ Phase 19", "asks for changes", "Agent output"} {
		assert.Contains(t, frame(), want)
	}
	s.Driven, s.Run.Turn.Ended = true, &state.Ending{Message: "it gave up", RetryAt: 102_000}
	assert.Contains(t, frame(), "next try in 20s")
	s.Driven = false
	assert.Contains(t, frame(), "it gave up")
	assert.Contains(t, frame(), " 5s, 48.2k", "the clock stops with the work")
}

func TestPromptPassesNothingThatExpands(t *testing.T) {
	t.Parallel()
	p := NewPrompt(story().Run)
	assert.Equal(t, "coding phase 20/40 round 1", p.String())
	line, err := p.Format("{{.Slug}}{{.Goal}}{{.Agent}}")
	require.NoError(t, err)
	assert.Contains(t, line, "日本語")
	assert.NotRegexp(t, "[$`%#\\\\\\pC]", line)
}

func TestReportKeepsTextAsText(t *testing.T) {
	t.Parallel()
	var page strings.Builder
	require.NoError(t, Report(&page, story()))
	assert.NotRegexp(t, "<script|\x1b|\u202e", page.String())
	for _, want := range []string{"&lt;script&gt;", "~$0.31", "48.2k"} {
		assert.Contains(t, page.String(), want)
	}
}

func TestTimelineShortensWaits(t *testing.T) {
	t.Parallel()
	const night = 8 * 3600 * 1000
	turn := func(at int64, t state.EventType) state.Event {
		return state.Event{At: at, Type: t, Kind: state.KindPlan}
	}
	s := Story{Events: []state.Event{
		turn(0, state.EventDispatched), turn(30_000, state.EventEnded),
		turn(night, state.EventDispatched), turn(night+65_000, state.EventAccepted),
	}}
	bars := s.lanes()[0].Bars
	require.Len(t, bars, 2)
	assert.Equal(t, []string{"0.00", "30.00", "35.00", "65.00"}, []string{bars[0].Left, bars[0].Width, bars[1].Left, bars[1].Width})
}
