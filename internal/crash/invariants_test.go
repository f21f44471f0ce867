package crash_test

import (
	"fmt"
	"slices"
	"strings"

	"github.com/stretchr/testify/require"

	"apnea/internal/state"
	"apnea/internal/store"
	"apnea/internal/testenv"
)

// sound checks what must hold at every moment: the state is valid, and the
// journal ends where the state is.
func (r *rig) sound() {
	r.Helper()
	run, events := r.history()
	if run == nil || run.Origin.Version1 {
		return
	}
	// A start that was killed may not have made the link in .apnea yet.
	s := store.Open(r.root, run.VCS)
	defer s.Close()
	data, err := s.Read(store.StateFile)
	require.NoError(r, err)
	require.NoError(r, testenv.Validate("state", data))
	if len(events) > 0 {
		require.Equal(r, run.Step, events[len(events)-1].Step, "the journal's last step")
	}
	var committed []string
	for _, c := range run.Phases {
		committed = append(committed, c.ID)
	}
	var told []string
	for _, e := range events {
		switch e.Type {
		case state.EventCommitted:
			told = append(told, e.Commit)
		case state.EventUndone:
			told = told[:len(told)-1]
		case state.EventMerged:
			told[len(told)-1] = e.Commit
		default:
		}
	}
	require.Equal(r, strings.Join(committed, ","), strings.Join(told, ","), "the journal's commits")
}

func only(events []state.Event, kind state.EventType) []state.Event {
	return slices.DeleteFunc(slices.Clone(events), func(e state.Event) bool { return e.Type != kind })
}

// finished checks a run that has ended, and left these files uncommitted.
func (r *rig) finished(phases int, uncommitted ...string) {
	r.Helper()
	r.settled()
	r.sound()
	run, events := r.history()
	require.Equal(r, state.Done, run.Step)
	require.Empty(r, only(events, state.EventReopened), "no review had to be repeated")
	turns := r.finishedTurns()
	var accepted []string
	for _, e := range only(events, state.EventAccepted) {
		if e.Code != state.CodeTaken {
			accepted = append(accepted, string(e.Kind))
		}
	}
	var kinds []string
	for _, turn := range turns {
		kind, _, _ := strings.Cut(turn, "-")
		kinds = append(kinds, kind)
	}
	require.Equal(r, kinds, accepted, "each finished turn was accepted, once")

	log := r.log()
	require.Len(r, log, 1+phases)
	want := files{"README.md": "hello\n"}
	for i, commit := range log[1:] {
		want[fmt.Sprintf("phase%d.txt", i+1)] = lastCode(turns, i+1)
		require.Equal(r, want, r.files(commit))
		require.Equal(r, 1, strings.Count(commit.Message, state.Trailer))
		require.Equal(r, commit.Hash.String(), run.Phases[i].ID)
	}
	require.ElementsMatch(r, uncommitted, r.uncommitted())
	// No second copy on the side, and nothing that would block the user's tools.
	require.Len(r, r.either("git log --all --reflog --format=tformat:%x2e --grep="+state.Trailer+" | tr -d '\n'; find "+r.store()+" -name '*.lock'",
		`jj log --ignore-working-copy --no-graph -r 'description(substring:`+state.Trailer+`) | divergent()' -T '"."'`), phases)
}

// lastCode is what the phase's last coder wrote.
func lastCode(turns []string, phase int) string {
	round := "1"
	for _, turn := range turns {
		if n, ok := strings.CutPrefix(turn, fmt.Sprintf("code-%d-", phase)); ok {
			round = n
		}
	}
	return "round " + round + "\n"
}

// finishedTurns reads the agent's own log. It requires that no turn ended after
// another had begun, and that none was finished twice.
func (r *rig) finishedTurns() (turns []string) {
	r.Helper()
	log, working := r.read(r.home("turns")), ""
	for line := range strings.Lines(log) {
		f := strings.Fields(line)
		if f[0] == "begin" {
			working = f[1]
			continue
		}
		require.Equal(r, working, f[1], "two agents at once:\n%s", log)
		require.NotContains(r, turns, f[2], "a finished turn was repeated:\n%s", log)
		turns = append(turns, f[2])
	}
	return turns
}
