package state_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"apnea/internal/state"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1")
	_ = flag.Set("rapid.nofailfile", "true")
	os.Exit(m.Run())
}

func policy() state.Policy { return state.StepByStep(state.Tmux).Configured(2, state.Options{}) }

// model stands in for the engine, and remembers every path that was filled.
type model struct {
	*state.Run
	filled map[string]bool
	serial int
}

func (m *model) tree() state.Tree {
	m.serial++
	return state.Tree{ID: fmt.Sprintf("%040x", m.serial)}
}

func (m *model) fill(t *rapid.T, e state.Event) {
	// These two have one path by design, and the store sets the old file aside.
	if e.Artifact == "" || e.Kind == state.KindPR || strings.HasSuffix(e.Artifact, ".person.md") {
		return
	}
	require.False(t, m.filled[e.Artifact], "%s is written twice", e.Artifact)
	m.filled[e.Artifact] = true
}

func (m *model) dispatch(req state.Request) error {
	turn, err := m.Admit(req, policy())
	if err == nil {
		m.Dispatch(turn, state.Handover{Now: time.UnixMilli(1), Tree: m.tree(), Pane: state.Pane{ID: "tmux:%1"}, Fingerprint: "f"})
	}
	return err
}

func (m *model) intend(last bool) error {
	err := m.CanCommit("", false)
	if err == nil && m.Commit == nil {
		_, pinned := m.Reviewed()
		if !pinned {
			return fmt.Errorf("an approval has no tree: %+v", m.Wire())
		}
		anchor := state.Anchor{Backend: state.Git, Branch: "refs/heads/apnea/x", Parent: m.tree().ID, Tree: m.tree().ID}
		m.Intend("c41e9b07-3a5d-4f82-9d16-e70b2a6c8f53", "feat: x", last, anchor)
	}
	return err
}

// advance takes the next command, with agents that agree to everything.
func (m *model) advance(t *rapid.T, res state.Result, last bool) {
	switch next := m.Next(policy()); next.Verb {
	case state.DoResume:
		m.Begin(m.tree())
	case state.DoDispatch:
		require.NoError(t, m.dispatch(state.Request{Kind: next.Kind, Redeliver: next.Redeliver}))
	case state.DoWait:
		require.NoError(t, m.CanWaitForTurn())
		m.fill(t, m.Accept(res))
	case state.DoCommit:
		if m.Commit != nil {
			m.Land(m.tree().ID, m.Commit.Message, m.Commit.Last, m.tree())
			return
		}
		require.NoError(t, m.intend(last))
	case state.DoGrant:
		_, err := m.Grant(next.Gate)
		require.NoError(t, err)
	default:
		require.Equal(t, state.Done, m.Step)
	}
}

func result(t *rapid.T) state.Result {
	return state.Result{
		Verdict: rapid.SampledFrom([]state.Outcome{state.Approved, state.Approved, state.ChangesRequired}).Draw(t, "verdict"),
		Rework:  rapid.SampledFrom([]state.Kind{"", state.KindCode, state.KindPackage}).Draw(t, "rework"),
		Phases:  rapid.IntRange(0, 3).Draw(t, "phases"),
	}
}

func (m *model) dump(t *rapid.T) string {
	data, err := json.Marshal(m.Run)
	require.NoError(t, err)
	return string(data)
}

// disturb does anything at all that a person, an agent or a check might.
func (m *model) disturb(t *rapid.T) {
	document := rapid.SampledFrom([]state.Kind{state.KindPlan, state.KindPackage}).Draw(t, "document")
	before := m.dump(t)
	var e state.Event
	var err error
	switch op := rapid.IntRange(0, 9).Draw(t, "op"); {
	case op == 0:
		err = m.dispatch(state.Request{
			Kind: rapid.SampledFrom(state.Kinds()).Draw(t, "kind"), Redeliver: rapid.Bool().Draw(t, "redeliver"), Rework: rapid.Bool().Draw(t, "asserted"),
		})
	case op == 1 && m.Working():
		m.End(state.Ending{Why: rapid.SampledFrom([]state.Why{state.Gone, state.Blocked, state.Tainted}).Draw(t, "why"), Message: "ended"}, state.Usage{}, time.UnixMilli(1))
	case op == 2 && m.CanVerify() == nil:
		m.Verify(state.Check{Passed: rapid.Bool().Draw(t, "passed"), Log: m.RoundFile("verify.log"), Tree: m.tree().ID})
	case op == 3 && m.Step == state.Committing:
		m.Reopen("changed", nil)
	case op == 4:
		e, err = m.Judge(result(t), m.tree())
	case op == 5:
		e, err = m.Amend(document, "change it")
	case op == 6:
		e, err = m.Supply(document, result(t))
	case op == 7:
		e, err = m.Finish(rapid.SliceOfN(rapid.Just("a.go"), 0, 1).Draw(t, "changed"))
	case op == 8:
		e, err = m.Grant(rapid.SampledFrom(append(m.Gates(), "nonsense")).Draw(t, "gate"))
	case op == 9:
		e, err = m.AmendGoal("another goal")
	}
	if err != nil {
		require.Equal(t, before, m.dump(t), "a refusal changed the run: %v", err)
	}
	m.fill(t, e)
}

// After any operations the state fits the schema, reads back the same, accepts
// its own next command, and still leads to done, with no artifact's path and no
// phase used twice.
func TestEveryStateHasAWayToDone(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		run, _ := state.Start(state.Seed{ID: "7d3f0a52-91c4-4e68-b2a7-5c0e8f1d4b39", Slug: "x", Goal: "goal", VCS: state.Git})
		m := &model{Run: run, filled: map[string]bool{}}
		m.advance(t, state.Result{}, false)
		for range 80 {
			if rapid.IntRange(0, 3).Draw(t, "disturb") == 3 {
				m.disturb(t)
			} else {
				m.advance(t, result(t), rapid.IntRange(0, 3).Draw(t, "last") == 3)
			}
			requireFactsSurvive(t, m.Run)
		}
		for steps := 0; m.Step != state.Done; steps++ {
			require.Less(t, steps, 20, "no way to done from %s", m.dump(t))
			m.advance(t, state.Result{Verdict: state.Approved}, true)
		}
		for i, commit := range m.Phases {
			require.Equal(t, i+1, commit.Phase)
		}
	})
}

// requireFactsSurvive checks that the two files together hold the whole run.
func requireFactsSurvive(t *rapid.T, r *state.Run) {
	again, err := state.Decode(resaved(t, r))
	require.NoError(t, err)
	facts, err := r.EncodeFacts()
	require.NoError(t, err)
	require.NoError(t, again.DecodeFacts(facts))
	again.Phase.JustChecked = r.Phase.JustChecked
	before, after := model{Run: r}, model{Run: again}
	empty := strings.NewReplacer("null", "", "[]", "", "{}", "")
	require.Equal(t, empty.Replace(before.dump(t)), empty.Replace(after.dump(t)))
}
