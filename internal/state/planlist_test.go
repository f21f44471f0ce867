package state

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

// outlineOf reads "NUMBER=TITLE" entries with bars between them.
func outlineOf(written string) []PlannedPhase {
	var outline []PlannedPhase
	for entry := range strings.FieldsFuncSeq(written, func(r rune) bool { return r == '|' }) {
		number, title, _ := strings.Cut(entry, "=")
		outline = append(outline, PlannedPhase{Number: number, Title: title})
	}
	return outline
}

func TestARevisedPlanAfterTwoCommits(t *testing.T) {
	t.Parallel()
	const refused = "refused"
	for _, c := range []struct {
		outline  string
		declared int
		left     string
	}{
		{"1=One|2=Two|3=New", 0, "New"},
		{"1=one.|2=Two (done)|3=New", 4, "New|"},
		{"1=Reworded — committed|2=Subject two|3=New", 3, "New"},
		{"1=One|2=Two", 2, ""},
		{"2=Two|3=New|4=Newer", 0, "New|Newer"},
		{"3=New|4=Newer", 2, "New|Newer"},
		{"1=Three|2=Newer", 2, "Three|Newer"},
		{"1=New|2=Newer", 4, "New|Newer"},
		{"1=New|2=Newer", 2, refused},
		{"1=New|2=Newer|3=Newest", 0, refused},
		{"1=One|2=New|3=Newer", 0, refused},
		{"", 3, ""},
		{"", 1, refused},
	} {
		r := &Run{Step: Planning, Phase: Phase{Number: 3}, Plan: Plan{Phases: outlineOf("1=One|2=Two|3=Three")}}
		r.Phases = []PastPhase{{Commit: Commit{Phase: 2, Subject: "Subject two"}}}
		phases, err := r.listPhases(Result{Outline: outlineOf(c.outline), Phases: c.declared})
		left := []string{refused}
		if err == nil {
			assert.Equal(t, outlineOf("1=One|2=Two"), phases[:2])
			left = nil
			for _, phase := range phases[2:] {
				left = append(left, phase.Title)
			}
		}
		assert.Equal(t, c.left, strings.Join(left, "|"), "%+v", c)
	}
}

func TestAnOlderRunGetsItsList(t *testing.T) {
	t.Parallel()
	for outline, want := range map[string]string{
		"1=a|2=b|3=c": "1=a|2=b|3=c", "3=c": "=|=|3=c", "1=a": "1=a|=|=", "": "=|=|=", "3.1=a|3.2=b|3.3=c|3.4=d": "3.1=a|3.2=b|3.3=c|3.4=d",
	} {
		r := &Run{Plan: Plan{Document: Document{Path: "plan.md"}, Count: new(3)}}
		assert.True(t, r.LacksPhaseList())
		r.AdoptPhaseList(outlineOf(outline))
		assert.Equal(t, outlineOf(want), r.Plan.Phases)
		assert.Len(t, r.Plan.Phases, *r.Plan.Count)
	}
}
